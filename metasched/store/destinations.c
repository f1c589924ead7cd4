/* A webhook's secret is read only by whoever signs with it, in notifications.c. */
#include "metasched/store/destinations.h"

#include "metasched/store/members.h"
#include "metasched/store/sql.h"

const char *const channel_names[] = {"mail", "webhook", NULL};
const char *const subjects_names[] = {"all", "jobs", "reservations", NULL};

#define SHOWN                                                                                      \
    "SELECT name, kind, target AS to, about, created_at, (SELECT error FROM notifications n"       \
    " WHERE (n.user_id, n.target) = (d.user_id, d.target) AND n.created_at >= d.created_at"        \
    " AND (error IS NOT NULL OR state = 'sent') ORDER BY n.created_at DESC LIMIT 1) AS failure"    \
    " FROM destinations d WHERE user_id = $1"

json_t *destinations_list(struct store *store, const struct member *user, GError **error)
{
    return sql_rows(store, error, SHOWN " ORDER BY name", "i", user->id);
}

json_t *destination_find(struct store *store, const struct member *user, const char *name,
                         GError **error)
{
    g_autoptr(json_t) row = sql_row(store, error, SHOWN " AND name = $2", "is", user->id, name);

    if (!json_is_null(row))
        return g_steal_pointer(&row);
    error_set(error, ERR_NOT_FOUND, _("you have no destination \"%.100s\""), name);
    error_hint(error, _("\"grid notify list\" lists yours."));
    return NULL;
}

static bool check_new(const json_t *present, const struct destination *destination, GError **error)
{
    for (size_t i = 0; i < json_array_size(present); i++) {
        const json_t *row = json_array_get(present, i);
        const char *name = json_get_text(row, "name");

        if (g_str_equal(json_get_text(row, "to"), destination->target))
            return fail(error, ERR_ALREADY_EXISTS, _("your destination \"%s\" leads there already"),
                        name);
        if (g_strcmp0(name, destination->name) == 0)
            return fail(error, ERR_ALREADY_EXISTS, _("you have a destination \"%s\" already"),
                        name);
    }
    return json_array_size(present) < DESTINATIONS_PER_USER ||
           fail(error, ERR_OVER_LIMIT, _("a user can have at most %d destinations"),
                DESTINATIONS_PER_USER);
}

json_t *destination_add(struct store *store, const struct member *user,
                        const struct destination *destination, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) present = transaction && member_lock(store, user->id, error)
                                    ? destinations_list(store, user, error)
                                    : NULL;

    if (!present || !check_new(present, destination, error))
        return NULL;
    g_autoptr(json_t) added =
        sql_row(store, error,
                "INSERT INTO destinations (user_id, name, kind, target, about, secret)"
                " VALUES ($1, coalesce($2, (SELECT free FROM generate_series(1, $7::int) n,"
                "   concat_ws('-', $3::text, nullif(n, 1)) free WHERE free NOT IN"
                "   (SELECT name FROM destinations WHERE user_id = $1) ORDER BY n LIMIT 1)),"
                "  $3, $4, $5, $6)"
                " RETURNING name, kind, target AS to, about, created_at, NULL AS failure, secret",
                "isssssn", user->id, destination->name, channel_names[destination->channel],
                destination->target, subjects_names[destination->about], destination->secret,
                DESTINATIONS_PER_USER);

    return added && transaction_commit(transaction, error) ? g_steal_pointer(&added) : NULL;
}

bool destination_remove(struct store *store, const struct member *user, const char *name,
                        GError **error)
{
    g_autoptr(json_t) found = destination_find(store, user, name, error);

    return found &&
           sql_run(store, error,
                   "WITH gone AS (DELETE FROM destinations WHERE (user_id, target) = ($1, $2)),"
                   " unsent AS (DELETE FROM notices WHERE (user_id, target) = ($1, $2))"
                   " UPDATE notifications SET state = 'failed', error = $3, finished_at = now(),"
                   "  events = jsonb_build_array(events->0)"
                   " WHERE (user_id, target) = ($1, $2) AND state = 'pending'",
                   "iss", user->id, json_get_text(found, "to"), _("its destination was removed"));
}
