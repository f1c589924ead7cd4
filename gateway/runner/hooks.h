/* Lets system tests force races. A hook is a file in the folder $GRID_TEST_HOOKS. Release builds
 * contain none of this. */
#pragma once

#include <stdbool.h>

#ifdef GRIDSPAN_TESTS
/* Whether the file exists. */
bool hook_set(const char *name);

/* If the file exists, renames it to NAME.reached and waits until that is removed. */
void hook_pause(const char *name);
#else
#define hook_set(name) false
#define hook_pause(name) ((void)0)
#endif
