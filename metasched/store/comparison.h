/* Holding a restored database against what the sites have run since. */
#pragma once

#include "common/member.h"
#include "common/past_run.h"
#include "metasched/store/store.h"

/* Keeps a page of a site's history, an array of struct past_run. */
bool comparison_hear(struct store *store, const struct member *site, int64_t session,
                     const GArray *runs, bool last, GError **error);

enum comparison_state {
    COMPARISON_OVER,
    COMPARISON_WAITS, /* for a site, and nothing may be scheduled */
    COMPARISON_BUSY,  /* it has taken a step, and the next is due at once */
};

/* For the leader. */
bool comparison_advance(struct store *store, enum comparison_state *state, GError **error);
