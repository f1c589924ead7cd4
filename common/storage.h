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

/* NAME=PATH for each key of a section such as [storage]. NULL for a faulty name or path. */
GStrv storage_read_section(const struct settings *settings, const char *section, size_t max_names,
                           GError **error);

/* As an object of paths. */
json_t *storage_to_json(char *const *list);
GStrv storage_from_json(struct reader *in, const char *field);

/* Where a machine with these mounts has the folder that lies at `places`, or NULL. Either list may
 * be NULL. */
char *storage_find_folder(char *const *mounts, char *const *places);
