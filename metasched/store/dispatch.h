/* Committing a cycle's decisions. */
#pragma once

#include "info-service/run.h"
#include "metasched/store/store.h"

/* Carries out an array of struct decision. A start stands only if its job is unchanged, its site
 * still takes work and all its victims still run. The job and the site of any other go into the
 * inbox, which undoes it in memory. */
bool dispatch_commit(struct store *store, const GArray *decisions, int64_t grace_s, GError **error);
