/* Making, freeing and converting reservations and their parts. */
#include "info-service/reservation.h"

#include "info-service/run.h"

const char *const part_stage_names[] = {"asked", "standing", "ended", "deleted", "dropped", NULL};
const char *const reservation_state_names[] = {"pending", "confirmed", "degraded", "ended",
                                               "deleted", "refused",   NULL};

static const char *const timing_names[] = {"fixed", "now", "earliest", NULL};

struct booking booking_new(void)
{
    return (struct booking){g_array_new(FALSE, FALSE, sizeof(struct want)),
                            g_array_new(FALSE, FALSE, sizeof(int64_t))};
}

void booking_clear(struct booking *booking)
{
    g_clear_pointer(&booking->wants, g_array_unref);
    g_clear_pointer(&booking->starts, g_array_unref);
}

json_t *booking_to_json(const struct booking *booking)
{
    if (!booking->wants)
        return NULL;
    json_t *wants = json_array(), *starts = json_array();

    for (size_t i = 0; i < booking->wants->len; i++) {
        const struct want *want = &g_array_index(booking->wants, struct want, i);

        json_array_append_new(wants,
                              json_pack("{s:I, s:I, s:I, s:I, s:i}", "site", (json_int_t)want->site,
                                        "cpus", (json_int_t)want->amount.cpus, "memory_mib",
                                        (json_int_t)want->amount.memory_mib, "gpus",
                                        (json_int_t)want->amount.gpus, "nodes", want->nodes));
    }
    for (size_t i = 0; i < booking->starts->len; i++)
        json_array_append_new(starts, json_integer(g_array_index(booking->starts, int64_t, i)));
    return json_pack("{s:o, s:o, s:s, s:I, s:b}", "wants", wants, "starts", starts, "timing",
                     timing_names[booking->timing], "duration_s", (json_int_t)booking->duration_s,
                     "insist", booking->insist);
}

struct booking booking_from_json(const json_t *json)
{
    if (!json_is_object(json))
        return (struct booking){0};
    const json_t *wants = json_object_get(json, "wants"), *starts = json_object_get(json, "starts");
    struct booking booking = booking_new();

    for (size_t i = 0; i < json_array_size(wants); i++) {
        const json_t *item = json_array_get(wants, i);
        const struct want want = {json_get_int(item, "site"), resources_from_json(item),
                                  (int)json_get_int(item, "nodes")};

        g_array_append_val(booking.wants, want);
    }
    for (size_t i = 0; i < json_array_size(starts); i++)
        g_array_append_vals(booking.starts,
                            &(int64_t){json_integer_value(json_array_get(starts, i))}, 1);
    booking.timing = enum_from_name(timing_names, json_get_text(json, "timing"));
    booking.duration_s = json_get_int(json, "duration_s");
    booking.insist = json_get_bool(json, "insist");
    return booking;
}

void allotment_clear(struct allotment *allotment)
{
    g_clear_pointer(&allotment->nodes, g_array_unref);
}

struct resources allotment_size(const struct allotment *allotment)
{
    struct resources sum = {0};

    for (size_t i = 0; allotment->nodes && i < allotment->nodes->len; i++)
        resources_add(&sum, g_array_index(allotment->nodes, struct booked_node, i).amount, 1);
    return sum;
}

void part_free(struct part *part)
{
    allotment_clear(&part->ordered);
    allotment_clear(&part->earlier);
    g_free(part->trouble);
    g_free(part->message);
    g_free(part);
}

GPtrArray *part_array_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)part_free);
}

bool part_is_open(const struct part *part)
{
    return part->stage <= STAGE_STANDING;
}

bool part_is_lost(const struct part *part)
{
    return part->stage == STAGE_STANDING && !part->earlier.nodes && part->answer > PART_HELD;
}

struct reservation *reservation_new(int64_t id)
{
    struct reservation *reservation = g_new(struct reservation, 1);

    *reservation = (struct reservation){
        .id = id, .avoided = json_array(), .parts = part_array_new(), .events = json_array()};
    return reservation;
}

void reservation_free(struct reservation *reservation)
{
    if (!reservation)
        return;
    g_free(reservation->user_name);
    g_free(reservation->account_name);
    g_clear_pointer(&reservation->zone, g_time_zone_unref);
    booking_clear(&reservation->booking);
    booking_clear(&reservation->change);
    g_free(reservation->reason);
    g_clear_error(&reservation->refusal);
    json_decref(reservation->avoided);
    g_ptr_array_unref(reservation->parts);
    json_decref(reservation->events);
    g_free(reservation);
}

bool reservation_is_over(const struct reservation *reservation)
{
    return reservation->state >= RESERVATION_ENDED;
}

void reservation_note(struct reservation *reservation, const char *event, const char *detail)
{
    json_array_append_new(reservation->events, json_pack("{s:s, s:o}", "event", event, "detail",
                                                         json_from_text(detail)));
}
