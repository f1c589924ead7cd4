/* Comparing paths. */
#include "cli/paths.h"

#include <glib.h>

char *path_below(const char *folder, const char *path)
{
    g_autofree char *root = g_canonicalize_filename(folder, "/");
    g_autofree char *full = g_canonicalize_filename(path, root);
    size_t length = g_str_equal(root, "/") ? 0 : strlen(root);

    if (strncmp(full, root, length) != 0 || (full[length] && full[length] != '/'))
        return NULL;
    return g_strdup(full + length + strspn(full + length, "/"));
}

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
