/* The site's rules hold whatever the centre orders. What the site would never take is refused, and
 * what it cannot take now is deferred. */
#include "gateway/gateway.h"

#include "common/storage.h"
#include "common/text.h"
#include "common/units.h"
#include "gateway/booking.h"

/* Its features and counters are left out while the script fails, since the site may have them.
 * Likewise, a dataset that is declared may come back. */
static char *find_refusal(const struct gateway *gateway, const struct order *order)
{
    const struct rules *rules = gateway->rules;
    struct offer offer = *terms_offer(gateway->terms);
    struct request request = order->spec->request;
    g_autofree char *longest = format_duration(rules->max_time_s);
    g_auto(GStrv) partitions = rules_partitions(rules, &offer, order);
    g_autofree char *folder = storage_find_folder(rules->places.storage, request.storage);

    if (order_is_probe(order))
        return g_strdup(_("only the gateway itself may order a probe"));
    if (rules->max_time_s && request.time_s > rules->max_time_s)
        return g_strdup_printf(_("the site allows at most %s"), longest);
    if (request.in_place && !folder)
        return g_strdup_printf(_("the site does not share the folder %s"), request.in_place);
    if (partitions && !*partitions)
        return g_strdup_printf(
            _("no partition for the queue \"%s\" takes a job of its size and time"), order->queue);
    if (stocktake_latest(gateway->stocktake)->problem) {
        request.features = NULL;
        request.counters = NULL;
    }
    offer.datasets = rules->places.datasets;
    return offer_refusal(&offer, order->user, order->account, &request);
}

static bool takes_room(const struct attempt *attempt)
{
    return attempt->admitted && attempt->status.phase < PHASE_EXITED &&
           !order_is_probe(attempt->order);
}

static int64_t left_of(const struct site_counter *counter, const GList *attempts)
{
    int64_t left = counter->free;

    for (; attempts; attempts = attempts->next) {
        const struct attempt *attempt = attempts->data;
        const int64_t need = request_counter(&attempt->order->spec->request, counter->name);
        if (need && takes_room(attempt) && !names_have(counter->includes, attempt->order->token))
            left -= need;
    }
    return MAX(left, 0);
}

static char *find_shortage(const struct offer *offer, const struct request *request,
                           GHashTable *all)
{
    if (!offer->max_jobs && !offer->max_cpus && !request->counters)
        return NULL;
    g_autoptr(GList) attempts = g_hash_table_get_values(all);
    int64_t jobs = 1;
    int64_t cpus = offer_cpus(offer, request);

    for (const GList *item = attempts; item; item = item->next) {
        const struct attempt *attempt = item->data;
        jobs += takes_room(attempt);
        cpus += takes_room(attempt) ? offer_cpus(offer, &attempt->order->spec->request) : 0;
    }
    if (offer->max_jobs && jobs > offer->max_jobs)
        return g_strdup_printf(_("the site's cap of %ld jobs is reached"), (long)offer->max_jobs);
    if (offer->max_cpus && cpus > offer->max_cpus)
        return g_strdup_printf(_("it would pass the site's cap of %ld CPUs"),
                               (long)offer->max_cpus);
    for (unsigned i = 0; request->counters && i < request->counters->len; i++) {
        const struct counter_need *need = &g_array_index(request->counters, struct counter_need, i);
        const int64_t left = left_of(offer_find_counter(offer, need->name), attempts);
        if (left < need->amount)
            return g_strdup_printf(_("it needs %ld of \"%s\", and the site has %ld left"),
                                   (long)need->amount, need->name, (long)left);
    }
    return NULL;
}

/* While the script fails, only the features in the settings are sure. */
static char *find_lack(const struct gateway *gateway, const struct request *request)
{
    struct offer sure = *terms_offer(gateway->terms);
    const GPtrArray *fixed = gateway->rules->stock.features;
    g_autofree char **features = g_new0(char *, fixed->len + 1);

    for (unsigned i = 0; i < fixed->len; i++)
        features[i] = fixed->pdata[i];
    if (stocktake_latest(gateway->stocktake)->problem)
        sure.features = features;
    return offer_refusal(&sure, NULL, NULL, request);
}

static char *find_deferral(const struct gateway *gateway, const struct request *request)
{
    const struct offer *offer = terms_offer(gateway->terms);
    g_autofree char *lack = find_lack(gateway, request);

    if (terms_closed(gateway->terms))
        return g_strdup(terms_closed(gateway->terms));
    for (char **dataset = request->datasets; dataset && *dataset; dataset++)
        if (!datasets_find(offer->datasets, *dataset))
            return g_strdup_printf(_("the folder of the dataset \"%s\" is missing"), *dataset);
    if (lack)
        return g_strdup_printf(_("%s while its script fails"), lack);
    return find_shortage(offer, request, gateway->attempts);
}

static void choose_account(struct gateway *gateway, struct attempt *attempt)
{
    g_autoptr(GError) error = NULL;

    attempt->local_account =
        mapping_choose(gateway->account_map, gateway->config->dir, attempt->order, &error);
    if (error)
        progress_give_back(attempt,
                           error_code(error) == ERR_FORBIDDEN ? OUTCOME_REFUSED : OUTCOME_DEFERRED,
                           error->message);
    else
        gateway_journal(gateway, attempt,
                        json_pack("{s:s}", "local_account", attempt->local_account), JOURNAL_LAZY);
}

bool admission_decide(struct gateway *gateway, struct attempt *attempt)
{
    if (!terms_are_known(gateway->terms))
        return false;
    const struct order *order = attempt->order;
    g_autofree char *refusal = find_refusal(gateway, order);
    g_autofree char *deferral = refusal ? NULL : find_deferral(gateway, &order->spec->request);

    if (names_have(gateway->evicted, order->user))
        progress_give_back(attempt, OUTCOME_DEFERRED, _("the site's admin has evicted its user"));
    else if (refusal)
        progress_give_back(attempt, OUTCOME_REFUSED, refusal);
    else if (gateway->draining)
        progress_give_back(attempt, OUTCOME_WITHDRAWN, _("the site is draining"));
    else if (deferral)
        progress_give_back(attempt, OUTCOME_DEFERRED, deferral);
    else if (gateway->account_map)
        choose_account(gateway, attempt);
    attempt->admitted = !attempt->rejected;
    places_localise(&gateway->rules->places, order->spec);
    return true;
}

static bool may_yet_start(const struct attempt *attempt)
{
    return attempt->admitted && !attempt->unwanted && attempt->status.phase < PHASE_RUNNING;
}

void admission_review(struct gateway *gateway)
{
    g_autoptr(GList) attempts = g_hash_table_get_values(gateway->attempts);

    for (const GList *item = attempts; item; item = item->next) {
        struct attempt *attempt = item->data;
        g_autofree char *refusal = may_yet_start(attempt) && !attempt->disowned
                                       ? find_refusal(gateway, attempt->order)
                                       : NULL;
        if (refusal)
            progress_give_back(attempt, OUTCOME_REFUSED, refusal);
    }
}

void admission_close(struct gateway *gateway, const char *reason)
{
    g_autoptr(GList) attempts = g_hash_table_get_values(gateway->attempts);

    for (const GList *item = attempts; item; item = item->next)
        if (may_yet_start(item->data))
            progress_give_back(item->data, OUTCOME_DEFERRED, reason);
}

char *admission_refuse_part(const struct gateway *gateway, const struct part_order *part,
                            int64_t other_cpus)
{
    const struct rules *rules = gateway->rules;
    const int64_t cpus = other_cpus + booking_cpus(part);

    if (rules->max_cpus && cpus > rules->max_cpus)
        return g_strdup_printf(
            _("it gives the grid at most %ld CPUs, and reservations would take %ld"),
            (long)rules->max_cpus, (long)cpus);
    if (rules->hours && hours_next_open(rules->hours, rules->zone, part->from) >= part->until)
        return g_strdup(_("it is closed at that time"));
    return offer_refusal(terms_offer(gateway->terms), part->user, part->account, &REQUEST_INIT);
}
