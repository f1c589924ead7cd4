/* Past runs to and from JSON. */
#include "common/past_run.h"

#include "common/text.h"

enum { JOB_ID_MAX_BYTES = 40, ATTEMPT_MAX = 1000000000 };

json_t *past_run_to_json(const struct past_run *run)
{
    return json_pack("{s:s, s:s, s:i, s:s*, s:b, s:s*, s:o*, s:b, s:s*, s:O*}", "token", run->token,
                     "job", job_id_format(run->job).text, "attempt", run->attempt, "user",
                     run->user, "started", run->started, "outcome",
                     run->ended ? outcome_names[run->outcome] : NULL, "at",
                     run->at ? json_from_time(run->at) : NULL, "cancelled", run->cancelled, "name",
                     run->name, "request", run->request);
}

bool past_run_from_json(const json_t *json, struct past_run *run, GError **error)
{
    struct reader in = reader_begin(json, error);
    auto_request request = REQUEST_INIT;

    reader_require(&in, "job");
    const char *job = reader_text(&in, "job", JOB_ID_MAX_BYTES);

    run->token = reader_text(&in, "token", TOKEN_LENGTH);
    if (!text_is_hex(run->token, TOKEN_LENGTH))
        reader_reject(&in, "token", _("must be %d hex digits"), TOKEN_LENGTH);
    run->attempt = (int)reader_int(&in, "attempt", 0, ATTEMPT_MAX, 1);
    run->user = reader_text(&in, "user", NAME_MAX_LENGTH);
    run->ended = json_get_text(json, "outcome") != NULL;
    run->outcome = reader_enum(&in, "outcome", outcome_names, OUTCOME_LOST);
    run->started =
        run->ended ? run->outcome < OUTCOME_WITHDRAWN : reader_bool(&in, "started", false);
    run->at = reader_time(&in, "at");
    run->cancelled = reader_bool(&in, "cancelled", false);
    if (!run->ended) {
        reader_require(&in, "name");
        reader_require(&in, "request");
    }
    run->name = reader_text(&in, "name", SPEC_MAX_NAME_BYTES);
    run->request = reader_object(&in, "request");
    return reader_end(&in, UNKNOWN_IGNORED) && job_id_parse(job, &run->job, error) &&
           (!run->request || request_from_json(run->request, UNKNOWN_IGNORED, &request, error));
}
