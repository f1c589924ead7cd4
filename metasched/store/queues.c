/* A queue's columns are called as its fields in the API. */
#include "metasched/store/queues.h"

#include "metasched/store/charter.h"
#include "metasched/store/sql.h"

#define QUEUE_RULES                                                                                \
    "description, tier, restricted, preempt, borrows, sites, default_cpus, default_time_s,"        \
    " default_memory_mib_per_cpu, max_cpus, max_gpus, max_memory_mib, max_time_s, user_max_jobs,"  \
    " user_max_cpus, user_max_gpus, account_max_jobs, account_max_cpus, account_max_gpus"

static bool insert_queue(struct store *store, const char *name, GError **error)
{
    g_autoptr(json_t) row = sql_row(
        store, error, "INSERT INTO queues (name) VALUES ($1) ON CONFLICT DO NOTHING RETURNING id",
        "s", name);

    if (json_is_null(row))
        error_set(error, ERR_ALREADY_EXISTS, _("there is already a queue \"%s\""), name);
    return json_is_object(row);
}

static bool check_sense(struct store *store, int64_t id, GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error,
                "SELECT default_time_s > max_time_s OR default_cpus > max_cpus AS excess"
                " FROM queues WHERE id = $1",
                "i", id);

    if (json_get_bool(row, "excess"))
        return fail(error, ERR_INVALID_INPUT,
                    _("a default of the queue would be above its maximum"));
    return row != NULL;
}

bool queue_save(struct store *store, enum saving saving, const char *name, const json_t *fields,
                GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    int64_t id;

    return transaction && charter_lock(store, error) &&
           (saving == SAVE_EXISTING || insert_queue(store, name, error)) &&
           charter_find(store, CHARTER_QUEUE, name, &id, error) &&
           sql_run(store, error,
                   "UPDATE queues q SET (" QUEUE_RULES ") ="
                   " (SELECT " QUEUE_RULES " FROM jsonb_populate_record(q, $2)) WHERE id = $1",
                   "ij", id, fields) &&
           (!json_get_bool(fields, "default") ||
            sql_run(store, error, "UPDATE queues SET is_default = (id = $1)", "i", id)) &&
           charter_check_sites(store, json_object_get(fields, "sites"), error) &&
           check_sense(store, id, error) && transaction_commit(transaction, error);
}

static bool check_unused(struct store *store, int64_t id, const char *name, GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error,
                "SELECT is_default, EXISTS (SELECT FROM elements JOIN jobs j ON j.id = job_id"
                "  WHERE queue_id = $1 AND finished_at IS NULL) AS busy FROM queues WHERE id = $1",
                "i", id);

    if (json_get_bool(row, "is_default"))
        return fail(error, ERR_WRONG_STATE, _("cannot remove the queue \"%s\": it is the default"),
                    name);
    if (json_get_bool(row, "busy"))
        return fail(error, ERR_WRONG_STATE,
                    _("cannot remove the queue \"%s\": it has unfinished jobs"), name);
    return row != NULL;
}

bool queue_retire(struct store *store, const char *name, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    int64_t id;

    return transaction && charter_lock(store, error) &&
           charter_find(store, CHARTER_QUEUE, name, &id, error) &&
           check_unused(store, id, name, error) &&
           sql_run(store, error,
                   "WITH granted AS (DELETE FROM grants WHERE kind = 'queue' AND target_id = $1)"
                   " UPDATE queues SET removed_at = now() WHERE id = $1",
                   "i", id) &&
           transaction_commit(transaction, error);
}

json_t *queues_list(struct store *store, const char *name, GError **error)
{
    return sql_rows(store, error,
                    "SELECT name, is_default AS default, " QUEUE_RULES " FROM queues"
                    " WHERE removed_at IS NULL AND ($1::text IS NULL OR name = $1)"
                    " ORDER BY tier DESC, name COLLATE \"C\"",
                    "s", name);
}

static bool refuse_ungranted(const char *format, const char *name, GError **error)
{
    error_set(error, ERR_FORBIDDEN, format, name);
    error_hint(error, _("An operator can grant it with \"grid admin user grant\"."));
    return false;
}

static bool check_terms(struct store *store, const json_t *row, bool by_operator, const char *queue,
                        const char *account, GError **error)
{
    int64_t id;

    /* Looking again gives the refusal, unless the name has just been added. */
    if (json_is_null(row) || (account && !json_get_text(row, "account")))
        return (!queue || charter_find(store, CHARTER_QUEUE, queue, &id, error)) &&
               (!account || charter_find(store, CHARTER_ACCOUNT, account, &id, error)) &&
               fail(error, ERR_UNAVAILABLE, _("the queues or accounts have just changed"));
    if (!by_operator && !json_get_bool(row, "queue_open"))
        return refuse_ungranted(_("the queue \"%s\" is only by grant"), json_get_text(row, "name"),
                                error);
    if (!by_operator && account && !json_get_bool(row, "account_open"))
        return refuse_ungranted(_("the account \"%s\" is not yours to use"), account, error);
    return true;
}

struct terms *terms_load(struct store *store, int64_t user, bool by_operator, const char *queue,
                         const char *account, GError **error)
{
    g_autoptr(json_t) row = sql_row(
        store, error,
        "SELECT q.*, barred_sites(q.sites) AS barred, a.id AS account_id, a.name AS account,"
        " (SELECT json_agg(l) FROM licences l) AS licences,"
        " CASE WHEN a.id IS NOT NULL"
        "  THEN (SELECT name FROM exhausted_above(a.id)) END AS exhausted,"
        " m.name AS user, NOT restricted OR EXISTS (SELECT FROM grants g"
        "  WHERE (g.user_id, g.kind, g.target_id) = ($1, 'queue', q.id)) AS queue_open,"
        " a.id = m.account_id OR EXISTS (SELECT FROM grants g"
        "  WHERE (g.user_id, g.kind, g.target_id) = ($1, 'account', a.id)) AS account_open"
        " FROM queues q, members m LEFT JOIN accounts a ON a.id = CASE WHEN $3::text IS NULL"
        "  THEN m.account_id"
        "  ELSE (SELECT id FROM accounts WHERE name = $3 AND removed_at IS NULL) END"
        " WHERE m.id = $1 AND q.removed_at IS NULL"
        " AND CASE WHEN $2::text IS NULL THEN is_default ELSE q.name = $2 END",
        "iss", user, queue, account);

    if (!row || !check_terms(store, row, by_operator, queue, account, error))
        return NULL;
    const struct terms terms = {
        json_incref(row),           json_get_int(row, "id"),       json_get_int(row, "account_id"),
        json_get_text(row, "name"), json_get_text(row, "account"), user,
        json_get_text(row, "user")};

    return g_memdup2(&terms, sizeof terms);
}

void terms_free(struct terms *terms)
{
    if (terms)
        json_decref(terms->rules);
    g_free(terms);
}
