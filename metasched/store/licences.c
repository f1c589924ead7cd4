/* A licence's columns are called as its fields in the API. */
#include "metasched/store/licences.h"

#include "metasched/store/charter.h"
#include "metasched/store/sql.h"

#define LICENCES_IN_USE                                                                            \
    "SELECT name, description, total, sites, (SELECT coalesce(sum((a.licences->l.name)::bigint),"  \
    " 0)::bigint FROM loans a) AS used"                                                            \
    " FROM licences l"

static bool check_found(json_t *result, const char *name, GError **error)
{
    g_autoptr(json_t) row = result;

    if (json_is_null(row)) {
        error_set(error, ERR_NOT_FOUND, _("there is no licence \"%.100s\""), name);
        error_hint(error, _("\"grid licences\" lists them."));
    }
    return json_is_object(row);
}

static bool insert(struct store *store, const char *name, GError **error)
{
    g_autoptr(json_t) row = sql_row(
        store, error,
        "INSERT INTO licences (name) VALUES ($1) ON CONFLICT DO NOTHING RETURNING name", "s", name);

    if (json_is_null(row))
        error_set(error, ERR_ALREADY_EXISTS, _("there is already a licence \"%s\""), name);
    return json_is_object(row);
}

bool licences_hold(struct store *store, bool *current, GError **error)
{
    g_autoptr(json_t) row =
        sql_run(store, error, "SELECT FROM licences ORDER BY name FOR SHARE", "")
            ? sql_row(store, error,
                      "SELECT NOT EXISTS (SELECT FROM inbox WHERE kind = 'charter') AS current", "")
            : NULL;

    *current = json_get_bool(row, "current");
    return row != NULL;
}

bool licence_save(struct store *store, enum saving saving, const char *name, const json_t *fields,
                  GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);

    return transaction && charter_lock(store, error) &&
           charter_check_sites(store, json_object_get(fields, "sites"), error) &&
           (saving == SAVE_EXISTING || insert(store, name, error)) &&
           check_found(
               sql_row(store, error,
                       "UPDATE licences l SET (description, total, sites) ="
                       " (SELECT description, total, sites FROM jsonb_populate_record(l, $2))"
                       " WHERE name = $1 RETURNING name",
                       "sj", name, fields),
               name, error) &&
           transaction_commit(transaction, error);
}

static bool check_unused(struct store *store, const char *name, GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error,
                "SELECT job_id FROM loans WHERE licences ? $1 UNION ALL"
                " SELECT job_id FROM elements JOIN jobs ON id = job_id"
                " WHERE finished_at IS NULL AND request->'licences' ? $1 LIMIT 1",
                "s", name);

    if (json_is_object(row)) {
        error_set(error, ERR_WRONG_STATE, _("cannot remove the licence \"%s\": job %ld needs it"),
                  name, (long)json_get_int(row, "job_id"));
        error_hint(error, _("With --total 0, no further job gets it."));
    }
    return json_is_null(row);
}

bool licence_remove(struct store *store, const char *name, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);

    return transaction && charter_lock(store, error) &&
           check_found(sql_row(store, error, "DELETE FROM licences WHERE name = $1 RETURNING name",
                               "s", name),
                       name, error) &&
           check_unused(store, name, error) && transaction_commit(transaction, error);
}

json_t *licences_list(struct store *store, const char *name, GError **error)
{
    return sql_rows(store, error,
                    "SELECT pool.*, greatest(total - used, 0) AS free,"
                    " coalesce(waiting, 0) AS waiting, coalesce(wanted, 0) AS wanted"
                    " FROM (" LICENCES_IN_USE ") pool LEFT JOIN ("
                    "  SELECT need.key AS name, sum(pending)::bigint AS waiting,"
                    "   sum(need.value::bigint * pending)::bigint AS wanted"
                    "  FROM elements JOIN jobs ON id = job_id LEFT JOIN arrays USING (job_id),"
                    "   coalesce((counts->'pending')::int, (state = 'pending')::int) pending,"
                    "   jsonb_each(request->'licences') need"
                    "  WHERE finished_at IS NULL AND element = -1 GROUP BY 1) needs USING (name)"
                    " WHERE $1::text IS NULL OR name = $1 ORDER BY name COLLATE \"C\"",
                    "s", name);
}

json_t *licences_in_use(struct store *store, GError **error)
{
    return sql_rows(store, error, LICENCES_IN_USE, "");
}
