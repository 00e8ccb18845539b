#include "gateway/store/rules.h"

#include <inttypes.h>

#include "gateway/store/internal.h"
#include "policy/base/json.h"
#include "policy/base/memory.h"
#include "policy/base/text.h"
#include "policy/body/document.h"
#include "policy/rules/rule.h"

#define IDS_USED S("rules")

enum store_result stored_rules_read(struct store *store, struct arena *arena, struct slice *json,
                                    struct error *error)
{
    struct slice_list rules = {0};
    struct rows rows = SQL_QUERY(&store->state, "SELECT json FROM rules ORDER BY id");
    while (rows_next(rows))
        slice_list_add(&rules, &store->scratch, row_copy(rows, 0, &store->scratch));
    *json = ARENA_CONCAT(arena, S("["), arena_join(&store->scratch, rules, S(",")), S("]"));
    return store_finish(store, error);
}

static struct slice with_id(yyjson_val *rule, int64_t id, struct arena *arena)
{
    SCOPED(json_release) yyjson_mut_doc *document = json_create();
    yyjson_mut_val *copy = memory_require(yyjson_val_mut_copy(document, rule));
    yyjson_mut_obj_remove_key(copy, "id");
    yyjson_mut_obj_insert(copy, yyjson_mut_str(document, "id"), yyjson_mut_sint(document, id), 0);
    return json_write(copy, 0, arena);
}

static void insert(struct store *store, int64_t id, yyjson_val *rule)
{
    if (!yyjson_is_obj(rule)) {
        sql_refuse(&store->state, STORE_INVALID, "rule: must be a JSON object");
        return;
    }
    struct slice json = with_id(rule, id, &store->scratch);
    SQL_RUN(&store->state, "INSERT INTO rules VALUES (?1, ?2, ?3)", NUMBER(id), NUMBER(json.size),
            TEXT(json));
}

static yyjson_doc *parse(struct store *store, struct slice json)
{
    struct error cause;
    yyjson_doc *document = document_parse(json, &cause);
    if (!document)
        sql_refuse(&store->state, STORE_INVALID, "rule: %s", cause.text);
    return document;
}

static void insert_within_limits(struct store *store, int64_t id, struct slice json)
{
    SCOPED(document_release) yyjson_doc *document = parse(store, json);
    insert(store, id, yyjson_doc_get_root(document));
    struct rows sums = SQL_QUERY(&store->state, "SELECT count(*), sum(size + 1) + 1 FROM rules");
    if (rows_next(sums) && (row_number(sums, 0) > STORED_RULES_MAX_COUNT ||
                            (size_t)row_number(sums, 1) > STORED_RULES_MAX_SIZE))
        sql_refuse(&store->state, STORE_FULL, "the store holds at most %d rules, of %zu MiB in all",
                   STORED_RULES_MAX_COUNT, STORED_RULES_MAX_SIZE / MIB);
}

static void remove_rule(struct store *store, int64_t id)
{
    sql_begin(&store->state);
    if (!SQL_RUN(&store->state, "DELETE FROM rules WHERE id = ?1", NUMBER(id)))
        sql_refuse(&store->state, STORE_MISSING, "there is no stored rule %" PRId64, id);
}

static enum store_result finish(struct store *store, struct change *change, const char *name,
                                int64_t id, struct error *error)
{
    store_announce_change(store, change, name, text_decimal(&store->scratch, (uint64_t)id));
    return store_finish(store, error);
}

enum store_result stored_rule_add(struct store *store, struct slice json, int64_t *id,
                                  struct change *change, struct error *error)
{
    sql_begin(&store->state);
    *id = RULE_FIRST_STORED_ID - 1 + counter_next(store, IDS_USED);
    insert_within_limits(store, *id, json);
    return finish(store, change, "rule add", *id, error);
}

enum store_result stored_rule_replace(struct store *store, int64_t id, struct slice json,
                                      struct change *change, struct error *error)
{
    remove_rule(store, id);
    insert_within_limits(store, id, json);
    return finish(store, change, "rule edit", id, error);
}

enum store_result stored_rule_remove(struct store *store, int64_t id, struct change *change,
                                     struct error *error)
{
    remove_rule(store, id);
    return finish(store, change, "rule rm", id, error);
}

static void restore(struct store *store, struct slice json)
{
    SCOPED(document_release) yyjson_doc *document = parse(store, json);
    yyjson_arr_iter rules = yyjson_arr_iter_with(yyjson_doc_get_root(document));
    int64_t used = 0;
    for (yyjson_val *rule; (rule = yyjson_arr_iter_next(&rules));) {
        int64_t id = yyjson_get_sint(yyjson_obj_get(rule, "id"));
        if (id < RULE_FIRST_STORED_ID || id > INT64_MAX / 2)
            sql_refuse(&store->state, STORE_INVALID, "id: is not that of a stored rule");
        else
            used = MAX(used, id - RULE_FIRST_STORED_ID + 1);
        insert(store, id, rule);
    }
    counter_write(store, IDS_USED, used);
}

enum store_result stored_rules_restore(struct store *store, struct slice json, struct error *error)
{
    sql_begin(&store->state);
    if (json.size && counter_read(store, IDS_USED) == 0)
        restore(store, json);
    return store_finish(store, error);
}
