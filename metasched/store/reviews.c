/* Parents are read without their locks: whatever changes one afterwards leaves another note.
 * One that has finished stays so meanwhile, since a requeue excludes reviews. */
#include "metasched/store/reviews.h"

#include "metasched/store/arrays.h"
#include "metasched/store/handover.h"
#include "metasched/store/lifecycle.h"
#include "metasched/store/locks.h"
#include "metasched/store/records.h"
#include "metasched/store/sql.h"

#define AT_ONCE "2000"

/* Those of the kind $1. */
#define TAKE_NOTES                                                                                 \
    "taken AS (DELETE FROM reviews WHERE kind = $1 AND id = ANY (ARRAY(SELECT id"                  \
    " FROM reviews WHERE kind = $1 ORDER BY id LIMIT " AT_ONCE "))"                                \
    " RETURNING job_id, element), noted AS (SELECT DISTINCT * FROM taken)"

#define UNSTARTED " IN ('pending', 'held', 'dispatched')"

bool reviews_exclude(struct store *store, GError **error)
{
    return sql_run(store, error, "SELECT pg_advisory_xact_lock(" LOCK_REVIEWS ")", "");
}

/* A child that waits for one parent need not hear of the others' success, so that a wide fan-in
 * is not read again for each of them. */
static bool note_children(struct store *store, GError **error)
{
    return sql_run(
        store, error,
        "WITH " TAKE_NOTES " INSERT INTO reviews (kind, job_id, element)"
        " SELECT DISTINCT found.* FROM noted n, element_at(n.job_id, n.element) p, LATERAL ("
        "  SELECT CASE WHEN is_array THEN 'whole' ELSE 'child' END, d.job_id, -1"
        "  FROM dependencies d, element_at(d.job_id, -1) c,"
        "   LATERAL (SELECT is_array FROM jobs WHERE id = d.job_id OFFSET 0) j"
        "  WHERE parent_job = n.job_id AND parent_element BETWEEN n.element"
        "   AND CASE n.element WHEN -2 THEN 2147483647 ELSE n.element END"
        "   AND (type = 'aftercorr' OR parent_element >= 0 OR n.element = -1)"
        "   AND (type <> 'aftercorr' OR n.element = -2) AND c.finished_at IS NULL"
        "   AND (is_array OR n.element = -2 OR c.state" UNSTARTED " AND (c.gate <> 'parents'"
        "    OR coalesce(c.cause_job, n.job_id) = n.job_id"
        "    OR standing(type, p.progress) = 'broken'))"
        "  UNION ALL SELECT 'child', d.job_id, n.element"
        "  FROM dependencies d, element_at(d.job_id, n.element) c"
        "  WHERE parent_job = n.job_id AND parent_element = -1 AND type = 'aftercorr'"
        "   AND n.element >= 0 AND c.state" UNSTARTED
        "   AND (c.gate <> 'parents' OR p.finished_at IS NOT NULL)) found",
        "s", "parent");
}

/* An array's unstarted rows, and the elements whose corresponding ones have finished. A note with
 * the element 0 leaves out the rest of the array. */
static bool note_elements(struct store *store, GError **error)
{
    return sql_run(
        store, error,
        "WITH " TAKE_NOTES " INSERT INTO reviews (kind, job_id, element)"
        " SELECT 'child', job_id, found.element FROM noted n, LATERAL ("
        "  SELECT element FROM elements WHERE job_id = n.job_id"
        "   AND (element >= 0 OR n.element < 0) AND element_state" UNSTARTED
        "  UNION SELECT p.element FROM dependencies d, LATERAL (SELECT element FROM elements"
        "    WHERE job_id = d.parent_job AND element >= 0 AND finished_at IS NOT NULL"
        "    OFFSET 0) p, element_at(d.job_id, p.element) c"
        "   WHERE n.element < 0 AND d.job_id = n.job_id AND type = 'aftercorr'"
        "   AND c.state" UNSTARTED " ORDER BY 1) found",
        "s", "whole");
}

/* The noted children, and the chains of plain jobs that fall with them, each with the parent that
 * it falls with as `via`. A long chain then takes few transactions. */
static json_t *take_children(struct store *store, GError **error)
{
    return sql_rows(
        store, error,
        "WITH RECURSIVE " TAKE_NOTES ","
        " live AS MATERIALIZED (SELECT n.* FROM noted n, element_at(n.job_id, n.element) e"
        "  WHERE e.state" UNSTARTED "),"
        " chain (job_id, via) AS (SELECT job_id, NULL::bigint FROM live l WHERE element = -1"
        "   AND has_children(job_id)"
        "   AND (SELECT standing FROM obstacle(l.job_id, -1)) = 'broken'"
        "  UNION SELECT next.job_id, chain.job_id FROM chain, LATERAL (SELECT d.job_id"
        "   FROM dependencies d, element_at(d.job_id, -1) c WHERE parent_job = chain.job_id"
        "   AND type = 'afterok' AND c.gate = 'parents' AND c.state" UNSTARTED " OFFSET 0) next)"
        " SELECT job_id, element, NULL AS via FROM live UNION ALL"
        " (SELECT job_id, -1, via FROM chain WHERE via IS NOT NULL LIMIT " AT_ONCE ")",
        "s", "child");
}

/* The rest of an array stands for elements whose parents have no rows either. Before it falls with
 * those, the others get rows of their own. Says in `made` whether any did. */
static bool spare_others(struct store *store, int64_t array, bool *made, GError **error)
{
    g_autoptr(json_t) ids = sql_rows(
        store, error,
        "SELECT d.job_id, p.element FROM dependencies d, LATERAL (SELECT element FROM elements"
        "  WHERE job_id = d.parent_job AND element >= 0 OFFSET 0) p,"
        " element_at(d.job_id, p.element) c"
        " WHERE d.job_id = $1 AND type = 'aftercorr' AND c.element = -2 LIMIT 10 * " AT_ONCE,
        "i", array);

    *made = json_array_size(ids) > 0;
    if (!*made)
        return ids != NULL;
    return elements_provide(store, ids, error) &&
           sql_run(store, error,
                   "INSERT INTO reviews (kind, job_id, element)"
                   " SELECT 'child', job_id, element FROM " GIVEN_IDS
                   " UNION ALL SELECT 'child', $2, -2",
                   "ji", ids, array);
}

static bool let_go(struct handover *handover, struct record *record, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autofree char *inputs = NULL;

    if (record->state == JOB_DISPATCHED)
        return true;
    if (!record->takes_files || handover_build(handover, record->id, &inputs, &failure)) {
        lifecycle_clear(record, inputs);
    } else if (error_http_status(failure) < 500) {
        g_autofree char *cause = error_summary(failure);

        lifecycle_starve(record, cause);
    } else {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    return true;
}

/* `row` is what stands in the record's way, if anything. */
static bool judge(struct store *store, struct handover *handover, struct record *record,
                  const json_t *row, GError **error)
{
    if (record->state > JOB_DISPATCHED)
        return true;
    if (!json_get_text(row, "standing"))
        return let_go(handover, record, error);
    const struct obstacle obstacle = obstacle_from_json(row);
    bool postponed = false;

    if (obstacle.broken && obstacle.type == DEPEND_AFTERCORR &&
        record->id.element == REST_OF_ARRAY &&
        !spare_others(store, record->id.number, &postponed, error))
        return false;
    if (!postponed)
        lifecycle_obstruct(record, &obstacle);
    return true;
}

/* The chains come in the order in which they fall. */
static void follow_chains(const GPtrArray *records, const json_t *ids)
{
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const json_t *row = json_array_get(ids, i);
        const struct job_id via = {json_get_int(row, "via"), NO_ELEMENT};
        const struct record *parent = via.number ? records_find(records, via) : NULL;

        if (parent && parent->state == JOB_CANCELLED)
            lifecycle_obstruct(records_find(records, row_job_id(row)),
                               &(struct obstacle){DEPEND_AFTEROK, via, via, JOB_CANCELLED, true});
    }
}

static bool review(struct store *store, const json_t *ids, GError **error)
{
    owned(handover) handover = handover_new(store);
    g_autoptr(GPtrArray) records =
        jobs_lock_rows(store, ids, error) && elements_provide(store, ids, error)
            ? records_read(store, ids, error)
            : NULL;
    g_autoptr(json_t) rows =
        records
            ? sql_rows(store, error,
                       FOR_EACH_GIVEN "SELECT given.*, o.* FROM (SELECT) one LEFT JOIN"
                                      " obstacle(given.job_id, given.element) o ON true" END_EACH,
                       "j", ids)
            : NULL;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        if (!judge(store, handover, records_find(records, row_job_id(row)), row, error))
            return false;
    }
    if (rows)
        follow_chains(records, ids);
    return rows && records_save(store, records, NULL, error);
}

bool children_review(struct store *store, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) ids = transaction && reviews_exclude(store, error) &&
                                    note_children(store, error) && note_elements(store, error)
                                ? take_children(store, error)
                                : NULL;

    return ids && (json_array_size(ids) == 0 || review(store, ids, error)) &&
           transaction_commit(transaction, error);
}
