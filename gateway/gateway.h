/* A running gateway, as its parts see each other.
 *
 * One main loop owns all state and never waits for anything but the journal. Whatever blocks is a
 * task. When something is learnt about an attempt it is touched, and the next pass takes the steps
 * that attempt.h finds due and commits the journal once for all of them. */
#pragma once

#include "gateway/attempt.h"
#include "gateway/cache.h"
#include "gateway/clients.h"
#include "gateway/clocks.h"
#include "gateway/config.h"
#include "gateway/folder.h"
#include "gateway/holdings.h"
#include "gateway/inventory.h"
#include "gateway/journal.h"
#include "gateway/mapping.h"
#include "gateway/parts.h"
#include "gateway/quarantine.h"
#include "gateway/quota.h"
#include "gateway/work.h"

#include "common/log.h"

/* Why the site can take no work. The first is reported. */
enum trouble {
    TROUBLE_JOURNAL,
    TROUBLE_PARTS,
    TROUBLE_WINDOWS,
    TROUBLE_SPOOL,
    TROUBLE_MANAGER,
    TROUBLE_STARTING,
    TROUBLE_COUNT
};

struct gateway {
    /* These never change, so tasks may use them. */
    const struct config *config;
    struct account *account;
    struct manager *manager;
    struct spool *spool;
    struct cache *cache;
    struct shelf *shelf;
    struct holdings *holdings;
    struct clients *clients;
    struct quota *quota;

    struct rules *rules;             /* a reload replaces them, and the map */
    struct account_map *account_map; /* NULL: jobs run as the gateway */
    struct journal *journal;
    struct journal *parts_journal;
    struct work *work;
    struct session *session;
    struct reporter *reporter;
    struct survey *survey;
    struct stocktake *stocktake;
    struct inventory *inventory;
    struct terms *terms;
    struct watch *watch;
    struct parts *parts;
    struct quarantine *quarantine;
    struct clocks clocks;
    GArray *windows; /* of struct window */

    GHashTable *attempts; /* by token */
    int64_t arrivals;
    GQueue touched;
    GHashTable *is_touched;
    GPtrArray *awaiting; /* attempts that wait for the journal */
    guint pass;
    guint follow_timer;

    const char *site; /* interned; NULL before the first hello */
    bool in_charge;   /* it has compared its attempts with the centre's, and is not paused */
    bool offline;     /* it runs only to evict, and does not call the centre */
    bool draining;
    bool stopping;
    bool transfers_wait; /* some attempt waits for a thread to move its URLs */
    char *troubles[TROUBLE_COUNT];
    int64_t weigh_at; /* when the spool's size is next found out */
    int64_t swept_at; /* when the last search for leftovers ended; INT64_MAX during one */
    json_t *live;     /* the tokens that the centre named in its last hello; or NULL */

    GStrv evicted;   /* users, or EVICTED_ALL */
    size_t evicting; /* their attempts that have yet to leave */

    bool hung_up;          /* SIGHUP has come */
    char *settings_digest; /* of the file as it was last read */
    char *settings_fault;  /* why that was refused; or NULL */
    char *needs_restart;   /* settings that have changed in vain; or NULL */
};

#define log_attempt(level, gateway, attempt, ...)                                                  \
    log_write(level, attempt_label(attempt).text, (gateway)->site, __VA_ARGS__)

/* gateway.c */

enum gateway_mode { GATEWAY_ONLINE, GATEWAY_OFFLINE };

/* Runs until SIGTERM or SIGINT, or until the site leaves. Takes the rules from `config`. */
bool gateway_run(struct config *config, enum gateway_mode mode, GError **error);

/* In microseconds, while nothing happens. */
int64_t gateway_poll_interval(const struct gateway *gateway);

void gateway_touch(struct gateway *gateway, struct attempt *attempt);
void gateway_touch_all(struct gateway *gateway);

/* Takes the reference to `fields`. After a durable change the attempt waits for the commit. */
void gateway_journal(struct gateway *gateway, struct attempt *attempt, json_t *fields,
                     enum urgency urgency);

/* Returns whether all is on disk. */
bool gateway_commit(struct gateway *gateway);

/* NULL ends the trouble. */
void gateway_set_trouble(struct gateway *gateway, enum trouble trouble, const char *message);
const char *gateway_problem(const struct gateway *gateway);

/* orders.c */

void orders_recover(struct gateway *gateway);
void orders_take(struct gateway *gateway, json_t *json);

/* Ends and removes every attempt whose token is not in the array. */
void orders_compare(struct gateway *gateway, const json_t *live);

/* terms.c: what the site offers now, from its rules and what it knows of itself. */

struct terms *terms_new(struct gateway *gateway);
void terms_free(struct terms *terms);

/* Something that they are made of may have changed. */
void terms_refresh(struct terms *terms);

/* False until the manager has been asked once, and the site's script has run. */
bool terms_are_known(const struct terms *terms);

/* Borrowed until the next refresh. */
const struct offer *terms_offer(const struct terms *terms);

/* Why the rules take no new work now, or NULL. */
const char *terms_closed(const struct terms *terms);

/* admission.c: the site's rules hold whatever the centre orders. */

/* Admits a new attempt or gives it back. Returns false if that has to wait. */
bool admission_decide(struct gateway *gateway, struct attempt *attempt);

/* Give back attempts that have not started: those that new rules refuse, or all. */
void admission_review(struct gateway *gateway);
void admission_close(struct gateway *gateway, const char *reason);

/* Why the rules refuse a reservation's part, or NULL. `other_cpus` is the most that the site's
 * other parts take at any moment of its window. */
char *admission_refuse_part(const struct gateway *gateway, const struct part_order *part,
                            int64_t other_cpus);

/* stocktake.c: what the site's script says that it has. */

struct measurement {
    bool ready; /* the script has ended once, if only in failure; or there is none */
    struct stock stock;
    GStrv includes; /* the attempts whose use its counters show; may be NULL */
    char *problem;  /* or NULL */
};

struct stocktake *stocktake_new(struct gateway *gateway);
void stocktake_free(struct stocktake *stocktake);
void stocktake_tick(struct stocktake *stocktake);

/* The rules have changed. */
void stocktake_restart(struct stocktake *stocktake);
const struct measurement *stocktake_latest(const struct stocktake *stocktake);

/* eviction.c, spool_size.c, leftovers.c, reload.c */

/* Withdraws the attempt, or ends it as evicted if it has started. */
void eviction_begin(struct gateway *gateway, struct attempt *attempt, const char *reason);
void eviction_tick(struct gateway *gateway);

void spool_size_tick(struct gateway *gateway);
void leftovers_tick(struct gateway *gateway);

/* Takes the first rules from `config`. */
void reload_begin(struct gateway *gateway, struct config *config);
void reload_settings(struct gateway *gateway);
void reload_end(struct gateway *gateway);

/* progress.c: taking in what steps find out. */

/* Unless it starts first, the attempt ends as `outcome`: withdrawn, refused or deferred. */
void progress_give_back(struct attempt *attempt, enum outcome outcome, const char *reason);
void progress_to(struct gateway *gateway, struct attempt *attempt, enum phase phase);

/* Only polls that begin from now on count as evidence. */
void progress_await_poll(struct gateway *gateway, struct attempt *attempt);

/* Takes over what it needs of `evidence`. */
void progress_observe(struct gateway *gateway, struct attempt *attempt, struct evidence *evidence);
void progress_withdrawn(struct gateway *gateway, struct attempt *attempt, const char *log);

/* spool_steps.c, manager_steps.c, follow.c, checkpoints.c */

void spool_step_take(struct gateway *gateway, struct attempt *attempt, enum spool_step step);
void manager_step_take(struct gateway *gateway, struct attempt *attempt, enum manager_step step);

/* Cancels the local jobs of an attempt that has ended. */
void manager_cancel_stray(struct gateway *gateway, const char *token);

void follow_begin(struct gateway *gateway, struct attempt *attempt);
void checkpoints_store(struct gateway *gateway, struct attempt *attempt);

/* session.c: hello, the long poll for orders, and the certificate. */

struct session *session_new(struct gateway *gateway);
void session_free(struct session *session);
void session_tick(struct session *session);

/* 0 while there is none. */
int64_t session_number(const struct session *session);
bool session_is_paused(const struct session *session);

/* Why the centre is out of reach, or NULL. */
const char *session_outage(const struct session *session);

/* The centre no longer knows the session `number`. */
void session_lose(struct session *session, int64_t number);

/* report.c */

struct reporter *reporter_new(struct gateway *gateway);
void reporter_free(struct reporter *reporter);

/* A new session: everything is to be sent again. */
void report_everything(struct reporter *reporter);
void report_attempt(struct reporter *reporter, struct attempt *attempt);

/* Sends whatever differs from what the centre has acknowledged. */
void report_soon(struct reporter *reporter);

/* The same for news that gives the centre no room to fill, and so can wait for some that does. */
void report_later(struct reporter *reporter);

/* Whether the centre knows that the site is draining, or stopping. */
bool report_told_draining(const struct reporter *reporter);
bool report_told_stopping(const struct reporter *reporter);

/* survey.c: polling the manager. */

struct site_view {
    bool ready;    /* a survey has ended, if only in failure */
    json_t *nodes; /* by name; NULL until one has succeeded */
    int64_t memory_mib_per_cpu;
    int64_t max_time_s;
    GArray *partitions; /* of struct partition; may be NULL */
    struct local_queue queue;
    GArray *reservations;
};

struct survey *survey_new(struct gateway *gateway);
void survey_free(struct survey *survey);
const struct site_view *survey_view(const struct survey *survey);

/* The number of the next poll to begin. */
int64_t survey_next_poll(const struct survey *survey);

/* Something has changed at the manager, or is about to. */
void survey_hurry(struct survey *survey);

/* The same of its reservations, or of the admin's windows. */
void survey_ask_reservations(struct survey *survey);

/* part_rules.c: why the site does not hold a part, or NULL. */

struct booking;

/* `bookings` are all of them, by token. */
char *part_rules_refusal(const struct gateway *gateway, const struct booking *booking,
                         GHashTable *bookings);
char *part_rules_window(const struct gateway *gateway, const struct part_order *order);

/* window_guard.c: the admin's windows hold whatever the centre orders. */

/* Gives back an attempt that has not started, and could run into one. */
void window_guard_review(const struct gateway *gateway, struct attempt *attempt);

/* For an attempt that is being submitted: the nodes that it must keep off, or NULL. */
GStrv window_guard_avoid(const struct gateway *gateway, struct attempt *attempt);

/* watch.c: noticing claims and results at once, where the file system tells. */

struct watch *watch_new(struct gateway *gateway);
void watch_free(struct watch *watch);
void watch_add(struct watch *watch, struct attempt *attempt);
void watch_remove(struct watch *watch, const struct attempt *attempt);
