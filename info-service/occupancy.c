/* The counters have the last word: a use explains busy room, and never makes any. */
#include "info-service/occupancy.h"

#include "info-service/enclave.h"
#include "info-service/ledger.h"
#include "info-service/timeline.h"

enum { TIDYING_MS = 1000 };

struct placed {
    const struct live_attempt *attempt;
    GArray *shares;
};

static GArray *busy_room(const struct site *site)
{
    GArray *busy = g_array_sized_new(FALSE, TRUE, sizeof(struct node), site->nodes->len);

    g_array_set_size(busy, site->nodes->len);
    for (size_t i = 0; i < site->nodes->len; i++) {
        const struct node *node = &g_array_index(site->nodes, struct node, i);
        struct resources *taken = &g_array_index(busy, struct node, i).free;

        *taken = node->total;
        resources_add(taken, node->free, -1);
    }
    return busy;
}

static void add_use(struct site *site, enum use_kind kind, struct share share, int64_t from,
                    int64_t until)
{
    const struct use use = {kind, share, from, until ? until : TIME_UNKNOWN};

    if (share.taken.cpus || share.taken.memory_mib || share.taken.gpus)
        g_array_append_val(site->uses, use);
}

static void explain_use(struct site *site, size_t node, const struct node_use *use,
                        struct resources *busy, GHashTable *by_token, int64_t now)
{
    const struct placed *own = g_hash_table_lookup(by_token, use->token);
    const bool freed = own && own->attempt->cpus_freed;
    struct share share = {node,
                          {freed ? 0 : MIN(use->amount.cpus, busy->cpus),
                           MIN(use->amount.memory_mib, busy->memory_mib),
                           MIN(use->amount.gpus, busy->gpus)}};

    if (use->from) {
        if (!use->until || use->until > now)
            add_use(site, USE_RESERVED, (struct share){node, use->amount}, use->from, use->until);
        return;
    }
    resources_add(busy, share.taken, -1);
    if (freed)
        share.taken.cpus = use->amount.cpus;
    if (own && own->attempt->counted)
        g_array_append_val(own->shares, share);
    else /* What is left of an attempt that has exited goes at any moment. */
        add_use(site, USE_LOCAL, share, 0, use->token[0] && !own ? now + TIDYING_MS : use->until);
}

static struct run *make_run(const struct live_attempt *attempt, GArray *shares, int64_t now)
{
    const int64_t limit =
        (attempt->started_at ? attempt->started_at : now) + attempt->request.time_s * 1000;
    const int64_t until =
        attempt->state == RUN_LEAVING ? MIN(limit, now + MAX(attempt->grace_s * 1000, 1)) : limit;
    const bool started = attempt->state > RUN_STARTING;
    struct run *run =
        run_new(&attempt->job, attempt->state,
                started && !attempt->started_at ? now : attempt->started_at, until, shares);

    run->size = attempt->size;
    run->stopping = attempt->state == RUN_SUSPENDED && !attempt->cpus_freed;
    run->prepaid = attempt->part != NULL;
    run_remember(run, &attempt->request);
    return run;
}

static void enter_enclave(struct site *enclave, const struct live_attempt *attempt, GArray *shares,
                          int64_t now)
{
    struct run *run =
        make_run(attempt, shares ? shares : ledger_forecast(enclave, &attempt->request), now);

    run->until = MIN(run->until, enclave->part->ordered.until);
    ledger_charge(enclave, run);
}

/* The site gets the room back, since its timeline has the whole part. */
static void move_to_enclave(struct site *enclave, const struct live_attempt *attempt, GArray *taken,
                            int64_t now)
{
    g_autoptr(GArray) shares = taken;

    for (size_t i = 0; i < shares->len; i++) {
        const struct share *share = &g_array_index(shares, struct share, i);

        resources_add(&g_array_index(enclave->whole->nodes, struct node, share->node).free,
                      share->taken, 1);
    }
    enter_enclave(enclave, attempt, enclave_translate(enclave, shares), now);
}

static void add_counted(struct site *site, const struct placed *placed, GArray *busy, int64_t now)
{
    const struct live_attempt *attempt = placed->attempt;
    struct site *enclave = enclave_of_part(site, attempt->part);
    GArray *shares = NULL;

    if (placed->shares->len > 0)
        shares = g_array_ref(placed->shares);
    else if (attempt->cpus_freed)
        shares = fit_request(site, &attempt->request, FIT_EVER);
    if (!shares)
        shares = ledger_scrape(busy, attempt->size);
    if (enclave) {
        move_to_enclave(enclave, attempt, shares, now);
        return;
    }
    for (size_t i = 0; attempt->cpus_freed && i < shares->len; i++) {
        const struct share *share = &g_array_index(shares, struct share, i);

        g_array_index(site->nodes, struct node, share->node).free.cpus -= share->taken.cpus;
    }
    g_ptr_array_add(site->runs, make_run(attempt, shares, now));
}

static void add_uncounted(struct site *site, const struct live_attempt *attempt, int64_t now)
{
    struct site *enclave = enclave_of_part(site, attempt->part);

    if (enclave) {
        enter_enclave(enclave, attempt, NULL, now);
        return;
    }
    GArray *shares = timeline_fit(site, &attempt->request, now, now);

    if (!shares)
        shares = fit_request(site, &attempt->request, FIT_NOW);
    if (!shares && attempt->state < RUN_STARTING)
        shares = g_array_new(FALSE, FALSE, sizeof(struct share));
    struct run *run =
        make_run(attempt, shares ? shares : ledger_forecast(site, &attempt->request), now);

    run->needs_victims = !shares;
    ledger_charge(site, run);
}

static void take_stock(struct site *site, const GArray *attempts)
{
    const GArray *counters = site->status.offer.counters;

    for (size_t c = 0; counters && c < counters->len; c++) {
        const struct site_counter *counter = &g_array_index(counters, struct site_counter, c);
        int64_t stock = counter->free;

        for (size_t i = 0; i < attempts->len; i++) {
            const struct live_attempt *attempt = &g_array_index(attempts, struct live_attempt, i);
            const int64_t need = request_counter(&attempt->request, counter->name);

            stock += need && names_have(counter->includes, attempt->token) ? need : 0;
        }
        g_array_append_val(site->stock, stock);
    }
}

void occupancy_settle(struct site *site, const GArray *attempts, int64_t now)
{
    g_autoptr(GHashTable) by_token = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree struct placed *all = g_new(struct placed, attempts->len);
    g_autoptr(GArray) busy = busy_room(site);

    for (size_t i = 0; i < attempts->len; i++) {
        all[i] = (struct placed){&g_array_index(attempts, struct live_attempt, i),
                                 g_array_new(FALSE, FALSE, sizeof(struct share))};
        g_hash_table_insert(by_token, (char *)all[i].attempt->token, &all[i]);
    }
    for (size_t n = 0; n < site->nodes->len; n++) {
        g_autoptr(GArray) uses = g_steal_pointer(&g_array_index(site->nodes, struct node, n).uses);

        for (size_t i = 0; uses && i < uses->len; i++)
            explain_use(site, n, &g_array_index(uses, struct node_use, i),
                        &g_array_index(busy, struct node, n).free, by_token, now);
    }
    take_stock(site, attempts);
    enclaves_settle(site, now);
    for (size_t i = 0; i < attempts->len; i++) {
        if (all[i].attempt->counted)
            add_counted(site, &all[i], busy, now);
        g_array_unref(all[i].shares);
    }
    for (size_t n = 0; n < site->nodes->len; n++)
        if (g_array_index(site->nodes, struct node, n).state == NODE_UP)
            add_use(site, USE_LOCAL, (struct share){n, g_array_index(busy, struct node, n).free}, 0,
                    now);
    for (size_t i = 0; i < attempts->len; i++)
        if (!all[i].attempt->counted)
            add_uncounted(site, all[i].attempt, now);
}
