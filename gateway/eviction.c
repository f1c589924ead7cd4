/* Attempts that the site itself ends. An eviction is journalled, and needs no word from the centre.
 * The admin's evictions are marks in the gateway's folder, which say who may have no job here. */
#include "gateway/gateway.h"

#include "common/text.h"

void eviction_begin(struct gateway *gateway, struct attempt *attempt, const char *reason)
{
    if (attempt->eviction || attempt->status.phase >= PHASE_EXITED)
        return;
    attempt->eviction = g_strdup(reason);
    progress_give_back(attempt, OUTCOME_WITHDRAWN, reason);
    if (attempt->handover == HANDOVER_UNPREPARED)
        clients_interrupt(gateway->clients, attempt);
    gateway_journal(gateway, attempt, json_pack("{s:o}", "eviction", json_from_message(reason)),
                    JOURNAL_DURABLE);
}

void eviction_tick(struct gateway *gateway)
{
    g_strfreev(gateway->evicted);
    gateway->evicted = folder_list_evicted(gateway->config->dir);
    gateway->evicting = 0;
    if (names_empty(gateway->evicted))
        return;

    g_autoptr(GList) attempts = g_hash_table_get_values(gateway->attempts);
    for (const GList *item = attempts; item; item = item->next) {
        struct attempt *attempt = item->data;
        if (!names_have(gateway->evicted, EVICTED_ALL) &&
            !names_have(gateway->evicted, attempt->order->user))
            continue;
        eviction_begin(gateway, attempt, _("the site's admin evicted it"));
        gateway->evicting += attempt->eviction && !attempt_has_left(attempt);
    }
}
