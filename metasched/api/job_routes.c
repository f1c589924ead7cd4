/* Listing, showing, waiting for and acting on jobs, and reading their output. */
#include "common/http.h"
#include "metasched/api/ask.h"
#include "metasched/api/handlers.h"
#include "metasched/api/terms.h"
#include "metasched/api/waiting.h"
#include "metasched/store/actions.h"
#include "metasched/store/jobs.h"
#include "metasched/store/modify.h"
#include "metasched/store/moves.h"
#include "metasched/store/outlook.h"
#include "metasched/store/output.h"

enum { PAGE_MAX_JOBS = 5000 };

static bool read_states(const struct call *call, unsigned *states, GError **error)
{
    bool all = false;

    if (!query_bool(call, "all", &all, error))
        return false;
    for (enum job_state state = 0; job_state_names[state]; state++)
        *states |= (unsigned)(all || !job_state_is_final(state)) << state;
    return query_states(call, states, error);
}

static bool read_order(const struct call *call, struct job_filter *filter, GError **error)
{
    const char *order = query_text(call, "order");

    filter->newest_first = g_strcmp0(order, "newest") == 0;
    if (order && !filter->newest_first && !g_str_equal(order, "oldest"))
        return fail(error, ERR_INVALID_INPUT, _("\"order\" must be oldest or newest"));
    return !filter->newest_first || !filter->array ||
           fail(error, ERR_INVALID_INPUT, _("an array's elements are listed by rising index"));
}

bool list_jobs(struct call *call, GError **error)
{
    struct job_filter filter = {.user = query_text(call, "user"),
                                .name = query_text(call, "name"),
                                .site = query_text(call, "site"),
                                .queue = query_text(call, "queue"),
                                .account = query_text(call, "account"),
                                .search = query_text(call, "search"),
                                .after = {0, NO_ELEMENT}};
    const char *after = query_text(call, "after");
    int64_t limit = PAGE_MAX_JOBS;

    if (!read_states(call, &filter.states, error) ||
        !query_int(call, "limit", 1, PAGE_MAX_JOBS, &limit, error) ||
        !query_int(call, "array", 1, INT64_MAX, &filter.array, error) ||
        !query_bool(call, "compact", &filter.compact, error) || !read_order(call, &filter, error) ||
        (after && !job_id_parse(after, &filter.after, error)))
        return false;
    if (filter.user && !call->caller.is_operator && !g_str_equal(filter.user, call->caller.name))
        return fail(error, ERR_FORBIDDEN, _("only operators may list other users' jobs"));
    filter.limit = (int)limit + 1; /* one more tells whether a page follows */
    g_autoptr(json_t) jobs =
        explain_jobs(call->store, jobs_list(call->store, &call->caller, &filter, error), error);
    const bool more = json_array_remove(jobs, (size_t)limit) == 0;
    const json_t *last = more ? json_array_get(jobs, (size_t)limit - 1) : NULL;

    return jobs &&
           reply(call, json_pack("{s:O, s:s?}", "jobs", jobs, "next", json_get_text(last, "id")));
}

static json_t *get_jobs(const struct call *call, const GArray *ids, GError **error)
{
    return explain_jobs(call->store, jobs_get(call->store, &call->caller, ids, error), error);
}

bool wait_for_jobs(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);
    g_autoptr(GArray) ids = read_job_ids(&in);
    const int64_t wait_s = reader_int(&in, "wait_s", 0, HTTP_MAX_WAIT_S, 0);
    int64_t unfinished;

    if (!reader_end(&in, UNKNOWN_REFUSED) ||
        !jobs_last_unfinished(call->store, &call->caller, ids, &unfinished, error))
        return false;
    return (unfinished && call_park(call, TOPIC_JOB, unfinished, wait_s * 1000)) ||
           reply_field(call, "jobs", get_jobs(call, ids, error));
}

static unsigned read_state_list(struct reader *in)
{
    const json_t *names = reader_array(in, "states", CALL_MAX_IDS);
    unsigned states = 0;

    for (size_t i = 0; i < json_array_size(names); i++) {
        const int state =
            enum_from_name(job_state_names, json_string_value(json_array_get(names, i)));

        if (state >= 0)
            states |= 1U << state;
        else
            reader_reject(in, "states", _("must be a list of jobs' states, such as \"failed\""));
    }
    if (names && !states)
        reader_reject(in, "states", _("is empty"));
    return states;
}

static bool act(struct call *call, enum action action, GError **error)
{
    struct reader in = reader_begin(call->json, error);
    g_autoptr(GArray) ids = read_job_ids(&in);
    struct deed deed = {action, read_state_list(&in)};

    deed.with_dependants = action == ACTION_REQUEUE && reader_bool(&in, "with_dependants", false);
    deed.hold = action == ACTION_REQUEUE && reader_bool(&in, "hold", false);
    g_autoptr(json_t) outcome = reader_end(&in, UNKNOWN_REFUSED)
                                    ? jobs_act(call->store, &call->caller, deed, ids, error)
                                    : NULL;

    return outcome && json_object_set_new(outcome, "jobs", get_jobs(call, ids, error)) == 0 &&
           reply(call, g_steal_pointer(&outcome));
}

bool cancel_jobs(struct call *call, GError **error)
{
    return act(call, ACTION_CANCEL, error);
}

bool hold_jobs(struct call *call, GError **error)
{
    return act(call, ACTION_HOLD, error);
}

bool release_jobs(struct call *call, GError **error)
{
    return act(call, ACTION_RELEASE, error);
}

bool requeue_jobs(struct call *call, GError **error)
{
    return act(call, ACTION_REQUEUE, error);
}

bool show_job(struct call *call, GError **error)
{
    struct job_id id;
    json_t *job = job_id_parse(call->parameter, &id, error)
                      ? job_details(call->store, &call->caller, id, error)
                      : NULL;
    g_autoptr(json_t) list = job ? explain_jobs(call->store, json_pack("[o]", job), error) : NULL;

    return list && reply(call, json_incref(job));
}

bool explain_job(struct call *call, GError **error)
{
    g_autoptr(GArray) ids = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct job_id)), 1);
    struct job_id *id = &g_array_index(ids, struct job_id, 0);
    g_autoptr(json_t) jobs =
        job_id_parse(call->parameter, id, error) ? get_jobs(call, ids, error) : NULL;
    const json_t *job = json_array_get(jobs, 0);
    g_autoptr(json_t) forecast = NULL;

    if (jobs && !job)
        job_not_found(*id, error);
    if (!job)
        return false;
    const int state = enum_from_name(job_state_names, json_get_text(job, "state"));
    struct job_id asked;

    if (!job_stand_in(call->store, *id, &asked, error))
        return false;
    const bool stands_in = job_id_compare(asked, *id) != 0;
    const enum asking asking =
        state == JOB_PENDING || state == JOB_DISPATCHED || stands_in
            ? ask(call, json_pack("{s:s}", "why", job_id_format(asked).text), &forecast, error)
            : ASK_ANSWERED;

    if (asking != ASK_ANSWERED)
        return asking == ASK_PARKED;
    /* The sites are the same for every element, but the start is only that of the next. */
    if (stands_in && id->element != NO_ELEMENT)
        json_object_update_new(json_object_get(forecast, "forecast"),
                               json_pack("{s:n, s:n}", "expected_start", "expected_site"));
    return reply(call,
                 json_pack("{s:O, s:O, s:o, s:O?, s:b}", "id", json_object_get(job, "id"), "state",
                           json_object_get(job, "state"), "reason", reason_beside_forecast(job),
                           "forecast", json_object_get(forecast, "forecast"), "answered",
                           forecast != NULL));
}

/* The terms that the job would have, and its request checked against them. */
static struct terms *check_change(const struct call *call, struct job_id id, const char *queue,
                                  const char *account, const json_t *new_request,
                                  struct request *request, GError **error)
{
    g_autoptr(json_t) job = job_terms(call->store, &call->caller, id, error);
    const json_t *json = new_request ? new_request : json_object_get(job, "request");
    const struct outlook *outlook =
        job && request_from_json(json, UNKNOWN_REFUSED, request, error)
            ? outlook_get(call->store, request->reservation ? OUTLOOK_ENCLAVES : OUTLOOK_PLAIN,
                          error)
            : NULL;
    owned(terms) terms =
        outlook ? terms_load(call->store, json_get_int(job, "user_id"), call->caller.is_operator,
                             queue ? queue : json_get_text(job, "queue"), account, error)
                : NULL;

    if (!terms)
        return NULL;
    terms_fill_defaults(terms, &outlook->settings, outlook->sites, json, request);
    g_autoptr(json_t) note = terms_check(call->store, terms, outlook->sites, request, error);

    return note ? g_steal_pointer(&terms) : NULL;
}

bool modify_job(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);
    const json_t *new_request = reader_object(&in, "request");
    const char *queue = reader_text(&in, "queue", NAME_MAX_LENGTH);
    const char *account = reader_text(&in, "account", NAME_MAX_LENGTH);
    const int priority = (int)reader_int(&in, "priority", -SPEC_MAX_PRIORITY, SPEC_MAX_PRIORITY, 0);
    const int limit = (int)reader_int(&in, "array_limit", 0, INT_MAX, 0);
    auto_request request = REQUEST_INIT;
    struct job_change change = {.name = reader_text(&in, "name", SPEC_MAX_NAME_BYTES),
                                .priority = reader_any(&in, "priority") ? &priority : NULL,
                                .request = new_request ? &request : NULL,
                                .array_limit = reader_any(&in, "array_limit") ? &limit : NULL};
    owned(terms) terms = NULL;
    struct job_id id;

    if (change.name && !change.name[0])
        reader_reject(&in, "name", _("is empty"));
    if (!reader_end(&in, UNKNOWN_REFUSED) || !job_id_parse(call->parameter, &id, error))
        return false;
    if (new_request || queue || account) {
        terms = check_change(call, id, queue, account, new_request, &request, error);
        if (!terms)
            return false;
        change.queue = queue ? terms : NULL;
        change.account = account ? terms : NULL;
    }
    return job_modify(call->store, &call->caller, id, &change, error) && show_job(call, error);
}

bool signal_job(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);
    struct job_id id;

    reader_require(&in, "signal");
    const int signal = reader_signal(&in, "signal");

    return reader_end(&in, UNKNOWN_REFUSED) && job_id_parse(call->parameter, &id, error) &&
           job_signal(call->store, &call->caller, id, signal, error) && show_job(call, error);
}

bool migrate_job(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);
    const char *site = reader_text(&in, "site", NAME_MAX_LENGTH);
    struct job_id id;

    return reader_end(&in, UNKNOWN_REFUSED) && job_id_parse(call->parameter, &id, error) &&
           job_migrate(call->store, &call->caller, id, site, error) && show_job(call, error);
}

static json_t *bytes_to_json(GBytes *bytes)
{
    return json_from_data(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static bool reply_output(struct call *call, const struct output *output)
{
    return reply(call, json_pack("{s:i, s:s, s:o, s:o, s:b, s:b}", "attempt", output->attempt,
                                 "state", job_state_names[output->state], "stdout",
                                 bytes_to_json(output->data[STREAM_STDOUT]), "stderr",
                                 bytes_to_json(output->data[STREAM_STDERR]), "more",
                                 output->unread || output->expected, "done",
                                 job_state_is_final(output->state) && !output->unread));
}

bool read_output(struct call *call, GError **error)
{
    struct output_query query = {0};
    __attribute__((cleanup(output_clear))) struct output output = {0};
    int64_t attempt = 0, wait_s = 0;
    bool follow = false;

    if (!job_id_parse(call->parameter, &query.job, error) ||
        !query_int(call, "attempt", 0, INT_MAX, &attempt, error) ||
        !query_int(call, "stdout", 0, INT64_MAX, &query.offsets[STREAM_STDOUT], error) ||
        !query_int(call, "stderr", 0, INT64_MAX, &query.offsets[STREAM_STDERR], error) ||
        !query_int(call, "wait_s", 0, HTTP_MAX_WAIT_S, &wait_s, error) ||
        !query_bool(call, "follow", &follow, error))
        return false;
    query.attempt = (int)attempt;
    /* A new reader who will not follow wants all that has been written by now. */
    query.refresh = call->runs == 0 && !follow && attempt == 0;
    if (!output_read(call->store, &call->caller, &query, &output, error))
        return false;
    const bool quiet = g_bytes_get_size(output.data[STREAM_STDOUT]) == 0 &&
                       g_bytes_get_size(output.data[STREAM_STDERR]) == 0;

    return (quiet && !job_state_is_final(output.state) && (follow || output.expected) &&
            call_park(call, TOPIC_JOB, query.job.number, wait_s * 1000)) ||
           reply_output(call, &output);
}
