/* The findings of `grid-gateway check`: printed as they come, or together as JSON. */
#pragma once

#include "common/json.h"

enum check_state { CHECK_OK, CHECK_WARNING, CHECK_FAILED, CHECK_SKIPPED };

struct check_report {
    json_t *findings; /* an array; NULL: print each at once */
    bool failed;
};

/* `hint` says how to mend it, and may be NULL. */
void check_note(struct check_report *report, const char *name, enum check_state state,
                const char *hint, const char *format, ...) G_GNUC_PRINTF(5, 6);

/* A failure. The error's own hint counts before `hint`. Returns false. */
bool check_fail(struct check_report *report, const char *name, const GError *error,
                const char *hint);
