/* The built-in policies. They see no more of the engine than a loaded one does. */
#pragma once

#include "metasched/engine/policy.h"

#include <glib.h>
#include <glib/gi18n.h>

extern const struct gs_policy reservations_policy;
extern const struct gs_policy queues_policy;
extern const struct gs_policy budgets_policy;
extern const struct gs_policy ageing_policy;
extern const struct gs_policy fairshare_policy;
extern const struct gs_policy fcfs_policy;
extern const struct gs_policy priority_policy;
extern const struct gs_policy shortest_policy;
extern const struct gs_policy best_fit_policy;
extern const struct gs_policy least_loaded_policy;
extern const struct gs_policy round_robin_policy;
extern const struct gs_policy data_policy;
extern const struct gs_policy preempt_policy;
extern const struct gs_policy busy_policy;
extern const struct gs_policy backfill_policy;
extern const struct gs_policy draining_policy;

/* User value, for each of the four orders and for backfill. */
extern const struct gs_policy fairshare_value_policy;
extern const struct gs_policy fcfs_value_policy;
extern const struct gs_policy priority_value_policy;
extern const struct gs_policy shortest_value_policy;
extern const struct gs_policy value_backfill_policy;

/* At those of the sites where the job would not merely borrow. */
int count_holds(const struct gs_job *job, const struct gs_site *const *sites, size_t count);

/* Backfill's make_room(): holds the job's earliest start, if its sites have under `depth` holds. */
bool hold_earliest(struct gs_cycle *cycle, const struct gs_job *job,
                   const struct gs_site *const *sites, size_t count, int depth);

/* Fair share's order for the jobs of two users. If `favoured`, shares count times their favour. */
int compare_standings(const struct gs_cycle *cycle, const struct gs_job *a, const struct gs_job *b,
                      bool favoured);

/* For order(): negative if `a` is the smaller. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Fills a field of struct gs_reason. */
#define SAY(field, ...) g_snprintf(field, sizeof(field), __VA_ARGS__)
