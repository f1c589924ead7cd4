/* A term lasts as long as the connection that holds the lead. Any failure ends it, and the next
 * begins by reading everything, so memory never outlives a commit that is in doubt. */
#include "metasched/scheduler/scheduler.h"

#include "common/log.h"
#include "common/tree.h"
#include "metasched/engine/desk.h"
#include "metasched/policies/lineup.h"
#include "metasched/scheduler/agenda.h"
#include "metasched/scheduler/answers.h"
#include "metasched/scheduler/figures.h"
#include "metasched/store/comparison.h"
#include "metasched/store/dispatch.h"
#include "metasched/store/feed.h"
#include "metasched/store/reviews.h"
#include "metasched/store/services.h"
#include "metasched/store/sites.h"
#include "metasched/store/supply.h"
#include "metasched/store/user_value.h"
#include "metasched/store/wake.h"

/* A cycle is short, so that its orders leave early and it holds few locks. But news can take long
 * to read, so several may follow one reading. */
enum { CYCLE_MAX_STARTS = 128, CYCLES_FOR_NEWS = 16 };

enum { SLOW_POLL_MS = 1000, RETRY_MS = 250, APPRAISAL_MS = 600000 };

/* Under load the scheduler rests for so many times as long as it has worked, and news gathers. */
enum { REST_PER_WORK = 2, MAX_REST_MS = 100 };

/* What is built anew when the charter changes. */
struct regime {
    struct charter *charter;
    struct lineup *lineup;
    struct engine *engine;
};

struct mind {
    const char *plugin_folder;
    const struct watchdog *watchdog;
    struct figures *figures;
    struct agenda *agenda;
    struct regime now;
    struct regime before; /* during a restart */
    int64_t appraised_at;
};

static void regime_clear(struct regime *regime)
{
    engine_free(regime->engine);
    lineup_free(regime->lineup);
    charter_free(regime->charter);
    *regime = (struct regime){0};
}

static void mind_clear(struct mind *mind)
{
    regime_clear(&mind->now);
    regime_clear(&mind->before);
    agenda_free(mind->agenda);
}

static void restart(struct charter *charter, void *context)
{
    struct mind *mind = context;
    g_autoptr(GError) failure = NULL;
    struct lineup *lineup = lineup_new(&charter->tunables, mind->plugin_folder, &failure);

    if (!lineup) {
        log_error(NULL, NULL, "going on without plugins: %s", failure->message);
        charter->tunables.plugins[0] = '\0';
        lineup = lineup_new(&charter->tunables, NULL, NULL);
    }
    mind->before = mind->now;
    mind->now = (struct regime){
        charter, lineup, engine_new(charter, lineup_policies(lineup), CLOCK_REAL, time_now())};
    mind->appraised_at = time_now();
}

static struct engine *engine_now(void *context)
{
    const struct mind *mind = context;

    mind->watchdog->progress(mind->watchdog->context);
    engine_set_time(mind->now.engine, time_now());
    return mind->now.engine;
}

static void restarted(bool jobs_stand, void *context)
{
    struct mind *mind = context;

    if (jobs_stand)
        engine_copy_jobs(engine_now(mind), mind->before.engine);
    regime_clear(&mind->before);
}

static void learn_usage(const struct past_usage *past, void *context)
{
    engine_restore_usage(engine_now(context), past);
}

static void learn_reservation(int64_t id, void *context)
{
    agenda_add(((struct mind *)context)->agenda, id);
}

static void learn_job(const struct job_facts *job, const struct request *request, void *context)
{
    /* It may have come too late for its reservation. */
    if (request && request->reservation)
        learn_reservation(request->reservation, context);
    if (request)
        engine_put_job(engine_now(context), job, request);
    else
        engine_remove_job(engine_now(context), job->id);
}

static void learn_site(int64_t id, struct site *site, void *context)
{
    if (site)
        engine_put_site(engine_now(context), site);
    else
        engine_remove_site(engine_now(context), id);
}

static struct past_usage learn_end(const struct ended_run *run, void *context)
{
    return engine_charge(engine_now(context), &run->job, run->size, run->start, run->end);
}

static void learn_outcome(enum outcome outcome, void *context)
{
    ((struct mind *)context)->figures->ended[outcome]++;
}

/* The engine learns of what lies behind a fence, and of a parked job's turn, only from the news. */
enum cycle_end { CYCLE_DONE, CYCLE_AT_LIMIT, CYCLE_AT_LIMIT_PARKED, CYCLE_AT_FENCE };

static enum cycle_end judge_end(const GArray *decisions, size_t limit)
{
    bool parked = false;

    for (guint i = 0; i < decisions->len; i++) {
        const struct decision *decision = &g_array_index(decisions, struct decision, i);

        if (decision->job.fence)
            return CYCLE_AT_FENCE;
        parked |= decision->parks;
    }
    return decisions->len < limit ? CYCLE_DONE : parked ? CYCLE_AT_LIMIT_PARKED : CYCLE_AT_LIMIT;
}

/* `end` comes as that of the cycle before. Short cycles that each had to wait for news would fall
 * behind, so a long one follows one that has parked a job. */
static bool run_cycle(struct store *store, struct mind *mind, enum cycle_end *end, GError **error)
{
    const int64_t began = g_get_monotonic_time();
    const size_t limit =
        *end == CYCLE_AT_LIMIT_PARKED ? CYCLE_MAX_STARTS * CYCLES_FOR_NEWS : CYCLE_MAX_STARTS;
    g_autoptr(GArray) decisions = engine_cycle(engine_now(mind), limit);

    *end = judge_end(decisions, limit);
    if (decisions->len > 0 &&
        !dispatch_commit(store, decisions, mind->now.charter->tunables.grace_s, error))
        return false;
    figures_add_cycle(mind->figures, decisions, g_get_monotonic_time() - began);
    return true;
}

static bool send_wakes(struct store *store, GError **error)
{
    g_autoptr(GHashTable) wakes = wakes_new();

    wakes_take(store, wakes);
    return wakes_send(store, wakes, error);
}

static bool run_cycles(struct store *store, struct mind *mind, enum cycle_end *end, GError **error)
{
    int left = CYCLES_FOR_NEWS;

    do {
        if (!run_cycle(store, mind, end, error) || !send_wakes(store, error))
            return false;
    } while (*end == CYCLE_AT_LIMIT && --left > 0);
    return true;
}

/* Children and elements that are due come in before the cycle, so that none loses its turn. */
static bool read_news(struct store *store, struct feeder *feeder, enum feed_extent extent,
                      struct feed_news *news, GError **error)
{
    struct feed_news first;

    if (!feed_read(feeder, extent, &first, error))
        return false;
    *news = first;
    if (!first.children && !first.arrays)
        return true;
    if ((first.children && !children_review(store, error)) || !arrays_supply(store, error) ||
        !feed_read(feeder, FEED_CHANGES, news, error))
        return false;
    news->changes |= first.changes;
    news->questions |= first.questions;
    return true;
}

/* Users' values follow their usage, with no need to read everything again. */
static bool follow_values(struct store *store, struct mind *mind, GError **error)
{
    if (time_now() - mind->appraised_at <
        MIN(APPRAISAL_MS, mind->now.charter->tunables.value_window_s * 1000))
        return true;
    mind->appraised_at = time_now();
    if (!charter_appraise(store, mind->now.charter, error))
        return false;
    engine_revalue(mind->now.engine);
    return true;
}

/* Waits for news, but at least for the rest that the work since `began` has earned. */
static bool wake_and_wait(struct store *store, int stop, int64_t began, int wait_ms, GError **error)
{
    g_autoptr(GHashTable) heard = wakes_new();
    const int64_t earned_ms =
        (g_get_monotonic_time() - began) * REST_PER_WORK / G_TIME_SPAN_MILLISECOND;
    const int rest_ms = (int)MIN(earned_ms, MIN(wait_ms, MAX_REST_MS));

    return send_wakes(store, error) &&
           (fd_await(stop, rest_ms) || wakes_wait(store, stop, wait_ms - rest_ms, heard, error));
}

/* An engine's time never goes back, so a clock that does needs a new engine. */
static enum feed_extent extent_needed(const struct mind *mind)
{
    if (mind->now.engine && engine_time(mind->now.engine) <= time_now() + CLOCK_TOLERANCE_MS)
        return FEED_CHANGES;
    if (mind->now.engine)
        log_warning(NULL, NULL, "the database's clock has gone back");
    return FEED_EVERYTHING;
}

/* During a recovery all sites are paused, so cycles start nothing. */
static bool tend_sites(struct store *store, const struct watchdog *watchdog, GError **error)
{
    enum comparison_state state;

    do {
        watchdog->progress(watchdog->context);
        if (!comparison_advance(store, &state, error))
            return false;
    } while (state == COMPARISON_BUSY);
    return state == COMPARISON_WAITS || sites_sweep(store, error);
}

static bool lead(struct store *store, const char *plugin_folder, int stop,
                 const struct watchdog *watchdog, struct figures *figures, GError **error)
{
    __attribute__((cleanup(mind_clear))) struct mind mind = {plugin_folder, watchdog, figures,
                                                             agenda_new()};
    const struct feed feed = {restart,   restarted,         learn_usage,   learn_job, learn_site,
                              learn_end, learn_reservation, learn_outcome, &mind};
    owned(feeder) feeder = feeder_new(store, &feed);
    struct feed_news news;
    int64_t next_sweep = 0;
    enum cycle_end end = CYCLE_DONE;
    bool unanswered = false;

    if (!wakes_listen(store, LISTENER_SCHEDULER, error))
        return false;
    log_info(NULL, NULL, "this scheduler leads");
    while (!fd_await(stop, 0)) {
        const int64_t began = g_get_monotonic_time();
        /* Time alone changes things too: jobs age, and runs become old enough to give way. */
        const bool slow = began >= next_sweep;

        if (slow)
            next_sweep = began + SLOW_POLL_MS * G_TIME_SPAN_MILLISECOND;
        if ((slow && !tend_sites(store, watchdog, error)) ||
            !read_news(store, feeder, extent_needed(&mind), &news, error) ||
            (slow && !follow_values(store, &mind, error)))
            return false;
        if (slow)
            desk_survey(engine_now(&mind), learn_reservation, &mind);
        /* A window opens at a visit. */
        const bool due = agenda_next(mind.agenda) <= time_now();

        if (((news.changes || end != CYCLE_DONE || slow || due) &&
             !run_cycles(store, &mind, &end, error)) ||
            (due && !agenda_work(mind.agenda, store, mind.now.engine, error)) ||
            ((news.questions || unanswered) &&
             !answer_questions(store, engine_now(&mind), plugin_folder, &unanswered, error)))
            return false;
        if (slow)
            watchdog->publish(figures_to_json(figures, mind.now.engine), watchdog->context);
        const int64_t wait_ms = end != CYCLE_DONE || unanswered || news.children || news.arrays
                                    ? 0
                                    : agenda_next(mind.agenda) - time_now();

        if (!wake_and_wait(store, stop, began, (int)CLAMP(wait_ms, 0, SLOW_POLL_MS), error))
            return false;
    }
    return true;
}

bool scheduler_run(struct store *store, const char *plugin_folder, int stop,
                   const struct watchdog *watchdog, GError **error)
{
    g_autofree char *last_news = NULL;
    struct figures figures = {0};

    do {
        g_autoptr(GError) failure = NULL;
        enum lead claim = LEAD_NOT_YET;

        watchdog->progress(watchdog->context);
        watchdog->publish(figures_to_json(&figures, NULL), watchdog->context);
        if (store_connect(store, &failure) && leader_claim(store, &claim, &failure) &&
            claim == LEAD_TAKEN && lead(store, plugin_folder, stop, watchdog, &figures, &failure))
            return true;
        if (!failure && claim == LEAD_NOT_YET)
            continue;
        if (failure && error_code(failure) == ERR_WRONG_VERSION) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        char *news =
            failure ? error_summary(failure) : g_strdup("standing by: another scheduler leads");

        if (claim == LEAD_TAKEN || g_strcmp0(news, last_news) != 0)
            log_write(failure ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO, NULL, NULL, "%s", news);
        g_free(last_news);
        last_news = news;
        if (failure)
            store_disconnect(store);
    } while (!fd_await(stop, RETRY_MS));
    return true;
}
