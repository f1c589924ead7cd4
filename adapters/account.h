/* Acting as a job's user: the only way to the spool, and the only way to start a command.
 * Every account is the gateway's own. Safe from any thread.
 *
 * Paths count from the spool. Jobs can write there, so no link is ever followed. */
#pragma once

#include "common/autoptr.h"
#include "common/error.h"

#include <stdint.h>
#include <sys/stat.h>

struct account;

/* Commands get who the account is, PATH, LANG and `variables` (NAME=VALUE), and nothing else. */
struct account *account_new(const char *spool, char *const *variables);
void account_free(struct account *account);
DEFINE_OWNED(account, account_free)

uid_t account_uid(const struct account *account);
const char *account_spool(const struct account *account);

/* From now on a folder without the file `mark` is not the spool, and is neither read nor written.
 * Call it before any other thread has the account. */
void account_expect_mark(struct account *account, const char *mark);
const char *account_spool_mark(const struct account *account); /* or NULL */

/* Commands */

struct invocation {
    const char *const *argv;
    const char *const *variables; /* besides the account's; may be NULL */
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

/* Starts a process that outlives the gateway, with exactly `environment`. It writes to `log`. */
bool account_start(const struct account *account, const char *const *argv, char *const *environment,
                   const char *log, pid_t *pid, GError **error);

void account_signal(const struct account *account, pid_t pid, int signal);

/* Files. Failures keep errno. */

enum access {
    ACCESS_READ,
    ACCESS_WRITE,         /* makes the file and its folders if need be, and keeps its contents */
    ACCESS_WRITE_PROGRAM, /* the same for an executable */
};

/* Opens a regular file, or returns -1. */
int account_open(const struct account *account, const char *path, enum access access,
                 GError **error);

/* Makes `path` a folder that the account can use, whatever is there now. */
bool account_make_folder(const struct account *account, const char *path, GError **error);

/* Creates FOLDER/NAME whole and durably, by hard link, unless it exists: the first stands, and
 * only reading it tells which that was. */
bool account_publish(const struct account *account, const char *folder, const char *name,
                     const char *text, GError **error);

/* Both succeed if there is no such file. Removing takes a whole tree. */
bool account_rename(const struct account *account, const char *from, const char *to,
                    GError **error);
bool account_remove(const struct account *account, const char *path, GError **error);

struct folder_entry {
    char *name;
    struct stat info;
};

/* An array of struct folder_entry. More than `limit` entries are ERR_TOO_LARGE. */
GArray *account_list(const struct account *account, const char *path, size_t limit, GError **error);

struct disk_room {
    int64_t total;
    int64_t free;
};

/* In bytes. A file system that does not say has INT64_MAX of both. */
bool account_measure(const struct account *account, struct disk_room *room, GError **error);
