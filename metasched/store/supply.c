/* Only this file opens an element's gate, under the array's lock, and only an open element can be
 * dispatched. So the open ones and those at sites never pass the array's limit together. */
#include "metasched/store/supply.h"

#include "metasched/store/arrays.h"
#include "metasched/store/records.h"
#include "metasched/store/sql.h"
#include "metasched/store/wake.h"

enum { NOTES_AT_ONCE = 200 };

#define IN_LINE " pending_gate = 'turn' AND element >= 0"
#define SHOWN " pending_gate = 'open' AND element >= 0"

static bool make_rows(struct store *store, int64_t array, int64_t count, GError **error)
{
    g_autoptr(json_t) ids =
        sql_rows(store, error,
                 "SELECT job_id, element FROM arrays, rowless_indices(job_id, next_index) element"
                 " WHERE job_id = $1 LIMIT $2",
                 "ii", array, count);
    const json_t *last = json_array_get(ids, json_array_size(ids) - 1);

    if (!last)
        return ids != NULL;
    return elements_provide(store, ids, error) &&
           sql_run(store, error, "UPDATE arrays SET next_index = $2 + 1 WHERE job_id = $1", "ii",
                   array, json_get_int(last, "element"));
}

/* The fence is on the one that the scheduler comes to last. */
static bool open_rows(struct store *store, int64_t array, struct top_up top_up, GError **error)
{
    return sql_run(
        store, error,
        "WITH chosen AS (SELECT element, queued_at FROM elements WHERE job_id = $1"
        "  AND" IN_LINE "  ORDER BY own_priority DESC NULLS LAST, element LIMIT $2),"
        " opened AS (UPDATE elements SET gate = 'open', revision = revision + 1,"
        "  ready_at = coalesce(ready_at, now()), fence = $3 AND (SELECT count(*) FROM chosen) = $2"
        "   AND element = (SELECT element FROM chosen ORDER BY queued_at DESC, 1 DESC LIMIT 1)"
        "  WHERE job_id = $1 AND element = ANY (ARRAY(SELECT element FROM chosen))"
        "  RETURNING element)"
        " INSERT INTO inbox (kind, id, element) SELECT 'job', $1, element FROM opened",
        "iib", array, top_up.count, top_up.fence);
}

static bool supply_one(struct store *store, const json_t *row, GError **error)
{
    const int64_t array = json_get_int(row, "job_id");
    const struct tally tally = tally_from_json(json_object_get(row, "counts"));
    const struct top_up top_up = supply_top_up((struct supply){
        json_get_int(row, "most"), tally_between(&tally, JOB_DISPATCHED, JOB_SUSPENDED),
        json_get_int(row, "open"), json_get_bool(row, "fenced")});

    if (top_up.count == 0 || tally.count[JOB_PENDING] == json_get_int(row, "open"))
        return true;
    g_autoptr(json_t) stock = sql_row(store, error,
                                      "SELECT count(*) FROM (SELECT FROM elements WHERE job_id = $1"
                                      " AND" IN_LINE " LIMIT $2) ready",
                                      "ii", array, top_up.count);
    const int64_t lacking = top_up.count - json_get_int(stock, "count");

    return stock &&
           (lacking == 0 || !json_get_bool(row, "rest_is_ready") ||
            make_rows(store, array, lacking, error)) &&
           open_rows(store, array, top_up, error);
}

bool arrays_supply(struct store *store, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) taken =
        transaction
            ? sql_row(store, error,
                      "WITH taken AS (DELETE FROM reviews WHERE kind = 'supply' AND id = ANY"
                      "  (ARRAY(SELECT id FROM reviews WHERE kind = 'supply' ORDER BY id"
                      "   LIMIT $1)) RETURNING job_id)"
                      " SELECT json_agg(DISTINCT job_id) AS numbers FROM taken",
                      "n", NOTES_AT_ONCE)
            : NULL;
    const json_t *numbers = json_object_get(taken, "numbers");

    if (!json_is_array(numbers))
        return taken != NULL;
    g_autoptr(json_t) rows =
        jobs_lock(store, numbers, error)
            ? sql_rows(store, error,
                       "SELECT job_id, most, counts, shown.*, (SELECT state = 'pending'"
                       "  AND gate = 'turn' FROM elements WHERE job_id = a.job_id AND element = -2)"
                       "  AS rest_is_ready"
                       " FROM arrays a, LATERAL (SELECT count(*) AS open, bool_or(fence) AS fenced"
                       "  FROM elements WHERE job_id = a.job_id"
                       "  AND" SHOWN ") shown WHERE job_id = " ANY_NUMBER,
                       "j", numbers)
            : NULL;

    for (size_t i = 0; i < json_array_size(rows); i++)
        if (!supply_one(store, json_array_get(rows, i), error))
            return false;
    return rows && transaction_commit(transaction, error);
}

bool array_withdraw(struct store *store, int64_t array, GError **error)
{
    wake_note(store, TOPIC_SCHEDULER, 0);
    return sql_run(store, error,
                   "WITH closed AS (UPDATE elements SET gate = 'turn', revision = revision + 1"
                   "  WHERE job_id = $1 AND" SHOWN " RETURNING element),"
                   " news AS (INSERT INTO inbox (kind, id, element)"
                   "  SELECT 'job', $1, element FROM closed)"
                   " INSERT INTO reviews (kind, job_id) VALUES ('supply', $1)",
                   "i", array);
}
