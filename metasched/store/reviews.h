/* Holding children against their parents. A change leaves a note in its own transaction, and the
 * review follows in another, so that no transaction locks a job that it did not begin with. */
#pragma once

#include "metasched/store/store.h"

/* Works on a bounded number of notes, in one transaction. What it changes may leave more. */
bool children_review(struct store *store, GError **error);

/* For the store's own use: no review runs until the transaction ends. Before any job's lock. */
bool reviews_exclude(struct store *store, GError **error);
