/* A wish is written under the reservation's lock, with its event and a row in the inbox. */
#include "metasched/store/reservations.h"

#include "info-service/run.h"
#include "metasched/store/charter.h"
#include "metasched/store/inbox.h"
#include "metasched/store/jobs.h"
#include "metasched/store/live_settings.h"
#include "metasched/store/members.h"
#include "metasched/store/sql.h"

static bool not_found(int64_t id, GError **error)
{
    error_set(error, ERR_NOT_FOUND, _("there is no reservation %ld"), (long)id);
    error_hint(error, _("\"grid reservations\" lists those that you may use."));
    return false;
}

static bool note_wish(struct store *store, int64_t id, const char *event,
                      const struct member *actor, GError **error)
{
    return sql_run(store, error,
                   "INSERT INTO reservation_events (reservation_id, event, actor)"
                   " VALUES ($1, $2, $3)",
                   "iss", id, event, actor->name) &&
           inbox_add_reservation(store, id, error);
}

static bool find_ids(struct store *store, const json_t *names, bool of_users, json_t **ids,
                     GError **error)
{
    *ids = names ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        struct member found;

        if (!(of_users ? member_find(store, MEMBER_USER, name, &found, error)
                       : charter_find(store, CHARTER_ACCOUNT, name, &found.id, error)))
            return false;
        json_array_append_new(*ids, json_integer(found.id));
    }
    return true;
}

static bool save_labels(struct store *store, int64_t id, const struct reservation_labels *labels,
                        GError **error)
{
    g_autoptr(json_t) users = NULL;
    g_autoptr(json_t) accounts = NULL;

    return find_ids(store, labels->users, true, &users, error) &&
           find_ids(store, labels->accounts, false, &accounts, error) &&
           sql_run(store, error,
                   "UPDATE reservations SET name = nullif(coalesce($2, name), ''), refusal = NULL,"
                   " shared_users = coalesce($3, shared_users),"
                   " shared_accounts = coalesce($4, shared_accounts) WHERE id = $1",
                   "isjj", id, labels->name, users, accounts);
}

bool reservation_by_key(struct store *store, const struct member *user, const char *key,
                        int64_t *id, GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error, "SELECT id FROM reservations WHERE user_id = $1 AND key = $2", "is",
                user->id, key);

    *id = json_get_int(row, "id");
    return row != NULL;
}

static bool check_may_book(struct store *store, const struct member *user, GError **error)
{
    struct tunables settings;
    g_autoptr(json_t) row =
        live_settings_load(store, &settings, error)
            ? sql_row(store, error,
                      "SELECT is_operator OR coalesce(may_reserve, $2) AS may FROM members"
                      " WHERE id = $1",
                      "ib", user->id, settings.bookers == BOOKERS_EVERYONE)
            : NULL;

    if (!row || json_get_bool(row, "may"))
        return row != NULL;
    error_set(error, ERR_FORBIDDEN, _("\"%s\" may not reserve"), user->name);
    error_hint(error, _("An operator can allow it with \"grid admin user set %s --reserve yes\"."),
               user->name);
    return false;
}

bool reservation_apply(struct store *store, const struct member *user,
                       const struct booking_form *form, int64_t *id, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) booking = booking_to_json(&form->booking);
    g_autoptr(json_t) row =
        transaction && check_may_book(store, user, error)
            ? sql_row(store, error,
                      "INSERT INTO reservations (user_id, account_id, key, zone, repeat, booking)"
                      " VALUES ($1, nullif($2::bigint, 0), $3, $4, $5, $6)"
                      " ON CONFLICT (user_id, key) DO NOTHING RETURNING id",
                      "iisssj", user->id, form->account, form->key, form->zone, form->repeat,
                      booking)
            : NULL;

    if (json_is_null(row))
        return reservation_by_key(store, user, form->key, id, error);
    *id = json_get_int(row, "id");
    return row && save_labels(store, *id, &form->labels, error) &&
           note_wish(store, *id, "asked", user, error) && transaction_commit(transaction, error);
}

static json_t *lock_own(struct store *store, const struct member *actor, int64_t id, GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error,
                "SELECT *, may_use(r, $2) AS usable FROM reservations r WHERE id = $1"
                " FOR NO KEY UPDATE",
                "ii", id, actor->id);

    if (!row ||
        (json_is_object(row) && (actor->is_operator || json_get_int(row, "user_id") == actor->id)))
        return g_steal_pointer(&row);
    if (json_get_bool(row, "usable"))
        error_set(error, ERR_FORBIDDEN, _("only its owner may change reservation %ld"), (long)id);
    else
        not_found(id, error);
    return NULL;
}

static bool check_stands(const json_t *row, int64_t id, GError **error)
{
    const int state = row_enum(row, "state", reservation_state_names);

    if (state == RESERVATION_PENDING)
        return fail(error, ERR_WRONG_STATE, _("reservation %ld is not confirmed yet"), (long)id);
    if (state == RESERVATION_REFUSED)
        return fail(error, ERR_WRONG_STATE, _("reservation %ld was refused"), (long)id);
    if (state == RESERVATION_ENDED)
        return fail(error, ERR_WRONG_STATE, _("reservation %ld has ended"), (long)id);
    return !json_get_bool(row, "deleting") ||
           fail(error, ERR_WRONG_STATE, _("reservation %ld was deleted"), (long)id);
}

static bool grows(const struct booking *old, const struct booking *new)
{
    for (size_t i = 0; i < old->wants->len; i++)
        if (!resources_hold(g_array_index(old->wants, struct want, i).amount,
                            g_array_index(new->wants, struct want, i).amount))
            return true;
    return new->duration_s > old->duration_s;
}

static bool ask_for_change(struct store *store, const struct member *actor, const json_t *row,
                           booking_edit edit, void *context, GError **error)
{
    const int64_t id = json_get_int(row, "id");
    const json_t *underway = json_object_get(row, "change");
    auto_booking old = booking_from_json(json_object_get(row, "booking"));
    auto_booking booking = booking_from_json(json_object_get(row, "booking"));
    g_autoptr(json_t) change = edit(&booking, json_get_text(row, "zone"), context, error)
                                   ? booking_to_json(&booking)
                                   : NULL;

    if (!change || json_equal(change, underway))
        return change != NULL;
    if (json_is_object(underway))
        return fail(error, ERR_WRONG_STATE, _("another change of reservation %ld is under way"),
                    (long)id);
    return (!grows(&old, &booking) || check_may_book(store, actor, error)) &&
           sql_run(store, error, "UPDATE reservations SET change = $2 WHERE id = $1", "ij", id,
                   change) &&
           note_wish(store, id, "change_asked", actor, error);
}

bool reservation_change(struct store *store, const struct member *actor, int64_t id,
                        const struct reservation_labels *labels, booking_edit edit, void *context,
                        GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) row = transaction ? lock_own(store, actor, id, error) : NULL;

    return row && check_stands(row, id, error) && save_labels(store, id, labels, error) &&
           (!(labels->users || labels->accounts) || note_wish(store, id, "shared", actor, error)) &&
           (!edit || ask_for_change(store, actor, row, edit, context, error)) &&
           transaction_commit(transaction, error);
}

bool reservation_delete(struct store *store, const struct member *actor, int64_t id, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) row = transaction ? lock_own(store, actor, id, error) : NULL;

    if (!row || json_get_bool(row, "deleting"))
        return row != NULL;
    return (!json_get_bool(row, "is_over") || check_stands(row, id, error)) &&
           sql_run(store, error, "UPDATE reservations SET deleting = true WHERE id = $1", "i",
                   id) &&
           note_wish(store, id, "delete_asked", actor, error) &&
           transaction_commit(transaction, error);
}

bool reservation_check_use(struct store *store, int64_t user, int64_t id, GError **error)
{
    g_autoptr(json_t) row = sql_row(
        store, error, "SELECT state, deleting FROM reservations r WHERE id = $1 AND may_use(r, $2)",
        "ii", id, user);

    return row && (json_is_null(row) ? not_found(id, error) : check_stands(row, id, error));
}

#define STANDING "coalesce(earlier, ordered)"
#define UNTIL "from_ms((" STANDING "->'until')::bigint)"
#define NAMES_IN "(SELECT coalesce(json_agg(name ORDER BY name), '[]') FROM "

/* Its times and parts are those of the open or the next window, or else of the last. $2 is the
 * viewer's limit. */
#define VISIBLE_RESERVATIONS                                                                       \
    "SELECT r.id::text, r.name, u.name AS user, a.name AS account,"                                \
    " CASE WHEN deleting AND (NOT is_over OR releasing) THEN 'deleting'"                           \
    "  WHEN state = 'confirmed' AND w.start <= now() THEN 'active' ELSE state END AS state,"       \
    " reason, refusal->'error' AS refusal, releasing,"                                             \
    " state = 'pending' OR change IS NOT NULL OR (deleting AND NOT is_over) AS busy,"              \
    " coalesce(w.start, from_ms((booking->'starts'->0)::bigint)) AS start, w.end,"                 \
    " booking->'duration_s' AS duration_s, booking->'insist' AS insist, zone, repeat,"             \
    " r.created_at, " NAMES_IN "members WHERE r.shared_users <> '[]'"                              \
    "  AND r.shared_users @> to_jsonb(id) AND removed_at IS NULL) AS shared_users,"                \
    " " NAMES_IN "accounts WHERE r.shared_accounts <> '[]'"                                        \
    "  AND r.shared_accounts @> to_jsonb(id) AND removed_at IS NULL) AS shared_accounts,"          \
    " (SELECT coalesce(json_agg(part), '[]') FROM (SELECT s.name AS site, enforced_by, trouble,"   \
    "   " STANDING "->'cpus' AS cpus, " STANDING "->'memory_mib' AS memory_mib,"                   \
    "   " STANDING "->'gpus' AS gpus, " STANDING "->'nodes' AS nodes,"                             \
    "   nullif(booking->'wants'->want->'nodes', '0') AS nodes_asked"                               \
    "  FROM parts p JOIN members s ON s.id = site_id WHERE reservation_id = r.id"                  \
    "  AND (p.start, p.stage) = (w.start, w.stage) ORDER BY want) part) AS parts"                  \
    " FROM reservations r JOIN members u ON u.id = user_id"                                        \
    " LEFT JOIN accounts a ON a.id = r.account_id"                                                 \
    " LEFT JOIN LATERAL (SELECT start, " UNTIL " AS end, stage FROM parts"                         \
    "  WHERE reservation_id = r.id AND stage <> 'dropped'"                                         \
    "  ORDER BY stage = 'standing' DESC, is_open DESC, stage = state DESC,"                        \
    "  CASE WHEN stage = 'ended' THEN -1 ELSE 1 END * to_ms(start) LIMIT 1) w ON true,"            \
    " LATERAL (SELECT EXISTS (SELECT FROM parts JOIN members s ON s.id = site_id"                  \
    "  WHERE reservation_id = r.id AND NOT is_open AND NOT released AND s.removed_at IS NULL)"     \
    "  AS releasing) closed WHERE ($2::bigint = 0 OR may_use(r, $2))"

json_t *reservations_list(struct store *store, const struct member *viewer, bool all, int64_t after,
                          int limit, GError **error)
{
    return sql_rows(store, error,
                    VISIBLE_RESERVATIONS " AND r.id > $1 AND ($3 OR NOT is_over)"
                                         " ORDER BY r.id LIMIT $4",
                    "iibn", after, viewer_limit(viewer), all, limit);
}

json_t *reservation_details(struct store *store, const struct member *viewer, int64_t id,
                            GError **error)
{
    owned(transaction) transaction = transaction_begin_snapshot(store, error);
    g_autoptr(json_t) row = transaction
                                ? sql_row(store, error, VISIBLE_RESERVATIONS " AND r.id = $1", "ii",
                                          id, viewer_limit(viewer))
                                : NULL;

    if (json_is_null(row))
        not_found(id, error);
    if (!json_is_object(row) ||
        json_object_set_new(
            row, "windows",
            sql_rows(store, error,
                     "SELECT start, max(" UNTIL ") AS end, json_agg(name ORDER BY want) AS sites,"
                     " min(trouble) AS trouble FROM parts JOIN members ON id = site_id"
                     " WHERE reservation_id = $1 AND stage IN ('standing', 'ended')"
                     " GROUP BY start ORDER BY start",
                     "i", id)) != 0 ||
        json_object_set_new(row, "history",
                            sql_rows(store, error,
                                     "SELECT at, event, actor, detail FROM reservation_events"
                                     " WHERE reservation_id = $1 ORDER BY id",
                                     "i", id)) != 0)
        return NULL;
    return g_steal_pointer(&row);
}
