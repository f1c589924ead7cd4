/* Telling the scheduler of a change, in the transaction that makes it. Private to the store. */
#pragma once

#include "metasched/store/store.h"

bool inbox_add_site(struct store *store, int64_t site, GError **error);

/* The settings, accounts, users, queues or licences have changed. */
bool inbox_add_charter(struct store *store, GError **error);

/* `ids` is an array of struct job_id. */
bool inbox_add_jobs(struct store *store, const GArray *ids, GError **error);

bool inbox_add_reservation(struct store *store, int64_t reservation, GError **error);
