/* Lets a test show that the chaos checker notices a reply that comes before its commit. Release
 * builds contain none of this. */
#pragma once

#include "metasched/store/store.h"

#ifdef GRIDSPAN_TESTS
/* If GRID_TEST_LATE_COMMIT is set, takes the store's connection, commits its open transaction a
 * second from now, and returns true. */
bool late_commit(struct store *store);
#else
#define late_commit(store) false
#endif
