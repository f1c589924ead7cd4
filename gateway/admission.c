/* The site's rules hold whatever the centre orders. What the site would never take is refused. */
#include "gateway/gateway.h"

#include "common/units.h"

static bool is_shared(const struct config *config, const char *folder)
{
    g_autofree char *plain = g_canonicalize_filename(folder, "/");

    for (char **shared = config->shared_folders; shared && *shared; shared++) {
        size_t length = g_str_equal(*shared, "/") ? 0 : strlen(*shared);
        if (strncmp(plain, *shared, length) == 0 && (!plain[length] || plain[length] == '/'))
            return true;
    }
    return false;
}

static char *find_refusal(const struct gateway *gateway, const struct order *order)
{
    const struct config *config = gateway->config;
    const struct request *request = &order->spec->request;
    g_autofree char *longest = format_duration(config->max_time_s);
    g_auto(GStrv) partitions = rules_partitions(&config->rules, terms_offer(gateway->terms), order);

    if (config->max_time_s && request->time_s > config->max_time_s)
        return g_strdup_printf(_("the site allows at most %s"), longest);
    if (request->in_place && !is_shared(config, request->in_place))
        return g_strdup_printf(_("the site does not share the folder %s"), request->in_place);
    if (partitions && !*partitions)
        return g_strdup_printf(
            _("no partition for the queue \"%s\" takes a job of its size and time"), order->queue);
    return NULL;
}

bool admission_decide(struct gateway *gateway, struct attempt *attempt)
{
    if (!terms_are_known(gateway->terms))
        return false;
    g_autofree char *refusal = find_refusal(gateway, attempt->order);

    if (refusal)
        progress_give_back(attempt, OUTCOME_REFUSED, refusal);
    else if (gateway->draining)
        progress_give_back(attempt, OUTCOME_WITHDRAWN, _("the site is draining"));
    attempt->admitted = !attempt->rejected;
    return true;
}
