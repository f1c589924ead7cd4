/* The sites' load over time. Steps are counted from 1970, so that a chart that is drawn again a
 * little later keeps its shape. */
#include "common/units.h"
#include "metasched/api/handlers.h"
#include "metasched/store/load.h"
#include "metasched/store/members.h"

enum { MINUTE_S = 60, HOUR_S = 3600, DAY_S = 24 * HOUR_S, USUAL_STEPS = 300, MAX_STEPS = 2000 };

static bool read_period(const struct call *call, struct load_query *query, GError **error)
{
    const int64_t now = time_now();

    query->to = now;
    if (!query_time(call, "to", &query->to, error))
        return false;
    query->from = MAX(query->to - DAY_S * 1000, 0);
    if (!query_time(call, "from", &query->from, error))
        return false;
    if (query->from >= query->to)
        return fail(error, ERR_INVALID_INPUT, _("\"from\" must be before \"to\""));
    const int64_t span_s = (query->to - query->from) / 1000;
    const int64_t grain_s = query->from < now - LOAD_MINUTES_KEPT_S * 1000 ? HOUR_S : MINUTE_S;

    query->step_s = MAX(span_s / USUAL_STEPS, 1);
    if (!query_int(call, "step_s", MINUTE_S, DURATION_MAX_S, &query->step_s, error))
        return false;
    query->step_s = (query->step_s + grain_s - 1) / grain_s * grain_s;
    query->from -= query->from % (query->step_s * 1000);
    return span_s / query->step_s <= MAX_STEPS ||
           fail(error, ERR_TOO_LARGE, _("the period has more than %d steps"), MAX_STEPS);
}

bool show_load(struct call *call, GError **error)
{
    const char *name = query_text(call, "site");
    struct member site = {0};

    if (name && !member_find(call->store, MEMBER_SITE, name, &site, error))
        return false;
    struct load_query query = {.site = site.id};
    json_t *sites =
        read_period(call, &query, error) ? load_history(call->store, &query, error) : NULL;

    return sites &&
           reply(call, json_pack("{s:o, s:o, s:I, s:o}", "from", json_from_time(query.from), "to",
                                 json_from_time(query.to), "step_s", (json_int_t)query.step_s,
                                 "sites", sites));
}
