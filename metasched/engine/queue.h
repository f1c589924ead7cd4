/* The waiting jobs, in groups of one user and one shape of request. What blocks the first job of
 * a group blocks the rest, so a cycle's cost follows groups and decisions, not the queue. */
#pragma once

#include "metasched/engine/policy.h"

struct queue;

struct queue *queue_new(void);
void queue_free(struct queue *queue);

/* Copies the job, in place of any with its id. */
void queue_put(struct queue *queue, const struct waiting_job *job);
void queue_remove(struct queue *queue, struct job_id id);

/* Says whether the job was placed, and so leaves the queue. If not, its group is passed over. */
typedef bool (*queue_visitor)(const struct waiting_job *job, void *context);

/* Visits jobs until `limit` are placed or none is left. A user's jobs come by priority and then
 * age, and `order` compares the next jobs of two users. */
void queue_serve(struct queue *queue, GCompareDataFunc order, queue_visitor visit, void *context,
                 size_t limit);
