/* Verdicts on a request, site by site and over all sites. */
#include "info-service/prospects.h"

#include "common/text.h"
#include "common/units.h"
#include "info-service/whereabouts.h"

enum { SITES_EXPLAINED = 10, PARTITIONS_EXPLAINED = 4, CLOCK_JITTER_MS = 3000 };

const char *const verdict_names[] = {"now", "later", "away", "never", NULL};

static bool is_wanted(const struct site *site, const struct request *request)
{
    return !names_have(request->exclude_sites, site->name) &&
           (names_empty(request->sites) || names_have(request->sites, site->name));
}

static bool allows_time(const struct site *site, const struct request *request)
{
    return !site->status.max_time_s || request->time_s <= site->status.max_time_s;
}

static bool fits_now(const struct site *site, const struct request *request)
{
    g_autoptr(GArray) shares = fit_request(site, request, FIT_NOW);

    return shares != NULL;
}

static char *explain_rules(const struct site *site, const struct request *request)
{
    g_autofree char *refusal =
        offer_refusal(&site->status.offer, request->user, request->account, request);

    return refusal ? g_strdup_printf(_("site \"%s\" will not run it: %s"), site->name, refusal)
                   : NULL;
}

bool site_can_take(const struct site *site, const struct request *request)
{
    g_autofree char *refusal = explain_rules(site, request);

    return site->state == SITE_UP && !refusal && is_wanted(site, request) &&
           allows_time(site, request) && whereabouts_shares_folder(site, request) &&
           fit_ever(site, request);
}

static bool same_nodes(const GArray *left, const GArray *right)
{
    for (size_t i = 0; left->len == right->len && i < left->len; i++) {
        const struct node *a = &g_array_index(left, struct node, i);
        const struct node *b = &g_array_index(right, struct node, i);

        if (memcmp(&a->total, &b->total, sizeof a->total) != 0 || a->partitions != b->partitions ||
            a->partial != b->partial)
            return false;
    }
    return left->len == right->len;
}

bool site_same_terms(const struct site *a, const struct site *b)
{
    g_autoptr(json_t) offer = offer_to_json(&a->status.offer);
    g_autoptr(json_t) other = offer_to_json(&b->status.offer);

    return a->state == b->state && g_str_equal(a->name, b->name) &&
           a->status.max_time_s == b->status.max_time_s &&
           a->status.memory_mib_per_cpu == b->status.memory_mib_per_cpu &&
           same_nodes(a->nodes, b->nodes) && json_equal(offer, other);
}

struct limit {
    long need;
    long most;
    const char *format;
};

static char *first_passed(const struct site *site, const struct limit *limits, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (limits[i].need > limits[i].most)
            return g_strdup_printf(limits[i].format, limits[i].need, site->name, limits[i].most);
    return NULL;
}

static struct resources largest_node(const struct site *site, enum fit_against against)
{
    struct resources most = {0};

    for (size_t i = 0; i < site->nodes->len; i++) {
        const struct node *node = &g_array_index(site->nodes, struct node, i);
        const struct resources total = against == FIT_EVER ? node->total : node->free;

        if (against == FIT_NOW && node->state != NODE_UP)
            continue;
        most = resources_most(most, total);
    }
    return most;
}

static char *explain_size(const struct site *site, const struct request *request)
{
    const struct resources need = fit_least_need(site, request),
                           most = largest_node(site, FIT_EVER);
    const struct resources total = site_total(site);
    const struct limit limits[] = {
        {need.cpus, most.cpus, _("it needs %ld CPUs per node; site \"%s\" offers at most %ld")},
        {need.gpus, most.gpus, _("it needs %ld GPUs per node; site \"%s\" offers at most %ld")},
        {request->nodes, site->nodes->len, _("it needs %ld nodes; site \"%s\" has %ld")},
        {request_cpus(request), total.cpus, _("it needs %ld CPUs; site \"%s\" has %ld")},
        {request_gpus(request), total.gpus, _("it needs %ld GPUs; site \"%s\" has %ld")},
    };
    char *passed = first_passed(site, limits, G_N_ELEMENTS(limits));

    if (passed)
        return passed;
    g_autofree char *needed = format_size(need.memory_mib);
    g_autofree char *offered = format_size(most.memory_mib);
    g_autofree char *whole = request_describe(request);

    if (most.memory_mib && need.memory_mib > most.memory_mib)
        return g_strdup_printf(
            request->memory_mib
                ? _("it needs %s of memory per node; site \"%s\" offers at most %s")
                : _("its default memory is %s per node; site \"%s\" offers at most %s"),
            needed, site->name, offered);
    return g_strdup_printf(_("no nodes of site \"%s\" together offer %s"), site->name, whole);
}

/* Its nodes would do, but no one partition does. */
static char *explain_partitions(const struct site *site, const struct request *request)
{
    const GArray *partitions = site->status.offer.partitions;
    g_autofree char *whole = request_describe(request);
    GString *text = g_string_new(NULL);

    g_string_printf(text, _("no partition of site \"%s\" takes %s"), site->name, whole);
    for (size_t i = 0; i < MIN(partitions->len, PARTITIONS_EXPLAINED); i++) {
        const struct partition *partition = &g_array_index(partitions, struct partition, i);
        g_autofree char *longest = format_duration(partition->max_time_s);

        g_string_append_printf(text, "%s\"%.40s\" ", i ? ", " : ": ", partition->name);
        if (!partition_admits(partition, request->queue, &REQUEST_INIT))
            g_string_append(text, _("is for other queues"));
        else if (partition->max_time_s && request->time_s > partition->max_time_s)
            g_string_append_printf(text, _("allows %s"), longest);
        else if (partition->max_cpus && request_cpus(request) > partition->max_cpus)
            g_string_append_printf(text, _("allows %ld CPUs"), (long)partition->max_cpus);
        else if (partition->max_nodes)
            g_string_append_printf(
                text, ngettext("allows %ld node", "allows %ld nodes", partition->max_nodes),
                (long)partition->max_nodes);
        else
            g_string_append(text, _("lacks the nodes"));
    }
    return g_string_free(text, FALSE);
}

/* NULL if the site could run it, or might. */
static char *explain_never(const struct site *site, const struct request *request)
{
    if (!is_wanted(site, request))
        return g_strdup_printf(_("site \"%s\" is ruled out for this job"), site->name);
    if (site->nodes->len == 0)
        return NULL;
    if (!allows_time(site, request)) {
        g_autofree char *needed = format_duration(request->time_s);
        g_autofree char *most = format_duration(site->status.max_time_s);

        return g_strdup_printf(_("it needs %s; site \"%s\" allows at most %s"), needed, site->name,
                               most);
    }
    if (!whereabouts_shares_folder(site, request))
        return g_strdup_printf(_("it runs in place in \"%s\", which site \"%s\" does not share"),
                               request->in_place, site->name);
    char *refusal = explain_rules(site, request);
    struct site undivided = *site;

    if (refusal || fit_ever(site, request))
        return refusal;
    undivided.status.offer.partitions = NULL;
    return fit_ever(&undivided, request) ? explain_partitions(site, request)
                                         : explain_size(site, request);
}

/* NULL if the site is up, and so are the nodes that the request needs. */
static char *explain_away(const struct site *site, const struct request *request)
{
    struct site working = *site;

    if (site->state != SITE_UP)
        return g_strdup_printf(_("site \"%s\" is %s: %s"), site->name,
                               site_state_names[site->state], site->reason);
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(struct node));

    for (size_t i = 0; i < site->nodes->len; i++)
        if (g_array_index(site->nodes, struct node, i).state == NODE_UP)
            g_array_append_val(nodes, g_array_index(site->nodes, struct node, i));
    working.nodes = nodes;
    return fit_ever(&working, request)
               ? NULL
               : g_strdup_printf(
                     _("nodes that it needs at site \"%s\" are down, drained or reserved"),
                     site->name);
}

static char *explain_room(const struct site *site, const struct request *request)
{
    const struct resources need = fit_least_need(site, request), most = largest_node(site, FIT_NOW);
    const struct resources room = site_room(site);
    const struct limit limits[] = {
        {request_cpus(request), room.cpus, _("CPUs: it needs %ld; site \"%s\" has %ld free")},
        {request_gpus(request), room.gpus, _("GPUs: it needs %ld; site \"%s\" has %ld free")},
        {need.cpus, most.cpus,
         _("CPUs on one node: it needs %ld; site \"%s\" has at most %ld free")},
        {need.gpus, most.gpus,
         _("GPUs on one node: it needs %ld; site \"%s\" has at most %ld free")},
        {site_total(site).memory_mib ? need.memory_mib : 0, most.memory_mib,
         _("MiB of memory on one node: it needs %ld; site \"%s\" has at most %ld free")},
    };
    char *passed = first_passed(site, limits, G_N_ELEMENTS(limits));
    g_autofree char *whole = request_describe(request);

    return passed ? passed
                  : g_strdup_printf(_("the free room of site \"%s\" does not add up to %s"),
                                    site->name, whole);
}

enum verdict site_verdict(const struct site *site, const struct request *request, char **reason)
{
    *reason = explain_never(site, request);
    if (*reason)
        return VERDICT_NEVER;
    if (site->state == SITE_UP && fits_now(site, request))
        return VERDICT_NOW;
    *reason = explain_away(site, request);
    if (*reason)
        return VERDICT_AWAY;
    *reason = explain_room(site, request);
    return VERDICT_LATER;
}

static bool check_known(const GPtrArray *sites, char *const *names, GError **error)
{
    for (; names && *names; names++) {
        size_t i = 0;

        while (i < sites->len && !g_str_equal(((struct site *)sites->pdata[i])->name, *names))
            i++;
        if (i == sites->len) {
            error_set(error, ERR_UNPLACEABLE, _("there is no site \"%s\""), *names);
            error_hint(error, _("\"grid sites\" lists them."));
            return false;
        }
    }
    return true;
}

/* A site that has not said how large it is might run anything. It counts only if the job names it
 * or there is nothing else, or one unused invitation would end all refusals. */
static bool counts(const GPtrArray *sites, const struct site *site, const struct request *request)
{
    bool any_known = false;

    for (size_t i = 0; site->nodes->len == 0 && i < sites->len; i++)
        any_known |= ((struct site *)sites->pdata[i])->nodes->len > 0;
    return !any_known || names_have(request->sites, site->name);
}

static bool check_possible(const GPtrArray *sites, const struct request *request, GError **error)
{
    g_autoptr(GString) detail = g_string_new(NULL);
    size_t wanted = 0;

    for (size_t i = 0; i < sites->len; i++) {
        g_autofree char *never = explain_never(sites->pdata[i], request);

        if (!counts(sites, sites->pdata[i], request))
            continue;
        if (!never)
            return true;
        if (is_wanted(sites->pdata[i], request) && wanted++ < SITES_EXPLAINED)
            g_string_append_printf(detail, "%s%c%s.", detail->len ? " " : "",
                                   g_ascii_toupper(never[0]), never + 1);
    }
    if (!whereabouts_check(sites, request, error))
        return false;
    error_set(error, ERR_UNPLACEABLE, _("cannot place the job on any site"));
    if (wanted) {
        error_detail(error, "%s", detail->str);
        error_hint(error, _("Change the request. \"grid sites\" shows what each site has."));
    } else if (sites->len) {
        error_detail(error, _("Every site is ruled out for it."));
    } else {
        error_detail(error, _("The federation has no site yet."));
        error_hint(error, _("An operator adds one with \"grid admin site add NAME\"."));
    }
    return false;
}

bool prospects_check(const GPtrArray *sites, const struct request *request, GError **error)
{
    return check_known(sites, request->sites, error) &&
           check_known(sites, request->exclude_sites, error) &&
           check_possible(sites, request, error);
}

bool prospects_exist(const GPtrArray *sites, const struct request *request)
{
    return check_possible(sites, request, NULL);
}

char *prospects_obstacle(const GPtrArray *sites, const struct request *request)
{
    g_autoptr(GString) away = g_string_new(NULL);
    g_autoptr(GError) impossible = NULL;

    for (size_t i = 0, explained = 0; i < sites->len; i++) {
        g_autofree char *never = explain_never(sites->pdata[i], request);
        g_autofree char *cause = never ? NULL : explain_away(sites->pdata[i], request);

        if (!never && !cause)
            return NULL;
        if (cause && explained++ < SITES_EXPLAINED)
            g_string_append_printf(away, "%s%s", away->len ? "; " : "", cause);
    }
    if (!check_possible(sites, request, &impossible))
        return error_summary(impossible);
    return g_strdup_printf(_("it fits only where no work is taken now: %s"), away->str);
}

char *use_describe_reservation(const struct site *site, const struct use *use)
{
    const GArray *own = site->status.reservations;

    if (use->part)
        return g_strdup_printf(_("reservation %ld"), (long)use->part->reservation);
    /* Its times may have been corrected by another report's measure of the site's clock. */
    for (size_t i = 0; own && i < own->len; i++) {
        const struct site_reservation *reservation =
            &g_array_index(own, struct site_reservation, i);

        if (reservation->name && ABS(reservation->start - use->from) < CLOCK_JITTER_MS &&
            ABS(reservation->end - use->until) < CLOCK_JITTER_MS)
            return g_strdup_printf(_("the site's own reservation \"%.60s\""), reservation->name);
    }
    return g_strdup(_("a reservation of the site's own"));
}
