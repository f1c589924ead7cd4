/* The audit log: operators' actions and refused sign-ins. */
#pragma once

#include "common/tunables.h"
#include "metasched/store/store.h"

/* In each hour of the clock. Further refusals are only counted. */
enum { AUDIT_REFUSALS_PER_ADDRESS = 30, AUDIT_REFUSALS_PER_HOUR = 300 };

extern const char *const audit_kind_names[];
extern const char *const audit_outcome_names[];

struct audit_action {
    const char *actor;
    const char *credential;
    const char *address;
    const char *action;
    const json_t *request; /* without secrets; or NULL */
    const json_t *jobs;    /* the numbers of those that it names; or NULL */
    int64_t reservation;   /* that it names; or 0 */
};

/* Call it before acting. The record is on disk no later than anything that is committed after it,
 * and its outcome is "unknown" until audit_end(). */
bool audit_begin(struct store *store, const struct audit_action *action, int64_t *id,
                 GError **error);

/* `failure` is NULL for a success. Its message may quote the request, so only its code is kept if
 * some of that was `withheld`. */
bool audit_end(struct store *store, int64_t id, const GError *failure, bool withheld,
               GError **error);

/* Objects with `at`, `last_at` (both in milliseconds), `count`, `cause`, and optionally `actor`,
 * `credential`, `address` and `action`. One without a cause is only counted. */
bool audit_add_refusals(struct store *store, const json_t *refusals, GError **error);

struct audit_filter {
    const char *kind; /* these may be NULL */
    const char *outcome;
    const char *actor;
    const char *address;
    const char *search; /* part of the action, the request, the owners or the cause */
    int64_t from;       /* these may be 0 */
    int64_t to;
    int64_t before; /* an id */
    int limit;
};

/* In the form of the API, the newest first. */
json_t *audit_list(struct store *store, const struct audit_filter *filter, GError **error);

/* One batch, in a transaction of housekeeping.c. */
bool remove_old_audit(struct store *store, const struct tunables *settings, GError **error);

#define AUDIT_DUE(age) " FROM audit WHERE at <= now() - " age " * interval '1s'"
