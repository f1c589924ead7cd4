/* A visit holds the reservation's lock, so its owner's wishes cannot change under it. */
#include "metasched/store/bookings.h"

#include "common/calendar.h"
#include "common/log.h"
#include "metasched/store/feed.h"
#include "metasched/store/lifecycle.h"
#include "metasched/store/notices.h"
#include "metasched/store/parts.h"
#include "metasched/store/records.h"
#include "metasched/store/sql.h"
#include "metasched/store/wake.h"

/* Of the row `p`: the seconds that are still ahead. */
#define AHEAD_S                                                                                    \
    "greatest((ordered->'until')::bigint - to_ms(greatest(start, now())), 0)::float8 / 1000"

static struct reservation *reservation_from_row(const json_t *row)
{
    struct reservation *reservation = reservation_new(json_get_int(row, "id"));
    GTimeZone *zone = zone_find(json_get_text(row, "zone"), NULL);

    reservation->user = json_get_int(row, "user_id");
    reservation->account = json_get_int(row, "account_id");
    reservation->user_name = g_strdup(json_get_text(row, "user"));
    reservation->account_name = g_strdup(json_get_text(row, "account"));
    reservation->zone = zone ? zone : g_time_zone_new_utc();
    reservation->created_at = row_time(row, "created_at");
    reservation->booking = booking_from_json(json_object_get(row, "booking"));
    reservation->change = booking_from_json(json_object_get(row, "change"));
    reservation->deleting = json_get_bool(row, "deleting");
    reservation->unlimited = json_get_bool(row, "is_operator");
    reservation->max_cpu_hours = json_get_int(row, "max_reserved_cpu_hours");
    reservation->others = resources_from_json(row);
    reservation->other_parts = json_get_int(row, "other_parts");
    reservation->state = row_enum(row, "state", reservation_state_names);
    reservation->reason = g_strdup(json_get_text(row, "reason"));
    reservation->tries = (int)json_get_int(row, "tries");
    reservation->changing = json_get_bool(row, "changing");
    reservation->deadline = row_time(row, "deadline");
    reservation->retry_at = row_time(row, "retry_at");
    json_array_extend(reservation->avoided, json_object_get(row, "avoided"));
    parts_from_rows(json_object_get(row, "parts"), reservation->parts);
    return reservation;
}

/* JSON's null if there is none. */
static json_t *lock_reservation(struct store *store, int64_t id, GError **error)
{
    if (!sql_run(store, error, "SELECT FROM reservations WHERE id = $1 FOR NO KEY UPDATE", "i", id))
        return NULL;
    return sql_row(
        store, error,
        "SELECT r.*, m.name AS user, a.name AS account, is_operator, max_reserved_cpu_hours,"
        " others.*, (SELECT json_agg(part) FROM (SELECT " PART_COLUMNS " FROM parts p"
        "  JOIN members s ON s.id = site_id WHERE reservation_id = $1 AND NOT released"
        "  AND (is_open OR s.removed_at IS NULL) ORDER BY start, want, token) part) AS parts"
        " FROM reservations r JOIN members m ON m.id = user_id"
        " LEFT JOIN accounts a ON a.id = r.account_id, LATERAL (SELECT count(*) AS other_parts,"
        "  sum((ordered->'cpus')::bigint * " AHEAD_S ")::bigint AS cpus,"
        "  sum((ordered->'gpus')::bigint * " AHEAD_S ")::bigint AS gpus,"
        "  least(sum((ordered->'memory_mib')::bigint * " AHEAD_S "), 1e18)::bigint AS memory_mib"
        "  FROM reservations o JOIN parts p ON reservation_id = o.id WHERE o.user_id = r.user_id"
        "  AND NOT o.is_over AND o.id <> r.id AND is_open"
        "  AND (r.state = 'pending' OR r.change IS NOT NULL)) others"
        " WHERE r.id = $1",
        "i", id);
}

static bool save_reservation(struct store *store, const struct reservation *reservation,
                             GError **error)
{
    g_autoptr(json_t) booking = booking_to_json(&reservation->booking);
    g_autoptr(json_t) change = booking_to_json(&reservation->change);
    g_autoptr(json_t) refusal = reservation->refusal ? error_to_json(reservation->refusal) : NULL;

    for (size_t i = 0; i < json_array_size(reservation->events); i++) {
        const json_t *event = json_array_get(reservation->events, i);
        const char *detail = json_get_text(event, "detail");

        log_info(NULL, NULL, "reservation %ld: %s%s%s", (long)reservation->id,
                 json_get_text(event, "event"), detail ? ": " : "", detail ? detail : "");
        wake_note(store, TOPIC_RESERVATION, reservation->id);
    }
    return sql_run(
        store, error,
        "WITH noted AS (INSERT INTO reservation_events (reservation_id, event, detail)"
        "  SELECT $1, * FROM jsonb_to_recordset($12) AS new(event text, detail text))"
        " UPDATE reservations SET booking = $2, change = $3, state = $4, reason = $5,"
        " refusal = coalesce($6, refusal), tries = $7, changing = $8, deadline = from_ms($9),"
        " retry_at = from_ms($10), avoided = $11 WHERE id = $1",
        "ijjssjnbiijj", reservation->id, booking, change,
        reservation_state_names[reservation->state], reservation->reason, refusal,
        reservation->tries, reservation->changing, reservation->deadline, reservation->retry_at,
        reservation->avoided, reservation->events);
}

/* The jobs that run in closed parts, with the part's stage, and those that wait in vain. */
static json_t *find_stranded(struct store *store, const struct reservation *reservation,
                             GError **error)
{
    g_autoptr(json_t) closed = json_array();

    for (size_t i = 0; i < reservation->parts->len; i++) {
        const struct part *part = reservation->parts->pdata[i];

        if (part->changed && !part_is_open(part))
            json_array_append_new(closed, json_string(part->token));
    }
    return sql_rows(
        store, error,
        "SELECT job_id, element, a.token, stage FROM parts p JOIN attempts a"
        "  ON (a.site_id, a.part) = (p.site_id, p.token)"
        " WHERE p.token = ANY (ARRAY(SELECT jsonb_array_elements_text($2))) AND outcome IS NULL"
        " UNION ALL SELECT job_id, element, NULL, NULL FROM reservations r"
        " JOIN jobs j ON reservation_id = r.id JOIN elements e ON job_id = j.id"
        " WHERE r.id = $1 AND finished_at IS NULL AND (is_over OR NOT may_use(r, j.user_id))",
        "ij", reservation->id, closed);
}

/* Their grace must not reach into the next window at their site. */
static bool hasten(struct store *store, const json_t *stranded, GError **error)
{
    return sql_run(
        store, error,
        "UPDATE attempts a SET grace_s = greatest(gap_s, 1) FROM jsonb_to_recordset($1)"
        " AS given(token text, stage text), sites s, LATERAL (SELECT"
        "  floor(extract(epoch FROM min(start) - now())) AS gap_s FROM parts WHERE site_id = s.id"
        "  AND is_open AND start > now() - interval '5s') next"
        " WHERE a.token = given.token AND given.stage = 'ended' AND s.id = site_id"
        " AND gap_s < (status->'kill_grace_s')::bigint",
        "j", stranded);
}

static bool end_stranded(struct store *store, const struct reservation *reservation, GError **error)
{
    g_autoptr(json_t) rows = find_stranded(store, reservation, error);

    if (json_array_size(rows) == 0)
        return rows != NULL;
    g_autoptr(GPtrArray) records = records_lock_rows(store, rows, error);

    for (size_t i = 0; records && i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        struct record *record = records_find(records, row_job_id(row));

        if (!json_get_text(row, "token"))
            lifecycle_strand(record, reservation->id, reservation->state);
        else if (g_str_equal(record->token, json_get_text(row, "token")))
            lifecycle_vacate(record, reservation->id, row_enum(row, "stage", part_stage_names));
    }
    return records && hasten(store, rows, error) && records_save(store, records, NULL, error);
}

bool booking_visit(struct store *store, int64_t id, booking_step step, void *context,
                   GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) row = transaction ? lock_reservation(store, id, error) : NULL;

    if (!json_is_object(row))
        return row != NULL;
    owned(reservation) reservation = reservation_from_row(row);
    const struct past_usage *usage = step(reservation, context);

    return save_reservation(store, reservation, error) &&
           parts_save(store, reservation->parts, error) &&
           notices_of_reservation(store, id, reservation->user, reservation->events, error) &&
           end_stranded(store, reservation, error) &&
           (!usage || usage_save(store, usage, 1, error)) && transaction_commit(transaction, error);
}
