/* Reading what the commands of LSF 10 print. No I/O, and times are in UTC. */
#pragma once

#include "adapters/batch.h"

/* Added to a job's time limit, so that the runner's own ends it first. */
enum { LSF_TIME_MARGIN_S = 60 };

/* What to ask for with -o. */
#define LSF_JOB_FIELDS "jobid stat user job_name exit_reason pend_reason"
#define LSF_QUEUED_FIELDS "jobid stat nreq_slot"
#define LSF_USE_FIELDS "jobid exec_host finish_time effective_resreq gpu_alloc exclusive"
#define LSF_HOST_FIELDS "host_name status max njobs ssusp ususp ngpus ngpus_alloc"
#define LSF_QUEUE_FIELDS "queue_name status hosts max_runlimit max_tasklimit"

/* What follows the lines that ask for patience. */
const char *lsf_skip_chatter(const char *text);

/* The array of records that -json printed, each an object of texts. */
json_t *lsf_read_records(const char *text, GError **error);

/* The same from a complaint that there are no jobs, or not certain ones. NULL for any other. */
json_t *lsf_read_absences(const char *complaint);

/* "" if the field is empty. */
const char *lsf_text(const json_t *record, const char *field);

/* Fails with a quotation of the record. */
bool lsf_misread(const json_t *record, GError **error);

/* Adds the jobs of `owners` that bear a token. */
bool lsf_read_jobs(const json_t *records, const char *owners, GArray *jobs, GError **error);

/* `tokens` has the ids of the grid's jobs, which are left out. */
void lsf_count_queue(const json_t *records, const json_t *tokens, struct local_queue *queue);

struct lsf_reservation {
    char *id;
    int64_t start;
    int64_t end;
    GArray *hosts; /* of struct booked_node, with CPUs alone */
};

/* An array of struct lsf_reservation, from `brsvs`. A recurring one is there for each time in the
 * week from `now`, by the clock of `zone`. */
GArray *lsf_read_reservations(const char *text, int64_t now, GTimeZone *zone, GError **error);

extern const struct submit_replies lsf_submit_replies;

/* Nodes */

/* What changes seldom. */
struct lsf_layout {
    json_t *queues; /* records, with the sets of hosts "included" and "excluded" if they name any */
    json_t *memory; /* hosts' names to MiB */
    double unit_mib;
    bool reserves_per_task;
};

/* From `lshosts`. */
json_t *lsf_read_memory(const char *text, GError **error);

/* From `bparams -a` and `lsadmin showconf lim`. */
void lsf_read_parameters(const char *bparams, const char *lim, struct lsf_layout *layout);

/* The hosts and groups that a queue names, and apart those that it excludes. Neither has "all". */
void lsf_queue_hosts(const json_t *queue, GPtrArray *included, GPtrArray *excluded);

/* Whether any of the records of bhosts has a job that is suspended. */
bool lsf_has_suspended(const json_t *hosts);

struct lsf_survey {
    const struct lsf_layout *layout;
    const json_t *hosts;
    const json_t *running;
    const json_t *tokens; /* by id */
    int64_t now;
};

bool lsf_read_capacity(const struct lsf_survey *survey, struct capacity *capacity, GError **error);
