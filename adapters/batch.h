/* What the adapters of batch managers share: their commands and the batch file. Reading what the
 * commands print is in batch_output.h, and adding it up in batch_capacity.h. */
#pragma once

#include "adapters/batch_capacity.h"
#include "adapters/batch_output.h"

enum { BATCH_DEADLINE_S = 45 };

/* Commands */

/* A command line under construction. It frees its words. */
GPtrArray *batch_command(const char *program);
void batch_add(GPtrArray *command, const char *format, ...) G_GNUC_PRINTF(2, 3);
void batch_add_all(GPtrArray *command, const char *const *words);

#define BATCH_TOUCH_TIME "%Y%m%d%H%M.%S" /* as `touch -t` takes it */

/* Adds an option whose value is a time, in UTC and in a format of g_date_time_format(). */
void batch_add_time(GPtrArray *command, const char *option, const char *format, int64_t time);

/* Returns stdout. `variables` and `input` may be NULL. */
GString *batch_run(const struct manager *manager, GPtrArray *command, const char *const *variables,
                   const char *input, GError **error);

/* For a command whose status is no guide: returns its stdout whatever the status. If there is none,
 * it fails as batch_run() does, or else returns stderr. */
GString *batch_hear(const struct manager *manager, GPtrArray *command, const char *const *variables,
                    GError **error);

/* batch_run() for a command of fixed words. */
GString *batch_ask(const struct manager *manager, const char *const *words, GError **error);

enum owner_form { OWNER_UIDS, OWNER_NAMES };

/* The local users whose jobs may be the grid's, separated by commas. */
char *batch_owners(const struct manager *manager, enum owner_form form);

/* Refuses the settings if their options include one of `reserved`, such as "-N" or "--wait". */
bool batch_check_options(const struct manager *manager, const char *program,
                         const char *const *reserved, GError **error);

/* Submitting */

/* Shell words that say, inside a job, what the manager gave it. */
struct batch_words {
    const char *id;
    const char *run;
    const char *nodes;
    const char *hosts; /* one word for each node */
};

/* The fixed file that starts the runner in the site's login environment. */
char *batch_file(const struct submission *submission, const struct batch_words *words);

/* The same for a manager that is not to be given the log's path: the file opens the log itself.
 * `hosts` is a shell command that prints the job's nodes. */
char *batch_logging_file(const struct submission *submission, const char *id, const char *run,
                         const char *hosts);

/* Where the job may wait, the preferred first. Empty: wherever the manager puts it. */
GStrv batch_partitions(const struct manager *manager, const struct submission *submission);

/* The local account to charge, or NULL. */
const char *batch_account(const struct manager *manager, const struct submission *submission);

/* Runs `command` as the job's user, with `input` on its stdin. */
enum submit_result batch_submit(const struct manager *manager, const struct submission *submission,
                                GPtrArray *command, const char *input,
                                const struct submit_replies *replies, char **local_id,
                                GError **error);

/* Acting on jobs */

#define IN_STATE(state) (1U << (state))
#define UNLESS_ENDED (~IN_STATE(LOCAL_ENDED))

struct batch_action {
    const char *const *words;    /* the job's id is added to them */
    unsigned states;             /* of the jobs to act on */
    const char *const *harmless; /* complaints that mean that nothing is left to do; or NULL */
};

/* Polls, and runs the command for each job that bears the token and is its holder's. */
bool batch_act(struct manager *manager, const char *token, const struct batch_action *action,
               GError **error);
