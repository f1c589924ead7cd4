/* Comparing paths. */
#include "cli/paths.h"

#include <glib.h>

bool path_is_hidden(const char *path)
{
    return path[0] == '.' || strstr(path, "/.");
}

bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool path_is_same(const char *a, const char *b)
{
    struct stat first;
    struct stat second;

    return stat(a, &first) == 0 && stat(b, &second) == 0 && same_file(&first, &second);
}
