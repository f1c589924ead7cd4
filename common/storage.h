/* Shared storage is known by name, since each machine may mount it at another path, and the same
 * path on two clusters is seldom the same storage. Sites and clients list where they mount theirs,
 * and a request lists where its folder lies within each: all as NAME=PATH, names in lower case. */
#pragma once

#include "common/json.h"
#include "common/settings.h"

enum { STORAGE_MAX_NAMES = 100 };

/* In settings, the name of the machine's own folders. */
#define STORAGE_OF_MACHINE "this-machine"

/* What STORAGE_OF_MACHINE stands for here, and on no other machine. */
char *storage_machine_name(void);
bool storage_is_machine(const char *name);

/* An absolute path as an admin or a user writes it in settings, made plain. */
char *storage_parse_folder(const char *text, GError **error);

/* Adds to a list of mounts, which may be NULL. */
bool storage_add_mount(GStrv *mounts, const char *name, const char *folder, GError **error);

/* NAME=PATH for each key of [storage]. NULL for a faulty name or path. */
GStrv storage_read_mounts(const struct settings *settings, GError **error);

/* As an object of paths. */
json_t *storage_to_json(char *const *list);
GStrv storage_from_json(struct reader *in, const char *field);

/* Where a machine with these mounts has the folder that lies at `places`, or NULL. Either list may
 * be NULL. */
char *storage_find_folder(char *const *mounts, char *const *places);
