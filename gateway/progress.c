/* Moving an attempt from phase to phase, on evidence. */
#include "gateway/gateway.h"

#include "common/units.h"
#include "gateway/runner/hooks.h"

void progress_give_back(struct attempt *attempt, enum outcome outcome, const char *reason)
{
    if (attempt->rejected)
        return;
    attempt->rejected = true;
    attempt->unwanted = true;

    /* The manager may well take it when it need not keep off some nodes. */
    attempt->rejected_as =
        outcome == OUTCOME_REFUSED && attempt->avoids.until ? OUTCOME_DEFERRED : outcome;
    attempt->reason = g_strdup(reason);
}

void progress_to(struct gateway *gateway, struct attempt *attempt, enum phase phase)
{
    struct attempt_status *status = &attempt->status;

    if (phase <= status->phase)
        return;
    status->phase = phase;
    attempt->exited = phase >= PHASE_EXITED;
    if (phase >= PHASE_EXITED)
        watch_remove(gateway->watch, attempt);
    if (phase == PHASE_ENDED && !status->finished_at)
        status->finished_at = time_now();
    if (phase == PHASE_ENDED)
        log_attempt(LOG_LEVEL_INFO, gateway, attempt, "%s%s%s", outcome_names[status->outcome],
                    status->message ? ": " : "", status->message ? status->message : "");
    gateway_journal(
        gateway, attempt,
        json_pack("{s:s, s:s?}", "phase", phase_names[phase], "local_id", status->local_id),
        JOURNAL_LAZY);
    report_attempt(gateway->reporter, attempt);
    quarantine_observe(gateway->quarantine, attempt);
}

void progress_await_poll(struct gateway *gateway, struct attempt *attempt)
{
    attempt->first_poll = survey_next_poll(gateway->survey);
    g_free(attempt->sighting.detail);
    attempt->sighting = (struct sighting){PRESENCE_UNKNOWN};
    survey_hurry(gateway->survey);
}

/* A start before the attempt came, or in the future, is by a clock that is off. */
static void take_start_time(struct attempt *attempt, int64_t claimed)
{
    int64_t now = time_now();
    bool possible = claimed && claimed >= attempt->earliest_start - CLOCK_TOLERANCE_MS &&
                    claimed <= now + CLOCK_TOLERANCE_MS;

    attempt->status.started_at = possible ? claimed : now;
    attempt->node_ahead = claimed ? claimed - attempt->status.started_at : 0;
}

static void start(struct gateway *gateway, struct attempt *attempt, struct claim *found)
{
    struct attempt_status *status = &attempt->status;
    const struct claim *claim = &attempt->evidence.claim;

    hook_pause("before-journal-claim");
    attempt->handover = HANDOVER_PAST;
    attempt->evidence.claim = *found;
    *found = (struct claim){CLAIMANT_NONE};
    if (claim->local_id) {
        g_free(status->local_id);
        status->local_id = g_strdup(claim->local_id);
    }
    status->nodes = g_strdup(claim->nodes);
    take_start_time(attempt, claim->started_at);

    /* The job could remove its claim, and would then seem never to have started. */
    gateway_journal(gateway, attempt,
                    json_pack("{s:{s:s?, s:I, s:s?, s:I, s:I}}", "claim", "local_id",
                              claim->local_id, "run", (json_int_t)claim->run, "nodes", claim->nodes,
                              "started_at", (json_int_t)status->started_at, "node_ahead",
                              (json_int_t)attempt->node_ahead),
                    JOURNAL_LAZY);

    /* Rule 4: an earlier poll may have missed the holder only because it was yet to come. */
    progress_await_poll(gateway, attempt);
    log_attempt(LOG_LEVEL_INFO, gateway, attempt, "started as local job %s",
                status->local_id ? status->local_id : "?");
    progress_to(gateway, attempt, PHASE_RUNNING);
}

void progress_observe(struct gateway *gateway, struct attempt *attempt, struct evidence *evidence)
{
    if (attempt->status.phase < PHASE_RUNNING && evidence->claim.holder == CLAIMANT_RUNNER)
        start(gateway, attempt, &evidence->claim);
    if (attempt->status.phase < PHASE_RUNNING && evidence->claim.holder == CLAIMANT_GATEWAY)
        progress_withdrawn(gateway, attempt, NULL);
    if (attempt->status.phase != PHASE_RUNNING || evidence->result.state != RESULT_VALID)
        return;

    attempt->evidence.result = evidence->result;
    evidence->result.message = NULL;
    if (evidence->result.finished_at)
        attempt->evidence.result.finished_at -= attempt->node_ahead;
    attempt->exited_at = g_get_monotonic_time();
    survey_hurry(gateway->survey);
    progress_to(gateway, attempt, PHASE_EXITED);
}

static void explain_absence(struct gateway *gateway, struct attempt *attempt, const char *log)
{
    const char *detail = attempt->sighting.detail;
    g_autoptr(GString) reason = g_string_new(NULL);

    if (attempt->sighting.presence == PRESENCE_STUCK) {
        g_string_printf(reason, _("the manager would never start it: %s"), detail);
    } else if (attempt->sighting.presence == PRESENCE_HELD) {
        g_string_printf(reason, _("the manager holds it: %s"), detail);
        quarantine_failed_start(gateway->quarantine, attempt, reason->str);
    } else if (attempt->accepted) {
        g_string_assign(reason, _("its local job ended before it could start"));
        if (detail)
            g_string_append_printf(reason, "; %s", detail);
        if (log && *log)
            g_string_append_printf(reason, "; %s", log);
        quarantine_failed_start(gateway->quarantine, attempt, reason->str);
    } else {
        g_string_assign(reason, _("the gateway was restarted before it could start"));
    }
    progress_give_back(
        attempt, attempt->sighting.presence == PRESENCE_STUCK ? OUTCOME_REFUSED : OUTCOME_WITHDRAWN,
        reason->str);
}

void progress_withdrawn(struct gateway *gateway, struct attempt *attempt, const char *log)
{
    if (attempt->order->want == WANT_RUN && !attempt->rejected)
        explain_absence(gateway, attempt, log);
    attempt->unwanted = true;
    attempt->status.outcome = attempt->rejected ? attempt->rejected_as : OUTCOME_WITHDRAWN;
    attempt->status.message = g_strdup(attempt->reason);
    progress_to(gateway, attempt, PHASE_ENDED);
}
