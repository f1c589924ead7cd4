/* Users, sites, accounts and queues are managed alike: their commands differ in a collection. */
#pragma once

#include "cli/fields.h"

struct collection {
    const char *name;           /* in routes */
    const struct field *fields; /* the options of `add` and `set` */
    const char *joining;        /* the command that takes its invitations, if it has any */
    void (*print_changed)(const json_t *member);
};

/* The whole of `add`, `set`, `remove`, or a command whose name ends its route. */
int collection_run(const struct collection *collection, const struct command *command, int argc,
                   char **argv, GError **error);

/* The end of a `remove` that reads its own command line. Returns the exit status. */
int collection_remove(const char *path, const char *name, bool json, GError **error);
