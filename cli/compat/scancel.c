/* scancel. As in Slurm, a job that is unknown or has ended is no error unless it is signalled. */
#include "cli/compat/arguments.h"
#include "cli/compat/control.h"
#include "cli/compat/selection.h"
#include "cli/compat/state.h"
#include "common/units.h"

#include <signal.h>

struct invocation {
    struct selection selection;
    const char *sites, *states, *signal, *me, *quiet, *verbose;
    bool filtered;
};

static char **parse(int argc, char **argv, struct invocation *in, GError **error)
{
    struct selection *selection = &in->selection;
    const char *no_effect;
    const struct tool_option options[] = {
        {"account", 'A', required_argument, &selection->accounts, "SCANCEL_ACCOUNT"},
        {"batch", 'b', no_argument, &no_effect},
        {"clusters", 'M', required_argument, &in->sites},
        {"ctld", 0, no_argument, &no_effect},
        {"full", 'f', no_argument, &no_effect},
        {"interactive", 'i', no_argument},
        {"jobname", 0, required_argument, &selection->names},
        {"me", 0, no_argument, &in->me},
        {"name", 'n', required_argument, &selection->names, "SCANCEL_NAME"},
        {"nodelist", 'w', required_argument},
        {"partition", 'p', required_argument, &selection->queues, "SCANCEL_PARTITION"},
        {"qos", 'q', required_argument},
        {"quiet", 'Q', no_argument, &in->quiet},
        {"reservation", 'R', required_argument},
        {"signal", 's', required_argument, &in->signal},
        {"state", 't', required_argument, &in->states, "SCANCEL_STATE"},
        {"user", 'u', required_argument, &selection->users, "SCANCEL_USER"},
        {"verbose", 'v', no_argument, &in->verbose},
        {NULL},
    };
    char **words = arguments_parse(argc, argv, options, error);

    if (in->me)
        selection->users = g_get_user_name();
    in->filtered = selection->accounts || selection->names || selection->queues ||
                   selection->users || in->states;
    return words;
}

static bool choose(struct invocation *in, char *const *words, json_t *ids, GError **error)
{
    struct selection *selection = &in->selection;
    g_autofree char *bad_state =
        states_parse(in->states ? in->states : "PD,R,S", &selection->states);

    if (bad_state || !selection->states || selection->states & ~STATES_UNFINISHED) {
        print_note("Invalid job state specified: %s", in->states);
        print_note("Valid job states are PENDING, RUNNING, and SUSPENDED");
        return false;
    }
    if (in->sites && !g_str_equal(in->sites, "all"))
        return fail(error, ERR_UNSUPPORTED,
                    _("--clusters can only be \"all\", since an id is the federation's"));
    if (!*words && !in->filtered)
        return fail(error, ERR_USAGE, "No job identification provided");
    /* An operator's filter must not reach everyone's jobs by accident. */
    if (!*words && !selection->users)
        selection->users = g_get_user_name();
    selection->ids = *words ? ids : NULL;
    for (; *words; words++) {
        g_autofree char *bad_id = selection_ids(*words, ids);

        if (bad_id)
            return fail(error, ERR_USAGE, "Invalid job id %s", bad_id);
    }
    return true;
}

static json_t *ids_of(json_t *taken_jobs)
{
    g_autoptr(json_t) jobs = taken_jobs;
    json_t *ids = jobs ? json_array() : NULL;
    const json_t *job;
    size_t index;

    json_array_foreach (jobs, index, job) {
        json_array_append(ids, json_object_get(job, "id"));
    }
    return ids;
}

static void complain(const char *id, const char *text)
{
    tool_complain("Kill job error on job id %s: %s", id, text);
}

static bool cancel(struct client *client, const struct invocation *in, json_t *typed,
                   GError **error)
{
    g_autoptr(json_t) ids =
        in->filtered ? ids_of(selection_jobs(client, &in->selection, error)) : json_incref(typed);
    const unsigned states = in->states ? states_in_federation(in->selection.states) : 0;
    g_autoptr(json_t) refused = ids ? control_act(client, "cancel", ids, states, error) : NULL;
    bool done = refused != NULL;
    const json_t *item;
    size_t index;

    json_array_foreach (in->verbose ? ids : NULL, index, item) {
        tool_say("Terminating job %s", json_string_value(item));
    }
    json_array_foreach (refused, index, item) {
        const bool unknown = control_refusal_is(item, ERR_NOT_FOUND);
        const bool ended = control_refusal_is(item, ERR_WRONG_STATE);

        done = done && (unknown || ended);
        if (in->verbose || (!unknown && !ended))
            complain(json_get_text(item, "id"), ended ? "Job/step already completing or completed"
                                                      : control_refusal_text(item));
    }
    return done;
}

static bool has_row_for(const json_t *ids, const char *id)
{
    const json_t *item;
    size_t index;

    json_array_foreach (ids, index, item) {
        const char *found = json_string_value(item);

        if (g_str_has_prefix(found, id) && (!found[strlen(id)] || found[strlen(id)] == '_'))
            return true;
    }
    return false;
}

static bool signal_all(struct client *client, struct invocation *in, int signal, GError **error)
{
    in->selection.states &= 1U << STATE_RUNNING;

    g_autoptr(json_t) ids = ids_of(selection_rows(client, &in->selection, error));
    bool done = ids != NULL;
    const json_t *id;
    size_t index;

    json_array_foreach (ids, index, id) {
        g_autofree char *path = route("jobs", json_string_value(id), "signal");
        g_autoptr(GError) cause = NULL;
        g_autoptr(json_t) job =
            client_send(client, "POST", path, json_pack("{ss}", "signal", signal_name(signal)),
                        REPEAT_UNSAFE, &cause);

        if (!job)
            complain(json_string_value(id), cause->message);
        done = done && job;
    }
    json_array_foreach (ids && !in->filtered && !in->quiet ? in->selection.ids : NULL, index, id) {
        if (!has_row_for(ids, json_string_value(id))) {
            complain(json_string_value(id), "Invalid job id specified");
            done = false;
        }
    }
    return done;
}

int scancel_main(int argc, char **argv, GError **error)
{
    g_autoptr(json_t) ids = json_array();
    struct invocation in = {0};
    char **words = parse(argc, argv, &in, error);
    int signal = SIGKILL;

    if (!words || !choose(&in, words, ids, error))
        return EXIT_FAILURE;
    if (in.signal && !parse_signal(in.signal, &signal, NULL)) {
        print_note("Unknown job signal: %s", in.signal);
        return EXIT_FAILURE;
    }

    owned(client) client = client_open(error);
    return client && (signal == SIGKILL ? cancel(client, &in, ids, error)
                                        : signal_all(client, &in, signal, error))
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}
