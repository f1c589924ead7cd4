/* What follows from a site's rules. */
#include "gateway/rules.h"

#include "common/text.h"

#define DAY_S (G_TIME_SPAN_DAY / G_TIME_SPAN_SECOND)

static void route_clear(void *data)
{
    struct route *route = data;

    g_free(route->queue);
    g_strfreev(route->partitions);
    g_free(route->account);
}

struct rules *rules_new(void)
{
    struct rules *rules = g_new(struct rules, 1);

    *rules = (struct rules){.max_waiting = -1,
                            .kill_grace_s = 10,
                            .output_mib = 1024,
                            .folders_kept_s = 30 * DAY_S,
                            .history_kept_s = 365 * DAY_S,
                            .reservations = true,
                            .urls.schemes = g_strsplit("https,s3,sftp", ",", -1),
                            .url_retries = 10,
                            .zone = g_time_zone_new_local(),
                            .routes = owning_array_new(sizeof(struct route), route_clear),
                            .script_interval_s = 60,
                            .script_timeout_s = 30,
                            .script_lag_s = 60};
    stock_init(&rules->stock);
    rules->installed = installed_new();
    return rules;
}

void rules_free(struct rules *rules)
{
    g_strfreev(rules->users);
    g_strfreev(rules->accounts);
    g_strfreev(rules->denied_users);
    places_clear(&rules->places);
    g_free(rules->hours);
    g_time_zone_unref(rules->zone);
    g_array_unref(rules->routes);
    stock_clear(&rules->stock);
    installed_free(rules->installed);
    g_strfreev(rules->script);
    g_strfreev(rules->probe);
    url_rules_clear(&rules->urls);
    g_free(rules->url_authorities);
    g_free(rules);
}

static struct route *find_route(const struct rules *rules, const char *queue)
{
    for (unsigned i = 0; i < rules->routes->len; i++)
        if (g_strcmp0(g_array_index(rules->routes, struct route, i).queue, queue) == 0)
            return &g_array_index(rules->routes, struct route, i);
    return NULL;
}

struct route *rules_add_route(struct rules *rules, const char *queue)
{
    if (!find_route(rules, queue))
        g_array_append_vals(rules->routes, &(struct route){g_strdup(queue)}, 1);
    return find_route(rules, queue);
}

GArray *rules_offer_partitions(const struct rules *rules, const GArray *partitions)
{
    GArray *offered = partition_array_new();

    for (unsigned i = 0; partitions && i < MIN(partitions->len, SITE_MAX_PARTITIONS); i++) {
        struct partition partition = g_array_index(partitions, struct partition, i);
        g_autoptr(GStrvBuilder) here = g_strv_builder_new();
        g_autoptr(GStrvBuilder) elsewhere = g_strv_builder_new();

        for (unsigned j = 0; j < rules->routes->len; j++) {
            const struct route *route = &g_array_index(rules->routes, struct route, j);
            if (route->partitions)
                g_strv_builder_add(names_have(route->partitions, partition.name) ? here : elsewhere,
                                   route->queue);
        }
        partition.name = g_strdup(partition.name);
        partition.queues = g_strv_builder_end(here);
        partition.barred_queues = g_strv_builder_end(elsewhere);
        g_array_append_val(offered, partition);
    }
    return offered;
}

static void add_admitting(GStrvBuilder *names, const GArray *partitions, const char *only,
                          const struct order *order)
{
    for (unsigned i = 0; i < partitions->len; i++) {
        const struct partition *partition = &g_array_index(partitions, struct partition, i);
        if ((!only || g_str_equal(partition->name, only)) &&
            partition_admits(partition, order->queue, &order->spec->request))
            g_strv_builder_add(names, partition->name);
    }
}

GStrv rules_partitions(const struct rules *rules, const struct offer *offer,
                       const struct order *order)
{
    const struct route *route = find_route(rules, order->queue);
    GStrv routed = route ? route->partitions : NULL;
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    if (!offer->partitions || offer->partitions->len == 0)
        return g_strdupv(routed);
    if (!routed)
        add_admitting(names, offer->partitions, NULL, order);
    for (; routed && *routed; routed++)
        add_admitting(names, offer->partitions, *routed, order);
    return g_strv_builder_end(names);
}

const char *rules_charged_account(const struct rules *rules, const char *queue)
{
    const struct route *route = find_route(rules, queue);

    return route ? route->account : NULL;
}
