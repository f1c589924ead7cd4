/* A cycle's decisions are one transaction, in statements that each cover them all. */
#include "metasched/store/dispatch.h"

#include "common/log.h"
#include "common/text.h"
#include "metasched/store/inbox.h"
#include "metasched/store/records.h"
#include "metasched/store/sql.h"
#include "metasched/store/wake.h"

/* The sites that take work, as rows with id and name. The lock keeps an operator's drain or
 * removal waiting until the commit, but not the sites' reports. */
static json_t *lock_open_sites(struct store *store, GError **error)
{
    if (!sql_run(store, error, "SELECT FROM sites ORDER BY id FOR KEY SHARE", ""))
        return NULL;
    return sql_rows(store, error,
                    "SELECT id, name FROM sites JOIN members USING (id) WHERE paused IS NULL"
                    " AND NOT (drained OR stopping OR silent OR revoked)",
                    "");
}

static const char *name_if_open(const json_t *open_sites, int64_t site)
{
    for (size_t i = 0; i < json_array_size(open_sites); i++)
        if (json_get_int(json_array_get(open_sites, i), "id") == site)
            return json_get_text(json_array_get(open_sites, i), "name");
    return NULL;
}

static GPtrArray *lock_jobs(struct store *store, const GArray *dispatches, GError **error)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(struct job_id));

    for (size_t i = 0; i < dispatches->len; i++)
        g_array_append_val(ids, g_array_index(dispatches, struct dispatch, i).job);
    return records_lock(store, ids, error);
}

static json_t *begin_attempt(struct record *record, int64_t site)
{
    g_autofree char *token = text_random_hex(TOKEN_LENGTH / 2);

    g_strlcpy(record->token, token, sizeof record->token);
    record->attempts++;
    return json_pack("{s:s, s:I, s:i, s:i, s:I}", "token", token, "job_id",
                     (json_int_t)record->id.number, "element", record->id.element, "number",
                     record->attempts, "site_id", (json_int_t)site);
}

bool dispatch_commit(struct store *store, const GArray *dispatches, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) open_sites = transaction ? lock_open_sites(store, error) : NULL;
    g_autoptr(GPtrArray) records = open_sites ? lock_jobs(store, dispatches, error) : NULL;
    g_autoptr(GArray) undone = g_array_new(FALSE, FALSE, sizeof(struct job_id));
    g_autoptr(json_t) attempts = json_array();

    if (!records)
        return false;
    for (size_t i = 0; i < dispatches->len; i++) {
        const struct dispatch *dispatch = &g_array_index(dispatches, struct dispatch, i);
        struct record *record = records_find(records, dispatch->job);
        const char *site = name_if_open(open_sites, dispatch->site);

        if (site && record && record->revision == dispatch->revision &&
            record_apply(record, EVENT_DISPATCHED, site, NULL)) {
            json_array_append_new(attempts, begin_attempt(record, dispatch->site));
            wake_note(store, TOPIC_SITE, dispatch->site);
            log_info(job_id_format(record->id).text, site, "dispatching attempt %d",
                     record->attempts);
            continue;
        }
        g_array_append_val(undone, dispatch->job);
        if (!inbox_add_site(store, dispatch->site, error))
            return false;
    }
    return sql_run(store, error,
                   "INSERT INTO attempts (token, job_id, element, number, site_id)"
                   " SELECT * FROM jsonb_to_recordset($1)"
                   " AS new(token text, job_id bigint, element int, number int, site_id bigint)",
                   "j", attempts) &&
           records_save(store, records, NULL, error) && inbox_add_jobs(store, undone, error) &&
           transaction_commit(transaction, error);
}
