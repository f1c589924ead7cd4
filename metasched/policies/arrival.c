/* Orders users by whose next job came first. */
#include "metasched/policies/policies.h"

static int order(G_GNUC_UNUSED void *state, const struct waiting_job *a,
                 const struct waiting_job *b)
{
    return job_id_compare(a->id, b->id);
}

const struct policy arrival_policy = {.name = "arrival", .order = order};
