/* Keeping attempts out of the admin's windows, which the manager knows nothing of. An attempt that
 * waits could start at any moment, so it is given back once its time limit reaches into a window,
 * unless it was submitted with that window's nodes ruled out. */
#include "common/units.h"
#include "gateway/gateway.h"
#include "gateway/windows.h"

/* If it started now. */
static int64_t latest_end(const struct gateway *gateway, const struct order *order)
{
    int64_t end = time_now() + order->spec->request.time_s * 1000;
    int64_t part_end = parts_end(gateway->parts, order->part);

    return part_end ? MIN(end, part_end) : end;
}

static bool closes_a_node(const struct window *window, json_t *nodes)
{
    const char *name;
    const json_t *node;

    json_object_foreach (nodes, name, node)
        if (window_has_node(window, name))
            return true;
    return !nodes;
}

static bool can_avoid(const struct gateway *gateway, const struct attempt *attempt,
                      const struct window *window)
{
    if (!window->nodes || !(gateway->config->adapter->abilities & ABLE_TO_PICK_NODES))
        return false;
    return attempt->handover < HANDOVER_SUBMITTING ||
           (window->start < attempt->avoids.until && window->id <= attempt->avoids.last_id);
}

void window_guard_review(const struct gateway *gateway, struct attempt *attempt)
{
    if (gateway->windows->len == 0 || attempt->unwanted || attempt->status.phase >= PHASE_RUNNING)
        return;
    int64_t end = latest_end(gateway, attempt->order);

    for (unsigned i = 0; i < gateway->windows->len; i++) {
        const struct window *window = &g_array_index(gateway->windows, struct window, i);
        if (!window_overlaps(window, time_now(), end) || can_avoid(gateway, attempt, window) ||
            !closes_a_node(window, survey_view(gateway->survey)->nodes))
            continue;
        g_autofree char *reason =
            g_strdup_printf(_("it could run into the site's window for %s"), window->reason);
        progress_give_back(attempt, OUTCOME_DEFERRED, reason);
    }
}

GStrv window_guard_avoid(const struct gateway *gateway, struct attempt *attempt)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_autoptr(GPtrArray) met = g_ptr_array_new();
    int64_t end = latest_end(gateway, attempt->order);
    const char *name;
    const json_t *node;

    for (unsigned i = 0; i < gateway->windows->len; i++) {
        struct window *window = &g_array_index(gateway->windows, struct window, i);
        if (!window_overlaps(window, time_now(), end) ||
            !closes_a_node(window, survey_view(gateway->survey)->nodes))
            continue;
        g_ptr_array_add(met, window);
        attempt->avoids.last_id = MAX(attempt->avoids.last_id, window->id);
    }
    if (met->len == 0)
        return NULL;
    attempt->avoids.until = end;
    json_object_foreach (survey_view(gateway->survey)->nodes, name, node) {
        bool closed = false;
        for (unsigned i = 0; i < met->len && !closed; i++)
            closed = window_has_node(met->pdata[i], name);
        if (closed)
            g_strv_builder_add(names, name);
    }
    return g_strv_builder_end(names);
}
