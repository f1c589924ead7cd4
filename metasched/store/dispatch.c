/* A cycle's decisions are one transaction, in statements that each cover them all. */
#include "metasched/store/dispatch.h"

#include "common/log.h"
#include "common/text.h"
#include "metasched/store/inbox.h"
#include "metasched/store/licences.h"
#include "metasched/store/lifecycle.h"
#include "metasched/store/records.h"
#include "metasched/store/sql.h"
#include "metasched/store/wake.h"

/* How long a manager may take to start a job once its victims have gone. */
enum { START_MARGIN_S = 90 };

/* Those of the decisions' sites that take work, as rows with id and name. The lock keeps an
 * operator's drain or removal waiting until the commit, but not the sites' reports. */
static json_t *lock_open_sites(struct store *store, const GArray *decisions, GError **error)
{
    g_autoptr(json_t) ids = json_array();

    for (size_t i = 0; i < decisions->len; i++)
        json_array_append_new(ids, json_integer(g_array_index(decisions, struct decision, i).site));
    if (!sql_run(store, error,
                 "SELECT FROM sites WHERE id = " ANY_NUMBER " ORDER BY id FOR KEY SHARE", "j", ids))
        return NULL;
    return sql_rows(store, error,
                    "SELECT id, name FROM sites JOIN members USING (id) WHERE id = " ANY_NUMBER
                    " AND paused IS NULL AND NOT (drained OR stopping OR silent OR revoked)",
                    "j", ids);
}

static const char *name_if_open(const json_t *open_sites, int64_t site)
{
    for (size_t i = 0; i < json_array_size(open_sites); i++)
        if (json_get_int(json_array_get(open_sites, i), "id") == site)
            return json_get_text(json_array_get(open_sites, i), "name");
    return NULL;
}

struct commit {
    const json_t *open_sites;
    const GPtrArray *records;
    int64_t grace_s;
    json_t *attempts; /* to be made */
    json_t *victims;  /* to be marked */
    json_t *recalled; /* tokens */
    bool may_lend;    /* licences */
};

static GPtrArray *lock_jobs(struct store *store, const GArray *decisions, GError **error)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(struct job_id));

    for (size_t i = 0; i < decisions->len; i++)
        g_array_append_val(ids, g_array_index(decisions, struct decision, i).job.id);
    return records_lock(store, ids, error);
}

static bool takes_licences(const GArray *decisions)
{
    for (size_t i = 0; i < decisions->len; i++)
        if (g_array_index(decisions, struct decision, i).licensed)
            return true;
    return false;
}

static bool still_stands(const struct commit *commit, const struct decision *decision)
{
    const struct record *record = records_find(commit->records, decision->job.id);

    if (!record)
        return false;
    if (decision->kind == DECIDE_START)
        return record->revision == decision->job.revision && record->state == JOB_PENDING &&
               name_if_open(commit->open_sites, decision->site) &&
               (!decision->licensed || commit->may_lend);
    return record->site == decision->site && record->wish == WISH_NONE &&
           event_is_legal(decision->kind == DECIDE_RECALL ? EVENT_RECALLED : EVENT_PREEMPT_ASKED,
                          record->state);
}

static void begin_attempt(const struct commit *commit, const struct decision *start, size_t victims)
{
    struct record *record = records_find(commit->records, start->job.id);
    const char *site = name_if_open(commit->open_sites, start->site);
    g_autofree char *token = text_random_hex(TOKEN_LENGTH / 2);

    record_apply(record, EVENT_DISPATCHED, site, NULL);
    if (start->parks)
        record_apply(record, EVENT_PARKED,
                     _("it waits in the queue of a full site, and moves if another has room first"),
                     NULL);
    g_strlcpy(record->token, token, sizeof record->token);
    record->attempts++;
    json_array_append_new(
        commit->attempts,
        json_pack("{s:s, s:I, s:i, s:i, s:I, s:I, s:I, s:I, s:s*, s:b, s:b, s:o*}", "token", token,
                  "job_id", (json_int_t)record->id.number, "element", record->id.element, "number",
                  record->attempts, "site_id", (json_int_t)start->site, "cpus",
                  (json_int_t)start->size.cpus, "memory_mib", (json_int_t)start->size.memory_mib,
                  "gpus", (json_int_t)start->size.gpus, "part", start->part, "firm", start->firm,
                  "parked", start->parks, "patience_s",
                  start->preempts ? json_integer(commit->grace_s + START_MARGIN_S) : NULL));
    json_object_update_new(
        json_array_get(commit->attempts, json_array_size(commit->attempts) - 1),
        json_pack("{s:o*, s:s*}", "sent_request",
                  record->id.element == NO_ELEMENT ? NULL : request_to_json(&record->request),
                  "handed", record->inputs));
    for (const struct decision *victim = start + 1; victim <= start + victims; victim++)
        json_array_append_new(
            commit->victims,
            json_pack("{s:s, s:s, s:o*}", "token",
                      records_find(commit->records, victim->job.id)->token, "yields_to", token,
                      "grace_s",
                      victim->kind == DECIDE_EVICT ? json_integer(commit->grace_s) : NULL));
    log_info(job_id_format(record->id).text, site,
             victims ? "dispatching attempt %d, in place of %zu jobs" : "dispatching attempt %d",
             record->attempts, victims);
}

static bool recall(const struct commit *commit, const struct decision *decision)
{
    const char *const reasons[] = {
        [RECALL_FOR_ROOM] =
            _("it can start sooner another way, so it is taken back from that queue"),
        [RECALL_OUTRANKED] = _("it gives its place in the site's queue to a job that outranks it"),
        [RECALL_UNWELCOME] =
            _("its site is closing or ruled out, or it would run into a reservation there")};
    struct record *record = records_find(commit->records, decision->job.id);

    return lifecycle_recall(record, reasons[decision->cause]) &&
           json_array_append_new(commit->recalled, json_string(record->token)) == 0;
}

/* A decision with the victims that follow it. */
static bool carry_out(const struct commit *commit, const struct decision *decision, size_t victims)
{
    for (size_t i = 0; i <= victims; i++)
        if (!still_stands(commit, decision + i))
            return false;
    if (decision->kind == DECIDE_RESUME)
        return lifecycle_resume(records_find(commit->records, decision->job.id));
    if (decision->kind == DECIDE_RECALL)
        return recall(commit, decision);
    begin_attempt(commit, decision, victims);
    return true;
}

static size_t count_victims(const GArray *decisions, size_t start)
{
    size_t next = start + 1;

    while (next < decisions->len &&
           (g_array_index(decisions, struct decision, next).kind == DECIDE_EVICT ||
            g_array_index(decisions, struct decision, next).kind == DECIDE_SUSPEND))
        next++;
    return next - start - 1;
}

static bool write_attempts(struct store *store, const struct commit *commit, GError **error)
{
    return sql_run(store, error,
                   "INSERT INTO attempts (token, job_id, element, number, site_id, cpus,"
                   "  memory_mib, gpus, patience_s, part, firm, parked, sent_request, handed)"
                   " SELECT * FROM jsonb_to_recordset($1) AS new(token text, job_id bigint,"
                   "  element int, number int, site_id bigint, cpus bigint, memory_mib bigint,"
                   "  gpus bigint, patience_s bigint, part text, firm boolean, parked boolean,"
                   "  sent_request jsonb, handed text)",
                   "j", commit->attempts) &&
           (json_array_size(commit->victims) == 0 ||
            sql_run(
                store, error,
                "UPDATE attempts a SET yields_to = new.yields_to, grace_s = new.grace_s"
                " FROM jsonb_to_recordset($1) AS new(token text, yields_to text, grace_s bigint)"
                " WHERE a.token = new.token",
                "j", commit->victims)) &&
           (json_array_size(commit->recalled) == 0 ||
            sql_run(store, error,
                    "UPDATE attempts SET recalled_at = now()"
                    " WHERE token = ANY (ARRAY(SELECT jsonb_array_elements_text($1)))",
                    "j", commit->recalled));
}

bool dispatch_commit(struct store *store, const GArray *decisions, int64_t grace_s, GError **error)
{
    owned(transaction) transaction = transaction_begin_routine(store, error);
    g_autoptr(json_t) open_sites = transaction ? lock_open_sites(store, decisions, error) : NULL;
    g_autoptr(GPtrArray) records = open_sites ? lock_jobs(store, decisions, error) : NULL;
    g_autoptr(GArray) undone = g_array_new(FALSE, FALSE, sizeof(struct job_id));
    g_autoptr(json_t) attempts = json_array();
    g_autoptr(json_t) marks = json_array();
    g_autoptr(json_t) recalled = json_array();
    struct commit commit = {open_sites, records, grace_s, attempts, marks, recalled};

    if (!records || (takes_licences(decisions) && !licences_hold(store, &commit.may_lend, error)))
        return false;
    for (size_t i = 0, victims; i < decisions->len; i += 1 + victims) {
        const struct decision *decision = &g_array_index(decisions, struct decision, i);

        victims = count_victims(decisions, i);
        wake_note(store, TOPIC_SITE, decision->site);
        const bool stands = carry_out(&commit, decision, victims);

        if (!stands)
            g_array_append_val(undone, decision->job.id);
        /* A parked job takes its turns again once the scheduler has read its site. */
        if ((!stands || decision->parks) && !inbox_add_site(store, decision->site, error))
            return false;
    }
    return write_attempts(store, &commit, error) && records_save(store, records, NULL, error) &&
           inbox_add_jobs(store, undone, error) && transaction_commit(transaction, error);
}
