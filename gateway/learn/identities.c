/* Which credential a request counts for. A token that an agent brought becomes one. */
#include "gateway/learn/lesson_internal.h"
#include "gateway/learn/logged.h"
#include "gateway/learn/quoting.h"
#include "policy/load/load.h"
#include "policy/own_token.h"

enum {
    MAX_SPOTS = 10000,
    MAX_TOKENS_IN_SPOT = 16,
    MAX_IDENTITIES = 1000,
    MAX_FORM_SIZE = 128,
    MAX_LABEL_SIZE = 32,
    NAME_DIGITS = 4,
};

/* Where one agent puts tokens for one origin. */
struct token_spot {
    struct slice_list fingerprints; /* up to one more than the limit */
    uint64_t requests;
    bool can_inject;
};

static struct slice spot_key(struct lesson *lesson, const struct audit_record *record)
{
    return LESSON_KEY(lesson, record->agent, record->origin, record->token_form);
}

/* The agent chose the names in it, and one that does not load must not spoil the whole policy. */
static bool can_inject(struct slice form)
{
    SCOPED(arena_release) struct arena arena = {0};
    SCOPED(buffer_release) struct buffer yaml = {0};
    struct own_token token;
    if (!own_token_parse_form(form, &arena, &token) || token.is_signature ||
        slice_has_byte(token.injection.name, '*'))
        return false;
    buffer_append(&yaml, S("credentials: {a: {origins: https://a.test, inject: "));
    quoting_put_injection(&yaml, &token.injection);
    buffer_append(&yaml, S("}}"));
    struct policy *policy =
        policy_load("", buffer_view(&yaml), &(struct load_options){0}, &(struct error){0});
    bool loads = policy != NULL;
    policy_destroy(policy);
    return loads;
}

void identities_survey(struct lesson *lesson, const struct audit_record *record)
{
    if (!record->token.size || record->credential.size || record->token_form.size > MAX_FORM_SIZE)
        return;
    struct slice key = spot_key(lesson, record);
    struct token_spot *spot = table_get(&lesson->token_spots, key);
    if (!spot && lesson->token_spots.count < MAX_SPOTS) {
        spot = ARENA_NEW(&lesson->arena, struct token_spot, 1);
        spot->can_inject = can_inject(record->token_form);
        table_put(&lesson->token_spots, arena_copy(&lesson->arena, key), spot);
    }
    if (!spot)
        return;
    spot->requests++;
    if (spot->fingerprints.count <= MAX_TOKENS_IN_SPOT)
        lesson_add_once(lesson, &spot->fingerprints, record->token);
}

/* In a query, a few tokens that are each used about once are those of signed links. */
static bool keeps_changing(const struct token_spot *spot, enum injection_kind kind)
{
    size_t count = spot->fingerprints.count;
    return count > MAX_TOKENS_IN_SPOT ||
           (kind == INJECT_QUERY && count >= 3 && spot->requests <= 2 * count);
}

static struct identity *add_identity(struct lesson *lesson, struct slice name)
{
    struct identity *identity = ARENA_NEW(&lesson->arena, struct identity, 1);
    identity->name = arena_copy(&lesson->arena, name);
    table_put(&lesson->identities_by_name, identity->name, identity);
    lesson->identities = arena_grow(&lesson->arena, lesson->identities, lesson->identity_count,
                                    sizeof(struct identity *));
    return lesson->identities[lesson->identity_count++] = identity;
}

static struct identity *adopt(struct lesson *lesson, const struct credential *credential)
{
    struct identity *identity = table_get(&lesson->identities_by_name, credential->name);
    identity = identity ? identity : add_identity(lesson, credential->name);
    identity->declared = credential;
    return identity;
}

/* "github-3fa9" for a token that went to api.github.test. */
static struct slice make_name(const struct lesson *lesson, struct slice host,
                              struct slice fingerprint, struct arena *arena)
{
    struct slice label = slice_has_byte(host, '.') ? S("") : host;
    struct address address;
    bool is_address = address_parse(host, &address);
    while (slice_has_byte(host, '.'))
        label = slice_cut(&host, '.');
    struct slice stem =
        ARENA_CONCAT(arena, is_address ? S("token") : slice_take(label, MAX_LABEL_SIZE), S("-"),
                     slice_take(fingerprint, NAME_DIGITS));
    struct slice name = stem;
    for (unsigned serial = 2; table_get(&lesson->identities_by_name, name) ||
                              policy_find_credential(lesson->policy, name);
         serial++)
        name = arena_format(arena, "%s-%u", stem.data, serial);
    return name;
}

static bool injection_equals(const struct injection *a, const struct injection *b)
{
    return a->kind == b->kind && slice_equals(a->name, b->name) &&
           slice_equals(a->prefix, b->prefix);
}

/* False if it has another form of that kind. */
static bool take_form(struct lesson *lesson, struct identity *identity,
                      const struct injection *form)
{
    bool is_basic = form->kind == INJECT_BASIC;
    bool *has_one = is_basic ? &identity->has_basic : &identity->has_injection;
    struct injection *own = is_basic ? &identity->as_basic : &identity->injection;
    if (*has_one)
        return injection_equals(own, form);
    if (is_basic ? identity->has_injection && !form->name.size
                 : identity->has_basic && !identity->as_basic.name.size)
        return false; /* a `basic_user` cannot be empty */
    *own = (struct injection){form->kind, arena_copy(&lesson->arena, form->name),
                              arena_copy(&lesson->arena, form->prefix)};
    return *has_one = true;
}

/* One that an earlier lesson made of this token. */
static const struct credential *find_heir(const struct lesson *lesson, struct slice fingerprint,
                                          const struct injection *form, const struct origin *origin)
{
    const struct slice_list *names = table_get(&lesson->replayer.heirs, fingerprint);
    for (size_t i = 0; names && i < names->count; i++) {
        const struct credential *heir = policy_find_credential(lesson->policy, names->items[i]);
        if (credential_serves(heir, origin) &&
            (heir->injection.kind == form->kind ||
             (form->kind == INJECT_BASIC && heir->basic_user.size)))
            return heir;
    }
    return NULL;
}

static struct identity *identity_of_token(struct lesson *lesson, struct slice fingerprint,
                                          const struct injection *form, const struct origin *origin,
                                          struct arena *arena)
{
    const struct credential *heir = find_heir(lesson, fingerprint, form, origin);
    if (heir)
        return adopt(lesson, heir);
    struct identity *first = table_get(&lesson->identities_by_token, fingerprint);
    for (struct identity *identity = first; identity; identity = identity->next_of_token) {
        if (take_form(lesson, identity, form))
            return identity;
    }
    if (lesson->identity_count >= MAX_IDENTITIES)
        return NULL;
    struct identity *identity =
        add_identity(lesson, make_name(lesson, origin->host, fingerprint, arena));
    identity->fingerprint = arena_copy(&lesson->arena, fingerprint);
    identity->next_of_token = first;
    table_put(&lesson->identities_by_token, identity->fingerprint, identity);
    take_form(lesson, identity, form);
    return identity;
}

static bool read_token(struct lesson *lesson, const struct audit_record *record,
                       const struct origin *origin, struct arena *arena, struct access *access,
                       struct error *error)
{
    struct own_token token;
    const struct token_spot *spot = table_get(&lesson->token_spots, spot_key(lesson, record));
    if (!spot || !spot->can_inject || !own_token_parse_form(record->token_form, arena, &token))
        return error_set(error, "it is signed, or no credential can send its token in that way");
    const struct injection *form = &token.injection;
    if (keeps_changing(spot, form->kind))
        return form->kind == INJECT_QUERY ||
               error_set(error, "its token keeps changing, and a credential has one secret");
    if (origin->scheme != SCHEME_HTTPS)
        return error_set(error, "it has a token, and secrets never travel over plain HTTP");
    *access = (struct access){identity_of_token(lesson, record->token, form, origin, arena),
                              form->kind == INJECT_BASIC,
                              form->kind == INJECT_QUERY ? form->name : S("")};
    return access->identity || error_set(error, "there are over %d credentials", MAX_IDENTITIES);
}

bool identities_find(struct lesson *lesson, const struct audit_record *record, struct arena *arena,
                     struct access *access, struct error *error)
{
    *access = (struct access){0};
    struct slice name = logged_credential(record), target;
    struct origin origin;
    if (!name.size && !record->token.size)
        return true;
    if (!url_parse(record->origin, arena, &origin, &target, error))
        return false;
    if (!name.size)
        return read_token(lesson, record, &origin, arena, access, error);

    const struct credential *credential = policy_find_credential(lesson->policy, name);
    if (!credential || !credential_serves(credential, &origin))
        return error_set(error, "the policy in force does not have its credential for that origin");
    *access = (struct access){adopt(lesson, credential),
                              credential->basic_user.size && path_is_git(record->path)};
    return true;
}

bool identity_is_new(const struct identity *identity)
{
    return !identity->declared && identity->origins.count;
}
