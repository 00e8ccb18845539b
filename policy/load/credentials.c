/* The `credentials` section, and grants' references to it. */
#include "policy/header_class.h"
#include "policy/load/sections.h"
#include "policy/load/suggest.h"
#include "policy/own_token.h"

enum {
    MIN_PLACEHOLDER_SIZE = 4,
    MAX_PLACEHOLDER_SIZE = 1024,
    MAX_ORIGINS = 1000, /* each of the credential's grants is compared with all */
};

static bool read_origin(struct loader *loader, const struct type *type, const struct node *node,
                        void *target)
{
    struct slice text = {0};
    return read_word(loader, type, node, &text) &&
           (origin_parse_pattern(text, loader->arena, target, loader->error) ||
            loader_locate(loader, node->position));
}

const struct type origin_type = {read_origin, sizeof(struct origin),
                                 .demands = SCHEMA_MATCHING("^[hH][tT][tT][pP][sS]?://[^/]+/?$")};

/* Fields that route or frame a message, belong to one hop, or say how to read a checked body. */
static bool is_structural_header(struct slice name)
{
    enum header_class class = header_classify(name);
    return (header_class_is_never_sent(class) && class != HEADER_KEY) || class == HEADER_TE ||
           class == HEADER_CONTENT_TYPE || class == HEADER_CONTENT_ENCODING ||
           class == HEADER_METHOD_OVERRIDE;
}

static bool check_header(struct loader *loader, const struct node *node, void *target)
{
    struct slice name = *(struct slice *)target;
    if (!header_is_token(name))
        return schema_fail_shape(loader, node, "a header name, without a colon or a value");
    return !is_structural_header(name) ||
           loader_fail(loader, node->position,
                       "`%s` cannot carry a secret: it says how to route or read the request",
                       name.data);
}

static bool check_user(struct loader *loader, const struct node *node, void *target)
{
    /* Not quoted, as what follows the colon may well be the password. */
    return !slice_has_byte(*(struct slice *)target, ':') ||
           loader_fail(loader, node->position,
                       "`%s` takes only the user name, without a colon; the password is the secret",
                       loader->key);
}

static const struct key injection_keys[] = {
    {"basic", &(const struct type){read_text, .finish = check_user},
     offsetof(struct injection, name)},
    {"header", &(const struct type){read_text, .finish = check_header},
     offsetof(struct injection, name)},
    {"query", &word_type, offsetof(struct injection, name)},
    {"prefix", &text_or_empty_type, offsetof(struct injection, prefix)},
    {0},
};

static bool read_injection(struct loader *loader, const struct type *type, const struct node *node,
                           void *target)
{
    static const char forms[] = "`inject` must be one of bearer, {basic: USER}, {header: NAME} and "
                                "{query: NAME}";
    struct injection *injection = target;
    if (slice_equals_caseless(node->text, S("bearer")))
        return true;
    if (node->kind != NODE_MAPPING)
        return loader_fail(loader, node->position, "%s", forms);
    if (!read_mapping(loader, type, node, injection))
        return false;

    const struct node *prefix = node_find(node, "prefix");
    if (node->count - (prefix != NULL) != 1)
        return loader_fail(loader, node->position, "%s", forms);
    injection->kind = node_find(node, "basic")    ? INJECT_BASIC
                      : node_find(node, "header") ? INJECT_HEADER
                                                  : INJECT_QUERY;
    return !prefix || injection->kind == INJECT_HEADER ||
           loader_fail(loader, prefix->position, "`prefix` goes only with `header`");
}

static bool check_placeholder(struct loader *loader, const struct node *node, void *target)
{
    struct slice text = *(struct slice *)target;
    if (text.size >= MIN_PLACEHOLDER_SIZE && text.size <= MAX_PLACEHOLDER_SIZE &&
        text_is_alphanumeric(text, S("-_.~+/=:|")))
        return true;
    return loader_fail(loader, node->position,
                       "`placeholder` must be %d to %d letters, digits and any of -_.~+/=:|",
                       MIN_PLACEHOLDER_SIZE, MAX_PLACEHOLDER_SIZE);
}

static bool check_fingerprint(struct loader *loader, const struct node *node, void *target)
{
    const struct slice *text = target;
    return (text->size == FINGERPRINT_DIGITS &&
            strspn(text->data, "0123456789abcdef") == text->size) ||
           loader_fail(
               loader, node->position,
               "a fingerprint is %d lower-case hex digits, as the audit log's `token` has them",
               FINGERPRINT_DIGITS);
}

static const struct type fingerprint_type = {read_word, sizeof(struct slice),
                                             .finish = check_fingerprint};

static bool claim_placeholder(struct loader *loader, const struct node *node,
                              struct slice placeholder, struct credential *credential)
{
    struct table *placeholders = &policy_loader_of(loader)->placeholders;
    const struct credential *owner = table_get(placeholders, placeholder);
    if (owner && owner != credential)
        return loader_fail(loader, node->position, "`%s` and `%s` have the same placeholder",
                           owner->name.data, credential->name.data);
    table_put(placeholders, placeholder, credential);
    return true;
}

static bool check_origins(struct loader *loader, const struct node *list,
                          const struct credential *credential)
{
    for (size_t i = 0; i < credential->origins.count; i++) {
        const struct origin *origin = &credential->origins.items[i];
        struct position at = node_list_item(list, i)->position;
        if (origin->scheme != SCHEME_HTTPS)
            return loader_fail(loader, at,
                               "a credential's origin must be https: secrets never travel over "
                               "plain HTTP");
        if (origin_is_wildcard(origin) && !credential->allow_wildcard)
            return loader_fail(loader, at,
                               "a wildcard hands the secret to whoever runs any such host; name "
                               "each host, or set `allow_wildcard: true`");
    }
    return true;
}

static bool finish_credential(struct loader *loader, const struct node *node, void *target)
{
    struct policy_loader *state = policy_loader_of(loader);
    struct credential *credential = target;
    credential->index = (size_t)(credential - state->policy->credentials);
    credential->line = node->position.line;
    credential->column = node->position.column;
    table_put(&state->credentials, credential->name, credential);
    const struct agent *agent = table_get(&state->tokens, credential->name);
    if (agent)
        return loader_fail(
            loader, node->position,
            "`%s` is also the token of the agent `%s`, which would thus know the secret",
            credential->name.data, agent->name.data);
    if (credential->injection.kind == INJECT_HEADER)
        table_put(&state->key_headers,
                  header_name_key(credential->injection.name, &loader->scratch), credential);

    struct slice standard = arena_format(loader->arena, "lockgate-%s", credential->name.data);
    const struct node *own = node_find(node, "placeholder");
    if (!own)
        credential->placeholder = standard;
    return check_origins(loader, node_find(node, "origins"), credential) &&
           claim_placeholder(loader, node, standard, credential) &&
           (!own || claim_placeholder(loader, own, credential->placeholder, credential));
}

/* Text for people, which may be left blank. */
static bool read_note(struct loader *loader, const struct type *type, const struct node *node,
                      void *target)
{
    return node_is_null(node) || read_text(loader, type, node, target);
}

static const struct type note_type = {read_note, .also_takes = SCHEMA_TEXT_OR_NULL};

#define AT(member) offsetof(struct credential, member)

static const struct key credential_keys[] = {
    {"origins", LIST(&origin_type, .min = 1, .max = MAX_ORIGINS), AT(origins), .is_required = true,
     .may_come_from_pack = true, .about = "The https origins that the secret may go to."},
    {"inject",
     &(const struct type){read_injection, .choices = (const char *const[]){"bearer", NULL},
                          .keys = injection_keys},
     AT(injection), .is_required = true, .may_come_from_pack = true,
     .about = "bearer, {basic: USER}, {header: NAME} or {query: NAME}."},
    {"basic_user", &(const struct type){read_text, .min = 1, .finish = check_user}, AT(basic_user)},
    {"fingerprint", LIST(&fingerprint_type), AT(fingerprints),
     .about = "Of the agents' own tokens that it replaces, for learn and replay."},
    {"label", &note_type, AT(label)},
    {"account", &note_type, AT(account)},
    {"owner", &note_type, AT(owner)},
    {"expires", &time_type, AT(expires),
     .about = "A date such as 2030-12-31, a time with its zone, or never."},
    {"placeholder", &(const struct type){read_text, .finish = check_placeholder}, AT(placeholder),
     .about = "What the agent sends in place of the secret."},
    {"allow_wildcard", &boolean_type, AT(allow_wildcard)},
    {"mask", &boolean_type, AT(mask), .about = "Whether the secret is masked in responses."},
    {"secret", .refusal = "never goes in the policy; store it with `lockgate secret set NAME`"},
    {"env", &variables_type, AT(env), .about = "Variables in which an agent gets the placeholder."},
    {0},
};

static const struct credential defaults = {.injection.kind = INJECT_BEARER, .mask = true};

const struct type credentials_type = {
    read_dictionary,
    .item = MAPPING(credential_keys, .size = sizeof defaults, .initial = &defaults,
                    .finish = finish_credential),
    .name = &name_type,
    .name_offset = AT(name),
};

static bool read_reference(struct loader *loader, const struct type *type UNUSED,
                           const struct node *node, void *target)
{
    const struct policy_loader *state = policy_loader_of(loader);
    const struct credential **credential = target;
    if (node->kind != NODE_SCALAR || node_is_null(node))
        return schema_fail_shape(loader, node, "one name, or left out for anonymous access");
    *credential = table_get(&state->credentials, node->text);
    if (*credential)
        return true;
    struct slice_list known = {0};
    for (size_t i = 0; i < state->policy->credential_count; i++)
        slice_list_add(&known, &loader->scratch, state->policy->credentials[i].name);
    return suggest_fail(loader, node, "credential", known);
}

const struct type credential_reference_type = {read_reference};
