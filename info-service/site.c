/* A site's health and totals. */
#include "info-service/site.h"

const char *const site_state_names[] = {"up",     "draining",    "quarantined",
                                        "paused", "unreachable", NULL};

static void use_clear(void *use)
{
    g_clear_pointer(&((struct use *)use)->counters, g_array_unref);
}

struct site *site_new(int64_t id, const char *name)
{
    struct site *site = g_new(struct site, 1);

    *site =
        (struct site){.id = id,
                      .name = g_strdup(name),
                      .nodes = node_array_new(),
                      .runs = g_ptr_array_new_with_free_func((GDestroyNotify)run_free),
                      .uses = owning_array_new(sizeof(struct use), use_clear),
                      .node_names = g_ptr_array_new_with_free_func(g_free),
                      .parts = part_array_new(),
                      .stock = g_array_new(FALSE, FALSE, sizeof(int64_t)),
                      .deferrals = g_array_new(FALSE, FALSE, sizeof(struct deferral)),
                      .runless_licences = g_array_new(FALSE, FALSE, sizeof(struct counter_need)),
                      .enclaves = g_ptr_array_new_with_free_func((GDestroyNotify)site_free)};
    return site;
}

struct site *site_new_like(const struct site *site)
{
    const struct site_status *status = &site->status;
    struct site *like = site_new(site->id, site->name);

    like->state = site->state;
    like->bookable = site->bookable;
    like->reason = g_strdup(site->reason);
    like->status = (struct site_status){
        .memory_mib_per_cpu = status->memory_mib_per_cpu,
        .max_time_s = status->max_time_s,
        .can_suspend = status->can_suspend,
        .can_reserve = status->can_reserve,
        .queue = status->queue,
        .cached_inputs = status->cached_inputs ? g_hash_table_ref(status->cached_inputs) : NULL,
        .reservations = status->reservations ? g_array_ref(status->reservations) : NULL};
    offer_copy(&like->status.offer, &status->offer);
    return like;
}

static void share_array(GPtrArray **to, GPtrArray *from)
{
    g_ptr_array_unref(*to);
    *to = g_ptr_array_ref(from);
}

struct site *site_copy(const struct site *site)
{
    struct site *copy = site_new_like(site);

    copy->evict_from = site->evict_from;
    copy->doubted = site->doubted;
    g_array_append_vals(copy->stock, site->stock->data, site->stock->len);
    g_array_append_vals(copy->deferrals, site->deferrals->data, site->deferrals->len);
    g_array_append_vals(copy->runless_licences, site->runless_licences->data,
                        site->runless_licences->len);
    copy->part = site->part;
    share_array(&copy->node_names, site->node_names);
    share_array(&copy->parts, site->parts);
    for (size_t i = 0; i < site->enclaves->len; i++) {
        struct site *enclave = site_copy(site->enclaves->pdata[i]);

        enclave->whole = copy;
        g_ptr_array_add(copy->enclaves, enclave);
    }
    g_array_append_vals(copy->nodes, site->nodes->data, site->nodes->len);
    for (size_t i = 0; i < site->uses->len; i++)
        if (g_array_index(site->uses, struct use, i).kind != USE_HELD)
            g_array_append_val(copy->uses, g_array_index(site->uses, struct use, i));
    for (size_t i = 0; i < site->runs->len; i++)
        g_ptr_array_add(copy->runs, run_copy(site->runs->pdata[i]));
    return copy;
}

void site_free(struct site *site)
{
    if (!site)
        return;
    g_free(site->name);
    g_free(site->description);
    g_free(site->adapter);
    g_free(site->reason);
    site_status_clear(&site->status);
    g_array_unref(site->nodes);
    g_ptr_array_unref(site->runs);
    g_array_unref(site->uses);
    g_array_unref(site->stock);
    g_array_unref(site->deferrals);
    g_array_unref(site->runless_licences);
    g_ptr_array_unref(site->node_names);
    g_ptr_array_unref(site->enclaves);
    g_ptr_array_unref(site->parts);
    g_free(site);
}

void site_judge(struct site *site, const struct site_facts *facts)
{
    const struct {
        const char *reason;
        enum site_state state;
        bool holds;
        bool bookable;
    } conditions[] = {
        {_("its certificates are revoked"), SITE_UNREACHABLE, facts->revoked},
        {facts->paused, SITE_PAUSED, facts->paused != NULL},
        {_("its gateway has not connected yet"), SITE_UNREACHABLE, !facts->joined},
        {_("its gateway was stopped"), SITE_UNREACHABLE, facts->stopping},
        {_("its gateway is silent"), SITE_UNREACHABLE, facts->silent},
        {_("its gateway has yet to report"), SITE_UNREACHABLE, !facts->current},
        {site->status.quarantine, SITE_QUARANTINED, site->status.quarantine != NULL},
        {site->status.problem, SITE_UNREACHABLE, site->status.problem != NULL},
        {_("an operator drained it"), SITE_DRAINING, facts->drained},
        {_("its admin drained it"), SITE_DRAINING, site->status.draining},
        {site->status.closed, SITE_DRAINING, site->status.closed != NULL, true},
        {NULL, SITE_UP, true, true},
    };
    size_t first = 0;

    while (!conditions[first].holds)
        first++;
    site->state = conditions[first].state;
    site->bookable = conditions[first].bookable;
    g_free(site->reason);
    site->reason = g_strdup(conditions[first].reason);
}

struct resources site_total(const struct site *site)
{
    struct resources sum = {0};

    for (size_t i = 0; i < site->nodes->len; i++)
        resources_add(&sum, g_array_index(site->nodes, struct node, i).total, 1);
    return sum;
}

struct resources site_room(const struct site *site)
{
    struct resources sum = {0};

    for (size_t i = 0; i < site->nodes->len; i++) {
        const struct node *node = &g_array_index(site->nodes, struct node, i);

        if (node->state == NODE_UP)
            resources_add(&sum,
                          (struct resources){MAX(node->free.cpus, 0), MAX(node->free.memory_mib, 0),
                                             MAX(node->free.gpus, 0)},
                          1);
    }
    return sum;
}

struct resources site_widest_room(const struct site *site)
{
    struct resources most = {0};

    for (size_t i = 0; i < site->nodes->len; i++) {
        const struct node *node = &g_array_index(site->nodes, struct node, i);

        if (node->state != NODE_UP || node->free.cpus <= 0)
            continue;
        most.cpus = MAX(most.cpus, node->free.cpus);
        most.gpus = MAX(most.gpus, node->free.gpus);
        most.memory_mib =
            MAX(most.memory_mib, node->total.memory_mib ? node->free.memory_mib : INT64_MAX);
    }
    return most;
}
