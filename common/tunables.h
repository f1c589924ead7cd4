/* The settings that an operator changes while the federation runs, and their first values. */
#pragma once

#include "common/error.h"

#include <stdint.h>

enum job_order { ORDER_FAIRSHARE, ORDER_FCFS, ORDER_PRIORITY, ORDER_SHORTEST };
enum placement { PLACEMENT_BEST_FIT, PLACEMENT_LEAST_LOADED, PLACEMENT_ROUND_ROBIN };
enum bookers { BOOKERS_EVERYONE, BOOKERS_OPERATORS };

enum { WORD_MAX_BYTES = 63, PLUGINS_MAX_BYTES = 1000, ADDRESS_MAX_BYTES = 300 };

/* What one user may have at the centre. */
struct user_limits {
    int64_t waiting_jobs;
    int64_t storage_mib;
    int64_t connections;
    int64_t requests_per_s;
};

enum { HOST_LIST_MAX_BYTES = 1000 };

struct notify_settings {
    int64_t give_up_after_s;
    int64_t mail_interval_s;
    int64_t retry_pause_s;

    /* In lower case, separated by commas. */
    char mail_domains[HOST_LIST_MAX_BYTES + 1];
    char webhook_hosts[HOST_LIST_MAX_BYTES + 1];
    char webhook_networks[HOST_LIST_MAX_BYTES + 1];
};

struct retention {
    int64_t results_s;
    int64_t history_s;
    int64_t uploads_s;
    int64_t audit_s;
};

struct accounting {
    char currency[WORD_MAX_BYTES + 1];
    char zone[WORD_MAX_BYTES + 1]; /* checked only when it is set, since that reads a file */
};

struct tunables {
    struct accounting accounting;
    double value_weight;
    int64_t value_window_s;
    int64_t transfer_mib_per_s;
    double gpu_weight;
    int64_t half_life_s;
    double memory_weight;
    double size_bias;
    int64_t default_time_s;
    int64_t max_restarts;
    int64_t grace_s;
    int64_t max_preemptions;
    int64_t min_runtime_s;
    int64_t margin_s;
    int64_t max_ahead_s;
    int64_t max_booked_cpu_hours;
    int64_t booking_timeout_s;
    enum bookers bookers;
    int64_t ageing_s;
    enum job_order order;
    enum placement placement;
    char plugins[PLUGINS_MAX_BYTES + 1]; /* names, separated by commas */
    int64_t certificate_lifetime_s;
    int64_t invitation_lifetime_s;
    int64_t login_lifetime_s;
    int64_t max_token_lifetime_s;
    int64_t session_lifetime_s;
    int64_t anonymous_requests_per_s;
    char portal_url[ADDRESS_MAX_BYTES + 1]; /* or "" */
    int64_t site_timeout_s;
    int64_t start_patience_s;
    struct notify_settings notify;
    struct retention retention;
    struct user_limits user_limits;
};

struct tunable {
    const char *key;
    const char *initial;
    const char *description; /* marked with N_() */
};

/* By key. NULL past the last. */
const struct tunable *tunable_at(size_t index);
const struct tunable *tunable_find(const char *key, GError **error);

struct tunables tunables_initial(void);

/* Changes nothing if the value makes no sense. */
bool tunables_set(struct tunables *tunables, const struct tunable *tunable, const char *value,
                  GError **error);
