/* While a part is being changed, the timeline keeps what either version takes, and its enclave has
 * only what both do. So nothing is overfilled, whichever stands in the end. */
#include "info-service/enclave.h"

GHashTable *node_places_new(const struct site *site)
{
    GHashTable *places = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; i < site->node_names->len; i++)
        g_hash_table_insert(places, site->node_names->pdata[i], GSIZE_TO_POINTER(i + 1));
    return places;
}

const struct node *node_by_name(const struct site *site, GHashTable *places, const char *name)
{
    const size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(places, name));

    return place ? &g_array_index(site->nodes, struct node, place - 1) : NULL;
}

static struct resources amount_on(const struct allotment *allotment, const char *name)
{
    for (size_t i = 0; i < allotment->nodes->len; i++)
        if (g_str_equal(g_array_index(allotment->nodes, struct booked_node, i).name, name))
            return g_array_index(allotment->nodes, struct booked_node, i).amount;
    return (struct resources){0};
}

static void add_use(struct site *site, const struct node *node, struct resources amount,
                    const struct part *part, int64_t from, int64_t until)
{
    const struct use use = {USE_BOOKED,
                            {(size_t)(node - &g_array_index(site->nodes, struct node, 0)), amount},
                            from,
                            until,
                            .part = part};

    if (from < until && !resources_hold((struct resources){0}, amount))
        g_array_append_val(site->uses, use);
}

static void claim_room(struct site *site, GHashTable *places, const struct part *part)
{
    const struct allotment *ordered = &part->ordered, *earlier = &part->earlier;
    const int64_t both_until = earlier->nodes ? MIN(ordered->until, earlier->until) : 0;

    for (size_t i = 0; i < ordered->nodes->len; i++) {
        const struct booked_node *booked = &g_array_index(ordered->nodes, struct booked_node, i);
        const struct node *node = node_by_name(site, places, booked->name);

        if (node)
            add_use(site, node, booked->amount, part, ordered->from, ordered->until);
    }
    for (size_t i = 0; earlier->nodes && i < earlier->nodes->len; i++) {
        const struct booked_node *booked = &g_array_index(earlier->nodes, struct booked_node, i);
        const struct node *node = node_by_name(site, places, booked->name);
        struct resources beyond = booked->amount;

        resources_add(&beyond, resources_least(beyond, amount_on(ordered, booked->name)), -1);
        if (!node)
            continue;
        add_use(site, node, booked->amount, part, earlier->from, ordered->from);
        add_use(site, node, beyond, part, MAX(earlier->from, ordered->from), both_until);
        add_use(site, node, booked->amount, part, both_until, earlier->until);
    }
}

/* The site's own reservations outrank a part that they leave no room for. */
static void inherit_uses(struct site *enclave, const struct node *original, struct resources amount)
{
    const struct site *site = enclave->whole;

    for (size_t i = 0; i < site->uses->len; i++) {
        struct use use = g_array_index(site->uses, struct use, i);

        if (use.kind != USE_RESERVED ||
            &g_array_index(site->nodes, struct node, use.share.node) != original ||
            use.from >= enclave->part->ordered.until || use.until <= enclave->part->start ||
            use.share.taken.cpus + amount.cpus <= original->total.cpus)
            continue;
        use.share = (struct share){enclave->nodes->len - 1, amount};
        g_array_append_val(enclave->uses, use);
    }
}

static struct site *enclave_new(struct site *site, GHashTable *places, const struct part *part,
                                int64_t now)
{
    struct site *enclave = site_new_like(site);

    enclave->part = part;
    enclave->whole = site;
    enclave->status.can_suspend = false;
    for (size_t i = 0; i < part->ordered.nodes->len; i++) {
        const struct booked_node *booked =
            &g_array_index(part->ordered.nodes, struct booked_node, i);
        const struct node *original = node_by_name(site, places, booked->name);
        const struct resources amount =
            part->earlier.nodes
                ? resources_least(booked->amount, amount_on(&part->earlier, booked->name))
                : booked->amount;

        if (!original || amount.cpus == 0)
            continue;
        const struct node node = {.state = original->state,
                                  .partial = amount.cpus < original->total.cpus,
                                  .total = amount,
                                  .free = amount,
                                  .partitions = original->partitions};

        g_array_append_val(enclave->nodes, node);
        g_ptr_array_add(enclave->node_names, g_strdup(booked->name));
        /* Closed until its window opens. */
        add_use(enclave, &g_array_index(enclave->nodes, struct node, enclave->nodes->len - 1),
                amount, part, MIN(now, part->start) - 1, part->start);
        inherit_uses(enclave, original, amount);
    }
    return enclave;
}

void enclaves_settle(struct site *site, int64_t now)
{
    if (site->parts->len == 0)
        return;
    g_autoptr(GHashTable) places = node_places_new(site);
    g_autoptr(GHashTable) served = g_hash_table_new(g_int64_hash, g_int64_equal);

    for (size_t i = 0; i < site->parts->len; i++) {
        struct part *part = site->parts->pdata[i];

        if (part_is_lost(part) || part->ordered.until <= now)
            continue;
        if (part->stage == STAGE_STANDING && g_hash_table_add(served, &part->reservation))
            g_ptr_array_add(site->enclaves, enclave_new(site, places, part, now));
    }
    for (size_t i = 0; i < site->parts->len; i++)
        if (!part_is_lost(site->parts->pdata[i]))
            claim_room(site, places, site->parts->pdata[i]);
}

struct site *enclave_of_part(const struct site *site, const char *token)
{
    for (size_t i = 0; token && i < site->enclaves->len; i++)
        if (g_str_equal(((struct site *)site->enclaves->pdata[i])->part->token, token))
            return site->enclaves->pdata[i];
    return NULL;
}

GPtrArray *places_for(const GPtrArray *sites, const struct request *request)
{
    GPtrArray *found = g_ptr_array_new();

    for (size_t s = 0; s < sites->len; s++) {
        const GPtrArray *enclaves = ((struct site *)sites->pdata[s])->enclaves;

        if (!request->reservation)
            g_ptr_array_add(found, sites->pdata[s]);
        for (size_t i = 0; i < enclaves->len; i++)
            if (((struct site *)enclaves->pdata[i])->part->reservation == request->reservation)
                g_ptr_array_add(found, enclaves->pdata[i]);
    }
    return found;
}

GArray *enclave_translate(const struct site *enclave, const GArray *shares)
{
    g_autoptr(GArray) inside = g_array_copy((GArray *)shares);

    for (size_t i = 0; i < inside->len; i++) {
        struct share *share = &g_array_index(inside, struct share, i);
        guint place;

        if (!g_ptr_array_find_with_equal_func(enclave->node_names,
                                              enclave->whole->node_names->pdata[share->node],
                                              g_str_equal, &place) ||
            share->taken.cpus > g_array_index(enclave->nodes, struct node, place).free.cpus)
            return NULL;
        share->node = place;
    }
    return inside->len ? g_steal_pointer(&inside) : NULL;
}
