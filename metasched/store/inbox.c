/* Rows for the inbox. feed.c takes them out. */
#include "metasched/store/inbox.h"

#include "metasched/store/sql.h"
#include "metasched/store/wake.h"

bool inbox_add_site(struct store *store, int64_t site, GError **error)
{
    wake_note(store, TOPIC_SCHEDULER, 0);
    return sql_run(store, error, "INSERT INTO inbox (kind, id) VALUES ('site', $1)", "i", site);
}

bool inbox_add_charter(struct store *store, GError **error)
{
    wake_note(store, TOPIC_SCHEDULER, 0);
    return sql_run(store, error, "INSERT INTO inbox (kind) VALUES ('charter')", "");
}

bool inbox_add_jobs(struct store *store, const GArray *ids, GError **error)
{
    if (ids->len == 0)
        return true;
    g_autoptr(json_t) rows = sql_job_ids(ids);

    wake_note(store, TOPIC_SCHEDULER, 0);
    return sql_run(store, error, "INSERT INTO inbox SELECT 'job', job_id, element FROM " GIVEN_IDS,
                   "j", rows);
}

bool inbox_add_reservation(struct store *store, int64_t reservation, GError **error)
{
    wake_note(store, TOPIC_SCHEDULER, 0);
    return sql_run(store, error, "INSERT INTO inbox (kind, id) VALUES ('reservation', $1)", "i",
                   reservation);
}
