/* Questions about paths as users write them. Symlinks are not looked at. */
#pragma once

#include "common/tree.h"

#include <sys/stat.h>

/* Whether any part of a relative path begins with a dot. */
bool path_is_hidden(const char *path);

bool same_file(const struct stat *a, const struct stat *b);

/* Follows symlinks; false if either is absent. */
bool path_is_same(const char *a, const char *b);
