/* No wake is missed: a call parks only if none has come for its topic since it was queued. Topics
 * share slots in that memory, and a clash only costs a call another run. */
#include "metasched/api/dispatcher.h"

#include "common/log.h"
#include "metasched/api/errands.h"
#include "metasched/api/gate.h"
#include "metasched/api/housekeeper.h"
#include "metasched/api/lanes.h"
#include "metasched/api/routes.h"
#include "metasched/api/wake_relay.h"
#include "metasched/store/allowance.h"
#include "metasched/store/live_settings.h"

/* Sites that must wait send more in each report, which costs less. People only wait. */
enum { WORKERS = 8, WORKERS_FOR_ONE = 6, WORKERS_FOR_SITES = 4 };

enum { SLOW_POLL_S = 5, TOPIC_SLOTS = 16384 };

/* A member's lane is its id, and 0 is for credentials that are not known yet. */
enum { LANE_OF_NOBODY = -1 };

struct task {
    struct call *call;
    struct seat *seat;
    enum task_kind kind;
    void *owner;
    int64_t queued_at;
    int64_t parked_until;
};

struct dispatcher {
    void (*finished)(void *owner);
    /* Not a GThreadPool, whose threads cannot be joined and so race OpenSSL's exit handler. */
    GThread *workers[WORKERS];
    struct lanes *tasks;
    GAsyncQueue *stores; /* idle ones, the last used first */
    struct wake_relay *relay;
    struct throttle *throttle;
    struct errands *errands;
    struct housekeeper *housekeeper;

    GMutex lock;        /* guards what follows, and the tasks in it */
    GHashTable *parked; /* a set of struct task */
    int64_t woken_at[TOPIC_SLOTS];
    int64_t all_woken_at;
    bool stopping;
};

static void finish(struct dispatcher *dispatcher, struct task *task)
{
    task->call->store = NULL;
    dispatcher->finished(task->owner);
    g_free(task);
}

static void refuse(struct dispatcher *dispatcher, struct task *task)
{
    error_set(&task->call->failure, ERR_UNAVAILABLE, _("the API is shutting down"));
    finish(dispatcher, task);
}

/* With the lock held. */
static void enqueue(struct dispatcher *dispatcher, struct task *task)
{
    task->queued_at = g_get_monotonic_time();
    lanes_push(dispatcher->tasks,
               task->call->credential.kind == CREDENTIAL_NONE ? LANE_OF_NOBODY : task->seat->member,
               task->seat->is_site, task);
}

static void take_up(void *task, void *context)
{
    struct dispatcher *dispatcher = context;

    g_mutex_lock(&dispatcher->lock);
    const bool stopping = dispatcher->stopping;

    if (!stopping)
        enqueue(dispatcher, task);
    g_mutex_unlock(&dispatcher->lock);
    if (stopping)
        refuse(dispatcher, task);
}

static int64_t *slot_of(struct dispatcher *dispatcher, const char *topic)
{
    return &dispatcher->woken_at[g_str_hash(topic) % TOPIC_SLOTS];
}

/* With the lock held. */
static bool is_woken(struct dispatcher *dispatcher, const struct task *task)
{
    return MAX(*slot_of(dispatcher, task->call->topic.text), dispatcher->all_woken_at) >=
           task->queued_at;
}

static bool park(struct dispatcher *dispatcher, struct task *task)
{
    HOLD_LOCK(&dispatcher->lock);
    const int64_t slow_poll = g_get_monotonic_time() + SLOW_POLL_S * G_TIME_SPAN_SECOND;

    if (dispatcher->stopping)
        return false;
    task->parked_until = MIN(task->call->wait_until, slow_poll);
    if (is_woken(dispatcher, task))
        enqueue(dispatcher, task);
    else
        g_hash_table_add(dispatcher->parked, task);
    return true;
}

/* The database's own words are for the log: they can name hosts and other people's data. */
static void keep_private(struct call *call)
{
    const enum error_code code = error_code(call->failure);
    g_autofree char *cause = error_summary(call->failure);

    log_write(code == ERR_UNAVAILABLE ? LOG_LEVEL_WARNING : LOG_LEVEL_ERROR, NULL,
              call->caller.kind == MEMBER_SITE ? call->caller.name : NULL, "%s %s: %s",
              call->route->method, call->route->path, cause);
    error_detail(&call->failure, _("The API's log has the cause."));
}

static bool pass_throttle(const struct dispatcher *dispatcher, const struct task *task,
                          GError **error)
{
    struct call *call = task->call;
    struct allowance allowance = {0};
    struct tunables settings;

    if (throttle_asks_rate(dispatcher->throttle) &&
        live_settings_load(call->store, &settings, NULL))
        throttle_set_rate(dispatcher->throttle, settings.anonymous_requests_per_s);
    if (call->credential.kind == CREDENTIAL_NONE || task->seat->admitted)
        return true;
    return gate_identify(call, error) &&
           (call->caller.kind == MEMBER_SITE ||
            allowance_load(call->store, &call->caller, NULL, &allowance, error)) &&
           throttle_admit(dispatcher->throttle, task->seat, call->credential.fingerprint,
                          &call->caller, &allowance.limits, error);
}

static void run_task(struct dispatcher *dispatcher, struct task *task)
{
    struct call *call = task->call;

    call->store = g_async_queue_pop(dispatcher->stores);
    if (!store_connect(call->store, &call->failure)) {
        error_recode(&call->failure, ERR_UNAVAILABLE);
    } else if (pass_throttle(dispatcher, task, &call->failure)) {
        (task->kind == TASK_ADMIT ? gate_admit : route_run)(call, &call->failure);
        call->runs += task->kind == TASK_RUN;
    }
    if (call->failure && error_code(call->failure) == ERR_UNAUTHENTICATED)
        throttle_forget(dispatcher->throttle, call->credential.fingerprint);
    call->worked_us += g_get_monotonic_time() - task->queued_at;
    wake_relay_post(dispatcher->relay, call->store);
    g_async_queue_push_front(dispatcher->stores, call->store);
    if (call->failure && error_http_status(call->failure) >= 500)
        keep_private(call);
    if (call->failure || call->reply || task->kind == TASK_ADMIT)
        finish(dispatcher, task);
    else if (call->errand)
        errands_submit(dispatcher->errands, call->errand, task);
    else if (!park(dispatcher, task))
        refuse(dispatcher, task);
}

static void *work(void *context)
{
    struct dispatcher *dispatcher = context;
    int64_t lane;

    for (struct task *task; (task = lanes_pop(dispatcher->tasks, &lane));) {
        run_task(dispatcher, task);
        lanes_done(dispatcher->tasks, lane);
    }
    return NULL;
}

static void wake(GHashTable *topics, void *context)
{
    struct dispatcher *dispatcher = context;
    HOLD_LOCK(&dispatcher->lock);
    const int64_t now = g_get_monotonic_time();
    GHashTableIter iterator;
    struct task *task;

    if (topics) {
        g_hash_table_iter_init(&iterator, topics);
        for (void *topic; g_hash_table_iter_next(&iterator, &topic, NULL);)
            *slot_of(dispatcher, topic) = now;
    } else {
        dispatcher->all_woken_at = now;
    }
    g_hash_table_iter_init(&iterator, dispatcher->parked);
    while (!dispatcher->stopping && g_hash_table_iter_next(&iterator, (void **)&task, NULL)) {
        if (topics && !g_hash_table_contains(topics, task->call->topic.text) &&
            task->parked_until > now)
            continue;
        g_hash_table_iter_remove(&iterator);
        enqueue(dispatcher, task);
    }
}

void dispatcher_tick(struct dispatcher *dispatcher)
{
    g_autoptr(GHashTable) none = wakes_new();

    wake(none, dispatcher);
}

struct dispatcher *dispatcher_start(const char *database, unsigned connections,
                                    void (*finished)(void *owner))
{
    struct dispatcher *dispatcher = g_new0(struct dispatcher, 1);

    g_mutex_init(&dispatcher->lock);
    dispatcher->finished = finished;
    dispatcher->parked = g_hash_table_new(NULL, NULL);
    dispatcher->stores = g_async_queue_new_full((GDestroyNotify)store_free);
    dispatcher->tasks = lanes_new(WORKERS_FOR_ONE, WORKERS_FOR_SITES);
    dispatcher->throttle = throttle_new(connections);
    dispatcher->errands = errands_start(take_up, dispatcher);
    for (int i = 0; i < WORKERS; i++) {
        g_async_queue_push(dispatcher->stores, store_new(database, NULL));
        dispatcher->workers[i] = g_thread_new("worker", work, dispatcher);
    }
    dispatcher->relay = wake_relay_start(database, wake, dispatcher);
    dispatcher->housekeeper = housekeeper_start(database);
    return dispatcher;
}

struct throttle *dispatcher_throttle(const struct dispatcher *dispatcher)
{
    return dispatcher->throttle;
}

void dispatcher_submit(struct dispatcher *dispatcher, struct call *call, struct seat *seat,
                       enum task_kind kind, void *owner)
{
    struct task *task = g_new(struct task, 1);

    *task = (struct task){call, seat, kind, owner};
    take_up(task, dispatcher);
}

void dispatcher_stop(struct dispatcher *dispatcher)
{
    g_mutex_lock(&dispatcher->lock);
    dispatcher->stopping = true;
    g_mutex_unlock(&dispatcher->lock);
    lanes_close(dispatcher->tasks);
    housekeeper_stop(dispatcher->housekeeper);
    for (int i = 0; i < WORKERS; i++)
        g_thread_join(dispatcher->workers[i]);
    errands_stop(dispatcher->errands);
    wake_relay_stop(dispatcher->relay);

    g_autoptr(GList) parked = g_hash_table_get_keys(dispatcher->parked);

    for (const GList *item = parked; item; item = item->next)
        refuse(dispatcher, item->data);
}

void dispatcher_free(struct dispatcher *dispatcher)
{
    lanes_free(dispatcher->tasks);
    throttle_free(dispatcher->throttle);
    g_async_queue_unref(dispatcher->stores);
    g_hash_table_unref(dispatcher->parked);
    g_mutex_clear(&dispatcher->lock);
    g_free(dispatcher);
}
