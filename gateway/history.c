/* A summary may move from the log to a history file meanwhile, and is then told twice. The centre
 * minds neither that nor runs that it knows. */
#include "gateway/history.h"

#include "common/past_run.h"
#include "common/units.h"
#include "gateway/gateway.h"
#include "gateway/probe.h"

#include <stdio.h>

/* In case this machine's clock was off. */
enum { MARGIN_MS = 24 * 3600 * 1000 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

struct history {
    const struct gateway *gateway;
    int64_t since;
    json_t *present; /* runs */
    char *recent;    /* the journal's lines */
    GStrv files;
};

struct telling {
    const struct history *history;
    int64_t session;
    json_t *page;
};

static json_t *describe(const struct attempt *attempt)
{
    const struct order *order = attempt->order;
    g_autoptr(json_t) request = request_to_json(&order->spec->request);
    struct past_run run = {order->token, order->job, order->attempt, order->user};

    run.ended = attempt->acknowledged || attempt->finished || attempt->disowned;
    if (run.ended) {
        run.outcome =
            attempt->status.phase == PHASE_ENDED ? attempt->status.outcome : OUTCOME_CANCELLED;
        run.at = time_now();
    } else {
        run.started = attempt->evidence.claim.holder == CLAIMANT_RUNNER;
        run.cancelled = order->want == WANT_CANCEL && !attempt_is_preempted(attempt);
        run.name = order->spec->name ? order->spec->name : "job";
        run.request = request;
    }
    return past_run_to_json(&run);
}

struct history *history_new(const struct gateway *gateway, int64_t since)
{
    struct history *history = g_new0(struct history, 1);
    g_autoptr(GList) attempts = g_hash_table_get_values(gateway->attempts);

    history->gateway = gateway;
    history->since = since + clocks_site_ahead(&gateway->clocks) - MARGIN_MS;
    history->present = json_array();
    history->recent = g_strdup(journal_recent_history(gateway->journal));
    history->files = journal_history_files(gateway->journal, history->since);
    for (const GList *item = attempts; item; item = item->next) {
        const struct attempt *attempt = item->data;

        /* One that cannot have been submitted may be waiting for inputs that the centre has lost.
         */
        if (!order_is_probe(attempt->order) && attempt->order->job.number &&
            (attempt->intended || attempt->acknowledged || attempt->finished))
            json_array_append_new(history->present, describe(attempt));
    }
    return history;
}

void history_free(struct history *history)
{
    json_decref(history->present);
    g_free(history->recent);
    g_strfreev(history->files);
    g_free(history);
}

static bool send_page(const struct telling *telling, bool last, GError **error)
{
    const struct gateway *gateway = telling->history->gateway;
    g_autoptr(json_t) reply =
        clients_post(gateway->clients, gateway->session, "/v1/gateway/history",
                     json_pack("{s:I, s:o, s:b}", "session", (json_int_t)telling->session, "runs",
                               json_copy(telling->page), "last", last),
                     error);

    json_array_clear(telling->page);
    return reply != NULL;
}

static bool tell(const struct telling *telling, json_t *run, GError **error)
{
    json_array_append_new(telling->page, run);
    return json_array_size(telling->page) < HISTORY_MAX_RUNS || send_page(telling, false, error);
}

/* Passes over a line that a crash cut short, and those of probes. */
static bool tell_line(const struct telling *telling, const char *text, GError **error)
{
    g_autoptr(json_t) line = json_loads(text, 0, NULL);
    json_t *summary = json_object_get(line, "retired");
    struct past_run run;

    json_object_set(summary, "token", json_object_get(line, "token"));
    return !summary || !past_run_from_json(summary, &run, NULL) ||
           run.at < telling->history->since || g_strcmp0(run.user, PROBE_USER) == 0 ||
           tell(telling, past_run_to_json(&run), error);
}

static bool tell_file(const struct telling *telling, const char *path, GError **error)
{
    g_autoptr(FILE) file = fopen(path, "re");
    g_autofree char *line = NULL;
    size_t room = 0;

    while (file && getline(&line, &room, file) >= 0)
        if (!tell_line(telling, line, error))
            return false;
    return (file && !ferror(file)) || fail_errno(error, _("could not read %s"), path);
}

bool history_tell(const struct history *history, int64_t session, GError **error)
{
    g_autoptr(json_t) page = json_array();
    g_auto(GStrv) recent = g_strsplit(history->recent, "\n", -1);
    const struct telling telling = {history, session, page};
    bool told = true;

    for (size_t i = 0; told && i < json_array_size(history->present); i++)
        told = tell(&telling, json_incref(json_array_get(history->present, i)), error);
    for (char **line = recent; told && *line; line++)
        told = tell_line(&telling, *line, error);
    for (char **path = history->files; told && *path; path++)
        told = tell_file(&telling, *path, error);
    return told && send_page(&telling, true, error);
}
