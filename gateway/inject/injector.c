#include "gateway/inject/injector.h"

#include <ctype.h>
#include <sodium.h>
#include <stdlib.h>

#include "gateway/inject/locked.h"
#include "policy/base/memory.h"

struct injector {
    struct mask *mask;
    struct injector *as_basic; /* for a `basic_user`; it has no mask of its own */
    char *memory;              /* locked; holds the values below */
    struct slice header_name, header_value;
    struct slice first_parameter, further_parameter; /* "?key=..." and "&key=..." */
};

static bool has_control_byte(struct slice text)
{
    return !header_is_valid_value(text) || slice_has_byte(text, '\t');
}

static bool check_secret(const struct credential *credential, struct slice secret,
                         struct error *error)
{
    enum injection_kind kind = credential->injection.kind;
    if (secret.size == 0)
        return error_set(error, "its secret is empty");
    if (secret.size > MASK_MAX_SECRET_SIZE)
        return error_set(error, "its secret is over %d bytes", MASK_MAX_SECRET_SIZE);
    if (credential->mask && secret.size < MASK_MIN_SECRET_SIZE)
        return error_set(error,
                         "a secret under %d bytes cannot be masked in replies; use a longer one, "
                         "or set `mask: false`",
                         MASK_MIN_SECRET_SIZE);
    if ((kind != INJECT_QUERY || credential->basic_user.size) && has_control_byte(secret))
        return error_set(error, "its secret has a line break or another control byte, which cannot "
                                "go in a header");
    if (kind != INJECT_QUERY && kind != INJECT_BASIC && slice_trim(secret).size != secret.size)
        return error_set(error,
                         "its secret begins or ends with a space, which a header would lose");
    return true;
}

static char *put(char *end, struct slice text)
{
    return text.size ? mempcpy(end, text.data, text.size) : end;
}

static void prepare_header(struct injector *injector, struct slice name, struct slice prefix,
                           struct slice secret)
{
    injector->memory = locked_new(prefix.size + secret.size);
    put(put(injector->memory, prefix), secret);
    injector->header_name = name;
    injector->header_value = slice_make(injector->memory, prefix.size + secret.size);
}

static void prepare_basic(struct injector *injector, struct slice user, struct slice secret)
{
    size_t pair_size = user.size + 1 + secret.size;
    size_t room = sodium_base64_encoded_len(pair_size, sodium_base64_VARIANT_ORIGINAL);
    char *pair = locked_new(pair_size + room);
    char *encoded = put(put(put(pair, user), S(":")), secret);
    sodium_bin2base64(encoded, room, (const unsigned char *)pair, pair_size,
                      sodium_base64_VARIANT_ORIGINAL);
    prepare_header(injector, S("Authorization"), S("Basic "), slice_make(encoded, room - 1));
    sodium_free(pair);
}

static char *put_percent_encoded(char *end, struct slice text)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (isalnum(byte) || slice_has_byte(S("-._~"), (char)byte)) {
            *end++ = (char)byte;
        } else {
            *end++ = '%';
            *end++ = "0123456789ABCDEF"[byte >> 4];
            *end++ = "0123456789ABCDEF"[byte & 15];
        }
    }
    return end;
}

static void prepare_query(struct injector *injector, struct slice name, struct slice secret)
{
    char *first = injector->memory = locked_new(2 * (3 * (name.size + secret.size) + 2));
    char *further = put_percent_encoded(put(first, S("?")), name);
    further = put_percent_encoded(put(further, S("=")), secret);
    injector->first_parameter = slice_make(first, (size_t)(further - first));
    put(put(further, S("&")), slice_skip(injector->first_parameter, 1));
    injector->further_parameter = slice_make(further, injector->first_parameter.size);
}

struct injector *injector_create(const struct credential *credential, struct slice secret,
                                 struct error *error)
{
    if (!check_secret(credential, secret, error)) {
        error_add_context(error, "credential %.*s", SLICE_FORMAT(credential->name));
        return NULL;
    }
    struct injector *injector = NEW(struct injector);
    injector->mask = credential->mask ? mask_create(secret) : NULL;
    const struct injection *injection = &credential->injection;
    switch (injection->kind) {
    case INJECT_BEARER:
        prepare_header(injector, S("Authorization"), S("Bearer "), secret);
        break;
    case INJECT_BASIC:
        prepare_basic(injector, injection->name, secret);
        break;
    case INJECT_HEADER:
        prepare_header(injector, injection->name, injection->prefix, secret);
        break;
    case INJECT_QUERY:
        prepare_query(injector, injection->name, secret);
        break;
    }
    if (credential->basic_user.size) {
        injector->as_basic = NEW(struct injector);
        prepare_basic(injector->as_basic, credential->basic_user, secret);
    }
    return injector;
}

const struct injector *injector_for_grant(const struct injector *injector,
                                          const struct grant *grant)
{
    return grant->injects_basic ? injector->as_basic : injector;
}

void injector_destroy(struct injector *injector)
{
    if (!injector)
        return;
    injector_destroy(injector->as_basic);
    mask_destroy(injector->mask);
    sodium_free(injector->memory);
    free(injector);
}

void injector_apply(const struct injector *injector, struct slice target, struct arena *arena,
                    struct header_list *headers, struct slice *target_suffix)
{
    *target_suffix =
        slice_has_byte(target, '?') ? injector->further_parameter : injector->first_parameter;
    if (injector->header_value.size)
        header_list_add(headers, arena, injector->header_name, injector->header_value)->is_secret =
            true;
}

const struct mask *injector_mask(const struct injector *injector)
{
    return injector->mask;
}
