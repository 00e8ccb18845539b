/* Whether a request needs a person's approval, and what that person is shown. */
#pragma once

#include "gateway/screen/screen.h"

/* Sets `screening->petition` if approval is needed. `request` is as it is to be sent. Refuses a
 * body that could not be shown. */
struct refusal petitioner_draw_up(const struct screening_setup *setup,
                                  const struct request *request, struct screening *screening,
                                  struct arena *arena);

/* For tool results that are held on their way back, in the reply to an action with that hash. */
struct petition petitioner_for_results(const struct screening_setup *setup,
                                       const struct digest *action_hash, struct finding_list held,
                                       struct arena *arena);
