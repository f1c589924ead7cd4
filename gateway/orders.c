/* Attempts come into being here: from the centre's orders, and from the journal after a restart. */
#include "gateway/gateway.h"

#include "common/text.h"
#include "common/units.h"
#include "gateway/entry.h"
#include "gateway/runner/hooks.h"
#include "gateway/urls/notes.h"
#include "gateway/urls/steps.h"

static void enter(struct gateway *gateway, struct attempt *attempt)
{
    places_localise(&gateway->rules->places, attempt->order->spec);
    url_steps_begin(gateway, attempt);
    attempt->arrival = gateway->arrivals++;
    attempt->earliest_start = attempt->handover == HANDOVER_PAST ? 0 : time_now();
    g_hash_table_insert(gateway->attempts, attempt->order->token, attempt);
    attempt->admitted = attempt->handover != HANDOVER_UNPREPARED;
    if (attempt->handover == HANDOVER_PAST && !attempt->finished) {
        progress_await_poll(gateway, attempt);
        watch_add(gateway->watch, attempt);
    }
    gateway_touch(gateway, attempt);
}

static void recover(struct gateway *gateway, const char *token, const json_t *entry)
{
    g_autoptr(json_t) order = url_steps_unstow(gateway, token, json_object_get(entry, "order"));

    enter(gateway, attempt_from_entry(token, order, entry));
}

void orders_recover(struct gateway *gateway)
{
    const char *token;
    json_t *entry;

    notes_keep_only(gateway->config->dir, journal_entries(gateway->journal));
    json_object_foreach (journal_entries(gateway->journal), token, entry)
        if (text_is_hex(token, TOKEN_LENGTH))
            recover(gateway, token, entry);
}

static struct attempt *begin(struct gateway *gateway, const char *token, json_t *json)
{
    struct attempt *attempt = attempt_from_order(token, json);
    const struct order *order = attempt->order;

    hook_pause("before-journal-order");

    /* An earlier journal may have submitted it, so only its folder and the manager can tell. */
    if (order->accepted)
        attempt->handover = HANDOVER_PAST;

    /* With no inputs to wait for, one commit serves for both the order and the intent. */
    attempt->intended = order->accepted || (!order_has_files(order) &&
                                            !remotes_have(order->spec->remotes, DIRECTION_IN));
    gateway_journal(gateway, attempt,
                    json_pack("{s:o, s:b}", "order", url_steps_stow(gateway, token, json),
                              "intended", attempt->intended),
                    JOURNAL_DURABLE);
    attempt->order->follow = 0;
    log_attempt(LOG_LEVEL_DEBUG, gateway, attempt, "ordered, with the token %s", token);
    enter(gateway, attempt);
    return attempt;
}

static void journal_wishes(struct gateway *gateway, struct attempt *attempt)
{
    const struct order *order = attempt->order;

    if (order->want != WANT_RUN && attempt->handover == HANDOVER_UNPREPARED)
        clients_interrupt(gateway->clients, attempt);
    gateway_journal(gateway, attempt,
                    json_pack("{s:s, s:o*, s:b, s:b, s:o}", "want", order_want_names[order->want],
                              "grace_s",
                              attempt_is_preempted(attempt) ? json_integer(order->grace_s) : NULL,
                              "hurried", attempt->hurried, "suspend", order->suspend, "signals",
                              json_from_strings(order->signals)),
                    JOURNAL_DURABLE);
}

void orders_take(struct gateway *gateway, json_t *json)
{
    const char *token = json_get_text(json, "token");

    if (!text_is_hex(token, TOKEN_LENGTH) || journal_was_retired(gateway->journal, token))
        return;
    struct attempt *attempt = g_hash_table_lookup(gateway->attempts, token);

    /* Rule 6: also an order to cancel begins an attempt, which is then withdrawn and reported. */
    if (!attempt && hook_set("without-rule-6") && g_strcmp0(json_get_text(json, "want"), "run"))
        return;
    if (!attempt)
        attempt = begin(gateway, token, json);

    enum order_want want = attempt->order->want;
    bool suspend = attempt->order->suspend;
    size_t controls = attempt_controls(attempt);
    attempt_take_wishes(attempt, json);
    if (want != attempt->order->want || suspend != attempt->order->suspend ||
        controls != attempt_controls(attempt))
        journal_wishes(gateway, attempt);
    if (json_get_int(json, "follow") != attempt->order->follow) {
        attempt->order->follow = json_get_int(json, "follow");
        follow_begin(gateway, attempt);
    }
}

void orders_compare(struct gateway *gateway, const json_t *live)
{
    g_autoptr(GHashTable) tokens = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GList) attempts = g_hash_table_get_values(gateway->attempts);

    json_decref(gateway->live);
    gateway->live = json_deep_copy(live);
    for (size_t i = 0; i < json_array_size(live); i++)
        if (json_is_string(json_array_get(live, i)))
            g_hash_table_add(tokens, (char *)json_string_value(json_array_get(live, i)));
    for (const GList *item = attempts; item; item = item->next) {
        struct attempt *attempt = item->data;
        if (attempt->finished || g_hash_table_contains(tokens, attempt->order->token))
            continue;
        attempt->disowned = true;
        attempt->unwanted = true;
        if (attempt->status.phase < PHASE_EXITED) {
            attempt->order->want = WANT_CANCEL;
            journal_wishes(gateway, attempt);
        }
    }
    gateway_touch_all(gateway);
}
