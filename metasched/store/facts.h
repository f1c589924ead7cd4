/* What scheduling knows of a job, from its rows. Mostly private to the store. */
#pragma once

#include "info-service/run.h"

/* Of a row of jobs and one of elements, e. */
#define FACT_COLUMNS                                                                               \
    " e.job_id, e.element, user_id, account_id, queue_id, to_ms(e.queued_at),"                     \
    " coalesce(own_priority, priority), preemptions, may_requeue, reservation_id, stalled_at,"     \
    " to_ms(ready_at), inputs, downloads, CASE WHEN downloads IS NOT NULL"                         \
    "  THEN (SELECT name FROM members m WHERE m.id = user_id) END"

/* The next column after those, for request_exclude(). */
#define REFUSALS_COLUMN " CASE WHEN refused_by <> '[]' THEN refused_by END"

struct cells;

/* Reads FACT_COLUMNS. */
struct job_facts job_facts_from_cells(struct cells *cells);

/* Only its id, user, account, queue and priority, from fields with the columns' names. */
struct job_facts job_facts_from_row(const json_t *row);
