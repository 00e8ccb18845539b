/* The admin API and the console's server, inside the admin process. openapi.yaml describes it.
 *
 *   server.c      accepts connections, within limits
 *   admission.c   Host, Origin, the token and the role, all judged on the head alone
 *   order.c       one call, from its head to its answer; input.c reads its query and body
 *   routes.c      the table of what can be called, and by whom; handlers.h has the rest */
#pragma once

#include "gateway/admin/office.h"

/* Serves the office's listener. NULL on failure. */
struct api *api_open(struct office *office, struct error *error);
void api_close(struct api *api); /* ends its calls and connections; accepts NULL */
