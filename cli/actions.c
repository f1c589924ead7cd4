/* `grid cancel`, `hold`, `release`, `requeue` and `signal`. Jobs that are chosen by a filter are
 * the caller's own, even for an operator, unless --user names another. */
#include "cli/commands.h"
#include "cli/query.h"
#include "common/units.h"

struct action {
    const char *path;
    enum repeat repeat;
    const char *states; /* those that it applies to */
};

static bool has_filter(const struct job_filter *filter)
{
    return filter->all || filter->states || filter->name || filter->user || filter->site;
}

static void add_id(const json_t *job, void *ids)
{
    json_array_append(ids, json_object_get(job, "id"));
}

static json_t *ids_by_filter(struct client *client, const struct action *action,
                             struct job_filter *filter, GError **error)
{
    g_autoptr(json_t) ids = json_array();

    if (!filter->states)
        filter->states = g_strsplit(action->states, ",", -1);
    if (!filter->user)
        filter->user = query_user(client, error);
    if (!filter->user || query_jobs(client, filter, add_id, ids, error) < 0)
        return NULL;
    if (json_array_size(ids) > 0 || !filter->name)
        return g_steal_pointer(&ids);

    g_autofree char *states = g_strjoinv(", ", filter->states);
    error_set(error, ERR_NOT_FOUND, _("no job named \"%s\" matches"), filter->name);
    error_detail(error, _("Looked among the jobs of %s that are %s."), filter->user, states);
    return NULL;
}

/* The last refusal is the command's error, and those before it are printed as they come. */
static void take_refusals(const json_t *refused, bool json, GError **last)
{
    const json_t *refusal;
    size_t index;

    json_array_foreach (refused, index, refusal) {
        if (*last && json) {
            g_autoptr(json_t) body = error_to_json(*last);
            json_dumpf(body, stderr, JSON_COMPACT);
            fputc('\n', stderr);
        } else if (*last) {
            error_print(*last);
        }
        g_clear_error(last);
        error_from_json(last, refusal);
    }
}

static void print_states(const json_t *jobs)
{
    int count = (int)json_array_size(jobs);
    const json_t *job = json_array_get(jobs, 0);

    if (count == 1 && json_get_text(job, "reason"))
        print_note(_("job %s is %s (%s)"), json_get_text(job, "id"), json_get_text(job, "state"),
                   json_get_text(job, "reason"));
    else if (count == 1)
        print_note(_("job %s is %s"), json_get_text(job, "id"), json_get_text(job, "state"));
    else if (count > 1)
        print_note(ngettext("done for %d job", "done for %d jobs", count), count);
}

static bool act(struct client *client, const struct action *action, const json_t *ids, bool json,
                GError **error)
{
    g_autoptr(json_t) jobs = json_array();
    g_autoptr(GError) refusal = NULL;

    for (size_t start = 0; start < json_array_size(ids); start += IDS_PER_REQUEST) {
        g_autoptr(json_t) reply =
            client_send(client, "POST", action->path,
                        json_pack("{so}", "ids", query_id_page(ids, start)), action->repeat, error);

        if (!reply)
            return false;
        json_array_extend(jobs, json_object_get(reply, "jobs"));
        take_refusals(json_object_get(reply, "refused"), json, &refusal);
    }
    if (json)
        print_json(jobs);
    else if (json_array_size(ids) == 0)
        print_note(_("no job matches"));
    else
        print_states(jobs);
    if (!refusal)
        return true;
    g_propagate_error(error, g_steal_pointer(&refusal));
    return false;
}

static int action_run(const struct action *action, const struct command *command, int argc,
                      char **argv, GError **error)
{
    auto_job_filter filter = {0};
    gboolean dependants = false;
    bool json;
    const GOptionEntry options[] = {
        {"all", 0, 0, G_OPTION_ARG_NONE, &filter.all, N_("All your jobs that this applies to")},
        {"name", 0, 0, G_OPTION_ARG_FILENAME, &filter.name, N_("Your jobs of this name"), "TEXT"},
        {"state", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &filter.states,
         N_("Your jobs in these states"), "STATE,..."},
        {"site", 0, 0, G_OPTION_ARG_FILENAME, &filter.site, N_("Your jobs at this site"), "NAME"},
        {"user", 0, 0, G_OPTION_ARG_FILENAME, &filter.user,
         N_("This user's jobs in place of yours (for operators)"), "NAME"},
        {"with-dependants", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &dependants},
        {NULL},
    };
    const struct command_syntax syntax = {options, 0, -1, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);

    if (!arguments)
        return COMMAND_FAILED;
    if (dependants) {
        error_set(error, ERR_UNSUPPORTED, _("--%s is not supported"), "with-dependants");
        return COMMAND_FAILED;
    }
    if (has_filter(&filter) == (arguments[0] != NULL)) {
        error_set(error, ERR_USAGE, _("give either job ids, or --name, --state or --all"));
        error_hint(error, _("See \"%s --help\"."), g_get_prgname());
        return COMMAND_FAILED;
    }

    owned(client) client = client_open(error);
    if (!client)
        return COMMAND_FAILED;

    g_autoptr(json_t) ids =
        arguments[0] ? query_ids(arguments, error) : ids_by_filter(client, action, &filter, error);
    return ids && act(client, action, ids, json, error) ? EXIT_DONE : COMMAND_FAILED;
}

int cancel_run(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct action cancel = {"/v1/jobs/cancel", REPEAT_SAFE,
                                         "pending,held,dispatched,running,suspended"};

    return action_run(&cancel, command, argc, argv, error);
}

int hold_run(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct action hold = {"/v1/jobs/hold", REPEAT_SAFE, "pending,held,dispatched"};

    return action_run(&hold, command, argc, argv, error);
}

int release_run(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct action release = {"/v1/jobs/release", REPEAT_SAFE, "held"};

    return action_run(&release, command, argc, argv, error);
}

int requeue_run(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct action requeue = {"/v1/jobs/requeue", REPEAT_UNSAFE,
                                          "running,completed,failed,timeout,cancelled"};

    return action_run(&requeue, command, argc, argv, error);
}

int signal_run(const struct command *command, int argc, char **argv, GError **error)
{
    struct job_id id;
    int signal;
    bool json;
    const struct command_syntax syntax = {NULL, 2, 2, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);

    if (!arguments || !job_id_parse(arguments[0], &id, error) ||
        !parse_signal(arguments[1], &signal, error))
        return COMMAND_FAILED;

    g_autofree char *path = route("jobs", arguments[0], "signal");
    g_autoptr(json_t) job = client_call(
        "POST", path, json_pack("{ss}", "signal", signal_name(signal)), REPEAT_UNSAFE, error);
    if (!job)
        return COMMAND_FAILED;
    if (json)
        print_json(job);
    else
        print_note(_("signal %s is on its way to job %s"), signal_name(signal), arguments[0]);
    return EXIT_DONE;
}
