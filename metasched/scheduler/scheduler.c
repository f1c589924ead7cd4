/* A term lasts as long as the connection that holds the lead. Any failure ends it, and the next
 * begins by reading everything, so memory never outlives a commit that is in doubt. */
#include "metasched/scheduler/scheduler.h"

#include "common/log.h"
#include "metasched/engine/engine.h"
#include "metasched/policies/policies.h"
#include "metasched/store/dispatch.h"
#include "metasched/store/feed.h"
#include "metasched/store/sites.h"
#include "metasched/store/wake.h"

#include <poll.h>

enum { CYCLE_MAX_DECISIONS = 2000, SLOW_POLL_MS = 1000, RETRY_MS = 250 };

static const struct policy *const policies[] = {&arrival_policy, &least_loaded_policy, NULL};

static void forget_job(struct job_id id, void *engine)
{
    engine_remove_job(engine, id);
}

static void forget_site(int64_t id, void *engine)
{
    engine_remove_site(engine, id);
}

static void learn_job(const struct pending_job *job, void *engine)
{
    engine_put_job(engine, &(struct waiting_job){job->id, job->user, job->priority, job->revision,
                                                 &job->request});
}

static void learn_site(struct site *site, void *engine)
{
    engine_put_site(engine, site);
}

static bool told_to_stop(int stop, int wait_ms)
{
    return poll(&(struct pollfd){stop, POLLIN}, 1, wait_ms) > 0;
}

/* `unfinished` says that the cycle stopped at its limit. */
static bool run_cycle(struct store *store, struct engine *engine, bool *unfinished, GError **error)
{
    g_autoptr(GArray) decisions = engine_cycle(engine, CYCLE_MAX_DECISIONS);
    g_autoptr(GArray) dispatches = g_array_new(FALSE, FALSE, sizeof(struct dispatch));

    for (size_t i = 0; i < decisions->len; i++) {
        const struct decision *decision = &g_array_index(decisions, struct decision, i);
        const struct dispatch dispatch = {decision->job, decision->revision, decision->site};

        g_array_append_val(dispatches, dispatch);
    }
    *unfinished = decisions->len == CYCLE_MAX_DECISIONS;
    return decisions->len == 0 || dispatch_commit(store, dispatches, error);
}

static bool wake_and_wait(struct store *store, int stop, int wait_ms, GError **error)
{
    g_autoptr(GHashTable) wakes = wakes_new();

    wakes_take(store, wakes);
    return wakes_send(store, wakes, error) && wakes_wait(store, stop, wait_ms, wakes, error);
}

static bool lead(struct store *store, int stop, GError **error)
{
    owned(engine) engine = engine_new(policies);
    const struct feed feed = {forget_job, forget_site, learn_job, learn_site, engine};
    int64_t next_sweep = 0;
    bool unfinished = false, changed;

    if (!wakes_listen(store, LISTENER_SCHEDULER, error))
        return false;
    log_info(NULL, NULL, "this scheduler leads");
    for (enum feed_extent extent = FEED_EVERYTHING; !told_to_stop(stop, 0); extent = FEED_CHANGES) {
        if (g_get_monotonic_time() >= next_sweep) {
            next_sweep = g_get_monotonic_time() + SLOW_POLL_MS * G_TIME_SPAN_MILLISECOND;
            if (!sites_sweep(store, error))
                return false;
        }
        if (!feed_read(store, extent, &feed, &changed, error) ||
            ((changed || unfinished) && !run_cycle(store, engine, &unfinished, error)) ||
            !wake_and_wait(store, stop, unfinished ? 0 : SLOW_POLL_MS, error))
            return false;
    }
    return true;
}

bool scheduler_run(struct store *store, int stop, GError **error)
{
    g_autofree char *last_news = NULL;

    do {
        g_autoptr(GError) failure = NULL;
        bool leading = false;

        if (store_connect(store, &failure) && leader_claim(store, &leading, &failure) && leading &&
            lead(store, stop, &failure))
            return true;
        if (failure && error_code(failure) == ERR_WRONG_VERSION) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        char *news = failure ? error_summary(failure) : g_strdup("another scheduler leads");

        if (leading || g_strcmp0(news, last_news) != 0)
            log_write(failure ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO, NULL, NULL, "%s", news);
        g_free(last_news);
        last_news = news;
        if (failure)
            store_disconnect(store);
    } while (!told_to_stop(stop, RETRY_MS));
    return true;
}
