/* The charter's rows. */
#include "metasched/store/charter.h"

#include "metasched/store/allowance.h"
#include "metasched/store/inbox.h"
#include "metasched/store/live_settings.h"
#include "metasched/store/locks.h"
#include "metasched/store/sql.h"
#include "metasched/store/user_value.h"

static bool add_holders(GArray *holders, json_t *result)
{
    g_autoptr(json_t) rows = result;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const struct holder holder = {
            json_get_int(row, "id"), json_get_int(row, "account_id"), json_get_int(row, "shares"),
            g_strdup(json_get_text(row, "name")), json_get_bool(row, "exhausted")};

        g_array_append_val(holders, holder);
    }
    return rows != NULL;
}

static bool add_queues(GArray *queues, json_t *result)
{
    g_autoptr(json_t) rows = result;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        struct reader in = reader_begin(row, NULL);
        const struct queue_rules rules = {
            json_get_int(row, "id"),
            g_strdup(json_get_text(row, "name")),
            (int)json_get_int(row, "tier"),
            json_get_bool(row, "suspends"),
            json_get_bool(row, "borrows"),
            reader_strings(&in, "sites", SIZE_MAX, SIZE_MAX),
            json_get_int(row, "max_cpus"),
            json_get_int(row, "max_memory_mib"),
            json_get_int(row, "max_gpus"),
            {json_get_int(row, "user_max_jobs"), json_get_int(row, "user_max_cpus"),
             json_get_int(row, "user_max_gpus")},
            {json_get_int(row, "account_max_jobs"), json_get_int(row, "account_max_cpus"),
             json_get_int(row, "account_max_gpus")}};

        g_array_append_val(queues, rules);
    }
    return rows != NULL;
}

static bool add_licences(GArray *licences, json_t *result)
{
    g_autoptr(json_t) rows = result;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        struct reader in = reader_begin(row, NULL);
        const struct licence licence = {g_strdup(json_get_text(row, "name")),
                                        json_get_int(row, "total"),
                                        reader_strings(&in, "sites", SIZE_MAX, SIZE_MAX)};

        g_array_append_val(licences, licence);
    }
    return rows != NULL;
}

static bool add_full_users(GArray *ids, json_t *result)
{
    g_autoptr(json_t) by_name = result;
    const char *name;
    const json_t *id;

    json_object_foreach (by_name, name, id)
        g_array_append_vals(ids, &(int64_t){json_integer_value(id)}, 1);
    return by_name != NULL;
}

struct charter *charter_load(struct store *store, GError **error)
{
    owned(charter) charter = charter_new();
    const bool read =
        live_settings_load(store, &charter->tunables, error) &&
        add_holders(
            charter->accounts,
            sql_rows(
                store, error,
                "WITH RECURSIVE tree AS (SELECT *, 0 AS depth FROM accounts WHERE parent_id IS NULL"
                "  UNION ALL SELECT a.*, depth + 1 FROM accounts a"
                "  JOIN tree ON a.parent_id = tree.id)"
                " SELECT id, parent_id AS account_id, shares, name, exhausted FROM tree"
                " WHERE removed_at IS NULL ORDER BY depth, name COLLATE \"C\"",
                "")) &&
        add_holders(
            charter->users,
            sql_rows(store, error,
                     "SELECT id, account_id, shares, name FROM members"
                     " WHERE kind = 'user' AND removed_at IS NULL ORDER BY name COLLATE \"C\"",
                     "")) &&
        charter_appraise(store, charter, error) &&
        add_full_users(charter->full_users, full_users_load(store, error)) &&
        add_licences(charter->licences, sql_rows(store, error, "SELECT * FROM licences", "")) &&
        add_queues(charter->queues,
                   sql_rows(store, error,
                            "SELECT *, preempt = 'suspend' AS suspends FROM queues"
                            " WHERE removed_at IS NULL ORDER BY is_default DESC, id",
                            ""));

    return read ? g_steal_pointer(&charter) : NULL;
}

bool charter_lock(struct store *store, GError **error)
{
    return sql_run(store, error, "SELECT pg_advisory_xact_lock(" LOCK_CHARTER ")", "") &&
           inbox_add_charter(store, error);
}

bool charter_check_sites(struct store *store, const json_t *names, GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error,
                "SELECT site FROM jsonb_array_elements_text($1) AS site WHERE NOT EXISTS ("
                " SELECT FROM members WHERE kind = 'site' AND name = site AND removed_at IS NULL)",
                "j", names);

    if (json_is_object(row))
        error_set(error, ERR_NOT_FOUND, _("there is no site \"%s\""), json_get_text(row, "site"));
    return json_is_null(row);
}

bool charter_find(struct store *store, enum charter_kind kind, const char *name, int64_t *id,
                  GError **error)
{
    g_autoptr(json_t) row = sql_row(
        store, error,
        kind == CHARTER_QUEUE ? "SELECT id FROM queues WHERE name = $1 AND removed_at IS NULL"
                              : "SELECT id FROM accounts WHERE name = $1 AND removed_at IS NULL",
        "s", name);

    *id = json_get_int(row, "id");
    if (!json_is_null(row))
        return row != NULL;
    error_set(error, ERR_NOT_FOUND,
              kind == CHARTER_QUEUE ? _("there is no queue \"%.100s\"")
                                    : _("there is no account \"%.100s\""),
              name);
    error_hint(error, _("\"grid %s\" lists them."), kind == CHARTER_QUEUE ? "queues" : "shares");
    return false;
}
