/* The scheduler writes what is ordered and reports write the answers, each under the site's lock
 * and in columns of their own. */
#include "metasched/store/parts.h"

#include "info-service/run.h"
#include "metasched/store/inbox.h"
#include "metasched/store/sql.h"
#include "metasched/store/wake.h"

static struct allotment allotment_from_json(const json_t *json)
{
    return (struct allotment){
        json_get_int(json, "from"), json_get_int(json, "until"),
        json_is_object(json) ? booked_nodes_from_json(json_object_get(json, "nodes"), NULL) : NULL};
}

static json_t *allotment_to_json(const struct allotment *allotment)
{
    const struct resources size = allotment_size(allotment);

    if (!allotment->nodes)
        return json_null();
    return json_pack("{s:I, s:I, s:o, s:I, s:I, s:I}", "from", (json_int_t)allotment->from, "until",
                     (json_int_t)allotment->until, "nodes", booked_nodes_to_json(allotment->nodes),
                     "cpus", (json_int_t)size.cpus, "memory_mib", (json_int_t)size.memory_mib,
                     "gpus", (json_int_t)size.gpus);
}

void parts_from_rows(const json_t *rows, GPtrArray *parts)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        struct part part = {.reservation = json_get_int(row, "reservation_id"),
                            .site = json_get_int(row, "site_id"),
                            .want = (int)json_get_int(row, "want"),
                            .stage = row_enum(row, "stage", part_stage_names),
                            .start = json_get_int(row, "start"),
                            .ordered = allotment_from_json(json_object_get(row, "ordered")),
                            .earlier = allotment_from_json(json_object_get(row, "earlier")),
                            .revision = json_get_int(row, "revision"),
                            .charged_until = json_get_int(row, "charged_until"),
                            .trouble = g_strdup(json_get_text(row, "trouble")),
                            .repeats = json_get_bool(row, "repeats"),
                            .answer = row_enum(row, "answer", part_state_names),
                            .enforced_by = row_enum(row, "enforced_by", enforcer_names),
                            .message = g_strdup(json_get_text(row, "message"))};

        g_strlcpy(part.token, json_get_text(row, "token"), sizeof part.token);
        g_ptr_array_add(parts, g_memdup2(&part, sizeof part));
    }
}

static json_t *part_row(struct part *part)
{
    if (!part->token[0]) {
        g_autofree char *token = text_random_hex(TOKEN_LENGTH / 2);

        g_strlcpy(part->token, token, sizeof part->token);
    }
    return json_pack("{s:s, s:I, s:I, s:i, s:o, s:s, s:o, s:o, s:I, s:o, s:o, s:b}", "token",
                     part->token, "reservation_id", (json_int_t)part->reservation, "site_id",
                     (json_int_t)part->site, "want", part->want, "start",
                     json_from_time(part->start), "stage", part_stage_names[part->stage], "ordered",
                     allotment_to_json(&part->ordered), "earlier",
                     allotment_to_json(&part->earlier), "revision", (json_int_t)part->revision,
                     "charged_until", json_from_time(part->charged_until), "trouble",
                     json_from_text(part->trouble), "changed", part->changed);
}

bool parts_save(struct store *store, const GPtrArray *parts, GError **error)
{
    g_autoptr(json_t) rows = json_array();

    for (size_t i = 0; i < parts->len; i++) {
        struct part *part = parts->pdata[i];

        if (part->changed || part->charged_until > part->start)
            json_array_append_new(rows, part_row(part));
    }
    if (json_array_size(rows) == 0)
        return true;
    g_autoptr(json_t) sites =
        sql_rows(store, error,
                 "UPDATE sites SET parts_order = NULL WHERE id = ANY (ARRAY(SELECT id FROM sites"
                 " WHERE id IN (SELECT site_id FROM jsonb_to_recordset($1)"
                 "  AS new(site_id bigint, changed boolean) WHERE changed)"
                 " ORDER BY id FOR NO KEY UPDATE)) RETURNING id",
                 "j", rows);

    for (size_t i = 0; i < json_array_size(sites); i++) {
        const int64_t site = json_get_int(json_array_get(sites, i), "id");

        wake_note(store, TOPIC_SITE, site);
        if (!inbox_add_site(store, site, error))
            return false;
    }
    return sites &&
           sql_run(store, error,
                   "INSERT INTO parts (token, reservation_id, site_id, want, start, stage, ordered,"
                   "  earlier, revision, charged_until, trouble)"
                   " SELECT token, reservation_id, site_id, want, start, stage, ordered, earlier,"
                   "  revision, charged_until, trouble"
                   " FROM jsonb_populate_recordset(NULL::parts, $1) ON CONFLICT (token) DO UPDATE"
                   " SET (stage, ordered, earlier, revision, charged_until, trouble) ="
                   "  (excluded.stage, excluded.ordered, excluded.earlier, excluded.revision,"
                   "   excluded.charged_until, excluded.trouble)",
                   "j", rows);
}

json_t *parts_orders(struct store *store, int64_t site, GError **error)
{
    return sql_rows(
        store, error,
        "SELECT token, r.id::text AS reservation, (SELECT name FROM members WHERE id = user_id)"
        " AS user, (SELECT name FROM accounts WHERE id = account_id) AS account, revision,"
        " NOT is_open AS release, booking->'insist' AS insist, ordered->'nodes' AS nodes,"
        " from_ms((ordered->'from')::bigint) AS from, from_ms((ordered->'until')::bigint) AS until"
        " FROM parts JOIN reservations r ON r.id = reservation_id"
        " WHERE site_id = $1 AND NOT released ORDER BY start, r.id",
        "i", site);
}

/* Takes rows that name reservations. */
static bool tell_of(struct store *store, json_t *result, GError **error)
{
    g_autoptr(json_t) rows = result;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const int64_t id = json_get_int(json_array_get(rows, i), "reservation_id");

        wake_note(store, TOPIC_RESERVATION, id);
        if (!inbox_add_reservation(store, id, error))
            return false;
    }
    return rows != NULL;
}

bool parts_observe(struct store *store, int64_t site, const json_t *statuses, GError **error)
{
    return json_array_size(statuses) == 0 ||
           tell_of(store,
                   sql_rows(store, error,
                            "WITH said AS (UPDATE parts p SET answered = new.revision,"
                            "  answer = new.state, message = new.message,"
                            "  enforced_by = CASE WHEN new.state = 'held' THEN new.enforced_by"
                            "   ELSE p.enforced_by END,"
                            "  released = new.state = 'released' AND NOT is_open"
                            "  FROM jsonb_to_recordset($2) AS new(token text, revision bigint,"
                            "   state text, enforced_by text, message text)"
                            "  WHERE p.token = new.token AND site_id = $1 AND NOT released"
                            "  AND new.revision BETWEEN answered AND p.revision"
                            "  RETURNING reservation_id)"
                            " SELECT DISTINCT * FROM said",
                            "ij", site, statuses),
                   error);
}

bool parts_give_up(struct store *store, int64_t site, const char *cause, GError **error)
{
    return tell_of(store,
                   sql_rows(store, error,
                            "WITH lost AS (UPDATE parts SET answered = revision, answer = 'lost',"
                            "  message = $2 WHERE site_id = $1 AND NOT released"
                            "  RETURNING reservation_id)"
                            " SELECT DISTINCT * FROM lost",
                            "is", site, cause),
                   error);
}
