/* Evicting first would hand the room to the site's own queue, and waste it while inputs travel. */
#include "metasched/store/victims.h"

#include "metasched/store/fleet.h"
#include "metasched/store/inbox.h"
#include "metasched/store/lifecycle.h"
#include "metasched/store/mirror.h"
#include "metasched/store/records.h"
#include "metasched/store/sql.h"

/* Room may have come free since the decision. */
static bool still_needs_victims(const GPtrArray *sites, struct job_id claimant)
{
    const struct site *site = sites->len ? sites->pdata[0] : NULL;

    for (size_t i = 0; site && i < site->runs->len; i++)
        if (job_id_compare(((struct run *)site->runs->pdata[i])->job.id, claimant) == 0)
            return ((struct run *)site->runs->pdata[i])->needs_victims;
    return false;
}

bool victims_advance(struct store *store, int64_t site, GError **error)
{
    g_autoptr(json_t) rows = sql_rows(
        store, error,
        "SELECT v.token, v.job_id, v.element, v.grace_s IS NULL AS suspend, c.*"
        " FROM attempts v, LATERAL (SELECT job_id AS claimant, element AS claimant_element,"
        "  firm, (phase = 'queued' OR (firm AND phase = 'running')) AND want = 'run' AS needed"
        "  FROM attempts"
        "  WHERE token = v.yields_to AND phase <> 'preparing' OFFSET 0) c"
        " WHERE v.yields_to IS NOT NULL AND v.site_id + 0 = $1",
        "i", site);

    if (json_array_size(rows) == 0)
        return rows != NULL;
    g_autoptr(json_t) ids = json_pack("[I]", (json_int_t)site);
    owned(mirror) mirror = mirror_new();
    g_autoptr(GPtrArray) sites = fleet_follow(store, mirror, ids, error);
    g_autoptr(GPtrArray) records = sites ? records_lock_rows(store, rows, error) : NULL;

    for (size_t i = 0; records && i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        struct record *record = records_find(records, row_job_id(row));
        const struct job_id claimant = {json_get_int(row, "claimant"),
                                        (int32_t)json_get_int(row, "claimant_element")};

        if (!json_get_bool(row, "firm") && !still_needs_victims(sites, claimant))
            json_object_set_new(row, "needed", json_false());
        if (json_get_bool(row, "needed") && g_str_equal(record->token, json_get_text(row, "token")))
            lifecycle_yield(record, claimant, json_get_bool(row, "firm"),
                            json_get_bool(row, "suspend"));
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

bool claimants_sweep(struct store *store, GError **error)
{
    g_autoptr(json_t) rows = sql_rows(store, error,
                                      "SELECT token, job_id, element, site_id FROM attempts"
                                      " WHERE patient_until < now() AND want = 'run' LIMIT 1",
                                      "");
    const json_t *row = json_array_get(rows, 0);

    if (!row)
        return rows != NULL;
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(GPtrArray) records =
        transaction &&
                sql_run(store, error,
                        "UPDATE sites SET evict_from = now() + interval '10 min' WHERE id = $1",
                        "i", json_get_int(row, "site_id"))
            ? records_lock_rows(store, rows, error)
            : NULL;

    if (!records)
        return false;
    if (g_str_equal(((struct record *)records->pdata[0])->token, json_get_text(row, "token")))
        lifecycle_recall(records->pdata[0], _("other work took the room that was made for it"));
    return records_save(store, records, NULL, error) &&
           inbox_add_site(store, json_get_int(row, "site_id"), error) &&
           transaction_commit(transaction, error);
}
