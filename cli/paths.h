/* Questions about paths as users write them. Symlinks are not looked at. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* `path` relative to the absolute `folder`, "" for the folder itself, or NULL if it lies outside.
 * A relative `path` counts from `folder`. */
char *path_below(const char *folder, const char *path);

/* Whether any part of a relative path begins with a dot. */
bool path_is_hidden(const char *path);

bool same_file(const struct stat *a, const struct stat *b);

/* Follows symlinks; false if either is absent. */
bool path_is_same(const char *a, const char *b);
