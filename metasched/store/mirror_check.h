/* Lets tests show that following the changes gives what a full read gives. Release builds contain
 * none of this. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#ifdef GRIDSPAN_TESTS
/* Whether GRID_TEST_CHECK_MIRROR is set. */
bool mirror_is_checked(void);

/* Aborts unless the two arrays of struct image are alike. */
void mirror_check(const GPtrArray *followed, const GPtrArray *fresh);
#else
#define mirror_is_checked() false
#define mirror_check(followed, fresh) ((void)0)
#endif
