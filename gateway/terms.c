/* What the site offers now. Reports tell it to the centre, and admission holds every order to it.
 */
#include "gateway/gateway.h"

#include "common/calendar.h"
#include "common/units.h"

enum { DEFAULT_MAX_WAITING = 2 };

struct terms {
    struct gateway *gateway;
    struct offer offer;
    char *closed;
    bool known;
};

static int64_t max_waiting(const struct gateway *gateway)
{
    if (gateway->rules->max_waiting >= 0)
        return gateway->rules->max_waiting;
    return gateway->config->adapter->abilities & ABLE_TO_QUEUE ? DEFAULT_MAX_WAITING : 0;
}

static GStrv denied_users(const struct gateway *gateway)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    for (char **name = gateway->rules->denied_users; name && *name; name++)
        g_strv_builder_add(names, *name);
    for (char **name = gateway->evicted; name && *name; name++)
        if (!g_str_equal(*name, EVICTED_ALL))
            g_strv_builder_add(names, *name);
    return g_strv_builder_end(names);
}

static void add_stock(struct offer *offer, GStrvBuilder *features, const struct stock *stock,
                      GStrv includes)
{
    for (unsigned i = 0; i < stock->features->len; i++)
        g_strv_builder_add(features, stock->features->pdata[i]);
    for (unsigned i = 0; i < stock->counters->len; i++) {
        struct site_counter counter = g_array_index(stock->counters, struct site_counter, i);

        if (offer_find_counter(offer, counter.name))
            continue;
        counter.name = g_strdup(counter.name);
        counter.includes = g_strdupv(includes);
        g_array_append_val(offer->counters, counter);
    }
}

/* With a map that has no pool, only those whom it names can run. */
static void offer_to_mapped(struct offer *offer, const struct account_map *map)
{
    if (!map || offer->users || offer->accounts || *account_map_pool(map) ||
        g_strv_length(account_map_users(map)) > SITE_MAX_NAMES ||
        g_strv_length(account_map_accounts(map)) > SITE_MAX_NAMES)
        return;
    offer->users = g_strdupv(account_map_users(map));
    offer->accounts = g_strdupv(account_map_accounts(map));
}

static int64_t largest_node(const struct site_view *view)
{
    int64_t cpus = 0;
    const char *name;
    json_t *node;

    json_object_foreach (view->nodes, name, node)
        cpus = MAX(cpus, json_get_int(node, "cpus"));
    return cpus;
}

static struct offer make_offer(const struct gateway *gateway)
{
    const struct rules *rules = gateway->rules;
    const struct measurement *measured = stocktake_latest(gateway->stocktake);
    g_autoptr(GStrvBuilder) features = g_strv_builder_new();
    struct offer offer = {
        .max_waiting = max_waiting(gateway),
        .max_jobs = rules->max_jobs,
        .max_cpus = rules->max_cpus,
        .node_cpus = rules->max_cpus ? largest_node(survey_view(gateway->survey)) : 0,
        .users = g_strdupv(rules->users),
        .accounts = g_strdupv(rules->accounts),
        .denied_users = denied_users(gateway),
        .partitions = rules_offer_partitions(rules, survey_view(gateway->survey)->partitions),
        .datasets = inventory_datasets(gateway->inventory),
        .storage = g_strdupv(rules->places.storage),
        .applications = installed_labels(rules->installed),
        .counters = site_counter_array_new()};

    url_rules_copy(&offer.urls, &rules->urls);
    offer_to_mapped(&offer, gateway->account_map);
    add_stock(&offer, features, &rules->stock, NULL);
    add_stock(&offer, features, &measured->stock, measured->includes);
    offer.features = g_strv_builder_end(features);
    return offer;
}

static char *explain_hours(const struct rules *rules)
{
    const int64_t now = time_now();
    const int64_t opens = rules->hours ? hours_next_open(rules->hours, rules->zone, now) : now;
    g_autofree char *moment = opens > now ? format_moment(opens, rules->zone) : NULL;

    return moment ? g_strdup_printf(_("it is closed until %s"), moment) : NULL;
}

static char *explain_spool(const struct gateway *gateway)
{
    const int64_t mib = gateway->rules->spool_mib;
    g_autofree char *size = mib && quota_sum(gateway->quota) >= mib << 20 ? format_size(mib) : NULL;

    return size ? g_strdup_printf(_("grid jobs fill the %s of its spool"), size) : NULL;
}

void terms_refresh(struct terms *terms)
{
    struct gateway *gateway = terms->gateway;
    g_autofree char *before = terms->closed;
    char *after_hours = explain_hours(gateway->rules);
    const bool known =
        survey_view(gateway->survey)->ready && stocktake_latest(gateway->stocktake)->ready;

    offer_clear(&terms->offer);
    terms->offer = make_offer(gateway);
    terms->closed = after_hours ? after_hours : explain_spool(gateway);
    if (terms->closed && g_strcmp0(before, terms->closed) != 0)
        log_info(NULL, gateway->site, "taking no new jobs: %s", terms->closed);
    if (before && !terms->closed)
        log_info(NULL, gateway->site, "open again");
    if (after_hours)
        admission_close(gateway, after_hours);
    if (known && !terms->known) {
        admission_review(gateway); /* the journal's attempts came in under earlier rules */
        gateway_touch_all(gateway);
        report_soon(gateway->reporter);
    }
    terms->known = known;
    report_later(gateway->reporter);
}

bool terms_are_known(const struct terms *terms)
{
    return terms->known;
}

const struct offer *terms_offer(const struct terms *terms)
{
    return &terms->offer;
}

const char *terms_closed(const struct terms *terms)
{
    return terms->closed;
}

struct terms *terms_new(struct gateway *gateway)
{
    struct terms *terms = g_new0(struct terms, 1);

    terms->gateway = gateway;
    return terms;
}

void terms_free(struct terms *terms)
{
    offer_clear(&terms->offer);
    g_free(terms->closed);
    g_free(terms);
}
