/* A site is one node with all its CPUs. At one instant jobs end, then arrive, and then one cycle
 * runs. The engine is told a job's limit, and learns its run time only by its end. */
#include "metasched/sim/replay.h"

#include "metasched/engine/forecast.h"
#include "metasched/policies/lineup.h"

enum {
    EPOCH_MS = 1000,        /* since a time of 0 means none */
    FORECASTS_ABOUT = 2000, /* of all jobs, evenly spread; those that wait are forecast */
    PROGRESS_EVERY = 4096,
};

struct replay {
    const struct workload *workload;
    struct engine *engine;
    struct fate *fates;
    GSequence *running; /* of struct fate, by end */
    const struct charter *charter;
    struct valuation *valuation;
    size_t arrived;
    size_t started;
};

static const struct trace_job *job_at(const struct replay *replay, size_t index)
{
    return &g_array_index(replay->workload->jobs, struct trace_job, index);
}

static struct job_id id_of(size_t index)
{
    return (struct job_id){(int64_t)index + 1, NO_ELEMENT};
}

static int64_t end_of(const struct replay *replay, const struct fate *fate)
{
    return fate->start + job_at(replay, (size_t)(fate - replay->fates))->run;
}

static int by_end(const void *a, const void *b, void *replay)
{
    const int64_t left = end_of(replay, a), right = end_of(replay, b);

    return left != right ? (left > right) - (left < right) : (a > b) - (a < b);
}

static struct charter *make_charter(const struct workload *workload,
                                    const struct tunables *tunables)
{
    struct charter *charter = charter_new();
    const struct queue_rules queue = {.name = g_strdup("normal")};

    charter->tunables = *tunables;
    g_array_append_val(charter->queues, queue);
    for (int64_t id = 1; id <= workload->users; id++) {
        const struct holder user = {id, NO_ACCOUNT, 1,
                                    g_strdup(workload->user_names->pdata[id - 1])};

        g_array_append_val(charter->users, user);
    }
    return charter;
}

static void add_sites(const struct replay *replay)
{
    for (guint i = 0; i < replay->workload->sites->len; i++) {
        const int64_t cpus = g_array_index(replay->workload->sites, struct trace_site, i).cpus;
        const struct node node = {.total = {cpus}, .free = {cpus}};
        g_autofree char *name = g_strdup_printf("%u", i);
        struct site *site = site_new(i, name);

        g_array_append_val(site->nodes, node);
        engine_put_site(replay->engine, site);
    }
}

static int64_t next_end(const struct replay *replay)
{
    return g_sequence_is_empty(replay->running)
               ? INT64_MAX
               : end_of(replay, g_sequence_get(g_sequence_get_begin_iter(replay->running)));
}

static int64_t next_arrival(const struct replay *replay)
{
    return replay->arrived < replay->workload->jobs->len ? job_at(replay, replay->arrived)->submit
                                                         : INT64_MAX;
}

static void end_jobs(struct replay *replay, int64_t now)
{
    while (next_end(replay) == now) {
        GSequenceIter *first = g_sequence_get_begin_iter(replay->running);
        const struct fate *fate = g_sequence_get(first);

        engine_end_run(replay->engine, fate->site, id_of((size_t)(fate - replay->fates)));
        valuation_note_end(replay->valuation, job_at(replay, (size_t)(fate - replay->fates)), now);
        g_sequence_remove(first);
    }
}

static void admit_jobs(struct replay *replay, int64_t now)
{
    for (; next_arrival(replay) == now; replay->arrived++) {
        const struct trace_job *job = job_at(replay, replay->arrived);
        const struct job_facts facts = {id_of(replay->arrived), job->user,
                                        .queued_at = EPOCH_MS + now * 1000, .may_requeue = true};

        replay->fates[replay->arrived] = (struct fate){
            -1, -1,
            .value = g_array_index(replay->charter->users, struct holder, job->user - 1).value};
        engine_put_job(
            replay->engine, &facts,
            &(struct request){.tasks = 1, .cpus_per_task = (int)job->cpus, .time_s = job->limit});
    }
}

static bool start_jobs(struct replay *replay, int64_t now, GError **error)
{
    g_autoptr(GArray) decisions = engine_cycle(replay->engine, SIZE_MAX);

    for (size_t i = 0; i < decisions->len; i++) {
        const struct decision *decision = &g_array_index(decisions, struct decision, i);
        struct fate *fate = &replay->fates[decision->job.id.number - 1];

        if (decision->kind != DECIDE_START)
            return fail(error, ERR_UNSUPPORTED,
                        _("a policy preempted a job, which is not simulated"));
        fate->start = now;
        fate->site = (int)decision->site;
        g_sequence_insert_sorted(replay->running, fate, by_end, replay);
    }
    replay->started += decisions->len;
    return true;
}

static void sample_forecasts(const struct replay *replay, size_t first)
{
    const size_t stride = replay->workload->jobs->len / FORECASTS_ABOUT + 1;

    for (size_t i = (first + stride - 1) / stride * stride; i < replay->arrived; i += stride) {
        auto_forecast forecast;

        if (forecast_waiting(replay->engine, id_of(i), &forecast) && forecast.start)
            replay->fates[i].expected_start = (forecast.start - EPOCH_MS) / 1000;
    }
}

struct fate *replay(const struct workload *workload, const struct replay_options *options,
                    GError **error)
{
    const size_t total = workload->jobs->len;
    owned(lineup) lineup = lineup_new(&options->tunables, options->plugin_folder, error);

    if (!lineup)
        return NULL;
    owned(charter) charter = make_charter(workload, &options->tunables);
    owned(engine) engine = engine_new(charter, lineup_policies(lineup), CLOCK_VIRTUAL, EPOCH_MS);
    g_autofree struct fate *fates = g_new(struct fate, total);
    g_autoptr(GSequence) running = g_sequence_new(NULL);
    owned(valuation) valuation = valuation_new(&options->value, charter);
    struct replay state = {workload, engine, fates, running, charter, valuation};

    add_sites(&state);
    for (size_t cycles = 1; state.started < total; cycles++) {
        const int64_t now = MIN(next_end(&state), next_arrival(&state));
        const size_t first = state.arrived;

        if (now == INT64_MAX) {
            error_set(error, ERR_UNPLACEABLE, _("the policies never start %zu of the jobs"),
                      total - state.started);
            return NULL;
        }
        engine_set_time(engine, EPOCH_MS + now * 1000);
        end_jobs(&state, now);
        if (valuation_advance(valuation, now))
            engine_revalue(engine);
        admit_jobs(&state, now);
        if (!start_jobs(&state, now, error))
            return NULL;
        sample_forecasts(&state, first);
        if (options->progress && (cycles % PROGRESS_EVERY == 0 || state.started == total))
            options->progress(state.started, total);
    }
    return g_steal_pointer(&fates);
}
