/* The spool's files, with this process's own rights. account.h describes each operation. */
#pragma once

#include "common/autoptr.h"
#include "common/error.h"

#include <stdint.h>
#include <sys/stat.h>

struct spool_root {
    const char *path;
    const char *mark; /* a file without which the folder is not the spool; or NULL */
};

enum access {
    ACCESS_READ,
    ACCESS_WRITE,         /* makes the file and its folders if need be, and keeps its contents */
    ACCESS_WRITE_PROGRAM, /* the same for an executable */
};

struct folder_entry {
    char *name;
    struct stat info;
};

/* One that frees the names. */
GArray *folder_entry_array_new(void);

/* In bytes. A file system that does not say has INT64_MAX of both. */
struct disk_room {
    int64_t total;
    int64_t free;
};

int own_open(const struct spool_root *spool, const char *path, enum access access, GError **error);
bool own_set_modified(const struct spool_root *spool, const char *path, int64_t seconds,
                      GError **error);
bool own_make_folder(const struct spool_root *spool, const char *path, GError **error);
bool own_publish(const struct spool_root *spool, const char *folder, const char *name,
                 const char *text, GError **error);
bool own_rename(const struct spool_root *spool, const char *from, const char *to, GError **error);
bool own_remove(const struct spool_root *spool, const char *path, GError **error);
GArray *own_list(const struct spool_root *spool, const char *path, size_t limit, GError **error);
bool own_measure(const struct spool_root *spool, struct disk_room *room, GError **error);

/* Leaves `owner` as it is if the spool has no folder `name`. */
bool own_find_owner(const struct spool_root *spool, const char *name, uid_t *owner, GError **error);

/* Lets the folder's group see the names in it, which is all that inotify needs. */
bool own_let_watch(const struct spool_root *spool, const char *path, GError **error);
