/* The maintenance windows that the site's admin has declared, in a file of the gateway's folder.
 * Times are by this machine's clock. */
#pragma once

#include "common/json.h"

struct window {
    int64_t id;
    int64_t start;
    int64_t end;
    char *reason;
    char *nodes;       /* a list such as n[1-4]; NULL: all */
    GHashTable *names; /* the same, or NULL */
};

/* An array of struct window that frees what they hold. */
GArray *window_array_new(void);

/* Those that have yet to end. */
GArray *windows_load(const char *dir, GError **error);
json_t *windows_to_json(const GArray *windows);

/* Returns its id, or 0. `nodes` may be NULL. Several commands may run at once. */
int64_t windows_add(const char *dir, int64_t start, int64_t end, const char *nodes,
                    const char *reason, GError **error);
bool windows_remove(const char *dir, int64_t id, GError **error);

bool window_overlaps(const struct window *window, int64_t from, int64_t until);
bool window_has_node(const struct window *window, const char *name);
