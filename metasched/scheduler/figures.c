/* They reach the API through the scheduler's heartbeat, so it needs no port of its own. */
#include "metasched/scheduler/figures.h"

#include "metasched/engine/census.h"

void figures_add_cycle(struct figures *figures, const GArray *decisions, int64_t duration_us)
{
    histogram_add(&figures->cycles, duration_us);
    for (guint i = 0; i < decisions->len; i++)
        figures->dispatches += g_array_index(decisions, struct decision, i).kind == DECIDE_START;
}

json_t *figures_to_json(const struct figures *figures, const struct engine *engine)
{
    json_t *ended = json_object();

    for (size_t outcome = 0; outcome < G_N_ELEMENTS(figures->ended); outcome++)
        json_object_set_new(ended, outcome_names[outcome], json_integer(figures->ended[outcome]));
    return json_pack("{s:o, s:I, s:o, s:o*}", "cycles", histogram_to_json(&figures->cycles),
                     "dispatches", (json_int_t)figures->dispatches, "ended", ended, "census",
                     engine ? engine_census(engine) : NULL);
}
