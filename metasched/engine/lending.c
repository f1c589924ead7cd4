/* Licences are backfilled like CPUs: the first job that lacks some has them kept from the time by
 * which enough are back, and later jobs get them only if they end before that.
 *
 * A job that lacks licences holds no CPUs. But once it has found its licences free and held a
 * start, it keeps both until then. Otherwise each could be taken while it waits for the other. */
#include "metasched/engine/lending.h"

#include "info-service/timeline.h"
#include "metasched/engine/internal.h"

/* A time limit counts from the real start, which comes a little after the decision. */
enum { PROMISE_SLACK_MS = 60 * 1000 };

struct span {
    int64_t from; /* not for a loan, which lasts until its attempt has really ended */
    int64_t until;
    int64_t count;
    struct job_id job;
};

struct pool {
    const struct licence *licence;
    int64_t lent;
    GArray *loans; /* of struct span, like the next */
    GArray *holds;
};

struct lending {
    GHashTable *pools; /* by name */
    GArray *promises;  /* of struct span: the starts held in this cycle */
    GArray *earlier;   /* and in the last */
};

static GArray *spans_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct span));
}

static const struct span *span_at(const GArray *spans, size_t index)
{
    return &g_array_index(spans, struct span, index);
}

static void pool_free(void *data)
{
    struct pool *pool = data;

    g_array_unref(pool->loans);
    g_array_unref(pool->holds);
    g_free(pool);
}

struct lending *lending_new(const struct charter *charter)
{
    const struct lending lending = {g_hash_table_new_full(g_str_hash, g_str_equal, NULL, pool_free),
                                    spans_new(), spans_new()};

    for (size_t i = 0; i < charter->licences->len; i++) {
        const struct pool pool = {&g_array_index(charter->licences, struct licence, i), 0,
                                  spans_new(), spans_new()};

        g_hash_table_insert(lending.pools, pool.licence->name, g_memdup2(&pool, sizeof pool));
    }
    return g_memdup2(&lending, sizeof lending);
}

void lending_free(struct lending *lending)
{
    g_hash_table_unref(lending->pools);
    g_array_unref(lending->promises);
    g_array_unref(lending->earlier);
    g_free(lending);
}

void lending_copy_promises(struct lending *to, const struct lending *from)
{
    g_array_append_vals(to->promises, from->promises->data, from->promises->len);
}

static struct pool *pool_for(const struct engine *engine, const struct counter_need *need)
{
    return g_hash_table_lookup(engine->lending->pools, need->name);
}

static void lend(const struct engine *engine, const GArray *needs, int64_t until)
{
    for (size_t i = 0; i < needs_count(needs); i++) {
        struct pool *pool = pool_for(engine, needs_at(needs, i));
        const struct span loan = {.until = timeline_end(until, engine->cycle.now),
                                  .count = needs_at(needs, i)->amount};

        if (pool) {
            pool->lent += loan.count;
            g_array_append_val(pool->loans, loan);
        }
    }
}

static void empty_pool(G_GNUC_UNUSED void *name, void *data, G_GNUC_UNUSED void *context)
{
    struct pool *pool = data;

    pool->lent = 0;
    g_array_set_size(pool->loans, 0);
    g_array_set_size(pool->holds, 0);
}

void lending_begin_cycle(struct engine *engine)
{
    struct lending *lending = engine->lending;

    if (g_hash_table_size(lending->pools) == 0)
        return;
    g_array_unref(lending->earlier);
    lending->earlier = lending->promises;
    lending->promises = spans_new();
    g_hash_table_foreach(lending->pools, empty_pool, NULL);
    for (size_t s = 0; s < engine->seats->len; s++) {
        const struct site *site = ((struct seat *)engine->seats->pdata[s])->site;

        if (!site)
            continue;
        /* Nothing is kept idle for the sake of what a silent site may never give back. */
        const bool silent = site->state > SITE_QUARANTINED;

        lend(engine, site->runless_licences, silent ? TIME_UNKNOWN : engine->cycle.now);
        for (size_t i = 0; i < site->runs->len; i++) {
            const struct run *run = site->runs->pdata[i];

            if (run->request)
                lend(engine, run->request->licences, silent ? TIME_UNKNOWN : run->until);
        }
    }
}

bool lending_allows_site(const struct engine *engine, const struct group *group,
                         const struct seat *seat, struct gs_reason *why)
{
    for (size_t i = 0; i < needs_count(group->request.licences); i++) {
        const struct pool *pool = pool_for(engine, needs_at(group->request.licences, i));

        if (!pool || names_empty(pool->licence->sites) ||
            names_have(pool->licence->sites, seat->view.name))
            continue;
        if (why)
            g_snprintf(why->text, sizeof why->text,
                       _("the licence \"%s\" cannot be used at site \"%s\""), pool->licence->name,
                       seat->view.name);
        return false;
    }
    return true;
}

static int64_t sum_at(const GArray *spans, int64_t time)
{
    int64_t sum = 0;

    for (size_t i = 0; i < spans->len; i++)
        if (span_at(spans, i)->from <= time && time < span_at(spans, i)->until)
            sum += span_at(spans, i)->count;
    return sum;
}

static int64_t left_at(const struct pool *pool, int64_t time, int64_t now)
{
    return pool->licence->total - (time == now ? pool->lent : sum_at(pool->loans, time)) -
           sum_at(pool->holds, time);
}

/* The first moment of the job at which it would lack some, or 0. */
static int64_t find_shortage(const struct pool *pool, int64_t count, int64_t start, int64_t until,
                             int64_t now)
{
    int64_t first = left_at(pool, start, now) < count ? start : 0;

    for (size_t i = 0; i < pool->holds->len; i++) {
        const int64_t from = span_at(pool->holds, i)->from;

        if (from > start && from < (first ? first : until) && left_at(pool, from, now) < count)
            first = from;
    }
    return first;
}

static void explain_shortage(const struct pool *pool, int64_t count, int64_t at, int64_t now,
                             struct gs_reason *why)
{
    const struct licence *licence = pool->licence;
    g_autofree char *shortage = licence_shortage(licence, pool->lent, count);
    g_autofree char *gap = format_duration((at - now) / 1000);
    size_t i = 0;

    if (shortage) {
        g_strlcpy(why->text, shortage, sizeof why->text);
        return;
    }
    while (span_at(pool->holds, i)->from > at || span_at(pool->holds, i)->until <= at)
        i++;
    g_snprintf(why->text, sizeof why->text,
               _("the licence \"%s\" is kept for job %s, which is ahead of it and needs %ld in %s"),
               licence->name, job_id_format(span_at(pool->holds, i)->job).text,
               (long)span_at(pool->holds, i)->count, gap);
    if (at - now >= 1000)
        g_snprintf(why->advice, sizeof why->advice,
                   _("with a --time under %s it would fit before that"), gap);
}

bool lending_admits(const struct engine *engine, const struct group *group, struct gs_reason *why)
{
    const int64_t now = engine->cycle.now;

    for (size_t i = 0; i < needs_count(group->request.licences); i++) {
        const struct counter_need *need = needs_at(group->request.licences, i);
        const struct pool *pool = pool_for(engine, need);

        if (!pool) {
            if (why)
                g_snprintf(why->text, sizeof why->text, _("there is no licence \"%s\""),
                           need->name);
            return false;
        }
        /* A parked job has its own, which only a lowered total takes back. */
        const int64_t short_at =
            group->facts.parked_at
                ? (pool->lent > pool->licence->total ? now : 0)
                : find_shortage(pool, need->amount, now, now + group->first.time_ms, now);

        if (short_at && why)
            explain_shortage(pool, need->amount, short_at, now, why);
        if (short_at)
            return false;
    }
    return true;
}

static int compare_ends(const void *a, const void *b)
{
    return compare_times(&((const struct span *)a)->until, &((const struct span *)b)->until);
}

/* When enough of those that are taken at `time` are back. */
static int64_t find_relief(const struct pool *pool, int64_t count, int64_t time, int64_t now)
{
    g_autoptr(GArray) spans = g_array_copy(pool->loans);
    int64_t left = left_at(pool, time, now);

    g_array_append_vals(spans, pool->holds->data, pool->holds->len);
    g_array_sort(spans, compare_ends);
    for (size_t i = 0; i < spans->len; i++) {
        const struct span *span = span_at(spans, i);

        left += span->from <= time && time < span->until ? span->count : 0;
        if (left >= count)
            return span->until;
    }
    return TIME_UNKNOWN;
}

int64_t lending_earliest(const struct engine *engine, const struct group *group, int64_t from)
{
    const GArray *needs = group->facts.parked_at ? NULL : group->request.licences;
    const int64_t now = engine->cycle.now;

    for (size_t i = 0; from && from < TIME_UNKNOWN && i < needs_count(needs);) {
        const struct counter_need *need = needs_at(needs, i);
        const struct pool *pool = pool_for(engine, need);
        const int64_t short_at =
            pool ? find_shortage(pool, need->amount, from, from + group->first.time_ms, now) : from;

        if (short_at)
            from = pool ? find_relief(pool, need->amount, short_at, now) : 0;
        i = short_at ? 0 : i + 1;
    }
    return from < TIME_UNKNOWN ? from : 0;
}

bool lending_keeps_promise(const struct engine *engine)
{
    const GArray *earlier = engine->lending->earlier;

    for (size_t i = 0; i < earlier->len; i++) {
        const struct span *promise = span_at(earlier, i);

        if (job_id_compare(promise->job, engine->group->facts.id) == 0) {
            const int64_t back = lending_earliest(engine, engine->group, engine->cycle.now);

            return back && back <= promise->from + PROMISE_SLACK_MS;
        }
    }
    return false;
}

void lending_charge(struct engine *engine, int64_t until)
{
    lend(engine, engine->group->request.licences, until);
}

static void keep(struct engine *engine, int64_t start)
{
    const struct group *group = engine->group;

    for (size_t i = 0; i < needs_count(group->request.licences); i++) {
        const struct counter_need *need = needs_at(group->request.licences, i);
        struct pool *pool = pool_for(engine, need);
        const struct span hold = {start, start + group->first.time_ms, need->amount,
                                  group->facts.id};

        g_array_append_val(pool->holds, hold);
        engine->draining |= group->first.draining || pool->lent < pool->licence->total;
    }
}

void lending_hold(struct engine *engine, int64_t start)
{
    const struct group *group = engine->group;
    const struct span promise = {.from = start, .job = group->facts.id};

    if (needs_count(group->request.licences) == 0 || group->facts.parked_at)
        return;
    keep(engine, start);
    g_array_append_val(engine->lending->promises, promise);
}

void lending_queue(struct engine *engine)
{
    const GArray *needs = engine->group->request.licences;
    bool first = false;

    for (size_t i = 0; i < needs_count(needs); i++) {
        const struct pool *pool = pool_for(engine, needs_at(needs, i));

        first |= pool && pool->holds->len == 0;
    }
    const int64_t start = first ? lending_earliest(engine, engine->group, engine->cycle.now) : 0;

    if (start)
        keep(engine, start);
}
