/* Reading what the commands of OpenPBS and PBS Professional print. No I/O.
 *
 * All of it becomes records: an object of names to objects of attributes, whose values are text and
 * whose keys are such as "Resource_List.ncpus". */
#pragma once

#include "adapters/batch.h"

/* Added to a job's time limit, so that the runner's own ends it first. */
enum { PBS_TIME_MARGIN_S = 60 };

/* From the JSON of `-F json`, where `section` is such as "nodes", or from the text of `-f`. */
json_t *pbs_read_records(const char *text, const char *section, GError **error);

void pbs_add_records(json_t *records, json_t *more);

/* Whether its id came twice. One of the two was then text in another job's variable, and only
 * asking for the job by itself tells which. */
bool pbs_is_repeated(const json_t *record);

/* "" if there is no such attribute. */
const char *pbs_text(const json_t *record, const char *key);

/* Those under a prefix such as "resources_available". */
struct resources pbs_resources(const json_t *record, const char *prefix);

/* Such as "Fri Dec 25 17:25:35 2026", in UTC. 0 for anything else. */
int64_t pbs_time(const char *text);

/* Whether one of `owners` is the user in such as "alice@login1". */
bool pbs_is_owner(const char *owners, const char *address);

/* The host of a vnode such as "n1[0]". */
char *pbs_host(const char *vnode);

/* An array of struct booked_node, one for each host in such as "(a:ncpus=2)+(b[0]:ncpus=1)". */
GArray *pbs_read_chunks(const char *text);

/* Adds the ids that qselect printed. */
bool pbs_read_ids(const char *text, GPtrArray *ids, GError **error);

/* Adds the jobs of `owners` that bear a token. */
bool pbs_read_jobs(json_t *records, const char *owners, GArray *jobs, GError **error);

/* `tokens` has the ids of the grid's jobs, which are left out. */
void pbs_count_queue(json_t *records, const json_t *tokens, struct local_queue *queue);

bool pbs_read_reservation(const char *id, const json_t *record, struct site_reservation *window,
                          GError **error);

/* Whether the server's settings let the user reserve, as far as they name users. */
bool pbs_lets_reserve(const json_t *server, const char *user);

extern const struct submit_replies pbs_submit_replies;

/* Nodes */

struct pbs_survey {
    const json_t *server; /* one record */
    json_t *queues;
    json_t *vnodes;
    json_t *jobs;         /* those on the vnodes, as far as they may be seen */
    const json_t *tokens; /* by id */
};

/* Adds to `ids`, an object that serves as a set, the jobs that are on the vnodes. */
void pbs_list_placed_jobs(json_t *vnodes, json_t *ids);

/* `wanted` is queues separated by commas, or NULL for the default one. */
bool pbs_read_capacity(const struct pbs_survey *survey, const char *wanted,
                       struct capacity *capacity, GError **error);
