/* The helper's requests as functions. account.h describes each. */
#pragma once

#include "adapters/helper_pool.h"
#include "adapters/own_commands.h"
#include "adapters/own_files.h"

int helper_open(struct deputy deputy, const char *path, enum access access, GError **error);
bool helper_set_modified(struct deputy deputy, const char *path, int64_t seconds, GError **error);
bool helper_make_folder(struct deputy deputy, const char *path, GError **error);
bool helper_publish(struct deputy deputy, const char *folder, const char *name, const char *text,
                    GError **error);
bool helper_remove(struct deputy deputy, const char *path, GError **error);
GArray *helper_list(struct deputy deputy, const char *path, size_t limit, GError **error);

bool helper_start(struct deputy deputy, const char *log, const char *const *argv,
                  char *const *environment, pid_t *pid, GError **error);
GString *helper_run(struct deputy deputy, const struct own_command *command, GError **error);
void helper_signal(struct deputy deputy, pid_t pid, int signal);
char *helper_variable(struct deputy deputy, pid_t pid, const char *name, GError **error);
