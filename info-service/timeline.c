/* Room only shrinks where a reservation or a hold begins, so a window's room is the least of that
 * at its start and at each such beginning inside it. */
#include "info-service/timeline.h"

#include "info-service/caps.h"
#include "info-service/ledger.h"

enum { LEAST_OVERRUN_MS = 1000, LATER_STARTS_TRIED = 32 };

/* A question to the timeline. */
struct probe {
    const struct site *site;
    const struct request *request;
    int64_t now;
    const struct yield *yields;
    size_t yield_count;
    bool with_future;              /* counts reservations and holds */
    bool wary;                     /* of what is overdue */
    const struct outlook *outlook; /* if it is about a window to reserve */
};

int64_t timeline_end(int64_t until, int64_t now)
{
    return until > now ? until : now + MAX(now - until, LEAST_OVERRUN_MS);
}

static bool has_ended(const struct probe *probe, int64_t until, int64_t time)
{
    const struct outlook *outlook = probe->outlook;
    const int64_t clear_ms = outlook ? outlook->margin_ms + outlook->leeway_ms : 0;

    return (!probe->wary || until > probe->now) &&
           timeline_end(until, probe->now) + clear_ms <= time;
}

static bool run_has_ended(const struct probe *probe, const struct run *run, int64_t time)
{
    return run->state == RUN_LEAVING && !probe->outlook
               ? timeline_end(run->until, probe->now) <= time
               : has_ended(probe, run->until, time);
}

static void release(struct node *nodes, const struct run *run, bool cpus_only)
{
    for (size_t i = 0; i < run->shares->len; i++) {
        const struct share *share = &g_array_index(run->shares, struct share, i);

        if (cpus_only)
            nodes[share->node].free.cpus += share->taken.cpus;
        else
            resources_add(&nodes[share->node].free, share->taken, 1);
    }
}

static bool takes_room(const struct probe *probe, const struct use *use, int64_t time)
{
    const struct outlook *outlook = probe->outlook;

    if (use->kind == USE_LOCAL || !probe->with_future || time < use->from || time >= use->until)
        return false;
    return !outlook || (use->kind != USE_HELD &&
                        !(use->part && g_strcmp0(use->part->token, outlook->ignored) == 0));
}

/* A manager that does not know of a part puts jobs on its nodes. It then needs other nodes. */
static void make_good(GArray *nodes)
{
    struct resources lacking = {0};

    for (size_t i = 0; i < nodes->len; i++) {
        struct node *node = &g_array_index(nodes, struct node, i);

        if (node->state == NODE_UP)
            resources_add(&lacking, resources_least(node->free, (struct resources){0}), -1);
        else
            node->free = (struct resources){0};
    }
    g_array_unref(ledger_scrape(nodes, lacking));
}

static GArray *nodes_at(const struct probe *probe, int64_t time)
{
    const struct site *site = probe->site;
    GArray *copy = g_array_sized_new(FALSE, FALSE, sizeof(struct node), site->nodes->len);
    struct node *nodes =
        (void *)g_array_append_vals(copy, site->nodes->data, site->nodes->len)->data;
    bool floating = false;

    for (size_t i = 0; time > probe->now && i < site->runs->len; i++) {
        const struct run *run = site->runs->pdata[i];

        if (run_has_ended(probe, run, time))
            release(nodes, run, false);
    }
    for (size_t i = 0; i < probe->yield_count; i++)
        if (!run_has_ended(probe, probe->yields[i].run, time))
            release(nodes, probe->yields[i].run, probe->yields[i].cpus_only);
    for (size_t i = 0; i < site->uses->len; i++) {
        const struct use *use = &g_array_index(site->uses, struct use, i);

        if (use->kind == USE_LOCAL && has_ended(probe, use->until, time))
            resources_add(&nodes[use->share.node].free, use->share.taken, 1);
        if (takes_room(probe, use, time)) {
            resources_add(&nodes[use->share.node].free, use->share.taken, -1);
            floating |= use->part && use->part->enforced_by != ENFORCED_BY_SITE && !site->part;
        }
    }
    if (floating)
        make_good(copy);
    return copy;
}

static void keep_least(GArray *nodes, const GArray *other)
{
    for (size_t i = 0; i < nodes->len; i++) {
        struct resources *free = &g_array_index(nodes, struct node, i).free;

        *free = resources_least(*free, g_array_index(other, struct node, i).free);
    }
}

/* The first beginning of a reservation or a hold after `time`, or INT64_MAX. */
static int64_t next_beginning(const struct site *site, int64_t time)
{
    int64_t next = INT64_MAX;

    for (size_t i = 0; i < site->uses->len; i++) {
        const struct use *use = &g_array_index(site->uses, struct use, i);

        if (use->kind != USE_LOCAL && use->from > time)
            next = MIN(next, use->from);
    }
    return next;
}

static GArray *nodes_during(const struct probe *probe, int64_t start, int64_t end)
{
    GArray *nodes = nodes_at(probe, start);

    for (int64_t time = start; (time = next_beginning(probe->site, time)) < end;) {
        g_autoptr(GArray) later = nodes_at(probe, time);

        keep_least(nodes, later);
    }
    return nodes;
}

/* A job that preempts reaches the gateway before anything has ended, and must pass the caps then.
 */
static bool within_caps(const struct probe *probe, int64_t start, int64_t end)
{
    for (int64_t time = probe->wary ? probe->now : start; time < end;
         time = next_beginning(probe->site, time))
        if (!caps_admit(probe->site, probe->request, probe->now, time, NULL))
            return false;
    return true;
}

/* Whether the room that is free now is all that bears on a start now. */
static bool is_plain(const struct probe *probe, int64_t start, int64_t end)
{
    const GArray *uses = probe->site->uses;

    if (start > probe->now || probe->yield_count > 0)
        return false;
    for (size_t i = 0; i < uses->len; i++) {
        const struct use *use = &g_array_index(uses, struct use, i);

        if (use->kind != USE_LOCAL && use->from <= end && use->until > start)
            return false;
    }
    return true;
}

static GArray *fit_at(const struct probe *probe, int64_t start)
{
    const int64_t end = probe->with_future ? start + probe->request->time_s * 1000 : start;

    if (probe->with_future && caps_apply(probe->site, probe->request) &&
        !within_caps(probe, start, end))
        return NULL;
    if (is_plain(probe, start, end))
        return fit_request(probe->site, probe->request, FIT_NOW);
    g_autoptr(GArray) nodes = nodes_during(probe, start, end);
    struct site then = *probe->site;

    then.nodes = nodes;
    return fit_request(&then, probe->request, FIT_NOW);
}

GArray *timeline_fit(const struct site *site, const struct request *request, int64_t now,
                     int64_t start)
{
    return fit_at(&(struct probe){site, request, now, .with_future = true}, start);
}

GArray *timeline_fit_without(const struct site *site, const struct request *request, int64_t now,
                             int64_t start, const struct yield *yields, size_t yield_count)
{
    return fit_at(&(struct probe){site, request, now, yields, yield_count, true, true}, start);
}

static bool fits_at(const struct probe *probe, int64_t start)
{
    g_autoptr(GArray) shares = fit_at(probe, start);

    return shares != NULL;
}

int compare_times(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* The moments at which room comes free, rising. */
static GArray *list_ends(const struct site *site, int64_t now)
{
    GArray *ends =
        g_array_sized_new(FALSE, FALSE, sizeof(int64_t), site->runs->len + site->uses->len);

    for (size_t i = 0; i < site->runs->len; i++) {
        const int64_t end = timeline_end(((struct run *)site->runs->pdata[i])->until, now);

        g_array_append_val(ends, end);
    }
    for (size_t i = 0; i < site->uses->len; i++) {
        const int64_t end = timeline_end(g_array_index(site->uses, struct use, i).until, now);

        g_array_append_val(ends, end);
    }
    g_array_sort(ends, compare_times);
    return ends;
}

int64_t timeline_earliest(const struct site *site, const struct request *request, int64_t now)
{
    g_autoptr(GArray) list = list_ends(site, now);
    const int64_t *ends = (const void *)list->data;
    struct probe probe = {site, request, now};
    size_t first = 0, beyond = list->len;

    /* Without reservations and holds room only grows, which gives a bound by halving. */
    while (first < beyond) {
        const size_t middle = first + (beyond - first) / 2;

        if (fits_at(&probe, ends[middle]))
            beyond = middle;
        else
            first = middle + 1;
    }
    probe.with_future = true;
    for (size_t tried = 0; first < list->len && ends[first] < TIME_UNKNOWN; tried++) {
        const int64_t start = ends[first];

        if (fits_at(&probe, start))
            return start;
        /* On a large site, strides keep the cost down at the price of a later start. */
        first += tried < LATER_STARTS_TRIED ? 0 : (list->len - first - 1) / 4;
        while (first < list->len && ends[first] == start)
            first++;
    }
    return 0;
}

int64_t timeline_earliest_before(const struct site *site, const struct request *request,
                                 int64_t now, int64_t limit)
{
    if (limit < TIME_UNKNOWN && !fits_at(&(struct probe){site, request, now}, limit - 1))
        return 0;
    const int64_t start = timeline_earliest(site, request, now);

    return start < limit ? start : 0;
}

GArray *timeline_room(const struct site *site, const struct outlook *outlook)
{
    return nodes_during(
        &(struct probe){site, .now = outlook->now, .with_future = true, .outlook = outlook},
        MAX(outlook->start, outlook->now), outlook->until);
}

bool timeline_may_delay(const struct site *site, const struct run *run, int64_t now, int64_t by_ms)
{
    const int64_t end = timeline_end(run->until, now);
    g_autoptr(GArray) nodes =
        site->parts->len ? timeline_room(site, &(struct outlook){now, end, end + by_ms}) : NULL;

    for (size_t i = 0; nodes && i < run->shares->len; i++) {
        const struct share *share = &g_array_index(run->shares, struct share, i);

        if (!resources_hold(g_array_index(nodes, struct node, share->node).free, share->taken))
            return false;
    }
    return true;
}

void timeline_openings(const struct site *site, int64_t now, int64_t margin_ms, GArray *starts)
{
    for (size_t i = 0; i < site->runs->len; i++) {
        const struct run *run = site->runs->pdata[i];
        const int64_t start = timeline_end(run->until, now) + margin_ms;

        g_array_append_val(starts, start);
    }
    for (size_t i = 0; i < site->uses->len; i++) {
        const struct use *use = &g_array_index(site->uses, struct use, i);
        const int64_t start =
            use->kind == USE_LOCAL ? timeline_end(use->until, now) + margin_ms : use->until;

        g_array_append_val(starts, start);
    }
}

static int64_t free_cpus(const struct probe *probe, int64_t start, int64_t until)
{
    g_autoptr(GArray) nodes = nodes_during(probe, start, until);
    struct site then = *probe->site;

    then.nodes = nodes;
    return site_room(&then).cpus;
}

struct census timeline_census(const struct site *site, int64_t now, int64_t start, int64_t until)
{
    const struct outlook outlook = {now};
    struct probe probe = {site, .now = now, .outlook = &outlook};
    const int64_t unused = free_cpus(&probe, start, start);
    struct census census = {0};

    probe.with_future = true;
    census.free = free_cpus(&probe, start, until);
    census.reserved = unused - census.free;
    for (size_t i = 0; i < site->nodes->len; i++)
        if (g_array_index(site->nodes, struct node, i).state != NODE_UP)
            census.down += g_array_index(site->nodes, struct node, i).total.cpus;
    census.busy = site_total(site).cpus - census.down - unused;
    return census;
}

bool timeline_meets_reservation(const struct site *site, const struct request *request, int64_t now)
{
    for (size_t i = 0; i < site->uses->len; i++) {
        const struct use *use = &g_array_index(site->uses, struct use, i);

        if ((use->kind == USE_BOOKED || use->kind == USE_RESERVED) && use->until > now &&
            use->from < now + request->time_s * 1000)
            return true;
    }
    return false;
}

void timeline_hold(struct site *site, struct job_id job, const struct request *request,
                   const GArray *shares, int64_t start)
{
    for (size_t i = 0; i < shares->len; i++) {
        const struct use use = {
            USE_HELD,
            g_array_index(shares, struct share, i),
            start,
            start + request->time_s * 1000,
            job,
            .leads = i == 0,
            .counters = i == 0 && request->counters ? g_array_ref(request->counters) : NULL};

        g_array_append_val(site->uses, use);
    }
}

void timeline_drop_holds(struct site *site)
{
    guint kept = site->uses->len;

    while (kept > 0 && g_array_index(site->uses, struct use, kept - 1).kind == USE_HELD)
        kept--;
    g_array_set_size(site->uses, kept);
}
