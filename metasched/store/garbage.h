/* Removing the file sets and chunks that nothing needs. Private to the store. */
#pragma once

#include "common/tunables.h"
#include "metasched/store/store.h"

/* Each does one batch, in a transaction of housekeeping.c. */
bool remove_loose_sets(struct store *store, const struct tunables *settings, GError **error);
bool remove_loose_chunks(struct store *store, const struct tunables *settings, GError **error);

/* The rows of `loose_sets` or `loose_chunks` that are due, with retention.uploads in `age`. */
#define LOOSE_DUE(table, age) " FROM " table " WHERE since <= now() - " age " * interval '1s'"
