/* Reaching files below an open folder without following any symlink. Every path is checked with
 * manifest_check_path(). Descriptors are close-on-exec, and -1 means failure, with errno kept. */
#pragma once

#include "common/error.h"

#include <sys/types.h>

/* `path` relative to the absolute `folder`, "" for the folder itself, or NULL if it lies outside.
 * A relative `path` counts from `folder`. Only the text is looked at. */
char *path_below(const char *folder, const char *path);

enum tree_mode { TREE_EXISTING, TREE_CREATE };

int tree_open_folder(int root, const char *path, enum tree_mode mode, GError **error);

/* Opens the folder that holds `path`, and points `leaf` at the last part of `path`. */
int tree_open_parent(int root, const char *path, enum tree_mode mode, const char **leaf,
                     GError **error);

/* Opens a regular file for reading. Anything else is refused, and a FIFO does not block. */
int tree_open_file(int root, const char *path, GError **error);

/* Both set errno on failure. Reading stops short only at the end of the file. */
bool fd_write_all(int fd, const void *data, size_t size);
ssize_t fd_read_at(int fd, void *data, size_t size, off_t offset);

/* Whether it is readable, or becomes so within `wait_ms`. */
bool fd_await(int fd, int wait_ms);

/* `auto_fd fd = open(...)` closes at the end of the scope, keeping errno. */
void fd_close(int *fd);
#define auto_fd __attribute__((cleanup(fd_close))) int
