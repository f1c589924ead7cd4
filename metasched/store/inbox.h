/* Telling the scheduler of a change, in the transaction that makes it. Private to the store. */
#pragma once

#include "metasched/store/store.h"

bool inbox_add_site(struct store *store, int64_t site, GError **error);

/* `ids` is an array of struct job_id. */
bool inbox_add_jobs(struct store *store, const GArray *ids, GError **error);
