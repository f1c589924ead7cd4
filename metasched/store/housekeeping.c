/* Each batch is a transaction that always gives way: it waits only briefly for a lock, and the
 * server ends it soon if its process freezes. What it leaves undone is still due afterwards. */
#include "metasched/store/housekeeping.h"

#include "metasched/store/allowance.h"
#include "metasched/store/audit.h"
#include "metasched/store/expiry.h"
#include "metasched/store/garbage.h"
#include "metasched/store/live_settings.h"
#include "metasched/store/load.h"
#include "metasched/store/locks.h"
#include "metasched/store/notifications.h"
#include "metasched/store/posting.h"
#include "metasched/store/sql.h"

typedef bool (*batch)(struct store *store, const struct tunables *settings, GError **error);

/* In the order in which each makes work for the next. */
static const struct {
    const char *due; /* a column of find_due() */
    batch run;
} chores[] = {
    {"jobs", expire_due_jobs},       {"files", release_expired_files},
    {"sets", remove_loose_sets},     {"chunks", remove_loose_chunks},
    {"history", remove_old_history}, {"users", full_users_update},
    {"usage", post_attempts},        {"load", load_sample},
    {"audit", remove_old_audit},
};

#define ANY_ROW(rows) " (SELECT true" rows " ORDER BY since LIMIT 1)"

/* Whoever restores an old backup may want the files that were in it. */
#define JUST_RESTORED "EXISTS (SELECT FROM recoveries WHERE began_at > now() - interval '1d')"

static json_t *find_due(struct store *store, const struct tunables *settings, GError **error)
{
    /* clang-format off */
    return sql_row(store, error,
                   "SELECT NOT " JUST_RESTORED " AND"
                   ANY_ROW(REMAINS_DUE("whole", "$1")) " AS jobs,"
                   ANY_ROW(" FROM remains WHERE stage = 'releasing'") " AS files,"
                   ANY_ROW(REMAINS_DUE("history", "$2")) " AS history,"
                   ANY_ROW(LOOSE_DUE("loose_sets", "$3")) " AS sets,"
                   ANY_ROW(LOOSE_DUE("loose_chunks", "$3")) " AS chunks,"
                   ANY_ROW(UNPOSTED_DUE) " AS usage,"
                   " (SELECT true" AUDIT_DUE("$6") " ORDER BY at LIMIT 1) AS audit,"
                   " EXISTS (SELECT" FULLNESS_DUE("$4") ") AS users,"
                   " EXISTS (SELECT" LOAD_DUE("$5") ") AS load",
                   "iiiiii", settings->retention.results_s, settings->retention.history_s,
                   settings->retention.uploads_s, settings->user_limits.storage_mib,
                   settings->site_timeout_s, settings->retention.audit_s);
    /* clang-format on */
}

/* Sets `done` if it was this process's turn. */
static bool run_batch(struct store *store, batch run, const struct tunables *settings, bool *done,
                      GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) turn =
        transaction ? sql_row(store, error,
                              "SELECT set_config('lock_timeout', '100ms', true),"
                              " set_config('idle_in_transaction_session_timeout', '2s', true),"
                              " pg_try_advisory_xact_lock(" LOCK_HOUSEKEEPING ") AS ours",
                              "")
                    : NULL;

    if (!json_get_bool(turn, "ours"))
        return turn != NULL;
    if (!run(store, settings, error) || !transaction_commit(transaction, error))
        return false;
    *done = true;
    return true;
}

bool housekeeping_round(struct store *store, bool *worked, GError **error)
{
    struct tunables settings;
    g_autoptr(json_t) due =
        live_settings_load(store, &settings, error) ? find_due(store, &settings, error) : NULL;
    bool sound = due != NULL;

    *worked = false;
    for (size_t i = 0; i < G_N_ELEMENTS(chores); i++)
        if (json_get_bool(due, chores[i].due))
            sound &= run_batch(store, chores[i].run, &settings, worked, sound ? error : NULL);
    return sound;
}

static bool tidy(struct store *store, const struct tunables *settings, GError **error)
{
    return totals_fold(store, error) && load_fold(store, error) &&
           notifications_tidy(store, error) && remove_reservation_history(store, settings, error);
}

bool housekeeping_tidy(struct store *store, GError **error)
{
    struct tunables settings;
    bool done;

    return live_settings_load(store, &settings, error) &&
           run_batch(store, tidy, &settings, &done, error);
}
