/* An attempt's transfers, as the main loop sees them. Each try is a task of its own, so that no
 * thread is held through a pause. */
#pragma once

#include "gateway/attempt.h"

struct gateway;

/* The order as the journal may have it, with its credentials put aside; and whole again. */
json_t *url_steps_stow(const struct gateway *gateway, const char *token, const json_t *order);
json_t *url_steps_unstow(const struct gateway *gateway, const char *token, const json_t *order);

/* Gives a new attempt its haul, if it has URLs. */
void url_steps_begin(const struct gateway *gateway, struct attempt *attempt);

/* Stops a transfer that is no longer wanted, and reports on a long one. */
void url_steps_review(struct gateway *gateway, struct attempt *attempt);

/* SPOOL_DOWNLOAD or SPOOL_UPLOAD. */
void url_steps_take(struct gateway *gateway, struct attempt *attempt, enum spool_step step);

/* Adds the uploads' failure to the status. If the centre could not take the files either, the
 * attempt's folder is to be kept. */
void url_steps_conclude(struct gateway *gateway, struct attempt *attempt);
