/* Each of these locks the site FOR UPDATE, which waits for a cycle that is giving it work. */
#include "metasched/store/sites.h"

#include "common/log.h"
#include "metasched/store/busy.h"
#include "metasched/store/fleet.h"
#include "metasched/store/inbox.h"
#include "metasched/store/live_settings.h"
#include "metasched/store/members.h"
#include "metasched/store/moves.h"
#include "metasched/store/parts.h"
#include "metasched/store/reports.h"
#include "metasched/store/sql.h"
#include "metasched/store/victims.h"
#include "metasched/store/wake.h"

static struct transaction *begin_change(struct store *store, int64_t site, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);

    if (!transaction ||
        !sql_run(store, error, "SELECT FROM sites WHERE id = $1 FOR UPDATE", "i", site) ||
        !inbox_add_site(store, site, error))
        return NULL;
    wake_note(store, TOPIC_SITE, site);
    return g_steal_pointer(&transaction);
}

bool site_drain(struct store *store, const struct member *site, GError **error)
{
    owned(transaction) transaction = begin_change(store, site->id, error);

    return transaction &&
           sql_run(store, error, "UPDATE sites SET drained = true WHERE id = $1", "i", site->id) &&
           transaction_commit(transaction, error);
}

bool site_resume(struct store *store, const struct member *site, GError **error)
{
    owned(transaction) transaction = begin_change(store, site->id, error);

    /* Whatever was sent may have run under the other journal, and so is never submitted again. */
    return transaction &&
           sql_run(store, error,
                   "WITH resumed AS (UPDATE sites SET journal = NULL,"
                   "  paused = CASE WHEN comparison IS NOT NULL THEN paused END,"
                   "  session = session + 1, report_number = 0"
                   "  WHERE id = $1 AND paused IS NOT NULL RETURNING id)"
                   " UPDATE attempts SET first_order = 0 FROM resumed"
                   " WHERE site_id = resumed.id AND outcome IS NULL AND sent",
                   "i", site->id) &&
           sql_run(store, error,
                   "UPDATE sites SET drained = false, resumes = resumes + 1, parts_order = NULL"
                   " WHERE id = $1",
                   "i", site->id) &&
           transaction_commit(transaction, error);
}

#define LIVE_AT_SITE "SELECT token, sent FROM attempts WHERE site_id = $1 AND outcome IS NULL"

/* Takes the rows of LIVE_AT_SITE, or NULL after a failure. Those that were sent count as lost. */
static bool end_attempts(struct store *store, const struct member *site, json_t *live,
                         const char *actor, const char *lost_because, GError **error)
{
    g_autoptr(GArray) statuses = status_array_new();
    g_autoptr(json_t) rows = live;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const bool sent = json_get_bool(json_array_get(rows, i), "sent");
        struct attempt_status status = {
            .phase = PHASE_ENDED,
            .outcome = sent ? OUTCOME_LOST : OUTCOME_WITHDRAWN,
            .exit_code = -1,
            .message = g_strdup(sent ? lost_because : _("the site went away before it was told"))};

        g_strlcpy(status.token, json_get_text(json_array_get(rows, i), "token"),
                  sizeof status.token);
        g_array_append_val(statuses, status);
    }
    return rows && attempts_observe(store, site, statuses, actor, error);
}

static bool check_away(struct store *store, const struct member *member, GError **error)
{
    g_autoptr(json_t) ids = json_pack("[I]", (json_int_t)member->id);
    struct tunables settings;
    g_autoptr(GPtrArray) sites =
        live_settings_load(store, &settings, error)
            ? fleet_load(store, ids, FLEET_CAPACITY, settings.site_timeout_s, error)
            : NULL;
    const struct site *site = sites && sites->len ? sites->pdata[0] : NULL;

    if (!site || site->state == SITE_UNREACHABLE || site->state == SITE_PAUSED)
        return sites != NULL;
    error_set(error, ERR_WRONG_STATE, _("cannot abandon site \"%s\": it is %s"), site->name,
              site_state_names[site->state]);
    error_hint(error, _("Drain it, and cancel or requeue its jobs."));
    return false;
}

/* A new session begins with a comparison, in which the gateway ends what it still has of them. */
static bool give_up(struct store *store, const struct member *site, json_t *live, const char *actor,
                    const char *cause, GError **error)
{
    return end_attempts(store, site, live, actor, cause, error) &&
           sql_run(store, error,
                   "UPDATE sites SET session = session + 1, report_number = 0,"
                   " comparison = replace(comparison, 'awaited', 'excused') WHERE id = $1",
                   "i", site->id);
}

bool site_abandon(struct store *store, const struct member *site, const struct member *actor,
                  GError **error)
{
    owned(transaction) transaction = begin_change(store, site->id, error);
    const char *cause = _("an operator gave up on the site");

    return transaction && check_away(store, site, error) &&
           parts_give_up(store, site->id, cause, error) &&
           give_up(store, site, sql_rows(store, error, LIVE_AT_SITE, "i", site->id), actor->name,
                   cause, error) &&
           transaction_commit(transaction, error);
}

#define OVERDUE "heard_at < now() - $1 * interval '1s'"

static bool sweep_site(struct store *store, const struct member *site, int64_t timeout_s,
                       GError **error)
{
    owned(transaction) transaction = begin_change(store, site->id, error);
    g_autoptr(json_t) silenced =
        transaction ? sql_row(store, error,
                              "UPDATE sites SET silent = true, silent_since = now()"
                              " WHERE id = $2 AND NOT silent AND " OVERDUE " RETURNING id",
                              "ii", timeout_s, site->id)
                    : NULL;

    if (json_is_object(silenced))
        log_warning(NULL, site->name, "the gateway has fallen silent");
    return silenced &&
           end_attempts(store, site,
                        sql_rows(store, error, LIVE_AT_SITE " AND NOT sent", "i", site->id), NULL,
                        NULL, error) &&
           transaction_commit(transaction, error);
}

#define OUT_OF_PATIENCE                                                                            \
    "(SELECT silent AND silent_since < now() - abandon_after_s * interval '1s'"                    \
    " FROM sites s, jobs j WHERE s.id = site_id AND j.id = job_id)"

/* The site may have been heard before the lock was had. */
static bool give_up_for_owners(struct store *store, const struct member *site, GError **error)
{
    owned(transaction) transaction = begin_change(store, site->id, error);
    g_autoptr(json_t) due =
        transaction ? sql_rows(store, error, LIVE_AT_SITE " AND " OUT_OF_PATIENCE, "i", site->id)
                    : NULL;

    if (json_array_size(due) == 0)
        return due != NULL;
    return give_up(store, site, g_steal_pointer(&due), NULL,
                   _("the site was unreachable for the job's --abandon-after"), error) &&
           transaction_commit(transaction, error);
}

/* While no site at all is heard, the fault is likely the centre's and the jobs have nowhere to go,
 * so that time does not count. */
static bool owners_sweep(struct store *store, int64_t timeout_s, GError **error)
{
    if (!sql_run(
            store, error,
            "UPDATE sites SET silent_since = now() WHERE id IN (SELECT id FROM sites s"
            " WHERE silent AND NOT EXISTS (SELECT FROM sites WHERE NOT silent AND NOT " OVERDUE ")"
            " AND EXISTS (SELECT FROM attempts WHERE site_id = s.id AND outcome IS NULL OFFSET 0)"
            " FOR NO KEY UPDATE SKIP LOCKED)",
            "i", timeout_s))
        return false;
    g_autoptr(json_t) rows =
        sql_rows(store, error,
                 "SELECT " MEMBER_COLUMNS " FROM sites away JOIN members m USING (id) WHERE silent"
                 " AND EXISTS (SELECT FROM attempts WHERE site_id = away.id AND outcome IS NULL"
                 "  AND " OUT_OF_PATIENCE " OFFSET 0)",
                 "");

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const struct member site = member_from_row(json_array_get(rows, i));

        if (!give_up_for_owners(store, &site, error))
            return false;
    }
    return rows != NULL;
}

bool sites_sweep(struct store *store, GError **error)
{
    struct tunables settings;

    if (!live_settings_load(store, &settings, error))
        return false;
    g_autoptr(json_t) rows =
        sql_rows(store, error,
                 "SELECT " MEMBER_COLUMNS " FROM sites s JOIN members m USING (id)"
                 " WHERE removed_at IS NULL AND ((NOT silent AND " OVERDUE ")"
                 " OR ((silent OR stopping OR revoked OR paused IS NOT NULL)"
                 "  AND EXISTS (SELECT FROM attempts"
                 "  WHERE site_id = s.id AND outcome IS NULL AND order_number IS NULL AND NOT sent"
                 "  OFFSET 0)))",
                 "i", settings.site_timeout_s);

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const struct member site = member_from_row(json_array_get(rows, i));

        if (!sweep_site(store, &site, settings.site_timeout_s, error))
            return false;
    }
    return rows && owners_sweep(store, settings.site_timeout_s, error) &&
           drains_sweep(store, &settings, error) && claimants_sweep(store, error) &&
           stalled_sweep(store, settings.start_patience_s, error);
}
