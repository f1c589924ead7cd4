/* Choosing jobs as Slurm's options do, and turning arrays into the rows that Slurm has for them. */
#pragma once

#include "cli/client.h"

enum {
    SELECTION_MAX_ELEMENTS = 200000, /* that get a row each where they could share one */
    /* How long a finished job is listed: twice Slurm's MinJobAge, for the tools that poll. */
    SELECTION_RECENT_MS = 600 * 1000,
};

/* The lists are as typed, with commas; NULL is any. */
struct selection {
    const char *users; /* the local login name stands for the signed-in user */
    const char *names;
    const char *queues;
    const char *accounts;
    const char *sites;
    const json_t *ids;      /* from selection_ids(); or NULL */
    unsigned states;        /* a set of enum slurm_state */
    int64_t finished_since; /* leaves out jobs that ended before; or 0 */
    bool each_element;      /* else an array's waiting elements share a row */
    bool with_attempts;     /* as by job_take_last_attempt(), which takes a request for each job */
};

/* Adds the ids of a list such as "42,43_7,44_[1-3]" to `ids`. Returns the first item that is none,
 * to be freed, or NULL. */
char *selection_ids(const char *list, json_t *ids);

/* The grid users that the list in a -u stands for. */
char *selection_users(struct client *client, const char *list, GError **error);

/* The jobs that match, less unknown ids. An array is one of them if any element may match. */
json_t *selection_jobs(struct client *client, const struct selection *selection, GError **error);

/* The same with an array's elements in its place. A row for several has their indices in "tasks".
 */
json_t *selection_rows(struct client *client, const struct selection *selection, GError **error);
