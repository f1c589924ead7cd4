/* Asking the manager: one poll for all jobs, then the nodes, and now and then its own queue.
 *
 * The order matters. A job that was running in the poll is in the counters that follow, or has
 * ended; one that starts in between is counted twice until the next survey, which is the safe side.
 * Surveys follow each other quickly after a change, and ever more slowly while nothing happens. */
#include "gateway/gateway.h"

#include "common/units.h"
#include "gateway/holders.h"
#include "gateway/runner/hooks.h"
#include "gateway/uses.h"

/* How long after its last attempt a site still polls, for submits that appear late. */
#define LATE_JOB_WINDOW (2 * G_TIME_SPAN_MINUTE)

/* How long a local job may outlast its attempt, and the time between cancels of it. */
#define STRAY_PATIENCE (15 * G_TIME_SPAN_SECOND)

struct survey {
    struct gateway *gateway;
    struct site_view view;
    int64_t polls; /* begun so far */
    bool running;
    guint timer;
    int64_t due_at;
    int64_t pause; /* before the next one */
    int64_t ended_at;
    int64_t took;
    int64_t queue_due_at;
    int64_t busy_at;       /* when it last had an attempt */
    GHashTable *strays;    /* token to the time at which to cancel */
    GHashTable *occupants; /* the tokens of the jobs that the last poll showed running */
    GArray *listed;        /* all of the manager's reservations, by this machine's clock */
};

struct survey_task {
    struct task task;
    int64_t number;
    int64_t began_at;
    bool polls;
    bool asks_queue;
    GPtrArray *tokens; /* of the attempts that mapped accounts may hold */

    GArray *jobs;        /* NULL unless the poll succeeded */
    GHashTable *unknown; /* those of the tokens about which it proves nothing */
    struct capacity capacity;
    struct local_queue queue;
    GArray *reservations;
    GError *queue_error;
    GError *spool_error;
};

static bool run(struct task *base, GError **error)
{
    struct survey_task *task = (struct survey_task *)base;
    struct manager *manager = base->gateway->manager;
    const struct adapter *adapter = manager->adapter;
    g_autoptr(GArray) jobs = local_job_array_new();

    spool_check(base->gateway->spool, &task->spool_error);
    if (task->polls && !holders_poll(manager, task->tokens, jobs, task->unknown, error))
        return false;
    if (task->polls)
        task->jobs = g_steal_pointer(&jobs);
    hook_pause("after-poll");
    if (!adapter->nodes(manager, &task->capacity, error))
        return false;
    if (task->asks_queue &&
        (!adapter->queue || adapter->queue(manager, &task->queue, &task->queue_error)) &&
        adapter->reservations)
        adapter->reservations(manager, task->reservations, &task->queue_error);
    return true;
}

static void take_listing(struct survey *survey, struct survey_task *task)
{
    survey->view.queue = task->queue;
    parts_compare(survey->gateway->parts, task->reservations, task->number);
    g_array_unref(survey->listed);
    survey->listed = g_array_ref(task->reservations);
    for (unsigned i = 0; i < survey->listed->len; i++) {
        struct site_reservation *each = &g_array_index(survey->listed, struct site_reservation, i);
        each->start -= task->capacity.clock_ahead;
        each->end -= task->capacity.clock_ahead;
    }
}

/* The centre has Gridspan's own reservations on its timeline already. */
static void add_reservations(struct survey *survey, GArray *nodes)
{
    const struct gateway *gateway = survey->gateway;
    g_autoptr(GHashTable) index = node_index_new(nodes);
    GArray *shown = site_reservation_array_new();
    int64_t now = time_now();

    if (!uses_open_reserved(nodes, survey->listed, now))
        survey->queue_due_at = 0;
    uses_add_windows(nodes, gateway->windows, shown);
    for (unsigned i = 0; i < survey->listed->len && shown->len < SITE_MAX_RESERVATIONS; i++) {
        struct site_reservation copy = g_array_index(survey->listed, struct site_reservation, i);
        if (copy.end <= now || parts_own(gateway->parts, copy.name))
            continue;
        if (copy.nodes)
            uses_add_reservation(index, &copy);
        copy.name = g_strdup(copy.name);
        copy.nodes = g_strdup(copy.nodes);
        g_array_append_val(shown, copy);
    }
    g_clear_pointer(&survey->view.reservations, g_array_unref);
    survey->view.reservations = shown;
}

static void take_counters(struct survey *survey, struct survey_task *task)
{
    const struct config *config = survey->gateway->config;
    const struct capacity *capacity = &task->capacity;
    struct site_view *view = &survey->view;

    clocks_hear_manager(&survey->gateway->clocks, capacity->clock_ahead);
    if (task->queue_error)
        log_warning(NULL, survey->gateway->site, "%s", task->queue_error->message);
    else if (task->asks_queue)
        take_listing(survey, task);
    uses_time(capacity->nodes, capacity->clock_ahead, survey->gateway->attempts, time_now());
    add_reservations(survey, capacity->nodes);
    json_decref(view->nodes);
    view->nodes = nodes_to_json(capacity->nodes);
    view->memory_mib_per_cpu = config->manager.memory_mib_per_cpu
                                   ? config->manager.memory_mib_per_cpu
                                   : capacity->memory_mib_per_cpu;
    view->max_time_s = capacity->max_time_s;
    g_clear_pointer(&view->partitions, g_array_unref);
    view->partitions = g_array_ref(capacity->partitions);
}

static bool any_job_is(const GPtrArray *jobs, enum local_state state)
{
    for (unsigned i = 0; jobs && i < jobs->len; i++)
        if (((const struct local_job *)jobs->pdata[i])->state == state)
            return true;
    return false;
}

static void take_suspension(struct gateway *gateway, struct attempt *attempt, const GPtrArray *jobs)
{
    bool suspended = any_job_is(jobs, LOCAL_SUSPENDED);

    if (!suspended && !any_job_is(jobs, LOCAL_RUNNING))
        return;
    attempt->suspension.seen = suspended ? SUSPENSION_ON : SUSPENSION_OFF;
    if (suspended != attempt->status.suspended) {
        attempt->status.suspended = suspended;
        log_attempt(LOG_LEVEL_INFO, gateway, attempt, suspended ? "suspended" : "resumed");
        report_attempt(gateway->reporter, attempt);
    }
}

static void take_sighting(struct gateway *gateway, struct attempt *attempt, const GPtrArray *jobs,
                          int64_t poll, bool has_counters)
{
    bool running = any_job_is(jobs, LOCAL_RUNNING) ||
                   (attempt->suspension.since && any_job_is(jobs, LOCAL_SUSPENDED));

    if (attempt->status.phase == PHASE_RUNNING && attempt->suspension.since && has_counters &&
        poll >= attempt->suspension.first_poll)
        take_suspension(gateway, attempt, jobs);
    if (attempt->status.phase < PHASE_EXITED && running != attempt->status.counted &&
        (has_counters || !running)) {
        attempt->status.counted = running;
        attempt->look_at = 0;
        report_attempt(gateway->reporter, attempt);
    }
    if (poll >= attempt->first_poll ||
        (attempt->status.phase == PHASE_RUNNING && hook_set("without-rule-4"))) {
        g_free(attempt->sighting.detail);
        attempt->sighting = attempt_sight(attempt, jobs);
    }
    gateway_touch(gateway, attempt);
}

/* A late duplicate or a requeued job of an attempt that is over. One that runs exits by itself,
 * unless something is wrong. Tokens that the journal does not know are never touched. */
static void cancel_strays(struct survey *survey, GHashTable *by_token)
{
    struct gateway *gateway = survey->gateway;
    g_autoptr(GHashTable) before = survey->strays;
    g_autoptr(GList) tokens = g_hash_table_get_keys(by_token);
    int64_t now = g_get_monotonic_time();

    survey->strays = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (const GList *item = tokens; item && gateway->in_charge; item = item->next) {
        const char *token = item->data;
        const struct attempt *attempt = g_hash_table_lookup(gateway->attempts, token);
        const GPtrArray *jobs = g_hash_table_lookup(by_token, token);
        bool over = attempt ? attempt->status.phase == PHASE_ENDED && !attempt->manager_busy
                            : journal_was_retired(gateway->journal, token);
        bool waits = any_job_is(jobs, LOCAL_WAITING) || any_job_is(jobs, LOCAL_STUCK) ||
                     any_job_is(jobs, LOCAL_HELD);
        if (!over || !(waits || any_job_is(jobs, LOCAL_RUNNING)))
            continue;
        const int64_t *known = g_hash_table_lookup(before, token);
        int64_t cancel_at = known ? *known : now + (waits ? 0 : STRAY_PATIENCE);
        if (now >= cancel_at) {
            manager_cancel_stray(gateway, token);
            cancel_at = now + STRAY_PATIENCE;
        }
        g_hash_table_insert(survey->strays, g_strdup(token), g_memdup2(&cancel_at, sizeof now));
    }
}

/* The centre can fill the room of an attempt only when the counters show it free. */
static void report_vacancies(struct survey *survey, const GArray *jobs)
{
    g_autoptr(GHashTable) gone = survey->occupants;

    survey->occupants = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < jobs->len; i++) {
        const struct local_job *job = &g_array_index(jobs, struct local_job, i);
        if (job->state != LOCAL_RUNNING)
            continue;
        g_hash_table_add(survey->occupants, g_strdup(job->token));
        g_hash_table_remove(gone, job->token);
    }
    if (g_hash_table_size(gone) > 0)
        report_soon(survey->gateway->reporter);
}

static void take_jobs(struct survey *survey, const struct survey_task *task, bool has_counters)
{
    g_autoptr(GHashTable) by_token =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GList) attempts = g_hash_table_get_values(survey->gateway->attempts);

    for (unsigned i = 0; i < task->jobs->len; i++) {
        struct local_job *job = &g_array_index(task->jobs, struct local_job, i);
        if (!g_hash_table_contains(by_token, job->token))
            g_hash_table_insert(by_token, job->token, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(by_token, job->token), job);
    }
    for (const GList *item = attempts; item; item = item->next) {
        struct attempt *attempt = item->data;
        if (g_hash_table_contains(task->unknown, attempt->order->token))
            continue;
        take_sighting(survey->gateway, attempt,
                      g_hash_table_lookup(by_token, attempt->order->token), task->number,
                      has_counters);
    }
    cancel_strays(survey, by_token);
    report_vacancies(survey, task->jobs);
}

static gboolean begin(void *data);

/* A manager that answers slowly is asked less often. */
static void schedule(struct survey *survey)
{
    int64_t due_at = survey->ended_at +
                     MAX(survey->pause, MIN(survey->took, gateway_poll_interval(survey->gateway)));
    int64_t wait = MAX(due_at - g_get_monotonic_time(), 0);

    if (survey->running || (survey->timer && due_at >= survey->due_at))
        return;
    g_clear_handle_id(&survey->timer, g_source_remove);
    survey->due_at = due_at;
    survey->timer = g_timeout_add((guint)MIN(wait / 1000, G_MAXINT), begin, survey);
}

static void finish(struct task *base, const GError *error)
{
    struct survey_task *task = (struct survey_task *)base;
    struct gateway *gateway = base->gateway;
    struct survey *survey = gateway->survey;

    if (!error)
        take_counters(survey, task);
    if (task->jobs)
        take_jobs(survey, task, !error);
    gateway_set_trouble(gateway, TROUBLE_MANAGER, error ? error->message : NULL);
    gateway_set_trouble(gateway, TROUBLE_SPOOL,
                        task->spool_error ? task->spool_error->message : NULL);
    survey->view.ready = true;
    terms_refresh(gateway->terms);
    report_later(gateway->reporter);

    g_clear_pointer(&task->jobs, g_array_unref);
    g_hash_table_unref(task->unknown);
    g_ptr_array_unref(task->tokens);
    g_array_unref(task->capacity.nodes);
    g_array_unref(task->capacity.partitions);
    g_array_unref(task->reservations);
    g_clear_error(&task->queue_error);
    g_clear_error(&task->spool_error);
    survey->running = false;
    survey->ended_at = g_get_monotonic_time();
    survey->took = error ? 0 : survey->ended_at - task->began_at;
    if (error)
        survey->pause =
            MIN(survey->pause, MAX(gateway_poll_interval(survey->gateway) / 4, G_TIME_SPAN_SECOND));
    schedule(survey);
}

static GPtrArray *held_tokens(const struct gateway *gateway)
{
    GPtrArray *tokens = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GList) attempts =
        gateway->account_map ? g_hash_table_get_values(gateway->attempts) : NULL;

    for (const GList *item = attempts; item; item = item->next) {
        const struct attempt *attempt = item->data;
        if (attempt->first_poll != NO_POLL && !attempt->finished)
            g_ptr_array_add(tokens, g_strdup(attempt->order->token));
    }
    return tokens;
}

static gboolean begin(void *data)
{
    struct survey *survey = data;
    struct gateway *gateway = survey->gateway;
    int64_t now = g_get_monotonic_time();

    survey->timer = 0;
    if (gateway->stopping)
        return G_SOURCE_REMOVE;
    if (g_hash_table_size(gateway->attempts) > 0)
        survey->busy_at = now;

    struct survey_task *task = g_new0(struct survey_task, 1);
    *task = (struct survey_task){.task = {run, finish, gateway},
                                 .number = ++survey->polls,
                                 .began_at = now,
                                 .polls = now < survey->busy_at + LATE_JOB_WINDOW,
                                 .asks_queue = now >= survey->queue_due_at,
                                 .tokens = held_tokens(gateway),
                                 .unknown = g_hash_table_new(g_str_hash, g_str_equal),
                                 .capacity.nodes = node_array_new(),
                                 .capacity.partitions = partition_array_new(),
                                 .reservations = site_reservation_array_new()};
    if (task->asks_queue)
        survey->queue_due_at =
            now + gateway_poll_interval(survey->gateway) / 2 * 3; /* every other quiet survey */
    survey->pause = MIN(survey->pause + survey->pause / 2, gateway_poll_interval(survey->gateway));
    survey->running = true;
    work_add(gateway->work, LANE_CONTROL, &task->task);
    return G_SOURCE_REMOVE;
}

void survey_hurry(struct survey *survey)
{
    survey->pause = survey->gateway->config->adapter->quick_poll_ms * G_TIME_SPAN_MILLISECOND;
    survey->busy_at = g_get_monotonic_time();
    schedule(survey);
}

void survey_ask_reservations(struct survey *survey)
{
    survey->queue_due_at = 0;
    survey_hurry(survey);
}

struct survey *survey_new(struct gateway *gateway)
{
    struct survey *survey = g_new0(struct survey, 1);

    survey->gateway = gateway;
    survey->strays = g_hash_table_new(NULL, NULL);
    survey->occupants = g_hash_table_new(NULL, NULL);
    survey->listed = site_reservation_array_new();
    survey->pause = gateway_poll_interval(survey->gateway);
    survey->busy_at = g_get_monotonic_time();
    survey->timer = g_timeout_add(0, begin, survey);
    return survey;
}

void survey_free(struct survey *survey)
{
    g_clear_handle_id(&survey->timer, g_source_remove);
    g_clear_pointer(&survey->view.reservations, g_array_unref);
    g_clear_pointer(&survey->view.partitions, g_array_unref);
    json_decref(survey->view.nodes);
    g_hash_table_unref(survey->strays);
    g_hash_table_unref(survey->occupants);
    g_array_unref(survey->listed);
    g_free(survey);
}

const struct site_view *survey_view(const struct survey *survey)
{
    return &survey->view;
}

int64_t survey_next_poll(const struct survey *survey)
{
    return survey->polls + 1;
}
