/* Acting on jobs, for scancel and scontrol. */
#pragma once

#include "cli/client.h"

/* `action` is cancel, hold, release or requeue. `states` is a set of enum job_state to which it is
 * limited, or 0. Returns the refusals, each with its "id" and "error". */
json_t *control_act(struct client *client, const char *action, const json_t *ids, unsigned states,
                    GError **error);

/* Slurm's words for a refusal, where it has some. */
const char *control_refusal_text(const json_t *refusal);

bool control_refusal_is(const json_t *refusal, enum error_code code);
