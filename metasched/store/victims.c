/* Evicting first would hand the room to the site's own queue, and waste it while inputs travel. */
#include "metasched/store/victims.h"

#include "metasched/store/lifecycle.h"
#include "metasched/store/records.h"
#include "metasched/store/sql.h"

bool victims_advance(struct store *store, int64_t site, GError **error)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(struct job_id));
    g_autoptr(json_t) rows = sql_rows(
        store, error,
        "SELECT v.token, v.job_id, v.element, v.grace_s IS NULL AS suspend, c.*"
        " FROM attempts v, LATERAL (SELECT job_id AS claimant, element AS claimant_element,"
        "  phase = 'queued' AND want = 'run' AS needed FROM attempts"
        "  WHERE token = v.yields_to AND phase <> 'preparing' OFFSET 0) c"
        " WHERE v.yields_to IS NOT NULL AND v.site_id + 0 = $1",
        "i", site);

    if (json_array_size(rows) == 0)
        return rows != NULL;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const struct job_id id = row_job_id(json_array_get(rows, i));

        g_array_append_val(ids, id);
    }
    g_autoptr(GPtrArray) records = records_lock(store, ids, error);

    for (size_t i = 0; records && i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        struct record *record = records_find(records, row_job_id(row));
        const struct job_id claimant = {json_get_int(row, "claimant"),
                                        (int32_t)json_get_int(row, "claimant_element")};

        if (json_get_bool(row, "needed") && g_str_equal(record->token, json_get_text(row, "token")))
            lifecycle_yield(record, claimant, json_get_bool(row, "suspend"));
    }
    return records &&
           sql_run(
               store, error,
               "UPDATE attempts a SET yields_to = NULL, grace_s = CASE WHEN needed THEN grace_s END"
               " FROM jsonb_to_recordset($1) AS done(token text, needed boolean)"
               " WHERE a.token = done.token",
               "j", rows) &&
           records_save(store, records, NULL, error);
}
