/* Making a child's inputs from its own and its parents' results. Private to the store. */
#pragma once

#include "common/job.h"
#include "metasched/store/store.h"

/* Remembers what it has built, so it lasts no longer than a transaction. */
struct handover;

struct handover *handover_new(struct store *store);
void handover_free(struct handover *handover);
DEFINE_OWNED(handover, handover_free)

/* Gives the id of a file set that the job's user owns. An error that is not the database's would
 * recur, and leaves the transaction usable. */
bool handover_build(struct handover *handover, struct job_id child, char **inputs, GError **error);
