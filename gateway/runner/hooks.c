/* The hooks of test builds. */
#include "gateway/runner/hooks.h"

#ifdef GRIDSPAN_TESTS
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { PAUSE_STEP_US = 5000, PAUSE_MAX_STEPS = 12000 };

static bool hook_path(char path[PATH_MAX], const char *name, const char *suffix)
{
    const char *folder = getenv("GRID_TEST_HOOKS");

    return folder && snprintf(path, PATH_MAX, "%s/%s%s", folder, name, suffix) < PATH_MAX;
}

bool hook_set(const char *name)
{
    char path[PATH_MAX];

    return hook_path(path, name, "") && access(path, F_OK) == 0;
}

void hook_pause(const char *name)
{
    char armed[PATH_MAX];
    char reached[PATH_MAX];

    if (!hook_path(armed, name, "") || !hook_path(reached, name, ".reached") ||
        rename(armed, reached) != 0)
        return;
    for (int step = 0; step < PAUSE_MAX_STEPS && access(reached, F_OK) == 0; step++)
        usleep(PAUSE_STEP_US);
}
#endif
