/* Failures only raise suspicion, and a probe decides, so no script can quarantine a site. The
 * result of a job that failed quickly is held back meanwhile: if the site is at fault, the job is
 * lost instead, and restarts elsewhere.
 *
 * The probe is an attempt that the centre never hears of, so it is journalled, withdrawn and
 * cleaned up like any other. Nothing else here outlasts the process: a site that is still broken
 * after a restart is found out again. */
#include "gateway/quarantine.h"

#include "common/hostlist.h"
#include "common/text.h"
#include "common/units.h"
#include "gateway/gateway.h"

#define HOLD_PATIENCE (30 * G_TIME_SPAN_SECOND)
#define PROBE_PATIENCE (10 * G_TIME_SPAN_MINUTE)
#define BLAME_LIFETIME G_TIME_SPAN_MINUTE

enum { QUICK_FAILURE_MS = 10000, QUICK_LOSS_MS = 60000, MAX_DOUBLINGS = 6 };

/* A wait of a second that doubles each time. */
struct back_off {
    int doublings;
    int64_t until;
};

/* A probe has passed, so a user's quick failures are taken for their own. */
struct blame {
    int64_t until;
    int64_t failures; /* since that probe */
    int64_t patience; /* the one that brings the next; it doubles each time */
};

struct quarantine {
    struct gateway *gateway;
    char *reason;
    bool fails_jobs; /* the failed probe got as far as the manager, so it may explain a result */
    int64_t resumes; /* -1: not heard yet */

    json_t
        *lead;  /* while there is a suspicion: the `job`, `queue` and `part` of the last failure */
    char *node; /* and where it was; or NULL */
    char probe[TOKEN_LENGTH + 1]; /* or empty */
    int64_t probed_at;
    struct back_off retry;
    GHashTable *blamed; /* user to struct blame */

    char *failed_start; /* why the site pauses; or NULL */
    struct back_off pause;
};

static void back_off(struct back_off *wait)
{
    wait->until = g_get_monotonic_time() + (G_TIME_SPAN_SECOND << wait->doublings);
    wait->doublings = MIN(wait->doublings + 1, MAX_DOUBLINGS);
}

static void publish(const struct quarantine *quarantine)
{
    gateway_set_trouble(quarantine->gateway, TROUBLE_STARTING,
                        quarantine->reason ? quarantine->reason : quarantine->failed_start);
    report_soon(quarantine->gateway->reporter);
}

/* Results that are held back */

static void blame_user(struct quarantine *quarantine, const char *user)
{
    struct blame *blame = g_hash_table_lookup(quarantine->blamed, user);

    if (!blame) {
        blame = g_memdup2(&(struct blame){.patience = 2}, sizeof *blame);
        g_hash_table_insert(quarantine->blamed, g_strdup(user), blame);
    }
    blame->until = g_get_monotonic_time() + BLAME_LIFETIME;
}

/* Counts a quick failure. One during a suspicion costs no further probe. */
static bool deserves_probe(struct quarantine *quarantine, const char *user)
{
    struct blame *blame = g_hash_table_lookup(quarantine->blamed, user);

    if (!blame || quarantine->lead)
        return true;
    if (++blame->failures < blame->patience)
        return false;
    blame->failures = 0;
    blame->patience *= 2;
    return true;
}

static gboolean has_expired(G_GNUC_UNUSED void *user, void *blame, G_GNUC_UNUSED void *unused)
{
    return ((const struct blame *)blame)->until <= g_get_monotonic_time();
}

/* A manager that takes no probe, as when it has just died, says nothing about jobs that ran. */
static char *fault_for_results(const struct quarantine *quarantine)
{
    return quarantine->fails_jobs ? g_strdup(quarantine->reason) : NULL;
}

static void release_results(struct quarantine *quarantine)
{
    g_autoptr(GList) attempts = g_hash_table_get_values(quarantine->gateway->attempts);

    for (const GList *item = attempts; item; item = item->next) {
        struct attempt *attempt = item->data;
        if (!attempt->awaits_probe)
            continue;
        attempt->awaits_probe = false;
        attempt->site_fault = fault_for_results(quarantine);
        if (!quarantine->reason)
            blame_user(quarantine, attempt->order->user);
        gateway_touch(quarantine->gateway, attempt);
    }
}

/* The probe */

static bool may_probe(const struct gateway *gateway)
{
    return !gateway->draining && !gateway->stopping && !terms_closed(gateway->terms) &&
           !gateway->offline && !names_have(gateway->evicted, EVICTED_ALL);
}

/* A probe would only find what is known already. */
static bool has_other_trouble(const struct gateway *gateway)
{
    for (size_t i = 0; i < TROUBLE_STARTING; i++)
        if (gateway->troubles[i])
            return true;
    return false;
}

static bool is_up(const struct gateway *gateway, const char *name)
{
    const json_t *node = json_object_get(survey_view(gateway->survey)->nodes, name);

    return g_strcmp0(json_get_text(node, "state"), node_state_names[NODE_UP]) == 0;
}

static void send_probe(struct quarantine *quarantine)
{
    struct gateway *gateway = quarantine->gateway;
    g_autoptr(json_t) order =
        probe_order(gateway->rules->probe, survey_view(gateway->survey)->memory_mib_per_cpu);

    if (!parts_end(gateway->parts, json_get_text(quarantine->lead, "part")))
        json_object_del(quarantine->lead, "part");
    json_object_update(order, quarantine->lead);
    g_strlcpy(quarantine->probe, json_get_text(order, "token"), sizeof quarantine->probe);
    quarantine->probed_at = g_get_monotonic_time();
    orders_take(gateway, order);

    struct attempt *probe = g_hash_table_lookup(gateway->attempts, quarantine->probe);
    probe->admitted = true;
    probe->disowned = true;
    if (quarantine->node && is_up(gateway, quarantine->node))
        probe->node = g_strdup(quarantine->node);
}

static void drop_suspicion(struct quarantine *quarantine)
{
    g_clear_pointer(&quarantine->lead, json_decref);
    g_clear_pointer(&quarantine->node, g_free);
    release_results(quarantine);
}

static void investigate(struct quarantine *quarantine)
{
    const struct gateway *gateway = quarantine->gateway;

    if (!quarantine->lead || *quarantine->probe || !gateway->in_charge ||
        !terms_are_known(gateway->terms) || g_get_monotonic_time() < quarantine->retry.until)
        return;
    if (may_probe(gateway) && !has_other_trouble(gateway))
        send_probe(quarantine);
    else if (!quarantine->reason)
        drop_suspicion(quarantine);
}

static void suspect(struct quarantine *quarantine, const struct attempt *attempt)
{
    const struct order *order = attempt->order;

    if (quarantine->lead)
        return;
    g_autoptr(GPtrArray) nodes =
        hostlist_expand(attempt->status.nodes ? attempt->status.nodes : "");
    quarantine->node = nodes->len > 0 ? g_strdup(nodes->pdata[0]) : NULL;
    quarantine->lead = json_pack("{s:s, s:s*, s:s*}", "job", job_id_format(order->job).text,
                                 "queue", order->queue, "part", *order->part ? order->part : NULL);
    investigate(quarantine);
}

static void lift(struct quarantine *quarantine)
{
    g_clear_pointer(&quarantine->reason, g_free);
    *quarantine->probe = '\0';
    quarantine->retry = (struct back_off){0};
    drop_suspicion(quarantine);
    publish(quarantine);
}

static void take_verdict(struct quarantine *quarantine, const struct attempt *probe)
{
    enum outcome outcome = probe->status.outcome;
    bool hindered = probe->order->want != WANT_RUN || has_other_trouble(quarantine->gateway) ||
                    outcome == OUTCOME_EVICTED || outcome >= OUTCOME_REFUSED ||
                    (outcome == OUTCOME_WITHDRAWN && !probe->site_fault);

    if (outcome == OUTCOME_COMPLETED)
        g_clear_pointer(&quarantine->failed_start, g_free);
    if (outcome == OUTCOME_COMPLETED || (hindered && !quarantine->reason)) {
        lift(quarantine);
        return;
    }
    *quarantine->probe = '\0';
    back_off(&quarantine->retry);
    if (hindered)
        return;
    g_free(quarantine->reason);
    quarantine->reason = probe_failure(&probe->status);
    quarantine->fails_jobs = probe->accepted || outcome != OUTCOME_WITHDRAWN;
    g_hash_table_remove_all(quarantine->blamed);
    release_results(quarantine);
    publish(quarantine);
    gateway_touch_all(quarantine->gateway);
}

static bool waits_in_vain(const struct quarantine *quarantine, const struct attempt *probe)
{
    const struct gateway *gateway = quarantine->gateway;

    return !may_probe(gateway) || (probe->node && !is_up(gateway, probe->node)) ||
           (*probe->order->part && !parts_end(gateway->parts, probe->order->part)) ||
           (!quarantine->reason && g_get_monotonic_time() > quarantine->probed_at + PROBE_PATIENCE);
}

void quarantine_tick(struct quarantine *quarantine)
{
    struct gateway *gateway = quarantine->gateway;
    struct attempt *probe = g_hash_table_lookup(gateway->attempts, quarantine->probe);
    int64_t now = g_get_monotonic_time();

    g_hash_table_foreach_remove(quarantine->blamed, has_expired, NULL);
    if (quarantine->failed_start && now >= quarantine->pause.until) {
        g_clear_pointer(&quarantine->failed_start, g_free);
        publish(quarantine);
    }
    if (probe && now > quarantine->probed_at + HOLD_PATIENCE)
        release_results(quarantine);
    if (probe && waits_in_vain(quarantine, probe))
        progress_give_back(probe, OUTCOME_DEFERRED, _("it is no longer needed"));
    investigate(quarantine);
}

/* Failures */

void quarantine_failed_start(struct quarantine *quarantine, struct attempt *attempt,
                             const char *cause)
{
    if (order_is_probe(attempt->order)) {
        g_free(attempt->site_fault);
        attempt->site_fault = g_strdup(cause);
        return;
    }
    if (!quarantine->failed_start) {
        quarantine->failed_start = g_strdup(cause);
        back_off(&quarantine->pause);
        publish(quarantine);
    }
    suspect(quarantine, attempt);
}

static bool failed_quickly(const struct attempt *attempt)
{
    const struct result *result = &attempt->evidence.result;

    return result->ending == ENDING_EXITED && result->exit_code != 0 &&
           result->finished_at - attempt->status.started_at < QUICK_FAILURE_MS &&
           attempt_controls(attempt) == 0;
}

static void observe_exit(struct quarantine *quarantine, struct attempt *attempt)
{
    const struct result *result = &attempt->evidence.result;

    if (attempt->lost) {
        if (time_now() - attempt->status.started_at < QUICK_LOSS_MS)
            suspect(quarantine, attempt);
    } else if (result->ending == ENDING_BROKEN) {
        quarantine_failed_start(quarantine, attempt, result->message ? result->message : "");
    } else if (failed_quickly(attempt) && quarantine->reason) {
        attempt->site_fault = fault_for_results(quarantine);
    } else if (failed_quickly(attempt) && deserves_probe(quarantine, attempt->order->user)) {
        attempt->awaits_probe = true;
        suspect(quarantine, attempt);
    }
}

void quarantine_observe(struct quarantine *quarantine, struct attempt *attempt)
{
    enum phase phase = attempt->status.phase;

    if (phase == PHASE_ENDED && g_str_equal(attempt->order->token, quarantine->probe))
        take_verdict(quarantine, attempt);
    if (order_is_probe(attempt->order))
        return;
    if (phase == PHASE_EXITED && !attempt->disowned)
        observe_exit(quarantine, attempt);
    if (phase == PHASE_ENDED && attempt->status.outcome <= OUTCOME_EVICTED)
        quarantine->pause.doublings = 0;
}

void quarantine_hear_resumes(struct quarantine *quarantine, int64_t resumes)
{
    bool resumed = quarantine->resumes >= 0 && resumes > quarantine->resumes;
    struct attempt *probe = g_hash_table_lookup(quarantine->gateway->attempts, quarantine->probe);

    quarantine->resumes = resumes;
    if (!resumed || !quarantine->reason)
        return;
    if (probe)
        progress_give_back(probe, OUTCOME_DEFERRED, _("an operator has resumed the site"));
    g_clear_pointer(&quarantine->failed_start, g_free);
    quarantine->pause = (struct back_off){0};
    lift(quarantine);
}

const char *quarantine_reason(const struct quarantine *quarantine)
{
    return quarantine->reason;
}

struct quarantine *quarantine_new(struct gateway *gateway)
{
    struct quarantine *quarantine = g_new0(struct quarantine, 1);

    quarantine->gateway = gateway;
    quarantine->resumes = -1;
    quarantine->blamed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return quarantine;
}

void quarantine_free(struct quarantine *quarantine)
{
    g_free(quarantine->reason);
    json_decref(quarantine->lead);
    g_free(quarantine->node);
    g_hash_table_unref(quarantine->blamed);
    g_free(quarantine->failed_start);
    g_free(quarantine);
}
