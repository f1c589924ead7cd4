/* The waiting jobs, in groups of one user, account, queue and request. What blocks the first job
 * of a group blocks the rest, so a cycle's cost follows groups and decisions, not the queue.
 * A parked job is a group of its own. */
#pragma once

#include "metasched/engine/shares.h"

struct group {
    struct gs_job first;    /* during a cycle. First, so that one converts to the other */
    struct job_facts facts; /* of that job */
    struct request request;
    struct standing standing;
    struct resources least; /* that one of its nodes must hold, at any site */

    /* For room.c: which sites could take the group, as of which change to the sites' terms. */
    GArray *abilities;
    uint64_t able_as_of;
};

/* The groups of one user, account and queue. Never empty. */
struct lane {
    struct standing standing;
    GPtrArray *groups;
};

struct queue;

struct queue *queue_new(struct shares *shares);
void queue_free(struct queue *queue);

/* In place of any job with its id, whose seniority it keeps. */
void queue_put(struct queue *queue, const struct job_facts *job, const struct request *request,
               int64_t now);
void queue_remove(struct queue *queue, struct job_id id, int64_t now);

/* NULL if the job does not wait. `ahead` gets how many of its group go before it. */
const struct group *queue_find(const struct queue *queue, struct job_id id, size_t *ahead);

/* NULL if the job does not wait. */
const struct job_facts *queue_facts(const struct queue *queue, struct job_id id);

/* Fills the empty `to` with the jobs of `from`, the parked ones as if they were not. But for the
 * `wanted` one, a job is copied only when it is about to matter, so `from` must stay as it is. */
void queue_shadow(struct queue *to, const struct queue *from, struct job_id wanted, int64_t now);

/* Has each group show its first job, for a cycle. Returns the lanes. */
const GPtrArray *queue_line_up(struct queue *queue, int64_t now);

bool group_has_more(const struct group *group);

/* Removes the group's first job. The group then shows its next, or is freed if it has no more. */
void queue_take_first(struct queue *queue, struct group *group, int64_t now);

/* What the group's first job shows as `draining` from the next cycle on. */
void group_set_draining(struct group *group, bool draining);

/* Is shown every job, the older first within each user's. */
typedef void (*queue_reader)(const struct job_facts *job, const struct request *request,
                             void *context);
void queue_read(const struct queue *queue, queue_reader read, void *context);

/* Is shown each group's first job, and how many the group has. */
typedef void (*queue_surveyor)(const struct job_facts *first, size_t jobs, void *context);
void queue_survey(const struct queue *queue, queue_surveyor survey, void *context);
