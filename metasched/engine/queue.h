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
    bool draining; /* set by the visitor, for the next cycle's `first` */

    /* For the engine: the sites that could take the group, as of which change to the sites. */
    GPtrArray *able_seats;
    uint64_t able_as_of;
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

/* Copies the first `most` jobs of each group, with the parked ones as if they were not. */
void queue_copy(struct queue *to, const struct queue *from, size_t most, int64_t now);

/* Says whether the group's first job was placed, and so leaves. If not, the group is passed over.
 */
typedef bool (*queue_visitor)(struct group *group, void *context);

/* Visits groups until `limit` jobs or a fence are placed, or none is left. `order` compares two
 * struct gs_job; within one user, account, queue and reservation, priority comes before it. */
void queue_serve(struct queue *queue, int64_t now, GCompareDataFunc order, queue_visitor visit,
                 void *context, size_t limit);

/* Is shown each group's first job, and how many the group has. */
typedef void (*queue_surveyor)(const struct job_facts *first, size_t jobs, void *context);
void queue_survey(const struct queue *queue, queue_surveyor survey, void *context);
