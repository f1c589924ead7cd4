/* What the site's rules and maintenance windows say to a part. */
#include "common/units.h"
#include "gateway/booking.h"
#include "gateway/gateway.h"
#include "gateway/windows.h"

char *part_rules_window(const struct gateway *gateway, const struct part_order *order)
{
    int64_t ahead = clocks_site_ahead(&gateway->clocks);
    int64_t from = MAX(order->from + ahead, time_now());

    for (unsigned i = 0; i < gateway->windows->len; i++) {
        const struct window *window = &g_array_index(gateway->windows, struct window, i);
        if (!window_overlaps(window, from, order->until + ahead))
            continue;
        for (unsigned n = 0; n < order->nodes->len; n++)
            if (window_has_node(window, g_array_index(order->nodes, struct booked_node, n).name))
                return g_strdup_printf(_("the site has a window for %s then"), window->reason);
    }
    return NULL;
}

static int64_t cpus_held_at(const GList *bookings, const struct booking *except, int64_t time)
{
    int64_t cpus = 0;

    for (const GList *item = bookings; item; item = item->next) {
        const struct booking *other = item->data;
        if (other != except && booking_stands(other) && other->held.from <= time &&
            time < other->held.until)
            cpus += booking_cpus(&other->held);
    }
    return cpus;
}

/* The most CPUs that the others hold at any moment of its window. */
static int64_t peak_cpus(const struct booking *booking, GHashTable *by_token)
{
    g_autoptr(GList) bookings = g_hash_table_get_values(by_token);
    int64_t peak = cpus_held_at(bookings, booking, booking->order.from);

    for (const GList *item = bookings; item; item = item->next) {
        int64_t from = ((const struct booking *)item->data)->held.from;
        if (from > booking->order.from && from < booking->order.until)
            peak = MAX(peak, cpus_held_at(bookings, booking, from));
    }
    return peak;
}

char *part_rules_refusal(const struct gateway *gateway, const struct booking *booking,
                         GHashTable *bookings)
{
    const struct part_order *order = &booking->order;

    if (!gateway->rules->reservations)
        return g_strdup(_("the site's admin allows no reservations"));
    if (gateway->draining && !booking_stands(booking))
        return g_strdup(_("the site is draining"));
    if (order->nodes->len == 0 ||
        order->until <= MAX(order->from, clocks_centre_now(&gateway->clocks)))
        return g_strdup(_("it has no nodes, or no time left"));

    char *refusal = admission_refuse_part(gateway, order, peak_cpus(booking, bookings));
    return refusal ? refusal : part_rules_window(gateway, order);
}
