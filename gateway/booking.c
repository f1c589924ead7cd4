/* An entry of the parts' journal has the latest `order`, the last `status`, and the order that is
 * `held` with its `shift`. */
#include "gateway/booking.h"

#include "common/hostlist.h"

/* Managers keep whole seconds, and a replacement may begin a few seconds late. */
enum { SLACK_MS = 5000 };

void booking_free(struct booking *booking)
{
    part_order_clear(&booking->order);
    part_order_clear(&booking->held);
    json_decref(booking->ordered);
    json_decref(booking->status);
    g_free(booking);
}

struct booking *booking_new(const json_t *entry, GError **error)
{
    struct booking *booking = g_new0(struct booking, 1);
    const json_t *held = json_object_get(entry, "held");
    struct part_status status = {0};

    booking->ordered = json_incref(json_object_get(entry, "order"));
    booking->status = json_incref(json_object_get(entry, "status"));
    if (!part_order_from_json(booking->ordered, &booking->order, error) ||
        (held && !part_order_from_json(held, &booking->held, error)) ||
        (booking->status && !part_status_from_json(booking->status, &status, error))) {
        booking_free(booking);
        return NULL;
    }
    booking->listed = true;
    booking->state = status.state;
    booking->answered = status.revision;
    booking->enforced_by = status.enforced_by;
    booking->shift = json_get_ms_offset(entry, "shift");
    return booking;
}

bool booking_revise(struct booking *booking, json_t *json)
{
    struct part_order order;
    bool is_news =
        part_order_from_json(json, &order, NULL) && order.release >= booking->order.release &&
        (order.revision > booking->order.revision || order.release > booking->order.release);

    part_order_clear(is_news ? &booking->order : &order);
    if (!is_news)
        return false;
    booking->order = order;
    json_decref(booking->ordered);
    booking->ordered = json_incref(json);
    booking->retry_at = 0;
    return true;
}

json_t *booking_answer(struct booking *booking, int64_t revision, enum part_state state,
                       const char *message)
{
    struct part_status status = {.revision = revision,
                                 .state = state,
                                 .enforced_by = booking->enforced_by,
                                 .message = message};

    g_strlcpy(status.token, booking->order.token, sizeof status.token);
    json_decref(booking->status);
    booking->status = part_status_to_json(&status);
    booking->state = state;
    booking->answered = revision;
    booking->told = false;
    booking->mistimed = false;
    booking->failures = 0;
    return json_pack("{s:O}", "status", booking->status);
}

json_t *booking_hold(struct booking *booking, json_t *ordered, enum enforcer enforced_by,
                     int64_t shift)
{
    part_order_clear(&booking->held);
    part_order_from_json(ordered, &booking->held, NULL);
    booking->enforced_by = enforced_by;
    booking->shift = shift;

    json_t *fields = booking_answer(booking, booking->held.revision, PART_HELD, NULL);
    json_object_update_new(fields,
                           json_pack("{s:O, s:I}", "held", ordered, "shift", (json_int_t)shift));
    return fields;
}

enum booking_step booking_step(const struct booking *booking)
{
    bool answered = booking->answered >= booking->order.revision;

    if (booking->order.release)
        return answered && booking->state == PART_RELEASED ? BOOKING_WAIT : BOOKING_RELEASE;
    if (!answered)
        return BOOKING_RESERVE;
    return booking->mistimed ? BOOKING_RETIME : BOOKING_WAIT;
}

bool booking_stands(const struct booking *booking)
{
    return booking->held.revision && !booking->order.release && booking->state != PART_LOST;
}

bool booking_is_native(const struct booking *booking)
{
    return booking->held.revision && booking->enforced_by == ENFORCED_BY_SITE &&
           booking->state != PART_RELEASED;
}

int64_t booking_cpus(const struct part_order *order)
{
    int64_t cpus = 0;

    for (unsigned i = 0; i < order->nodes->len; i++)
        cpus += g_array_index(order->nodes, struct booked_node, i).amount.cpus;
    return cpus;
}

static const char *missing_node(const GArray *booked, const char *list)
{
    g_autoptr(GPtrArray) names = hostlist_expand(list);
    g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);

    for (unsigned i = 0; i < names->len; i++)
        g_hash_table_add(present, names->pdata[i]);
    for (unsigned i = 0; i < booked->len; i++) {
        const char *name = g_array_index(booked, struct booked_node, i).name;
        if (!g_hash_table_contains(present, name))
            return name;
    }
    return NULL;
}

char *booking_damage(const struct booking *booking, const struct site_reservation *native,
                     int64_t now)
{
    const struct part_order *held = &booking->held;
    int64_t from = MAX(held->from + booking->shift, now);
    int64_t until = held->until + booking->shift;

    if (until <= now + SLACK_MS)
        return NULL;
    if (!native)
        return g_strdup(_("it was deleted at the site"));
    if (native->start > from + SLACK_MS || native->end < until - SLACK_MS)
        return g_strdup(_("its times were changed at the site"));

    const char *missing = native->nodes ? missing_node(held->nodes, native->nodes) : NULL;
    if (missing)
        return g_strdup_printf(_("the node %s was taken from it at the site"), missing);
    if (native->cpus < booking_cpus(held))
        return g_strdup_printf(_("it was cut to %ld CPUs at the site"), (long)native->cpus);
    return NULL;
}
