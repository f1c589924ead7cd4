/* Jobs that are submitted together, all or none. Every job has a key, so any retry is safe. */
#pragma once

#include "cli/client.h"
#include "cli/submit/options.h"

enum work_kind { WORK_COMMAND, WORK_SCRIPT, WORK_APPLICATION };
enum submission_mode { SUBMIT_FOR_REAL, SUBMIT_DRY_RUN };

struct work {
    enum work_kind kind;
    char *const *words; /* the command, script or application, then its arguments */
    int line;           /* in the batch; 0 for a lone job */
};

struct submission;

/* A lone job has `key` itself, and a batch's jobs have KEY/1, KEY/2 and so on, unless their
 * options name another. NULL draws a random one. */
struct submission *submission_new(struct client *client, const char *key);
void submission_free(struct submission *submission);
DEFINE_OWNED(submission, submission_free)

/* Before any job is added: they are the tasks of a graph, and have the keys KEY/NAME. */
void submission_as_graph(struct submission *submission);

/* Checks a job and reads its files, but sends nothing. */
bool submission_add(struct submission *submission, const struct work *work,
                    const struct options *options, GError **error);

/* What a spec does not say. */
struct spec_extras {
    char *const *paths; /* to send, below the current folder; or NULL */
    bool whole_folder;  /* sends the current folder instead */
    bool states_cpus;   /* else a job of one task gets its queue's default */
    int line;           /* as in struct work */
};

/* The same for a lone job whose spec is built. Fills in its key and submit folder if they are
 * NULL, and keeps no reference to it. */
bool submission_add_spec(struct submission *submission, struct spec *spec,
                         const struct spec_extras *extras, GError **error);

/* Once only. Returns the centre's reply, whose "jobs" are in the order in which they were added,
 * with a "name" for a task. If one job is at fault, error_index() is its position. */
json_t *submission_send(struct submission *submission, enum submission_mode mode, GError **error);

/* The line of the job at `position`; 0 if there is no such job. */
int submission_line(const struct submission *submission, long position);

/* Says on stderr which defaults apply and what was sent. */
void submission_explain(const struct submission *submission, enum submission_mode mode,
                        const json_t *reply);
