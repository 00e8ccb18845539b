/* What the head of a request says of where it comes from. These checks keep other sites' pages,
 * in an operator's browser, away from the API. */
#pragma once

#include "policy/base/address.h"
#include "policy/base/header.h"

/* Whether Host is loopback, the address that was connected to, or one of `names`. Any other name
 * may be a stranger's, whose DNS has been pointed here. */
bool provenance_host_is_ours(struct header_list headers, const struct address *own_address,
                             struct slice_list names, struct arena *arena);

/* Whether Origin or Sec-Fetch-Site tells of another site. With `is_page`, a link may lead here. */
bool provenance_is_foreign(struct header_list headers, bool has_tls, bool is_page);

/* application/json, which no form can send; or curl's default, if no browser sent it. */
bool provenance_type_is_json(struct header_list headers);

/* Empty unless there is one Authorization, under the scheme Bearer. */
struct slice provenance_token(struct header_list headers);
