/* A job that a dependency has cancelled keeps that parent as its cause. */
#include "metasched/store/dependants.h"

#include "metasched/store/sql.h"

#define FELL_WITH_R " e.state = 'cancelled' AND e.cause_job = r.job_id"

/* In two parts, since an index serves each. */
#define FALLEN_ROWS                                                                                \
    " LATERAL (SELECT element FROM element_at(d.job_id, -1) e WHERE" FELL_WITH_R                   \
    "  UNION ALL SELECT element FROM elements e WHERE job_id = d.job_id"                           \
    "  AND element_state = 'cancelled' AND cause_job = r.job_id) fallen"

json_t *dependants_possible(struct store *store, const json_t *ids, GError **error)
{
    return sql_rows(
        store, error,
        "WITH RECURSIVE reached (job_id) AS (SELECT job_id FROM " GIVEN_IDS
        "  UNION SELECT next.job_id FROM reached r, LATERAL (SELECT job_id FROM dependencies d"
        "   WHERE parent_job = r.job_id AND EXISTS (SELECT FROM" FALLEN_ROWS " OFFSET 0)"
        "   OFFSET 0) next)"
        " SELECT job_id FROM reached",
        "j", ids);
}

/* Any element stands for its array too. The rest of an array stands for those without rows. */
json_t *dependants_of(struct store *store, const json_t *requeued, int64_t owner, GError **error)
{
    return sql_rows(
        store, error,
        "WITH RECURSIVE revived (job_id, element) AS (SELECT job_id, element FROM " GIVEN_IDS
        "  UNION SELECT next.* FROM revived r, LATERAL (SELECT r.job_id, -1"
        "   UNION ALL SELECT d.job_id, fallen.element FROM dependencies d," FALLEN_ROWS
        "    WHERE (parent_job, parent_element) = (r.job_id, r.element) AND type <> 'aftercorr'"
        "   UNION ALL SELECT d.job_id, r.element FROM dependencies d,"
        "    element_at(d.job_id, r.element) e WHERE r.element >= 0 AND type = 'aftercorr'"
        "    AND (parent_job, parent_element) = (r.job_id, -1) AND" FELL_WITH_R
        "   UNION ALL SELECT d.job_id, fallen.element FROM dependencies d," FALLEN_ROWS ","
        "    element_at(r.job_id, CASE type WHEN 'aftercorr' THEN fallen.element"
        "     ELSE parent_element END) p"
        "    WHERE r.element = -2 AND parent_job = r.job_id AND p.element = -2) next"
        "  WHERE $2::bigint IN (0, (SELECT user_id FROM jobs WHERE id = next.job_id)))"
        " SELECT job_id, element FROM revived"
        " WHERE element <> -1 OR NOT (SELECT is_array FROM jobs WHERE id = job_id)"
        " EXCEPT SELECT job_id, element FROM " GIVEN_IDS " ORDER BY 1, 2",
        "ji", requeued, owner);
}
