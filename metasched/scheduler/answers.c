/* A question is an object whose one field says what it asks. */
#include "metasched/scheduler/answers.h"

#include "metasched/engine/forecast.h"
#include "metasched/policies/lineup.h"
#include "metasched/store/facts.h"
#include "metasched/store/questions.h"

/* No further forecast of a dry run is begun after this, since no cycle runs meanwhile. */
enum { DRY_RUN_MS = 200 };

static json_t *forecast_to_json(const struct engine *engine, const struct forecast *forecast)
{
    const struct site *site = forecast->start ? engine_site(engine, forecast->site) : NULL;

    return json_pack("{s:o, s:s?, s:I, s:I, s:O, s:O}", "expected_start",
                     json_from_time(forecast->start), "expected_site", site ? site->name : NULL,
                     "jobs_ahead", (json_int_t)forecast->ahead, "preempts",
                     (json_int_t)forecast->victims, "sites", forecast->sites, "policies",
                     forecast->policies);
}

static json_t *answer_why(const struct engine *engine, const char *text)
{
    auto_forecast forecast = {0};
    struct job_id id;
    const bool waits = job_id_parse(text, &id, NULL) && forecast_waiting(engine, id, &forecast);

    return json_pack("{s:o*}", "forecast", waits ? forecast_to_json(engine, &forecast) : NULL);
}

static json_t *answer_dry_run(const struct engine *engine, const json_t *candidates)
{
    const int64_t deadline = g_get_monotonic_time() + DRY_RUN_MS * G_TIME_SPAN_MILLISECOND;
    json_t *forecasts = json_array();

    for (size_t i = 0; i < json_array_size(candidates) && g_get_monotonic_time() < deadline; i++) {
        const json_t *candidate = json_array_get(candidates, i);
        struct job_facts job = job_facts_from_row(candidate);
        auto_request request;
        auto_forecast forecast = {0};

        if (!request_from_json(json_object_get(candidate, "request"), UNKNOWN_IGNORED, &request,
                               NULL))
            break;
        job.id = (struct job_id){INT64_MAX, NO_ELEMENT};
        job.queued_at = time_now();
        forecast_new(engine, &job, &request, &forecast);
        json_array_append_new(forecasts, forecast_to_json(engine, &forecast));
    }
    return json_pack("{s:o}", "forecasts", forecasts);
}

static json_t *answer_plugins(const char *names, const char *plugin_folder)
{
    struct tunables trial = tunables_initial();
    g_autoptr(GError) failure = NULL;

    g_strlcpy(trial.plugins, names, sizeof trial.plugins);
    lineup_free(lineup_new(&trial, plugin_folder, &failure));
    return failure ? error_to_json(failure) : json_object();
}

static json_t *answer(const struct engine *engine, const char *plugin_folder,
                      const json_t *question)
{
    if (json_get_text(question, "why"))
        return answer_why(engine, json_get_text(question, "why"));
    if (json_object_get(question, "dry_run"))
        return answer_dry_run(engine, json_object_get(question, "dry_run"));
    if (json_get_text(question, "plugins"))
        return answer_plugins(json_get_text(question, "plugins"), plugin_folder);
    return engine_describe_shares(engine);
}

bool answer_questions(struct store *store, const struct engine *engine, const char *plugin_folder,
                      bool *more, GError **error)
{
    g_autoptr(json_t) row = question_next(store, error);

    *more = json_is_object(row);
    if (!*more)
        return row != NULL;
    g_autoptr(json_t) reply = answer(engine, plugin_folder, json_object_get(row, "question"));

    return question_answer(store, json_get_int(row, "id"), reply, error);
}
