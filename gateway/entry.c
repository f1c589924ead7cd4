/* Reading orders and the journal's entries. */
#include "gateway/entry.h"

#include "common/units.h"
#include "gateway/gateway.h"

/* An order that this release cannot read still needs an answer, or its job would hang. */
struct attempt *attempt_from_order(const char *token, const json_t *json)
{
    g_autoptr(GError) error = NULL;
    struct order *order = order_from_json(json, &error);

    if (order)
        return attempt_new(order);
    order = g_new0(struct order, 1);
    g_strlcpy(order->token, token, sizeof order->token);
    order->job.element = NO_ELEMENT;
    order->grace_s = -1;
    order->spec = spec_new();
    order->accepted = json_get_bool(json, "accepted");

    struct attempt *attempt = attempt_new(order);
    g_prefix_error(&error, _("the site's gateway cannot read the order: "));
    progress_give_back(attempt, OUTCOME_REFUSED, error->message);
    return attempt;
}

/* The control file is made of these, and must only ever grow. */
void attempt_take_wishes(struct attempt *attempt, const json_t *json)
{
    struct order *order = attempt->order;
    struct reader in = reader_begin(json, NULL);
    enum order_want want = reader_enum(&in, "want", order_want_names, WANT_RUN);
    g_auto(GStrv) signals = reader_strings(&in, "signals", ORDER_MAX_SIGNALS, NAME_MAX_LENGTH);
    int64_t grace_s = reader_int(&in, "grace_s", 0, DURATION_MAX_S, -1);
    bool ending = order->want == WANT_CANCEL || attempt_is_cancelled(attempt);

    order->suspend = reader_bool(&in, "suspend", false);
    if (!ending)
        order->grace_s = want == WANT_CANCEL ? grace_s : -1;
    else if (want == WANT_CANCEL && grace_s < 0)
        attempt->hurried = true;
    if (!ending && g_strv_length(signals) > (order->signals ? g_strv_length(order->signals) : 0)) {
        g_strfreev(order->signals);
        order->signals = g_steal_pointer(&signals);
    }
    order->want = MAX(order->want, want);
    if (order->want != WANT_RUN)
        attempt->unwanted = true;
}

struct attempt *attempt_from_entry(const char *token, const json_t *order, const json_t *entry)
{
    struct attempt *attempt = attempt_from_order(token, order);
    const json_t *claim = json_object_get(entry, "claim");

    if (json_get_text(entry, "want"))
        attempt_take_wishes(attempt, entry);
    attempt->hurried |= json_get_bool(entry, "hurried");
    attempt->kept = json_get_bool(entry, "kept");
    if (json_get_bool(entry, "intended"))
        attempt->local_account = g_strdup(json_get_text(entry, "local_account"));
    attempt->eviction = g_strdup(json_get_text(entry, "eviction"));
    if (attempt->eviction)
        progress_give_back(attempt, OUTCOME_WITHDRAWN, attempt->eviction);
    attempt->suspension.since = json_get_ms(entry, "suspended_at");
    attempt->suspension.earlier_ms = json_get_ms(entry, "suspended_ms");
    attempt->status.suspended = attempt->suspension.since != 0;
    attempt->intended = claim || json_get_bool(entry, "intended");
    if (attempt->intended) {
        attempt->handover = HANDOVER_PAST;
        attempt->status.local_id = g_strdup(json_get_text(entry, "local_id"));
        attempt->status.phase = PHASE_QUEUED;
    }
    if (claim) {
        attempt->evidence.claim = (struct claim){
            CLAIMANT_RUNNER, g_strdup(json_get_text(claim, "local_id")), json_get_int(claim, "run"),
            g_strdup(json_get_text(claim, "nodes")), json_get_ms(claim, "started_at")};
        attempt->status.phase = PHASE_RUNNING;
        attempt->status.nodes = g_strdup(attempt->evidence.claim.nodes);
        attempt->status.started_at = attempt->evidence.claim.started_at;
        attempt->node_ahead = json_get_ms_offset(claim, "node_ahead");
    }

    /* Rule 7: its folder may be half gone, and must be neither read nor made again. */
    if (json_get_text(entry, "outcome")) {
        attempt->finished = true;
        attempt->status.phase = PHASE_ENDED;
        attempt->status.outcome =
            MAX(enum_from_name(outcome_names, json_get_text(entry, "outcome")), 0);
    }
    return attempt;
}
