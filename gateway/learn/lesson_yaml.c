/* A lesson as a policy file. What an agent wrote appears only quoted or printable. */
#include <inttypes.h>

#include "gateway/learn/lesson_internal.h"
#include "gateway/learn/quoting.h"
#include "policy/base/text.h"

enum {
    MAX_ADVICE_SIZE = 512,
    MAX_ADVICE_LINES = 500,
};

static void put_omission(const struct omission *omission, struct buffer *yaml, struct arena *arena)
{
    buffer_format(yaml, "# LEFT OUT: %s, as %s. One is ",
                  text_count(arena, omission->count, "request"), omission->reason.data);
    quoting_put_string(yaml, omission->example);
    buffer_append(yaml, S(".\n"));
}

static void put_preface(const struct lesson *lesson, struct buffer *yaml)
{
    SCOPED(arena_release) struct arena arena = {0};
    buffer_format(yaml,
                  "# Learnt from %s. It allows all that the agents did, wanted or not: read it.\n",
                  text_count(&arena, lesson->learnt + lesson->covered, "request"));
    if (lesson->omission_count || lesson->advice_count)
        buffer_append(yaml, S("#\n"));
    for (size_t i = 0; i < lesson->omission_count; i++)
        put_omission(&lesson->omissions[i], yaml, &arena);
    for (size_t i = 0; i < MIN(lesson->advice_count, MAX_ADVICE_LINES); i++)
        buffer_format(yaml, "# %.*s\n",
                      SLICE_FORMAT(slice_take(lesson->advice[i].text, MAX_ADVICE_SIZE)));
    if (lesson->advice_count > MAX_ADVICE_LINES)
        buffer_format(yaml, "# With --json there are %zu more.\n",
                      lesson->advice_count - MAX_ADVICE_LINES);
}

static void put_credential(const struct identity *identity, struct buffer *yaml)
{
    bool is_encoded = slice_equals_caseless(identity->injection.prefix, S("Basic "));
    buffer_format(yaml, "  # Store the agent's token%s: lockgate secret set %s\n  ",
                  is_encoded ? ", as USER:PASSWORD in base64" : "", identity->name.data);
    quoting_put_string(yaml, identity->name);
    buffer_append(yaml, S(":\n    origins: "));
    quoting_put_list(yaml, identity->origins);
    buffer_append(yaml, S("\n    inject: "));
    quoting_put_injection(yaml,
                          identity->has_injection ? &identity->injection : &identity->as_basic);
    if (identity->has_injection && identity->has_basic) {
        buffer_append(yaml, S("\n    basic_user: "));
        quoting_put_string(yaml, identity->as_basic.name);
    }
    buffer_append(yaml, S("\n    fingerprint: "));
    quoting_put_string(yaml, identity->fingerprint);
    buffer_append(yaml, S("\n"));
}

static void put_route(const struct route *route, struct buffer *yaml)
{
    SCOPED(arena_release) struct arena arena = {0};
    buffer_format(yaml, "\n  # %s", text_count(&arena, route->count, "request"));
    if (route->failures)
        buffer_format(yaml, ", %" PRIu64 " answered with an error", route->failures);
    if (route->mode_fields.count)
        buffer_format(yaml, "; mode field: %s", phrase_list(&arena, route->mode_fields));
    buffer_append(yaml, S("\n"));
    buffer_append(yaml, proposal_write(&route->proposal, &arena));
}

static void put_section(struct buffer *yaml, struct slice opening, struct slice content)
{
    if (content.size == 0)
        return;
    buffer_append(yaml, opening);
    buffer_append(yaml, content);
}

void lesson_write(struct lesson *lesson, const struct inheritance *inheritance, struct buffer *yaml)
{
    SCOPED(buffer_release) struct buffer credentials = {0};
    buffer_append(&credentials, inheritance->credentials);
    for (size_t i = 0; i < lesson->identity_count; i++) {
        if (identity_is_new(lesson->identities[i]))
            put_credential(lesson->identities[i], &credentials);
    }
    put_preface(lesson, yaml);
    put_section(yaml, S("\n"), inheritance->agents);
    put_section(yaml, S("\ncredentials:\n"), buffer_view(&credentials));
    buffer_append(yaml, inheritance->grants.size || lesson->route_count ? S("\ngrants:")
                                                                        : S("\ngrants: []\n"));
    put_section(yaml, S("\n  # Kept from the policy in force.\n"), inheritance->grants);
    for (size_t i = 0; i < lesson->route_count; i++)
        put_route(lesson->routes[i], yaml);
    put_section(yaml, S("\n"), inheritance->other_sections);
}
