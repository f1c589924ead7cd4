/* A site's health and totals. */
#include "info-service/site.h"

const char *const site_state_names[] = {"up", "draining", "paused", "unreachable", NULL};

struct site *site_new(int64_t id, const char *name)
{
    struct site *site = g_new(struct site, 1);

    *site = (struct site){.id = id, .name = g_strdup(name), .nodes = node_array_new()};
    return site;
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
    g_free(site);
}

void site_judge(struct site *site, const struct site_facts *facts)
{
    const struct {
        bool holds;
        enum site_state state;
        const char *reason;
    } conditions[] = {
        {facts->revoked, SITE_UNREACHABLE, _("its certificates are revoked")},
        {facts->paused != NULL, SITE_PAUSED, facts->paused},
        {!facts->joined, SITE_UNREACHABLE, _("its gateway has not connected yet")},
        {facts->stopping, SITE_UNREACHABLE, _("its gateway was stopped")},
        {facts->silent, SITE_UNREACHABLE, _("its gateway is silent")},
        {!facts->current, SITE_UNREACHABLE, _("its gateway has yet to report")},
        {site->status.problem != NULL, SITE_UNREACHABLE, site->status.problem},
        {facts->drained, SITE_DRAINING, _("an operator drained it")},
        {site->status.draining, SITE_DRAINING, _("its admin drained it")},
        {true, SITE_UP, NULL},
    };
    size_t first = 0;

    while (!conditions[first].holds)
        first++;
    site->state = conditions[first].state;
    g_free(site->reason);
    site->reason = g_strdup(conditions[first].reason);
}

static void add(struct resources *sum, struct resources more)
{
    sum->cpus += more.cpus;
    sum->memory_mib += more.memory_mib;
    sum->gpus += more.gpus;
}

struct resources site_total(const struct site *site)
{
    struct resources sum = {0};

    for (size_t i = 0; i < site->nodes->len; i++)
        add(&sum, g_array_index(site->nodes, struct node, i).total);
    return sum;
}

struct resources site_room(const struct site *site)
{
    struct resources sum = {0};

    for (size_t i = 0; i < site->nodes->len; i++)
        if (g_array_index(site->nodes, struct node, i).state == NODE_UP)
            add(&sum, g_array_index(site->nodes, struct node, i).free);
    return sum;
}
