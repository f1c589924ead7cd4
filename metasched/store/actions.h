/* Cancelling, holding, releasing and requeuing jobs: their own, or for operators anyone's. */
#pragma once

#include "common/member.h"
#include "metasched/store/lifecycle.h"
#include "metasched/store/store.h"

struct deed {
    enum action action;
    unsigned states;      /* a bit for each enum job_state that it is confined to; or 0 */
    bool with_dependants; /* a requeue also revives those that were cancelled for their sake */
    bool hold;            /* a requeue reaches only those that have finished, and holds them */
};

/* Acts on each of `ids`, an array of struct job_id, that allows it, and takes the others out of
 * `ids`. Returns {"refused": [{"id", "error"}], "changed": how many, "revived": ids}. */
json_t *jobs_act(struct store *store, const struct member *actor, struct deed deed, GArray *ids,
                 GError **error);
