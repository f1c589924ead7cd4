/* Every change holds the charter's lock, so the tree cannot gain a loop. */
#include "metasched/store/accounts.h"

#include "metasched/store/charter.h"
#include "metasched/store/members.h"
#include "metasched/store/sql.h"

enum { UNCHANGED = -1 };

/* UNCHANGED for NULL, and NO_ACCOUNT for an empty name. */
static bool find_account(struct store *store, const char *name, int64_t *id, GError **error)
{
    *id = name ? NO_ACCOUNT : UNCHANGED;
    return !name || !*name || charter_find(store, CHARTER_ACCOUNT, name, id, error);
}

/* Likewise, with 0 for an empty name. */
static bool find_site(struct store *store, const char *name, int64_t *id, GError **error)
{
    struct member site = {.id = name ? 0 : UNCHANGED};
    const bool found = !name || !*name || member_find(store, MEMBER_SITE, name, &site, error);

    *id = site.id;
    return found;
}

static bool insert_account(struct store *store, const char *name, GError **error)
{
    g_autoptr(json_t) row = sql_row(
        store, error, "INSERT INTO accounts (name) VALUES ($1) ON CONFLICT DO NOTHING RETURNING id",
        "s", name);

    if (json_is_null(row))
        error_set(error, ERR_ALREADY_EXISTS, _("there is already an account \"%s\""), name);
    return json_is_object(row);
}

static bool check_no_loop(struct store *store, int64_t account, int64_t parent, GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error,
                "WITH RECURSIVE above AS (SELECT * FROM accounts WHERE id = $2"
                "  UNION SELECT a.* FROM accounts a JOIN above ON a.id = above.parent_id)"
                " SELECT name FROM above WHERE id = $1",
                "ii", account, parent);

    if (json_is_object(row))
        error_set(error, ERR_INVALID_INPUT, _("cannot put the account \"%s\" under itself"),
                  json_get_text(row, "name"));
    return json_is_null(row);
}

bool account_save(struct store *store, enum saving saving, const char *name,
                  const struct account_change *change, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    int64_t id, parent, home;

    return transaction && charter_lock(store, error) &&
           find_account(store, change->parent, &parent, error) &&
           find_site(store, change->home_site, &home, error) &&
           (saving == SAVE_EXISTING || insert_account(store, name, error)) &&
           charter_find(store, CHARTER_ACCOUNT, name, &id, error) &&
           check_no_loop(store, id, parent, error) &&
           sql_run(store, error,
                   "UPDATE accounts SET shares = coalesce(nullif($3::bigint, 0), shares),"
                   " parent_id = CASE WHEN $2::bigint < 0 THEN parent_id ELSE nullif($2, 0) END,"
                   " description = nullif(coalesce($4, description), ''),"
                   " home_site_id = CASE WHEN $5::bigint < 0 THEN home_site_id"
                   "  ELSE nullif($5, 0) END,"
                   " budget = nullif(coalesce($6, budget::text), '')::numeric,"
                   " exhausted = exhausted AND $6 IS DISTINCT FROM '',"
                   " budget_period = coalesce($7, budget_period) WHERE id = $1",
                   "iiisiss", id, parent, change->shares, change->description, home, change->budget,
                   change->budget_period) &&
           transaction_commit(transaction, error);
}

static bool check_unused(struct store *store, int64_t id, const char *name, GError **error)
{
    g_autoptr(json_t) row = sql_row(
        store, error,
        "SELECT (SELECT count(*) FROM accounts WHERE parent_id = $1 AND removed_at IS NULL)"
        "  AS accounts,"
        " (SELECT count(*) FROM members WHERE account_id = $1 AND removed_at IS NULL) AS users,"
        " (SELECT count(*) FROM elements JOIN jobs ON id = job_id"
        "  WHERE account_id = $1 AND finished_at IS NULL AND element = -1) AS jobs,"
        " (SELECT count(*) FROM reservations WHERE account_id = $1 AND NOT is_over)"
        "  AS reservations",
        "i", id);
    const long accounts = json_get_int(row, "accounts"), users = json_get_int(row, "users"),
               jobs = json_get_int(row, "jobs"), reservations = json_get_int(row, "reservations");

    if (accounts + users + jobs + reservations == 0)
        return row != NULL;
    error_set(error, ERR_WRONG_STATE, _("cannot remove the account \"%s\": it is in use"), name);
    error_detail(error,
                 _("Accounts under it: %ld. Users: %ld. Unfinished jobs: %ld. Reservations: %ld."),
                 accounts, users, jobs, reservations);
    return false;
}

bool account_remove(struct store *store, const char *name, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    int64_t id;

    return transaction && charter_lock(store, error) &&
           charter_find(store, CHARTER_ACCOUNT, name, &id, error) &&
           check_unused(store, id, name, error) &&
           sql_run(store, error,
                   "WITH granted AS (DELETE FROM grants WHERE kind = 'account' AND target_id = $1),"
                   " used AS (DELETE FROM usage WHERE account_id = $1)"
                   " UPDATE accounts SET removed_at = now() WHERE id = $1",
                   "i", id) &&
           transaction_commit(transaction, error);
}

json_t *accounts_list(struct store *store, const char *name, GError **error)
{
    return sql_rows(store, error,
                    "SELECT a.name, p.name AS parent, a.shares, a.description,"
                    " (SELECT name FROM members WHERE id = a.home_site_id) AS home_site,"
                    " a.budget, a.budget_period"
                    " FROM accounts a LEFT JOIN accounts p ON p.id = a.parent_id"
                    " WHERE a.removed_at IS NULL AND ($1::text IS NULL OR a.name = $1)"
                    " ORDER BY a.name COLLATE \"C\"",
                    "s", name);
}

static bool change_grant(struct store *store, int64_t user, enum charter_kind kind,
                         const char *name, const char *statement, GError **error)
{
    int64_t target;

    return !name || (charter_find(store, kind, name, &target, error) &&
                     sql_run(store, error, statement, "isi", user,
                             kind == CHARTER_QUEUE ? "queue" : "account", target));
}

static bool change_grants(struct store *store, int64_t user, struct grants grants,
                          const char *statement, GError **error)
{
    return change_grant(store, user, CHARTER_QUEUE, grants.queue, statement, error) &&
           change_grant(store, user, CHARTER_ACCOUNT, grants.account, statement, error);
}

bool user_affiliate(struct store *store, int64_t user, const struct affiliation *change,
                    GError **error)
{
    int64_t account, home;

    return charter_lock(store, error) && find_account(store, change->account, &account, error) &&
           find_site(store, change->home_site, &home, error) &&
           sql_run(store, error,
                   "UPDATE members SET shares = coalesce(nullif($3::bigint, 0), shares),"
                   " account_id = CASE WHEN $2::bigint < 0 THEN account_id ELSE nullif($2, 0) END,"
                   " may_reserve = CASE $4::int WHEN 0 THEN may_reserve WHEN 1 THEN NULL"
                   "  ELSE $4 = 2 END,"
                   " max_reserved_cpu_hours = CASE WHEN $5::bigint < 0 THEN max_reserved_cpu_hours"
                   "  ELSE nullif($5, 0) END,"
                   " home_site_id = CASE WHEN $6::bigint < 0 THEN home_site_id"
                   "  ELSE nullif($6, 0) END WHERE id = $1",
                   "iiinii", user, account, change->shares, (int)change->reserving,
                   change->max_reserved_cpu_hours ? *change->max_reserved_cpu_hours : UNCHANGED,
                   home) &&
           change_grants(store, user, change->granted,
                         "INSERT INTO grants VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", error) &&
           change_grants(store, user, change->ungranted,
                         "DELETE FROM grants WHERE user_id = $1 AND kind = $2 AND target_id = $3",
                         error);
}
