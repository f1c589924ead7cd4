/* Acting as a job's user: the only way to the spool, and the only way to start a command. An
 * account is the gateway's own, or a mapped one, for which the helper acts. Safe from any thread.
 *
 * Paths count from the spool. Jobs can write there, so no link is ever followed, and whatever lies
 * in a mapped account's folder is reached as that account, whichever account was asked. */
#pragma once

#include "adapters/own_files.h"

struct account;

/* Commands get who the account is, PATH, LANG, LC_MESSAGES=C and `variables` (NAME=VALUE), and
 * nothing else. */
struct account *account_new(const char *spool, char *const *variables);
void account_free(struct account *account);
DEFINE_OWNED(account, account_free)

uid_t account_uid(const struct account *account);
const char *account_name(const struct account *account);
const char *account_spool(const struct account *account);
char *const *account_environment(const struct account *account); /* of its commands */

/* From now on a folder without the file `mark` is not the spool, and is neither read nor written.
 * Call it before any other thread has the account. */
void account_expect_mark(struct account *account, const char *mark);
const char *account_spool_mark(const struct account *account); /* or NULL */

/* Mapped accounts. They belong to the gateway's own, and last as long. */

/* Call it before any other thread has the account. */
void account_use_helper(struct account *own, const char *program);
bool account_has_helper(const struct account *account);

/* Ends the helpers that were started more than `age` microseconds ago, and have nothing to do. */
void account_retire_helpers(const struct account *account, int64_t age);

/* ERR_FORBIDDEN if there is no such account, or the helper refuses it. */
const struct account *account_assume(const struct account *account, const char *name,
                                     GError **error);

/* The owner of the folder at the top of the spool in which `path` lies; or else `account`. */
const struct account *account_holding(const struct account *account, const char *path,
                                      GError **error);

/* The account, and with the gateway's own every mapped one that those two have returned. */
GPtrArray *account_and_mapped(const struct account *account);

/* Commands */

struct invocation {
    const char *const *argv;
    const char *const *variables; /* besides the account's, or NAME to leave one out; or NULL */
    const char *input;            /* may be NULL */
    int deadline_s;
    bool unbudgeted; /* it is no call to the manager */
    bool any_status; /* its stdout is the answer even if it fails, and without any its stderr */
};

/* Commands wait for their turn in a budget (budget.h). 0: no limit. */
void account_set_budget(const struct account *account, int64_t calls_per_minute);

/* Returns the command's stdout. Any status but 0 is ERR_PROGRAM, and the message quotes stderr,
 * or else stdout. At the deadline it is killed with its children, which is ERR_TIMED_OUT. */
GString *account_run(const struct account *account, const struct invocation *invocation,
                     GError **error);

/* Starts a runner, which outlives the gateway, with exactly `environment`. It writes to `log`. */
bool account_start(const struct account *account, const char *const *argv, char *const *environment,
                   const char *log, pid_t *pid, GError **error);

/* Once for each of those that has exited, and for no other process. */
void account_reap(const struct account *account, pid_t pid);

void account_signal(const struct account *account, pid_t pid, int signal);

/* A variable of one of the account's processes. Empty if it has none, or is not the account's. */
char *account_process_variable(const struct account *account, pid_t pid, const char *name,
                               GError **error);

/* Files. Failures keep errno. */

/* Opens a regular file, or returns -1. */
int account_open(const struct account *account, const char *path, enum access access,
                 GError **error);

bool account_set_modified(const struct account *account, const char *path, int64_t seconds,
                          GError **error);

/* Makes `path` a folder that the account can use, whatever is there now. */
bool account_make_folder(const struct account *account, const char *path, GError **error);

/* Creates FOLDER/NAME whole and durably, by hard link, unless it exists: the first stands, and
 * only reading it tells which that was. */
bool account_publish(const struct account *account, const char *folder, const char *name,
                     const char *text, GError **error);

/* Both succeed if there is no such file. Renaming is for the top of the spool, and is done as the
 * gateway. Removing takes a whole tree. */
bool account_rename(const struct account *account, const char *from, const char *to,
                    GError **error);
bool account_remove(const struct account *account, const char *path, GError **error);

/* An array of struct folder_entry. More than `limit` entries are ERR_TOO_LARGE. The path "" is the
 * spool itself, for the gateway's own account. */
GArray *account_list(const struct account *account, const char *path, size_t limit, GError **error);

bool account_measure(const struct account *account, struct disk_room *room, GError **error);
