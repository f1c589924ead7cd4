/* Values are never stored: they follow from the criteria, the imports and the posted usage. */
#include "metasched/store/user_value.h"

#include "metasched/store/charter.h"
#include "metasched/store/sql.h"
#include "metasched/value/appraisal.h"
#include "metasched/value/criteria.h"

#define HOLDERS                                                                                    \
    "(SELECT kind, id, name FROM members WHERE kind = 'user' AND removed_at IS NULL"               \
    " UNION ALL SELECT 'account', id, name FROM accounts WHERE removed_at IS NULL) holders"

json_t *criteria_load(struct store *store, GError **error)
{
    g_autoptr(json_t) row = sql_row(
        store, error, "SELECT coalesce((SELECT criteria FROM value_criteria), '[]') AS list", "");

    return json_incref(json_object_get(row, "list"));
}

bool criteria_save(struct store *store, const json_t *criteria, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);

    return transaction && charter_lock(store, error) &&
           sql_run(store, error,
                   "INSERT INTO value_criteria (criteria) VALUES ($1)"
                   " ON CONFLICT (single) DO UPDATE SET criteria = excluded.criteria",
                   "j", criteria) &&
           transaction_commit(transaction, error);
}

json_t *score_holders_load(struct store *store, GError **error)
{
    return sql_row(store, error,
                   "SELECT json_agg(name) FILTER (WHERE kind = 'user') AS \"user\","
                   " json_agg(name) FILTER (WHERE kind = 'account') AS account FROM " HOLDERS,
                   "");
}

bool scores_save(struct store *store, const json_t *sheet, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    const char *kind = json_get_text(sheet, "kind");

    return transaction && charter_lock(store, error) &&
           sql_run(store, error,
                   "DELETE FROM value_scores WHERE kind = $1 AND $2::jsonb ? criterion", "sj", kind,
                   json_object_get(sheet, "imported")) &&
           sql_run(store, error,
                   "INSERT INTO value_scores SELECT kind, id, key, value::float8"
                   " FROM " HOLDERS ", jsonb_each($2::jsonb->name) WHERE kind = $1",
                   "sj", kind, json_object_get(sheet, "scores")) &&
           transaction_commit(transaction, error);
}

/* A user's own score counts, and else that of the nearest account. */
json_t *users_appraise(struct store *store, const json_t *criteria, const struct tunables *settings,
                       GError **error)
{
    json_t *users = sql_rows(
        store, error,
        "WITH recent AS (SELECT ARRAY(SELECT id FROM usage_days"
        "  WHERE stop > to_ms(now()) - $1::bigint * 1000) AS days)"
        " SELECT name, jsonb_strip_nulls(jsonb_build_object("
        "  '" CRITERION_USE "', coalesce(used / 3600000, 0), '" CRITERION_RELIABILITY
        "', reliable))"
        "  || (SELECT coalesce(jsonb_object_agg(criterion, score ORDER BY distance DESC), '{}')"
        "   FROM (SELECT 'user' AS kind, m.id, -1 AS distance"
        "    UNION ALL SELECT 'account', * FROM accounts_above(m.account_id)) h,"
        "   LATERAL (SELECT criterion, score FROM value_scores"
        "    WHERE (kind, holder_id) = (h.kind, h.id) OFFSET 0) s) AS measures"
        " FROM recent, members m, LATERAL (SELECT sum(cpu_ms + gpu_ms * $2::float8) AS used,"
        "  sum(reliability) / nullif(sum(judged), 0) AS reliable FROM usage_totals"
        "  WHERE day_id = ANY (days) AND user_id = m.id) u"
        " WHERE kind = 'user' AND removed_at IS NULL ORDER BY name COLLATE \"C\"",
        "is", settings->value_window_s,
        g_ascii_dtostr((char[G_ASCII_DTOSTR_BUF_SIZE]){0}, G_ASCII_DTOSTR_BUF_SIZE,
                       settings->gpu_weight));

    appraise(criteria, users);
    return users;
}

bool charter_appraise(struct store *store, struct charter *charter, GError **error)
{
    if (charter->tunables.value_weight == 0)
        return true;
    g_autoptr(json_t) criteria = criteria_load(store, error);
    g_autoptr(json_t) users =
        criteria ? users_appraise(store, criteria, &charter->tunables, error) : NULL;
    g_autoptr(json_t) by_name = json_object();

    for (size_t i = 0; i < json_array_size(users); i++)
        json_object_set(by_name, json_get_text(json_array_get(users, i), "name"),
                        json_object_get(json_array_get(users, i), "value"));
    for (guint i = 0; users && i < charter->users->len; i++) {
        struct holder *user = &g_array_index(charter->users, struct holder, i);

        user->value = json_number_value(json_object_get(by_name, user->name));
    }
    return users != NULL;
}
