/* Lets a test show that the chaos checker notices a reply that comes before its commit. Release
 * builds contain none of this. */
#pragma once

#include "metasched/store/store.h"

#ifdef GRIDSPAN_TESTS
/* Whether GRID_TEST_LATE_COMMIT is set. */
bool commits_late(void);

/* If so, takes the store's connection, commits its open transaction a
 * second from now, and returns true. */
bool late_commit(struct store *store);
#else
#define commits_late() false
#define late_commit(store) false
#endif
