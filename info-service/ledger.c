/* Charging runs to nodes. */
#include "info-service/ledger.h"

#include "info-service/timeline.h"

static void change_free(struct site *site, const struct run *run, int sign)
{
    for (size_t i = 0; i < run->shares->len; i++) {
        const struct share *share = &g_array_index(run->shares, struct share, i);

        resources_add(&g_array_index(site->nodes, struct node, share->node).free, share->taken,
                      sign);
    }
}

void ledger_charge(struct site *site, struct run *run)
{
    change_free(site, run, -1);
    g_ptr_array_add(site->runs, run);
}

void ledger_release(struct site *site, struct run *run)
{
    change_free(site, run, 1);
    g_ptr_array_remove_fast(site->runs, run);
}

GArray *ledger_scrape(GArray *nodes, struct resources amount)
{
    GArray *shares = g_array_new(FALSE, FALSE, sizeof(struct share));

    for (size_t i = 0; i < nodes->len && (amount.cpus || amount.memory_mib || amount.gpus); i++) {
        struct resources *free = &g_array_index(nodes, struct node, i).free;
        const struct share share = {i,
                                    {CLAMP(free->cpus, 0, amount.cpus),
                                     CLAMP(free->memory_mib, 0, amount.memory_mib),
                                     CLAMP(free->gpus, 0, amount.gpus)}};

        resources_add(free, share.taken, -1);
        resources_add(&amount, share.taken, -1);
        if (share.taken.cpus || share.taken.memory_mib || share.taken.gpus)
            g_array_append_val(shares, share);
    }
    return shares;
}

static GArray *fit_after_victims(const struct site *site, const struct request *request)
{
    g_autoptr(GArray) yields = g_array_new(FALSE, FALSE, sizeof(struct yield));

    for (size_t i = 0; i < site->runs->len; i++) {
        const struct run *run = site->runs->pdata[i];
        const struct yield yield = {run, run->state == RUN_SUSPENDED};

        if (run->state == RUN_LEAVING || run->state == RUN_SUSPENDED)
            g_array_append_val(yields, yield);
    }
    /* At the dawn of time nothing else has ended or begun. */
    return yields->len
               ? timeline_fit_without(site, request, 0, 0, (void *)yields->data, yields->len)
               : NULL;
}

GArray *ledger_forecast(const struct site *site, const struct request *request)
{
    GArray *shares = fit_request(site, request, FIT_NOW);

    if (!shares)
        shares = fit_after_victims(site, request);
    if (shares)
        return shares;
    g_autoptr(GArray) nodes = g_array_copy(site->nodes);
    struct resources amount = {request_cpus(request), request_memory_mib(request),
                               request_gpus(request)};

    for (size_t i = 0; i < nodes->len; i++)
        if (g_array_index(nodes, struct node, i).state != NODE_UP)
            g_array_index(nodes, struct node, i).free = (struct resources){0};
    if (!amount.memory_mib)
        amount.memory_mib = amount.cpus * site->status.memory_mib_per_cpu;
    return ledger_scrape(nodes, amount);
}
