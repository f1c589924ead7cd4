/* Preemption by tier. One site is chosen, and there the victims of the lowest tiers that lose the
 * least work. None of them could be spared. Among few candidates the choice is exact. */
#include "metasched/policies/policies.h"

enum {
    EXACT_UP_TO = 10,
    RESTART_COST_S = 60, /* for each victim, so that near ties go to the fewest */
};

struct candidate {
    const struct gs_run *run;
    double loss; /* CPU-seconds */
};

struct plan {
    const struct gs_site *site; /* NULL: there is none yet */
    GPtrArray *victims;
    double loss;
};

static bool may_yield(const struct gs_cycle *cycle, const struct gs_run *run, int below_tier)
{
    return run->tier < below_tier && (run->suspended || (run->running && run->borrowed) ||
                                      (run->running && run->preemptions < cycle->max_preemptions &&
                                       cycle->now - run->started_at >= cycle->min_runtime_ms));
}

static double loss_of(const struct gs_cycle *cycle, const struct gs_site *site,
                      const struct gs_run *run)
{
    /* A job that cannot be requeued loses all that it would have done. */
    const int64_t lost_ms = (run->may_requeue ? cycle->now : run->until) - run->started_at;

    if (run->suspended)
        return 1;
    if (run->queue->suspends && site->can_suspend)
        return RESTART_COST_S;
    return RESTART_COST_S + (double)run->size.cpus * (double)lost_ms / 1000;
}

static int least_loss_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;

    return a->loss != b->loss ? COMPARE(a->loss, b->loss) : COMPARE(b->run->id, a->run->id);
}

static int cheapest_cpus_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;

    return COMPARE(a->loss * (double)b->run->size.cpus, b->loss * (double)a->run->size.cpus);
}

static int widest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;

    return COMPARE(b->run->size.cpus, a->run->size.cpus);
}

static bool suffices(struct gs_cycle *cycle, const struct gs_site *site, const GPtrArray *victims)
{
    return cycle->fits_without(cycle, site, (const struct gs_run *const *)victims->pdata,
                               victims->len);
}

static bool suffices_with_first(struct gs_cycle *cycle, const struct gs_site *site,
                                GPtrArray *chosen, const GArray *candidates, size_t count)
{
    const guint before = chosen->len;

    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(chosen, (void *)g_array_index(candidates, struct candidate, i).run);
    const bool enough = suffices(cycle, site, chosen);

    g_ptr_array_set_size(chosen, (int)before);
    return enough;
}

static void offer(struct plan *plan, const struct gs_site *site, GPtrArray *victims, double loss)
{
    if (plan->site && plan->loss <= loss)
        return;
    g_clear_pointer(&plan->victims, g_ptr_array_unref);
    *plan = (struct plan){site, g_ptr_array_ref(victims), loss};
}

/* The last of the shortest sufficient run of candidates is needed; so take it, and look before it.
 */
static void search_in_order(struct gs_cycle *cycle, const struct gs_site *site,
                            const GArray *candidates, struct plan *plan)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    double loss = 0;

    for (size_t enough = candidates->len; enough > 0 && !suffices(cycle, site, chosen); enough--) {
        for (size_t short_of = 0; short_of + 1 < enough;) {
            const size_t middle = short_of + (enough - short_of) / 2;

            if (suffices_with_first(cycle, site, chosen, candidates, middle))
                enough = middle;
            else
                short_of = middle;
        }
        g_ptr_array_add(chosen,
                        (void *)g_array_index(candidates, struct candidate, enough - 1).run);
        loss += g_array_index(candidates, struct candidate, enough - 1).loss;
    }
    offer(plan, site, chosen, loss);
}

static void search_all(struct gs_cycle *cycle, const struct gs_site *site, const GArray *candidates,
                       struct plan *plan)
{
    for (unsigned subset = 1; subset < 1U << candidates->len; subset++) {
        g_autoptr(GPtrArray) chosen = g_ptr_array_new();
        double loss = 0;

        for (size_t i = 0; i < candidates->len; i++)
            if (subset & 1U << i) {
                g_ptr_array_add(chosen, (void *)g_array_index(candidates, struct candidate, i).run);
                loss += g_array_index(candidates, struct candidate, i).loss;
            }
        if (loss < plan->loss && suffices(cycle, site, chosen))
            offer(plan, site, chosen, loss);
    }
}

static void search_site(struct gs_cycle *cycle, const struct gs_site *site, int below_tier,
                        struct plan *plan)
{
    const GCompareFunc orders[] = {least_loss_first, cheapest_cpus_first, widest_first};
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    g_autoptr(GPtrArray) none = g_ptr_array_new();

    for (size_t i = 0; i < site->run_count; i++) {
        const struct candidate candidate = {site->runs[i], loss_of(cycle, site, site->runs[i])};

        if (may_yield(cycle, candidate.run, below_tier))
            g_array_append_val(candidates, candidate);
    }
    if (candidates->len == 0 ||
        !suffices_with_first(cycle, site, none, candidates, candidates->len))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(orders); i++) {
        g_array_sort(candidates, orders[i]);
        search_in_order(cycle, site, candidates, plan);
    }
    if (candidates->len <= EXACT_UP_TO)
        search_all(cycle, site, candidates, plan);
}

/* The lowest tier of a run that is at least `floor`, or INT_MAX. */
static int next_tier(const struct gs_site *const *sites, size_t count, int floor)
{
    int lowest = INT_MAX;

    for (size_t s = 0; s < count; s++)
        for (size_t i = 0; i < sites[s]->run_count; i++)
            if (sites[s]->runs[i]->tier >= floor)
                lowest = MIN(lowest, sites[s]->runs[i]->tier);
    return lowest;
}

static bool make_room(struct gs_cycle *cycle, const struct gs_job *job,
                      const struct gs_site *const *open, size_t open_count)
{
    g_autofree const struct gs_site **sites = g_new(const struct gs_site *, open_count);
    struct plan plan = {0};
    int tier = INT_MAX;
    size_t count = 0;

    /* No one gives way to a job that only borrows. */
    for (size_t i = 0; i < open_count; i++)
        if (job->reservation || !open[i]->reservation)
            sites[count++] = open[i];
    for (size_t i = 0; i < count; i++)
        tier = MIN(tier, sites[i]->lowest_tier);
    if (tier >= job->queue->tier)
        return false;
    /* Room that comes by itself as soon as an eviction would bring it costs no one anything. */
    for (size_t i = 0; i < count; i++)
        if (cycle->fits_without(cycle, sites[i], NULL, 0))
            return cycle->hold(cycle, sites[i], cycle->earliest(cycle, sites[i]));
    for (; !plan.site && tier < job->queue->tier; tier = next_tier(sites, count, tier + 1))
        for (size_t i = 0; i < count; i++)
            if (sites[i]->lowest_tier <= tier)
                search_site(cycle, sites[i], tier + 1, &plan);

    g_autoptr(GPtrArray) victims = plan.victims;

    return plan.site && cycle->preempt(cycle, plan.site,
                                       (const struct gs_run *const *)victims->pdata, victims->len);
}

static bool ignores(const struct gs_cycle *cycle, const struct gs_job *job,
                    G_GNUC_UNUSED const struct gs_site *const *sites, G_GNUC_UNUSED size_t count)
{
    return job->queue->tier <= cycle->lowest_tier;
}

const struct gs_policy preempt_policy = {GRIDSPAN_POLICY_VERSION, "preempt", .make_room = make_room,
                                         .ignores = ignores};
