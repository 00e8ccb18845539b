/* A rule's `egress`, `sanitize` and `sequence`. */
#include "policy/load/rules.h"
#include "policy/rules/destinations.h"
#include "policy/rules/sanitizer.h"

enum {
    MAX_CUSTOM_PATTERNS = 64,
    MAX_STEPS = 16,
    MAX_MIN_COUNT = 1000,
};

static bool read_host(struct loader *loader, const struct node *node, struct destination *entry)
{
    struct slice text = entry->text, host;
    bool is_wildcard = slice_starts_with(text, S("*."));
    if (slice_equals(text, S("*")))
        return true;
    if (!host_canonicalise(slice_skip(text, is_wildcard ? 2 : 0), loader->arena, &host))
        return schema_fail_shape(loader, node,
                                 "ranges, addresses and host names, without scheme, port or path");
    entry->host = glob_parse(is_wildcard ? ARENA_CONCAT(loader->arena, S("*."), host) : host);
    /* An address can also be written as a host is, with a final dot. */
    if (!network_parse(host, &entry->network))
        entry->network = (struct network){0};
    return true;
}

static bool read_destination(struct loader *loader, const struct type *type,
                             const struct node *node, void *target)
{
    struct destination *entry = target;
    if (!read_word(loader, type, node, &entry->text))
        return false;
    struct slice rest = entry->text;
    if (address_parse(slice_cut(&rest, '/'), &(struct address){0}))
        return schema_read(loader, &network_type, node, &entry->network);
    return read_host(loader, node, entry);
}

static const struct type destination_type = {read_destination, sizeof(struct destination)};

static const struct key egress_keys[] = {
    {"allow", LIST(&destination_type), offsetof(struct egress_lists, allow)},
    {"deny", LIST(&destination_type), offsetof(struct egress_lists, deny)},
    {0},
};

static bool read_egress(struct loader *loader, const struct type *type, const struct node *node,
                        void *target)
{
    struct rule *rule = target;
    struct egress_lists *lists = ARENA_NEW(loader->arena, struct egress_lists, 1);
    rule->egress = lists;
    if (!read_mapping(loader, type, node, lists))
        return false;
    bool allows = rule->verdict == RULE_ALLOW;
    const char *scope = allows ? "allow" : "deny";
    return (allows ? lists->allow : lists->deny).count ||
           loader_fail(loader, node->position,
                       "with this verdict `%s` lists what the rule covers and `%s` the exceptions, "
                       "so it covers nothing; for everything else, add %s: [\"*\"]",
                       scope, allows ? "deny" : "allow", scope);
}

const struct type egress_type = {read_egress, .keys = egress_keys};

struct sanitize_lists {
    struct {
        uint32_t *items;
        size_t count;
    } presets;
    struct slice_list custom;
};

static const struct key sanitize_keys[] = {
    {"presets", LIST(CHOICE(uint32_t, sanitizer_preset_names)),
     offsetof(struct sanitize_lists, presets)},
    {"custom", LIST(&text_type, .max = MAX_CUSTOM_PATTERNS),
     offsetof(struct sanitize_lists, custom)},
    {0},
};

static bool compile_custom(struct loader *loader, const struct node *list,
                           struct slice_list sources, struct sanitizer *sanitizer)
{
    struct pattern_set *patterns = &policy_loader_of(loader)->policy->patterns;
    sanitizer->custom = ARENA_NEW(loader->arena, const struct pattern *, sources.count);
    sanitizer->custom_count = sources.count;
    for (size_t i = 0; i < sources.count; i++) {
        sanitizer->custom[i] = pattern_compile(patterns, sources.items[i], loader->error);
        if (!sanitizer->custom[i])
            return loader_locate(loader, node_list_item(list, i)->position);
    }
    return true;
}

static bool read_sanitize(struct loader *loader, const struct type *type, const struct node *node,
                          void *target)
{
    struct rule *rule = target;
    struct sanitize_lists lists = {0};
    if (!read_mapping(loader, type, node, &lists))
        return false;
    if (lists.presets.count + lists.custom.count == 0)
        return loader_fail(loader, node->position,
                           "`sanitize` needs at least one entry in `presets` or `custom`");
    struct sanitizer *sanitizer = ARENA_NEW(loader->arena, struct sanitizer, 1);
    for (size_t i = 0; i < lists.presets.count; i++)
        sanitizer->presets |= 1U << lists.presets.items[i];
    rule->sanitizer = sanitizer;
    rule->custom_patterns = lists.custom;
    return compile_custom(loader, node_find(node, "custom"), lists.custom, sanitizer);
}

const struct type sanitize_type = {read_sanitize, .keys = sanitize_keys};

static const struct key step_keys[] = {
    {"match", &tool_glob_type, offsetof(struct sequence_step, match), .is_required = true},
    {"min_count", NUMBER(uint32_t, 1, MAX_MIN_COUNT), offsetof(struct sequence_step, min_count)},
    {"egress", &boolean_type, offsetof(struct sequence_step, is_egress)},
    {0},
};

static const struct type step_type = {read_mapping, sizeof(struct sequence_step), .keys = step_keys,
                                      .initial = &(const struct sequence_step){.min_count = 1}};

static bool read_follow_up(struct loader *loader, const struct type *type, const struct node *node,
                           void *target)
{
    return read_choice(loader, type, node, &((struct rule *)target)->sequence.then);
}

const struct type follow_up_type = {read_follow_up, sizeof(enum restraint),
                                    .choices = rule_follow_up_names};

static const struct key sequence_keys[] = {
    {"window_seconds", NUMBER(uint32_t, 0, UINT32_MAX),
     offsetof(struct rule, sequence.window_seconds)},
    {"steps", LIST(&step_type, .min = 1, .max = MAX_STEPS), offsetof(struct rule, sequence.steps),
     .is_required = true},
    {"then", &follow_up_type},
    {0},
};

const struct type sequence_type = {read_mapping, .keys = sequence_keys};
