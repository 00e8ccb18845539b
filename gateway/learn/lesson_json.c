/* A lesson for programs: the policy as text, and its counts and comments as data. */
#include "gateway/learn/lesson_internal.h"
#include "policy/base/json.h"

static void add_texts(yyjson_mut_doc *document, yyjson_mut_val *object, const char *key,
                      struct slice_list texts)
{
    yyjson_mut_val *array = yyjson_mut_obj_add_arr(document, object, key);
    for (size_t i = 0; i < texts.count; i++)
        yyjson_mut_arr_append(array, json_string(document, texts.items[i]));
}

static void add_credentials(yyjson_mut_doc *document, const struct lesson *lesson)
{
    yyjson_mut_val *array = yyjson_mut_obj_add_arr(document, json_root(document), "credentials");
    for (size_t i = 0; i < lesson->identity_count; i++) {
        const struct identity *identity = lesson->identities[i];
        if (identity->origins.count == 0)
            continue;
        yyjson_mut_val *object = yyjson_mut_arr_add_obj(document, array);
        json_add_text(document, object, "name", identity->name);
        json_add_text_or_null(document, object, "fingerprint", identity->fingerprint);
        add_texts(document, object, "origins", identity->origins);
        add_texts(document, object, "agents", identity->agents);
        yyjson_mut_obj_add_uint(document, object, "reads", identity->reads);
        yyjson_mut_obj_add_uint(document, object, "writes", identity->writes);
    }
}

static void add_grants(yyjson_mut_doc *document, const struct lesson *lesson)
{
    yyjson_mut_val *array = yyjson_mut_obj_add_arr(document, json_root(document), "grants");
    for (size_t i = 0; i < lesson->route_count; i++) {
        const struct route *route = lesson->routes[i];
        yyjson_mut_val *object = yyjson_mut_arr_add_obj(document, array);
        json_add_text(document, object, "agent", route->site->agent);
        json_add_text_or_null(document, object, "credential", route->proposal.credential);
        json_add_text(document, object, "origin", route->site->origin);
        json_add_text(document, object, "method", route->proposal.methods.items[0]);
        json_add_text(document, object, "path", route->proposal.path);
        json_add_text(document, object, "body", slice_of(body_kind_names[route->proposal.body]));
        add_texts(document, object, "mode_fields", route->mode_fields);
        yyjson_mut_obj_add_uint(document, object, "count", route->count);
        yyjson_mut_obj_add_uint(document, object, "errors", route->failures);
    }
}

static void add_remarks(yyjson_mut_doc *document, const struct lesson *lesson)
{
    yyjson_mut_val *array = yyjson_mut_obj_add_arr(document, json_root(document), "advice");
    for (size_t i = 0; i < lesson->advice_count; i++) {
        yyjson_mut_val *object = yyjson_mut_arr_add_obj(document, array);
        yyjson_mut_obj_add_str(document, object, "kind", lesson->advice[i].kind);
        json_add_text(document, object, "text", lesson->advice[i].text);
    }
    array = yyjson_mut_obj_add_arr(document, json_root(document), "left_out");
    for (size_t i = 0; i < lesson->omission_count; i++) {
        yyjson_mut_val *object = yyjson_mut_arr_add_obj(document, array);
        json_add_text(document, object, "reason", lesson->omissions[i].reason);
        json_add_text(document, object, "example", lesson->omissions[i].example);
        yyjson_mut_obj_add_uint(document, object, "count", lesson->omissions[i].count);
    }
}

yyjson_mut_doc *lesson_json(const struct lesson *lesson, const struct lesson_result *result)
{
    yyjson_mut_doc *document = json_create();
    yyjson_mut_val *root = json_root(document);
    yyjson_mut_obj_add_uint(document, root, "learnt", result->learnt);
    yyjson_mut_obj_add_uint(document, root, "covered", result->covered);
    add_credentials(document, lesson);
    add_grants(document, lesson);
    add_remarks(document, lesson);
    json_add_text(document, root, "policy", result->yaml);
    return document;
}
