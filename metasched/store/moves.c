/* A job is stopped only if some site that is up could run it. It then waits its turn like any
 * other, so nothing is set aside at its destination. */
#include "metasched/store/moves.h"

#include "info-service/prospects.h"
#include "metasched/store/fleet.h"
#include "metasched/store/inbox.h"
#include "metasched/store/lifecycle.h"
#include "metasched/store/live_settings.h"
#include "metasched/store/members.h"
#include "metasched/store/modify.h"
#include "metasched/store/records.h"
#include "metasched/store/sql.h"

/* Live attempts, with all that decides where else their jobs may run. A borrower of a reservation's
 * room has no more grace than a victim, which is $1. */
#define MOVERS_WHERE                                                                               \
    "SELECT a.job_id, a.element, a.token, a.yields_to, s.name AS site, u.name AS user,"            \
    " c.name AS account, q.name AS queue, r.request,"                                              \
    " u.storage_full_since IS NOT NULL AS storage_full,"                                           \
    " (SELECT name FROM exhausted_above(j.account_id)) AS exhausted,"                              \
    " least(checkpoint_grace_s, CASE WHEN part IS NULL THEN checkpoint_grace_s ELSE $1 END)"       \
    "  AS grace_s, refused_by || to_jsonb(s.name) || barred_sites(q.sites)"                        \
    "  || (SELECT coalesce(jsonb_agg(other), '[]')"                                                \
    "  FROM licences l, jsonb_array_elements(barred_sites(l.sites)) other"                         \
    "  WHERE r.request->'licences' ? l.name) AS barred"                                            \
    " FROM attempts a JOIN elements e USING (job_id, element) JOIN jobs j ON j.id = a.job_id"      \
    " JOIN members s ON s.id = a.site_id JOIN members u ON u.id = j.user_id"                       \
    " JOIN queues q ON q.id = j.queue_id LEFT JOIN accounts c ON c.id = j.account_id,"             \
    " LATERAL (SELECT coalesce(sent_request, j.request) AS request) r"                             \
    " WHERE outcome IS NULL AND checkpoint_grace_s IS NOT NULL AND "

/* Why the job would not start again at any site, or NULL. */
static char *find_bar(const json_t *mover)
{
    const char *exhausted = json_get_text(mover, "exhausted");

    if (json_get_bool(mover, "storage_full"))
        return g_strdup(_("its user's storage at the centre is full, so it would not start again"));
    return exhausted
               ? g_strdup_printf(
                     _("the budget of account \"%s\" is used up, so it would not start again"),
                     exhausted)
               : NULL;
}

/* Why no other site could take the job now, or NULL. `course` may be NULL. */
static char *find_obstacle(const GPtrArray *sites, const json_t *mover, json_t *course)
{
    g_autoptr(json_t) steered = json_deep_copy(json_object_get(mover, "request"));
    auto_request request;

    if (course)
        json_object_update(steered, course);
    request_from_json(steered, UNKNOWN_IGNORED, &request, NULL);
    request_exclude(&request, json_object_get(mover, "barred"));
    request.user = json_get_text(mover, "user");
    request.account = json_get_text(mover, "account");
    request.queue = json_get_text(mover, "queue");
    return prospects_obstacle(sites, &request);
}

static json_t *set_course(const struct record *record, const json_t *mover, const char *site)
{
    if (site)
        return json_pack("{s:[s]}", "sites", site);
    json_t *excluded = json_from_strings(record->request.exclude_sites);

    json_array_append(excluded, json_object_get(mover, "site"));
    return json_pack("{s:o}", "exclude_sites", excluded);
}

static bool refuse(const struct record *record, enum error_code code, const char *cause,
                   const char *hint, GError **error)
{
    error_set(error, code, _("cannot migrate job %s: %s"), job_id_format(record->id).text, cause);
    if (hint)
        error_hint(error, "%s", hint);
    return false;
}

static bool check_movable(const struct record *record, const json_t *mover, const char *site,
                          GError **error)
{
    if (record->is_summary)
        return refuse(record, ERR_INVALID_INPUT, _("it is an array"),
                      _("Name one of its elements."), error);
    if (record->state != JOB_RUNNING) {
        g_autofree char *state = g_strdup_printf(_("it is %s"), job_state_names[record->state]);

        return refuse(record, ERR_WRONG_STATE, state,
                      record->state <= JOB_HELD ? _("\"grid modify --site\" moves one that waits.")
                                                : NULL,
                      error);
    }
    if (!json_is_object(mover))
        return refuse(record, ERR_INVALID_INPUT, _("it was submitted without --checkpoint"),
                      _("\"grid requeue\" starts it again from the beginning."), error);
    if (record->request.reservation)
        return refuse(record, ERR_INVALID_INPUT, _("it runs in a reservation"), NULL, error);
    if (json_get_text(mover, "yields_to") || !lifecycle_may_migrate(record))
        return refuse(record, ERR_WRONG_STATE, _("it is about to be stopped for another reason"),
                      NULL, error);
    return g_strcmp0(site, json_get_text(mover, "site")) != 0 ||
           refuse(record, ERR_INVALID_INPUT, _("it runs at that site already"), NULL, error);
}

static bool migrate(struct store *store, struct record *record, const char *site, GError **error)
{
    struct tunables settings;
    g_autoptr(json_t) mover = live_settings_load(store, &settings, error)
                                  ? sql_row(store, error, MOVERS_WHERE "a.token = $2", "is",
                                            settings.grace_s, record->token)
                                  : NULL;

    if (!mover || !check_movable(record, mover, site, error))
        return false;
    g_autofree char *bar = find_bar(mover);

    if (bar)
        return refuse(record, ERR_UNPLACEABLE, bar, NULL, error);
    g_autoptr(GPtrArray) sites =
        fleet_load(store, NULL, FLEET_CAPACITY, settings.site_timeout_s, error);

    if (!sites)
        return false;
    g_autoptr(json_t) course = set_course(record, mover, site);
    g_autofree char *obstacle = find_obstacle(sites, mover, course);
    g_autofree char *reason =
        site ? g_strdup_printf(_("to move to site \"%s\" after a checkpoint"), site)
             : g_strdup(_("to move to another site after a checkpoint"));

    if (obstacle)
        return refuse(record, ERR_UNPLACEABLE, obstacle,
                      !site && !names_empty(record->request.sites)
                          ? _("--site can name one that it was not submitted for.")
                          : NULL,
                      error);
    lifecycle_migrate(record, course, json_get_int(mover, "grace_s"), reason);
    return inbox_add_site(store, record->site, error);
}

bool job_migrate(struct store *store, const struct member *actor, struct job_id id,
                 const char *site, GError **error)
{
    struct member destination;

    if (site && !member_find(store, MEMBER_SITE, site, &destination, error))
        return false;
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(GPtrArray) records = transaction ? job_lock_own(store, actor, id, error) : NULL;

    return records && migrate(store, records->pdata[0], site, error) &&
           records_save(store, records, actor->name, error) &&
           transaction_commit(transaction, error);
}

/* They need no course, since a site that is draining gets no work. */
static bool evacuate(struct store *store, const json_t *movers, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(GPtrArray) records = transaction ? records_lock_rows(store, movers, error) : NULL;

    for (size_t i = 0; records && i < json_array_size(movers); i++) {
        const json_t *mover = json_array_get(movers, i);
        struct record *record = records_find(records, row_job_id(mover));

        if (!record || record->wish != WISH_NONE || !lifecycle_may_migrate(record) ||
            !g_str_equal(record->token, json_get_text(mover, "token")))
            continue;
        lifecycle_migrate(record, NULL, json_get_int(mover, "grace_s"),
                          _("its site is draining, so it is to move after a checkpoint"));
        if (!inbox_add_site(store, record->site, error))
            return false;
    }
    return records && records_save(store, records, NULL, error) &&
           transaction_commit(transaction, error);
}

bool drains_sweep(struct store *store, const struct tunables *settings, GError **error)
{
    g_autoptr(json_t) draining =
        sql_row(store, error,
                "SELECT array_agg(id) AS ids FROM sites s WHERE NOT silent AND paused IS NULL"
                " AND (drained OR status->'draining' = 'true') AND EXISTS (SELECT FROM attempts"
                "  WHERE site_id = s.id AND outcome IS NULL OFFSET 0)",
                "");

    if (!json_get_text(draining, "ids"))
        return draining != NULL;
    g_autoptr(json_t) movers =
        sql_rows(store, error,
                 MOVERS_WHERE "a.site_id = ANY ($2::bigint[]) AND phase = 'running'"
                              " AND want = 'run' AND NOT suspend"
                              " AND yields_to IS NULL AND j.reservation_id IS NULL",
                 "is", settings->grace_s, json_get_text(draining, "ids"));

    if (json_array_size(movers) == 0)
        return movers != NULL;
    g_autoptr(GPtrArray) sites =
        fleet_load(store, NULL, FLEET_CAPACITY, settings->site_timeout_s, error);
    g_autoptr(json_t) leaving = json_array();

    for (size_t i = 0; sites && i < json_array_size(movers); i++) {
        json_t *mover = json_array_get(movers, i);
        g_autofree char *bar = find_bar(mover);
        g_autofree char *obstacle = bar ? g_steal_pointer(&bar) : find_obstacle(sites, mover, NULL);

        if (!obstacle)
            json_array_append(leaving, mover);
    }
    return sites && (json_array_size(leaving) == 0 || evacuate(store, leaving, error));
}
