/* Who may use the API and the console. Only a hash of each token is kept.
 *
 * The user `admin` has the token in `admin.token`, and exists while that file holds one. Once
 * removed it stays away, whatever becomes of the file. */
#pragma once

#include <yyjson.h>

#include "gateway/store/store.h"

/* Each may do all that those before it may. The values are stored. */
enum role {
    ROLE_MEMBER,
    ROLE_APPROVER,
    ROLE_DEVELOPER,
    ROLE_ADMIN,
};

extern const char *const role_names[]; /* in that order, and then NULL */

MUST_USE bool role_parse(struct slice name, enum role *role);

/* Its text lives in the arena. */
struct user {
    struct slice name;
    enum role role;
    int64_t serial; /* another for each token, so that a login can end with its token */
    int64_t created_ms;
    struct slice created_by;
    bool is_from_file;
};

struct user_list {
    struct user *items;
    size_t count;
};

/* A name has 1 to 64 letters, digits and `-_.@`. The token cannot be had again. */
MUST_USE enum store_result user_add(struct store *store, struct slice name, enum role role,
                                    struct arena *arena, struct slice *token, struct change *change,
                                    struct error *error);
MUST_USE enum store_result user_remove(struct store *store, struct slice name,
                                       struct change *change, struct error *error);

MUST_USE enum store_result user_by_token(struct store *store, struct slice token,
                                         struct arena *arena, struct user *user,
                                         struct error *error);
MUST_USE enum store_result user_by_serial(struct store *store, int64_t serial, struct arena *arena,
                                          struct user *user, struct error *error);
MUST_USE enum store_result users_list(struct store *store, struct arena *arena,
                                      struct user_list *users, struct error *error);

/* store_open does this with the contents of `admin.token`, which are empty if there is none. */
MUST_USE enum store_result users_follow_token_file(struct store *store, struct slice contents,
                                                   struct error *error);

/* name, role, created, created_by, from_file */
yyjson_mut_val *user_json(yyjson_mut_doc *document, const struct user *user);
