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
};

void job_filter_clear(struct job_filter *filter);
#define auto_job_filter __attribute__((cleanup(job_filter_clear))) struct job_filter

typedef void job_visitor(const json_t *job, void *context);

/* Visits every job that matches, holding one page at a time. Returns their number, or -1. */
long query_jobs(struct client *client, const struct job_filter *filter, job_visitor *visit,
                void *context, GError **error);

/* One job, with its spec, attempts and history. */
json_t *query_job(struct client *client, const char *id, GError **error);

/* The jobs once they are final, or as they are at `deadline_us` of the monotonic clock. */
json_t *query_await(struct client *client, const json_t *ids, int64_t deadline_us, GError **error);

/* Checks ids as typed, and returns them as an array without repeats. */
json_t *query_ids(char *const *words, GError **error);

/* As many ids as one request takes, from position `start`. */
json_t *query_id_page(const json_t *ids, size_t start);

/* The name of the signed-in user. */
char *query_user(struct client *client, GError **error);

/* What the site said of the job's last attempt, or NULL. */
const char *job_last_message(const json_t *job);

enum job_state job_state_of(const json_t *job);
