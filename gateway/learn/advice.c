/* What an operator should look at before enforcing a learnt policy. */
#include "gateway/learn/lesson_internal.h"
#include "policy/base/text.h"

PRINTF_LIKE(3) static void advise(struct lesson *lesson, const char *kind, const char *format, ...)
{
    SCOPED(arena_release) struct arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    struct slice text = arena_format_list(&arena, format, arguments);
    va_end(arguments);
    lesson->advice =
        arena_grow(&lesson->arena, lesson->advice, lesson->advice_count, sizeof(struct advice));
    lesson->advice[lesson->advice_count++] =
        (struct advice){kind, text_printable(&lesson->arena, text, SIZE_MAX)};
}

static void advise_on_identity(struct lesson *lesson, const struct identity *identity)
{
    SCOPED(arena_release) struct arena arena = {0};
    const char *name = identity->name.data;
    if (identity->reads && identity->writes)
        advise(lesson, "split",
               "Split the credential %s: it made %s and %s, and reading needs less.", name,
               text_count(&arena, identity->reads, "read"),
               text_count(&arena, identity->writes, "write"));
    if (identity->origins.count > 1)
        advise(lesson, "split", "Split the credential %s: it went to several origins (%s).", name,
               phrase_list(&arena, identity->origins));
    if (identity->agents.count > 1)
        advise(lesson, "split", "Split the credential %s: several agents share it (%s).", name,
               phrase_list(&arena, identity->agents));
}

static void advise_on_route(struct lesson *lesson, const struct route *route)
{
    SCOPED(arena_release) struct arena arena = {0};
    const struct proposal *proposal = &route->proposal;
    const char *title = ARENA_CONCAT(&arena, proposal->methods.items[0], S(" "),
                                     route->site->origin, proposal->path)
                            .data;
    if (route->mode_fields.count)
        advise(lesson, "mode_field",
               "%s has a mode field (%s), so its grant allows every operation behind that; fix the "
               "values with require.",
               title, phrase_list(&arena, route->mode_fields));
    if (route->codes.count)
        advise(lesson, "refused", "%s is granted here, though the policy objected to it (%s).",
               title, phrase_list(&arena, route->codes));
}

void advice_gather(struct lesson *lesson)
{
    for (size_t i = 0; i < lesson->identity_count; i++)
        advise_on_identity(lesson, lesson->identities[i]);
    for (size_t i = 0; i < lesson->route_count; i++) {
        const struct site *site = lesson->routes[i]->site;
        if (site->needs_placeholder && (i == 0 || site != lesson->routes[i - 1]->site))
            advise(lesson, "placeholder",
                   "At %s, %s has more than one kind of access, so it must send lockgate-NAME in "
                   "place of its token.",
                   site->origin.data, site->agent.data);
        advise_on_route(lesson, lesson->routes[i]);
    }
}
