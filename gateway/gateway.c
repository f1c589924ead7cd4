/* The main loop: start, passes over the attempts, the site's health, and the stop. */
#include "gateway/gateway.h"

#include "gateway/binding.h"
#include "gateway/lease.h"
#include "gateway/urls/shelf.h"
#include "gateway/urls/steps.h"
#include "gateway/windows.h"

#include <glib-unix.h>
#include <unistd.h>

enum { STOP_STEP_MS = 20 };
#define FAREWELL_PATIENCE (1500 * G_TIME_SPAN_MILLISECOND)
#define WORK_PATIENCE (1000 * G_TIME_SPAN_MILLISECOND)
#define HELPER_LIFETIME G_TIME_SPAN_MINUTE /* so that each soon obeys a changed map */

void gateway_set_trouble(struct gateway *gateway, enum trouble trouble, const char *message)
{
    if (g_strcmp0(gateway->troubles[trouble], message) == 0)
        return;
    g_free(gateway->troubles[trouble]);
    gateway->troubles[trouble] = g_strdup(message);
    if (message)
        log_warning(NULL, gateway->site, "taking no new jobs: %s", message);
    else if (!gateway_problem(gateway))
        log_info(NULL, gateway->site, "taking jobs again");
    report_soon(gateway->reporter);
}

const char *gateway_problem(const struct gateway *gateway)
{
    for (size_t i = 0; i < TROUBLE_COUNT; i++)
        if (gateway->troubles[i])
            return gateway->troubles[i];
    return NULL;
}

int64_t gateway_poll_interval(const struct gateway *gateway)
{
    const int64_t chosen = gateway->rules->poll_interval_s;

    return (chosen ? chosen : gateway->config->adapter->poll_interval_s) * G_TIME_SPAN_SECOND;
}

bool gateway_commit(struct gateway *gateway)
{
    g_autoptr(GError) error = NULL;
    bool committed = journal_commit(gateway->journal, &error);

    gateway_set_trouble(gateway, TROUBLE_JOURNAL, error ? error->message : NULL);
    if (!committed)
        return false;
    for (unsigned i = 0; i < gateway->awaiting->len; i++) {
        struct attempt *attempt = gateway->awaiting->pdata[i];
        attempt->awaits_journal = false;
        gateway_touch(gateway, attempt);
    }
    g_ptr_array_set_size(gateway->awaiting, 0);
    return true;
}

static void step(struct gateway *gateway, struct attempt *attempt, int64_t now)
{
    if (!attempt->admitted && !attempt->unwanted && !admission_decide(gateway, attempt))
        return;
    if (quarantine_reason(gateway->quarantine) && attempt->status.phase < PHASE_RUNNING &&
        !order_is_probe(attempt->order))
        progress_give_back(attempt, OUTCOME_WITHDRAWN, _("the site is quarantined"));
    window_guard_review(gateway, attempt);
    url_steps_review(gateway, attempt);
    enum spool_step in_spool = attempt_spool_step(attempt, now);

    /* Until it knows which attempts are still wanted, it changes none but those that it evicts. */
    if (gateway->in_charge || in_spool == SPOOL_LOOK || in_spool == SPOOL_CLEAN ||
        (attempt->eviction && attempt->status.phase < PHASE_EXITED))
        spool_step_take(gateway, attempt, in_spool);
    if (gateway->in_charge && attempt_checkpoint_is_due(attempt, now))
        checkpoints_store(gateway, attempt);
    if (gateway->in_charge || attempt->eviction)
        manager_step_take(gateway, attempt, attempt_manager_step(attempt, now));
}

static gboolean run_pass(void *data)
{
    struct gateway *gateway = data;
    int64_t now = g_get_monotonic_time();

    do {
        for (char *token; (token = g_queue_pop_head(&gateway->touched));) {
            struct attempt *attempt = g_hash_table_lookup(gateway->attempts, token);
            g_hash_table_remove(gateway->is_touched, token);
            if (attempt && !gateway->stopping)
                step(gateway, attempt, now);
        }
    } while (gateway_commit(gateway) && gateway->touched.length > 0);
    gateway->pass = 0;
    return G_SOURCE_REMOVE;
}

static void request_pass(struct gateway *gateway)
{
    if (!gateway->pass)
        gateway->pass = g_idle_add_full(G_PRIORITY_DEFAULT, run_pass, gateway, NULL);
}

void gateway_touch(struct gateway *gateway, struct attempt *attempt)
{
    if (!g_hash_table_contains(gateway->is_touched, attempt->order->token)) {
        char *token = g_strdup(attempt->order->token);
        g_hash_table_add(gateway->is_touched, token);
        g_queue_push_tail(&gateway->touched, token);
    }
    request_pass(gateway);
}

void gateway_touch_all(struct gateway *gateway)
{
    g_autoptr(GList) attempts = g_hash_table_get_values(gateway->attempts);

    for (const GList *item = attempts; item; item = item->next)
        gateway_touch(gateway, item->data);
}

void gateway_journal(struct gateway *gateway, struct attempt *attempt, json_t *fields,
                     enum urgency urgency)
{
    journal_update(gateway->journal, attempt->order->token, fields, urgency);
    if (urgency == JOURNAL_DURABLE && !attempt->awaits_journal) {
        attempt->awaits_journal = true;
        g_ptr_array_add(gateway->awaiting, attempt);
    }
    request_pass(gateway);
}

struct loop {
    struct gateway *gateway;
    json_t *status; /* as last written */
};

static void publish_status(struct loop *loop)
{
    const struct gateway *gateway = loop->gateway;
    const char *outage = session_outage(gateway->session);
    json_int_t cpus = 0;
    json_int_t cpus_free = 0;
    const char *name;
    json_t *node;

    json_object_foreach (survey_view(gateway->survey)->nodes, name, node) {
        cpus += json_get_int(node, "cpus");
        if (g_str_equal(json_get_text(node, "state"), node_state_names[NODE_UP]))
            cpus_free += json_get_int(node, "cpus_free");
    }
    g_autoptr(json_t) status = json_pack(
        "{s:s?, s:b, s:b, s:b, s:o, s:I, s:I}", "site", gateway->site, "connected",
        session_number(gateway->session) && !outage, "paused", session_is_paused(gateway->session),
        "told_draining", report_told_draining(gateway->reporter), "problem",
        json_from_text(outage ? outage : gateway_problem(gateway)), "cpus", cpus, "cpus_free",
        cpus_free);
    json_object_update_new(
        status,
        json_pack("{s:s?, s:o, s:o, s:I, s:s?, s:o, s:s?}", "closed", terms_closed(gateway->terms),
                  "script_problem", json_from_text(stocktake_latest(gateway->stocktake)->problem),
                  "evicted", json_from_strings(gateway->evicted), "evicting",
                  (json_int_t)gateway->evicting, "settings_digest", gateway->settings_digest,
                  "settings_fault", json_from_text(gateway->settings_fault), "needs_restart",
                  gateway->needs_restart));
    json_object_set_new(status, "quarantined",
                        json_boolean(quarantine_reason(gateway->quarantine)));
    if (json_equal(status, loop->status))
        return;
    folder_write_status(gateway->config->dir, status);
    json_decref(loop->status);
    loop->status = g_steal_pointer(&status);
}

static gboolean stop(void *data)
{
    struct gateway *gateway = data;

    gateway->stopping = true;
    return G_SOURCE_CONTINUE;
}

static gboolean hang_up(void *data)
{
    ((struct gateway *)data)->hung_up = true;
    return G_SOURCE_CONTINUE;
}

static void read_marks(struct gateway *gateway)
{
    bool draining = folder_has_mark(gateway->config->dir, FOLDER_DRAINING);

    if (draining != gateway->draining) {
        gateway->draining = draining;
        log_info(NULL, gateway->site, draining ? "draining" : "no longer draining");
        report_soon(gateway->reporter);
    }
    if (folder_has_mark(gateway->config->dir, FOLDER_LEFT) ||
        folder_has_mark(gateway->config->dir, FOLDER_STOP))
        stop(gateway);
}

static void read_windows(struct gateway *gateway)
{
    g_autoptr(GError) error = NULL;
    GArray *windows = windows_load(gateway->config->dir, &error);

    gateway_set_trouble(gateway, TROUBLE_WINDOWS, error ? error->message : NULL);
    if (!windows)
        return;
    g_autoptr(GArray) earlier = gateway->windows;
    g_autoptr(json_t) before = windows_to_json(earlier);
    g_autoptr(json_t) after = windows_to_json(windows);
    gateway->windows = windows;
    if (!json_equal(before, after))
        survey_ask_reservations(gateway->survey);
}

/* Whatever waits for a time, and not for an event, is found here. */
static gboolean tick(void *data)
{
    struct loop *loop = data;
    struct gateway *gateway = loop->gateway;
    const bool asked = folder_has_mark(gateway->config->dir, FOLDER_RELOAD);

    read_marks(gateway);
    eviction_tick(gateway);
    if (asked || gateway->hung_up)
        reload_settings(gateway);
    gateway->hung_up = false;
    terms_refresh(gateway->terms);
    quarantine_tick(gateway->quarantine);
    account_retire_helpers(gateway->account, HELPER_LIFETIME);
    gateway_commit(gateway);
    gateway_touch_all(gateway);
    if (!gateway->offline) {
        stocktake_tick(gateway->stocktake);
        inventory_tick(gateway->inventory);
        spool_size_tick(gateway);
        leftovers_tick(gateway);
        read_windows(gateway);
        parts_advance(gateway->parts);
        session_tick(gateway->session);
    }
    publish_status(loop);
    if (asked)
        folder_set_mark(gateway->config->dir, FOLDER_RELOAD, false, NULL);
    return G_SOURCE_CONTINUE;
}

static gboolean keep_waking(G_GNUC_UNUSED void *unused)
{
    return G_SOURCE_CONTINUE;
}

/* Returns whether every task has ended. Those that have not are as safe to abandon as in a crash.
 */
static bool wind_down(struct gateway *gateway)
{
    guint waker = g_timeout_add(STOP_STEP_MS, keep_waking, NULL);
    int64_t until = g_get_monotonic_time() + FAREWELL_PATIENCE;

    if (!gateway->offline)
        log_info(NULL, gateway->site, "stopping; jobs go on running");
    report_soon(gateway->reporter);
    while (session_number(gateway->session) && !session_outage(gateway->session) &&
           !report_told_stopping(gateway->reporter) && g_get_monotonic_time() < until)
        g_main_context_iteration(NULL, TRUE);

    clients_close(gateway->clients);
    until = g_get_monotonic_time() + WORK_PATIENCE;
    while (!work_is_idle(gateway->work) && g_get_monotonic_time() < until)
        g_main_context_iteration(NULL, TRUE);
    g_source_remove(waker);
    journal_commit(gateway->journal, NULL);
    return work_is_idle(gateway->work);
}

static void free_attempt(void *attempt)
{
    attempt_free(attempt);
}

static void serve(struct gateway *gateway, struct lease *lease)
{
    struct loop loop = {gateway};

    gateway->attempts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_attempt);
    gateway->is_touched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    gateway->awaiting = g_ptr_array_new();
    gateway->work = work_new();
    gateway->reporter = reporter_new(gateway);
    gateway->watch = watch_new(gateway);
    gateway->survey = survey_new(gateway);
    gateway->stocktake = stocktake_new(gateway);
    gateway->inventory = inventory_new(gateway);
    gateway->terms = terms_new(gateway);
    gateway->parts = parts_new(gateway);
    gateway->quarantine = quarantine_new(gateway);
    gateway->windows = window_array_new();
    gateway->session = session_new(gateway);
    read_marks(gateway);
    orders_recover(gateway);
    tick(&loop);

    guint ticker = g_timeout_add_seconds(1, tick, &loop);
    while (!gateway->stopping)
        g_main_context_iteration(NULL, TRUE);
    g_source_remove(ticker);
    if (!wind_down(gateway)) {
        lease_release(lease);
        _exit(EXIT_DONE);
    }

    json_decref(loop.status);
    session_free(gateway->session);
    parts_free(gateway->parts);
    quarantine_free(gateway->quarantine);
    g_array_unref(gateway->windows);
    terms_free(gateway->terms);
    inventory_free(gateway->inventory);
    stocktake_free(gateway->stocktake);
    g_strfreev(gateway->evicted);
    json_decref(gateway->live);
    survey_free(gateway->survey);
    watch_free(gateway->watch);
    reporter_free(gateway->reporter);
    work_free(gateway->work);
    g_ptr_array_unref(gateway->awaiting);
    g_queue_clear(&gateway->touched);
    g_hash_table_unref(gateway->is_touched);
    g_hash_table_unref(gateway->attempts);
    for (size_t i = 0; i < TROUBLE_COUNT; i++)
        g_free(gateway->troubles[i]);
}

bool gateway_run(struct config *config, enum gateway_mode mode, GError **error)
{
    struct gateway gateway = {config, .offline = mode == GATEWAY_OFFLINE};
    g_autofree char *journal_dir = g_build_filename(config->dir, FOLDER_JOURNAL, NULL);
    g_autofree char *parts_dir = g_build_filename(config->dir, FOLDER_PARTS, NULL);
    g_autofree char *cache_dir = g_build_filename(config->dir, FOLDER_CACHE, NULL);
    owned(lease) lease = lease_take(config->dir, error);

    if (!lease || !folder_set_mark(config->dir, FOLDER_STOP, false, error))
        return false;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    g_unix_signal_add(SIGTERM, stop, &gateway);
    g_unix_signal_add(SIGINT, stop, &gateway);
    g_unix_signal_add(SIGHUP, hang_up, &gateway);

    owned(account) account = gateway.account = account_new(config->spool, config->environment);
    owned(account_map) map = config->account_helper ? mapping_load(config, error) : NULL;
    if (config->account_helper && !map)
        return false;
    if (map)
        account_use_helper(account, config->account_helper);
    owned(cache) cache = cache_new(cache_dir, config->cache_mib << 20);
    gateway.cache = cache;
    g_autofree char *shelf_dir = g_build_filename(config->dir, FOLDER_DOWNLOADS, NULL);
    owned(shelf) shelf = shelf_new(shelf_dir, config->url_cache_mib << 20);
    gateway.shelf = shelf;
    owned(holdings) holdings = holdings_new(config->dir, config->cache_mib, config->url_cache_mib);
    gateway.holdings = holdings;
    owned(quota) quota = quota_new();
    gateway.quota = quota;
    enum journal_mode writing = lease_was_seized(lease) ? JOURNAL_SEIZE : JOURNAL_WRITE;
    owned(journal) journal = gateway.journal = journal_open(journal_dir, writing, error);
    owned(journal) parts = gateway.parts_journal =
        journal ? journal_open(parts_dir, writing, error) : NULL;
    bool bound = parts && binding_establish(account, config->dir, journal, error) &&
                 (!map || mapping_prepare_folders(config, error));
    owned(spool) spool = gateway.spool = bound ? spool_open(account, config->runner, error) : NULL;
    owned(manager) manager = gateway.manager =
        spool ? manager_open(config->adapter, &config->manager, account, error) : NULL;
    gateway.clients = manager ? clients_new(config->file, error) : NULL;
    if (!gateway.clients)
        return false;

    log_info(NULL, NULL, "gateway " GRIDSPAN_VERSION " starts, with the adapter %s",
             config->adapter->name);
    gateway.account_map = g_steal_pointer(&map);
    reload_begin(&gateway, config);
    serve(&gateway, lease);
    reload_end(&gateway);
    clients_free(gateway.clients);
    return true;
}
