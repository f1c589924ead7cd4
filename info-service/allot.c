/* A want is fitted as a job would be: on one node if it can, and else spread by single CPUs. */
#include "info-service/allot.h"

#include "info-service/caps.h"
#include "info-service/enclave.h"
#include "info-service/prospects.h"

/* Where no manager knows of a part, only the time that a job takes to end is allowed for. */
int64_t allot_margin_ms(const struct site *site, int64_t margin_s)
{
    const int64_t needed_s = site->status.can_reserve ? margin_s : site->status.kill_grace_s + 1;

    return MIN(margin_s, needed_s) * 1000;
}

/* For a site that has no default: the part's jobs may still ask for memory. */
static int64_t least_memory_per_cpu(const struct site *site)
{
    int64_t least = 0;

    for (size_t i = 0; i < site->nodes->len; i++) {
        const struct resources total = g_array_index(site->nodes, struct node, i).total;
        const int64_t each = total.memory_mib / MAX(total.cpus, 1);

        least = each && (!least || each < least) ? each : least;
    }
    return least;
}

/* `nodes` may be 0. A manager sets memory and GPUs aside only with whole nodes. */
static struct request as_request(const struct site *site, struct resources amount, int nodes)
{
    struct request request = {.nodes = nodes,
                              .tasks = nodes ? nodes : (int)amount.cpus,
                              .cpus_per_task = nodes ? (int)(amount.cpus / nodes) : 1,
                              .memory_per = nodes ? MEMORY_PER_NODE : MEMORY_PER_CPU,
                              .gpus = (int)amount.gpus / MAX(nodes, 1),
                              .gpus_per = nodes ? GPUS_PER_NODE : GPUS_PER_JOB};
    const int64_t by_default = amount.cpus * site->status.memory_mib_per_cpu;

    if (!amount.memory_mib && !by_default)
        amount.memory_mib = amount.cpus * least_memory_per_cpu(site);
    request.memory_mib = (amount.memory_mib + request.tasks - 1) / request.tasks;
    request.exclusive = site->status.can_reserve &&
                        (amount.gpus > 0 || (by_default && amount.memory_mib > by_default));
    return request;
}

static bool has_room(const struct node *node, struct resources amount)
{
    if (node->total.memory_mib == 0)
        amount.memory_mib = 0;
    return node->state == NODE_UP && resources_hold(node->free, amount);
}

/* Fills nodes from the last one, so that the widest jobs fit and a manager sets them aside whole.
 */
static void pack(const GArray *nodes, GArray *shares)
{
    struct resources *last = &g_array_index(shares, struct share, shares->len - 1).taken;
    const struct resources one = {.cpus = 1, .memory_mib = last->memory_mib / last->cpus};

    for (size_t i = 0; i + 1 < shares->len; i++) {
        struct share *share = &g_array_index(shares, struct share, i);
        struct node rest = g_array_index(nodes, struct node, share->node);

        resources_add(&rest.free, share->taken, -1);
        while (last->cpus > 1 && has_room(&rest, one)) {
            resources_add(&rest.free, one, -1);
            resources_add(last, one, -1);
            resources_add(&share->taken, one, 1);
        }
    }
}

/* Within a partition that would take one job of that size and length, if there is one. */
static GArray *fit_amount(const struct site *site, GArray *nodes, struct resources amount,
                          int spread, int64_t time_s)
{
    struct site then = *site;
    GArray *shares = NULL;

    then.nodes = nodes;
    for (int pass = 0; pass < 2 && !shares; pass++, then.status.offer.partitions = NULL)
        for (int count = MAX(spread, 1); count >= spread && !shares; count--) {
            struct request request = as_request(site, amount, count);

            request.time_s = time_s;
            shares = fit_request(&then, &request, FIT_NOW);
        }
    if (shares && !spread && !amount.gpus)
        pack(nodes, shares);
    return shares;
}

char *allot_obstacle(const struct site *site, const struct reservation *reservation,
                     const struct want *want)
{
    struct request request = as_request(site, want->amount, want->nodes);
    struct site empty = *site;
    char *reason = NULL;

    if (!site->bookable)
        return g_strdup_printf(_("site \"%s\" is %s: %s"), site->name,
                               site_state_names[site->state], site->reason);
    if (reservation->booking.insist && !site->status.can_reserve)
        return g_strdup_printf(_("site \"%s\" cannot enforce reservations"), site->name);
    request.user = reservation->user_name;
    request.account = reservation->account_name;
    empty.state = SITE_UP;
    empty.status.offer.partitions = NULL;
    if (site_verdict(&empty, &request, &reason) > VERDICT_LATER) {
        const struct request on_one = as_request(site, want->amount, MAX(want->nodes, 1));
        g_autofree char *refusal =
            offer_refusal(&site->status.offer, request.user, request.account, &request);

        /* Memory that is divided among CPUs is rounded up. */
        if (refusal || !site_can_take(&empty, &on_one))
            return reason;
    }
    g_free(reason);
    return NULL;
}

/* As early as the margin asks, but after the reservations that go before it on those nodes. */
static int64_t find_from(const struct site *site, const GArray *shares,
                         const struct outlook *outlook)
{
    int64_t from = MIN(outlook->start, MAX(outlook->start - outlook->margin_ms, outlook->now));

    for (size_t i = 0; i < site->uses->len; i++) {
        const struct use *use = &g_array_index(site->uses, struct use, i);

        if (use->kind == USE_LOCAL || use->kind == USE_HELD || use->until <= from ||
            use->until > outlook->start)
            continue;
        for (size_t s = 0; s < shares->len; s++)
            if (g_array_index(shares, struct share, s).node == use->share.node)
                from = use->until;
    }
    return from;
}

/* Takes `found`, in which a node may have several shares. */
static struct allotment to_allotment(const struct site *site, GArray *found,
                                     const struct outlook *outlook)
{
    g_autoptr(GArray) shares = found;

    if (!shares)
        return (struct allotment){0};
    const struct allotment allotment = {find_from(site, shares, outlook), outlook->until,
                                        booked_node_array_new()};
    g_autofree struct resources *sums = g_new0(struct resources, site->nodes->len);

    for (size_t i = 0; i < shares->len; i++)
        resources_add(&sums[g_array_index(shares, struct share, i).node],
                      g_array_index(shares, struct share, i).taken, 1);
    for (size_t i = 0; i < site->nodes->len; i++)
        if (sums[i].cpus > 0)
            g_array_append_vals(
                allotment.nodes,
                (&(struct booked_node){g_strdup(site->node_names->pdata[i]), sums[i]}), 1);
    return allotment;
}

static int64_t length_s(const struct outlook *outlook)
{
    return (outlook->until - outlook->start) / 1000;
}

struct allotment allot_new(const struct site *site, const struct want *want,
                           const struct outlook *outlook)
{
    if (caps_cpus_left(site, outlook) < want->amount.cpus)
        return (struct allotment){0};
    g_autoptr(GArray) nodes = timeline_room(site, outlook);

    return to_allotment(site, fit_amount(site, nodes, want->amount, want->nodes, length_s(outlook)),
                        outlook);
}

static size_t place_of(GHashTable *places, const char *name)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(places, name)) - 1;
}

bool allot_fits(const struct site *site, const struct allotment *allotment,
                const struct outlook *outlook)
{
    g_autoptr(GHashTable) places = node_places_new(site);
    g_autoptr(GArray) nodes = timeline_room(site, outlook);

    for (size_t i = 0; i < allotment->nodes->len; i++) {
        const struct booked_node *booked = &g_array_index(allotment->nodes, struct booked_node, i);
        const size_t place = place_of(places, booked->name);

        if (place >= nodes->len ||
            !has_room(&g_array_index(nodes, struct node, place), booked->amount))
            return false;
    }
    return caps_cpus_left(site, outlook) >= allotment_size(allotment).cpus;
}

/* On the site's nodes that are up. */
static GArray *shares_in_use(const struct site *site, const struct part *part)
{
    const struct site *enclave = enclave_of_part(site, part->token);
    g_autoptr(GHashTable) places = node_places_new(site);
    GArray *shares = g_array_new(FALSE, FALSE, sizeof(struct share));

    for (size_t i = 0; enclave && i < enclave->nodes->len; i++) {
        const struct node *node = &g_array_index(enclave->nodes, struct node, i);
        struct share share = {place_of(places, enclave->node_names->pdata[i]), node->total};

        resources_add(&share.taken, node->free, -1);
        share.taken = resources_least(share.taken, node->total);
        if (node->state == NODE_UP && share.taken.cpus > 0)
            g_array_append_val(shares, share);
    }
    return shares;
}

struct resources allot_in_use(const struct site *site, const struct part *part)
{
    g_autoptr(GArray) shares = shares_in_use(site, part);
    struct resources sum = {0};

    for (size_t i = 0; i < shares->len; i++)
        resources_add(&sum, g_array_index(shares, struct share, i).taken, 1);
    return sum;
}

static GArray *fit_own_nodes_first(const struct site *site, const struct part *part, GArray *nodes,
                                   struct resources amount, int spread, int64_t time_s)
{
    g_autoptr(GHashTable) places = node_places_new(site);
    g_autoptr(GArray) own = g_array_copy(nodes);

    for (size_t i = 0; i < own->len; i++)
        g_array_index(own, struct node, i).state = NODE_DOWN;
    for (size_t i = 0; i < part->ordered.nodes->len; i++) {
        const size_t place =
            place_of(places, g_array_index(part->ordered.nodes, struct booked_node, i).name);

        if (place < own->len)
            g_array_index(own, struct node, place) = g_array_index(nodes, struct node, place);
    }
    GArray *shares = fit_amount(site, own, amount, spread, time_s);

    return shares ? shares : fit_amount(site, nodes, amount, spread, time_s);
}

/* Memory and GPUs that are wanted beside CPUs which are all in use. */
static bool top_up(const struct site *site, const GArray *nodes, GArray *kept,
                   struct resources rest)
{
    if (rest.gpus && site->status.can_reserve)
        return false;
    for (size_t i = 0; i < kept->len; i++) {
        struct share *share = &g_array_index(kept, struct share, i);
        const struct node *node = &g_array_index(nodes, struct node, share->node);
        const struct resources more = resources_least(rest, node->free);

        resources_add(&share->taken, more, 1);
        resources_add(&rest, more, -1);
        rest.memory_mib = node->total.memory_mib ? rest.memory_mib : 0;
    }
    return !rest.gpus && !rest.memory_mib;
}

struct allotment allot_again(const struct site *site, const struct part *part,
                             const struct want *want, struct outlook outlook)
{
    outlook.ignored = part->token;
    g_autoptr(GArray) nodes = timeline_room(site, &outlook);
    g_autoptr(GArray) kept = shares_in_use(site, part);
    struct resources rest = want->amount;

    for (size_t i = 0; i < kept->len; i++) {
        const struct share *share = &g_array_index(kept, struct share, i);
        struct node *node = &g_array_index(nodes, struct node, share->node);

        if (!has_room(node, share->taken))
            return (struct allotment){0};
        resources_add(&node->free, share->taken, -1);
        resources_add(&rest, resources_least(rest, share->taken), -1);
    }
    if (caps_cpus_left(site, &outlook) < want->amount.cpus ||
        (!rest.cpus && !top_up(site, nodes, kept, rest)))
        return (struct allotment){0};
    g_autoptr(GArray) more =
        rest.cpus ? fit_own_nodes_first(site, part, nodes, rest, kept->len ? 0 : want->nodes,
                                        length_s(&outlook))
                  : g_array_new(FALSE, FALSE, sizeof(struct share));

    if (!more)
        return (struct allotment){0};
    return to_allotment(site, g_array_append_vals(g_steal_pointer(&kept), more->data, more->len),
                        &outlook);
}

static char *describe_rival(const struct site *site, const struct outlook *outlook)
{
    for (size_t i = 0; i < site->uses->len; i++) {
        const struct use *use = &g_array_index(site->uses, struct use, i);

        if ((use->kind == USE_BOOKED || use->kind == USE_RESERVED) && use->from < outlook->until &&
            use->until > outlook->start &&
            !(use->part && g_strcmp0(use->part->token, outlook->ignored) == 0))
            return use_describe_reservation(site, use);
    }
    return g_strdup(_("jobs that may still run then"));
}

char *allot_clash(const struct site *site, const struct want *want, const struct outlook *outlook)
{
    g_autoptr(GArray) nodes = timeline_room(site, outlook);
    g_autofree char *rival = describe_rival(site, outlook);
    struct site then = *site;

    then.nodes = nodes;
    const struct resources room = site_room(&then);

    if (room.cpus < want->amount.cpus)
        return g_strdup_printf(_("site \"%s\" has %ld of the %ld CPUs free, because of %s"),
                               site->name, (long)room.cpus, (long)want->amount.cpus, rival);
    if (caps_cpus_left(site, outlook) < want->amount.cpus)
        return g_strdup_printf(
            _("site \"%s\" gives the grid %ld CPUs, and only %ld are left, because of %s"),
            site->name, (long)site->status.offer.max_cpus, (long)caps_cpus_left(site, outlook),
            rival);
    if (room.gpus < want->amount.gpus)
        return g_strdup_printf(_("site \"%s\" has %ld of the %ld GPUs free, because of %s"),
                               site->name, (long)room.gpus, (long)want->amount.gpus, rival);
    return g_strdup_printf(
        _("site \"%s\" has the CPUs free, but not on nodes that would do, because of %s"),
        site->name, rival);
}

static bool overlaps(const struct use *use, int64_t from, int64_t until)
{
    return use->from < until && from < use->until;
}

/* The site's own reservations outrank parts, and the older of two parts keeps its room. */
static bool outranks(const struct use *use, const struct part *part)
{
    return use->kind == USE_RESERVED || (use->part && use->part->reservation < part->reservation);
}

/* A reservation that leaves the node too little for the part, or NULL. */
static const struct use *find_intruder(const struct site *site, const struct part *part,
                                       const struct node *node, struct resources amount)
{
    const struct use *uses = (const void *)site->uses->data, *end = uses + site->uses->len;

    for (const struct use *rival = uses; rival < end; rival++) {
        const int64_t time = MAX(rival->from, part->start);
        struct node rest = {.total = node->total, .free = node->total};

        if (&g_array_index(site->nodes, struct node, rival->share.node) != node ||
            !outranks(rival, part) || !overlaps(rival, part->start, part->ordered.until))
            continue;
        for (const struct use *use = uses; use < end; use++)
            if (use->share.node == rival->share.node && overlaps(use, time, time + 1) &&
                outranks(use, part))
                resources_add(&rest.free, use->share.taken, -1);
        if (!has_room(&rest, amount))
            return rival;
    }
    return NULL;
}

static char *node_trouble(const struct site *site, const struct part *part, const struct node *node,
                          const struct booked_node *booked)
{
    if (!node ||
        !has_room(&(struct node){.total = node->total, .free = node->total}, booked->amount))
        return g_strdup_printf(_("node %s is gone or has shrunk"), booked->name);
    if (node->state == NODE_DOWN || node->state == NODE_DRAINED)
        return g_strdup_printf(_("node %s is %s"), booked->name, node_state_names[node->state]);
    const struct use *intruder = find_intruder(site, part, node, booked->amount);
    g_autofree char *rival = intruder ? use_describe_reservation(site, intruder) : NULL;

    return rival ? g_strdup_printf(_("node %s is taken by %s"), booked->name, rival) : NULL;
}

char *allot_trouble(const struct site *site, const struct part *part, struct resources *usable)
{
    const long cpus = allotment_size(&part->ordered).cpus;
    g_autofree char *first = NULL;

    *usable = (struct resources){0};
    if (!site)
        return g_strdup_printf(_("all %ld CPUs are missing: their site has left the federation"),
                               cpus);
    if (part_is_lost(part))
        return g_strdup_printf(_("all %ld CPUs at site \"%s\" are missing: %s"), cpus, site->name,
                               part->message ? part->message : _("it no longer holds them"));
    if (!site->bookable && site->state <= SITE_QUARANTINED)
        return g_strdup_printf(_("all %ld CPUs at site \"%s\" are missing: %s"), cpus, site->name,
                               site->reason);
    g_autoptr(GHashTable) places = node_places_new(site);

    for (size_t i = 0; i < part->ordered.nodes->len; i++) {
        const struct booked_node *booked =
            &g_array_index(part->ordered.nodes, struct booked_node, i);
        g_autofree char *trouble =
            node_trouble(site, part, node_by_name(site, places, booked->name), booked);

        if (!trouble)
            resources_add(usable, booked->amount, 1);
        else if (!first)
            first = g_steal_pointer(&trouble);
    }
    return first ? g_strdup_printf(_("%ld of the %ld CPUs at site \"%s\" are missing: %s"),
                                   cpus - (long)usable->cpus, cpus, site->name, first)
                 : NULL;
}
