/* Asking the centre about jobs. Jobs stay JSON, so that --json shows all that the centre says. */
#pragma once

#include "cli/client.h"
#include "common/job.h"

struct job_filter {
    gboolean all; /* finished jobs too */
    GStrv states; /* each may be several, with commas */
    char *user;
    char *name;
    char *site;
    char *queue;
    char *account;
    char *array; /* its elements, in place of jobs */
    char *after; /* only those with a later id */
    int limit;   /* only the first so many, of a page at most; or 0 */
};

void job_filter_clear(struct job_filter *filter);
#define auto_job_filter __attribute__((cleanup(job_filter_clear))) struct job_filter

/* What --state and --failed choose. */
struct state_choice {
    GStrv typed;
    gboolean failed;
    char *list; /* once it is settled: the states with commas, or NULL for no choice */
};

/* Two entries of a table of options. */
#define STATE_OPTIONS(choice, help)                                                                \
    {"state", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(choice).typed, help, "STATE,..."},              \
    {                                                                                              \
        "failed", 0, 0, G_OPTION_ARG_NONE, &(choice).failed,                                       \
            N_("Short for --state failed,timeout")                                                 \
    }
#define FAILED_STATES "failed,timeout"

bool state_choice_settle(struct state_choice *choice, GError **error);
void state_choice_clear(struct state_choice *choice);
#define auto_state_choice __attribute__((cleanup(state_choice_clear))) struct state_choice

/* The job may be changed afterwards, so a visitor that keeps it makes a copy. */
typedef void job_visitor(const json_t *job, void *context);

/* Visits every job that matches, holding one page at a time. Returns their number, or -1. */
long query_jobs(struct client *client, const struct job_filter *filter, job_visitor *visit,
                void *context, GError **error);

/* One job, with its spec, attempts and history. */
json_t *query_job(struct client *client, const char *id, GError **error);

/* The jobs once they are final, or as they are at `deadline_us` of the monotonic clock. */
json_t *query_await(struct client *client, const json_t *ids, int64_t deadline_us, GError **error);

/* Sees the jobs that have been read so far, and the number of ids still to read. Returns in how
 * many seconds it would like to see them again. */
typedef int job_watcher(const json_t *jobs, size_t unread, void *context);

/* As query_await(), and calls `watch` meanwhile: first after a second, and less often than it asks
 * if reading the jobs is slow. */
json_t *query_watch(struct client *client, const json_t *ids, int64_t deadline_us,
                    job_watcher *watch, void *context, GError **error);

/* Checks ids as typed, and returns them as an array without repeats. */
json_t *query_ids(char *const *words, GError **error);

/* As many ids as one request takes, from position `start`. */
json_t *query_id_page(const json_t *ids, size_t start);

/* The name of the signed-in user. */
char *query_user(struct client *client, GError **error);

/* What the site said of the job's last attempt, or NULL. */
const char *job_last_message(const json_t *job);

enum job_state job_state_of(const json_t *job);

/* True of an array as a whole, not of its elements. */
bool job_is_array(const json_t *job);
bool job_check_array(const json_t *job, GError **error);
