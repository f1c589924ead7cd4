/* Charging attempts to nodes. Free room never falls below nothing. */
#include "info-service/ledger.h"

static void pay(int64_t *debt, int64_t *free)
{
    const int64_t paid = MIN(*debt, *free);

    *debt -= paid;
    *free -= paid;
}

static void pay_from(struct node *node, struct resources *debt)
{
    pay(&debt->cpus, &node->free.cpus);
    pay(&debt->memory_mib, &node->free.memory_mib);
    pay(&debt->gpus, &node->free.gpus);
}

static void charge_anywhere(struct site *site, const struct request *request)
{
    struct resources debt = {request_cpus(request), request_memory_mib(request),
                             request_gpus(request)};

    if (!debt.memory_mib)
        debt.memory_mib = debt.cpus * site->status.memory_mib_per_cpu;
    for (size_t i = 0; i < site->nodes->len; i++)
        if (g_array_index(site->nodes, struct node, i).state == NODE_UP)
            pay_from(&g_array_index(site->nodes, struct node, i), &debt);
}

void ledger_charge(struct site *site, const struct request *request)
{
    g_autoptr(GArray) shares = fit_request(site, request, FIT_NOW);

    if (!shares)
        charge_anywhere(site, request);
    for (size_t i = 0; shares && i < shares->len; i++) {
        struct share *share = &g_array_index(shares, struct share, i);

        pay_from(&g_array_index(site->nodes, struct node, share->node), &share->taken);
    }
}
