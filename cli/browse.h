/* A whole command that shows a collection of the API, or the member of it that is named. */
#pragma once

#include "common/command.h"

struct browser {
    const char *collection; /* its route, and its field in the reply */
    void (*print_all)(const json_t *array);
    void (*print_one)(const json_t *object); /* NULL: the command takes no name */
};

int browse(const struct browser *browser, const struct command *command, int argc, char **argv,
           GError **error);

/* The same for a route that gives one object. */
int browse_object(const char *path, void (*print)(const json_t *object),
                  const struct command *command, int argc, char **argv, GError **error);
