/* `grid cancel`, `hold`, `release`, `requeue`, `discard`, `signal` and `migrate`. Jobs that are
 * chosen by a filter are the caller's own, even for an operator, unless --user names another. A
 * choice of states or of a site reaches only those elements of an array. */
#include "cli/commands.h"
#include "cli/notes.h"
#include "cli/query.h"
#include "cli/tally.h"
#include "cli/view.h"
#include "common/text.h"
#include "common/units.h"

enum { MAX_IDS_TOLD = 20 };

struct action {
    const char *path;
    enum repeat repeat;
    const char *states; /* those that it applies to */
    bool revives;       /* takes --with-dependants and --hold */
    bool discards;      /* it is for whole jobs, and leaves their states alone */
};

/* What is asked of the centre. */
struct deed {
    const struct action *action;
    GStrv states; /* borrowed; NULL for any */
    gboolean with_dependants;
    gboolean hold;
    bool json;
};

static void add_id(const json_t *job, void *ids)
{
    json_array_append(ids, json_object_get(job, "id"));
}

static void add_job(const json_t *job, void *jobs)
{
    json_array_append_new(jobs, json_copy((json_t *)job));
}

/* Of an array at a site, only some elements are there. */
static bool add_ids_at_site(struct client *client, const struct job_filter *filter, json_t *ids,
                            GError **error)
{
    g_autoptr(json_t) jobs = json_array();
    const json_t *job;
    size_t index;

    if (query_jobs(client, filter, add_job, jobs, error) < 0)
        return false;
    json_array_foreach (jobs, index, job) {
        const struct job_filter elements = {.states = filter->states,
                                            .site = filter->site,
                                            .array = (char *)json_get_text(job, "id")};

        if (!job_is_array(job))
            add_id(job, ids);
        else if (query_jobs(client, &elements, add_id, ids, error) < 0)
            return false;
    }
    return true;
}

struct discarding {
    char *const *states;
    json_t *ids;
};

/* An array is listed under the state of any element, but is discarded as a whole. */
static void add_id_to_discard(const json_t *job, void *context)
{
    const struct discarding *discarding = context;

    if (names_have(discarding->states, json_get_text(job, "state")) &&
        !json_get_text(job, "expired_at"))
        add_id(job, discarding->ids);
}

static bool add_ids(struct client *client, const struct action *action,
                    const struct job_filter *filter, json_t *ids, GError **error)
{
    if (action->discards)
        return query_jobs(client, filter, add_id_to_discard,
                          &(struct discarding){filter->states, ids}, error) >= 0;
    if (filter->site)
        return add_ids_at_site(client, filter, ids, error);
    return query_jobs(client, filter, add_id, ids, error) >= 0;
}

static json_t *ids_by_filter(struct client *client, const struct action *action,
                             struct job_filter *filter, GError **error)
{
    g_autoptr(json_t) ids = json_array();

    if (!filter->states)
        filter->states = g_strsplit(action->states, ",", -1);
    if (!filter->user)
        filter->user = query_user(client, error);
    if (!filter->user || !add_ids(client, action, filter, ids, error))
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

static void print_state(const json_t *job, int64_t changed)
{
    const char *id = json_get_text(job, "id");

    if (job_is_array(job)) {
        const struct tally tally = tally_of(job);
        g_autofree char *counts = tally_describe(&tally);

        print_note(ngettext("done for %ld element; job %s now has %s",
                            "done for %ld elements; job %s now has %s", changed),
                   (long)changed, id, counts);
    } else if (json_get_text(job, "reason")) {
        print_note(_("job %s is %s (%s)"), id, json_get_text(job, "state"),
                   json_get_text(job, "reason"));
    } else {
        print_note(_("job %s is %s"), id, json_get_text(job, "state"));
    }
}

static void print_outcome(const struct deed *deed, const json_t *jobs, int64_t changed,
                          bool refused)
{
    const long count =
        deed->states || deed->action->discards ? changed : (long)json_array_size(jobs);

    if (count == 0 && !refused)
        print_note(_("no job matches, or needs the change"));
    if (deed->action->discards && count > 0)
        print_note(ngettext("the files of %ld job are being removed",
                            "the files of %ld jobs are being removed", count),
                   count);
    else if (json_array_size(jobs) == 1 && count > 0)
        print_state(json_array_get(jobs, 0), changed);
    else if (count > 0)
        print_note(ngettext("done for %ld job", "done for %ld jobs", count), count);
}

/* The centre has already judged the nearest dependants anew. */
static void note_fallen_again(struct client *client, const json_t *revived)
{
    g_autoptr(json_t) ids = query_id_page(revived, 0);
    g_autoptr(json_t) jobs = query_await(client, ids, 0, NULL);
    owned(notes) notes = notes_new();
    const json_t *job;
    size_t index;

    json_array_foreach (jobs, index, job) {
        if (job_state_of(job) == JOB_CANCELLED && json_get_text(job, "reason"))
            notes_say(notes, _("job %s is cancelled again: %s"), json_get_text(job, "id"),
                      json_get_text(job, "reason"));
    }
}

static void note_revived(struct client *client, const json_t *revived)
{
    const size_t count = json_array_size(revived);
    g_autofree char *ids = count <= MAX_IDS_TOLD ? view_list(revived) : NULL;

    if (count == 0) {
        print_note(_("no dependant had to be revived"));
        return;
    }
    print_note(ngettext("revived %zu dependant%s%s", "revived %zu dependants%s%s", count), count,
               ids ? ": " : "", ids ? ids : "");
    note_fallen_again(client, revived);
}

static json_t *body_for(const struct deed *deed, const json_t *ids, size_t start)
{
    return json_pack("{so so* so* so*}", "ids", query_id_page(ids, start), "states",
                     deed->states ? json_from_strings(deed->states) : NULL, "with_dependants",
                     deed->with_dependants ? json_true() : NULL, "hold",
                     deed->hold ? json_true() : NULL);
}

static bool act(struct client *client, const struct deed *deed, const json_t *ids, GError **error)
{
    g_autoptr(json_t) jobs = json_array();
    g_autoptr(json_t) revived = json_array();
    g_autoptr(GError) refusal = NULL;
    int64_t changed = 0;

    for (size_t start = 0; start < json_array_size(ids); start += IDS_PER_REQUEST) {
        g_autoptr(json_t) reply =
            client_send(client, "POST", deed->action->path, body_for(deed, ids, start),
                        deed->action->repeat, error);

        if (!reply)
            return false;
        json_array_extend(jobs, json_object_get(reply, "jobs"));
        json_array_extend(revived, json_object_get(reply, "revived"));
        changed += json_get_int(reply, "changed");
        take_refusals(json_object_get(reply, "refused"), deed->json, &refusal);
    }
    if (deed->json)
        print_json(jobs);
    else if (json_array_size(ids) == 0)
        print_note(_("no job matches"));
    else
        print_outcome(deed, jobs, changed, refusal != NULL);
    if (deed->with_dependants && json_array_size(jobs) > 0)
        note_revived(client, revived);
    if (!refusal)
        return true;
    g_propagate_error(error, g_steal_pointer(&refusal));
    return false;
}

static bool check_choice(const struct job_filter *filter, bool has_ids, GError **error)
{
    const bool by_trait = filter->all || filter->name || filter->user || filter->site;

    if (has_ids ? !by_trait : by_trait || filter->states)
        return true;
    error_set(error, ERR_USAGE, _("give either job ids, or --name, --state or --all"));
    error_hint(error, _("See \"%s --help\"."), g_get_prgname());
    return false;
}

static int action_run(const struct action *action, const struct command *command, int argc,
                      char **argv, GError **error)
{
    auto_job_filter filter = {0};
    auto_state_choice choice = {0};
    struct deed deed = {action};
    const GOptionEntry options[] = {
        {"all", 0, 0, G_OPTION_ARG_NONE, &filter.all, N_("All your jobs that this applies to")},
        {"name", 0, 0, G_OPTION_ARG_FILENAME, &filter.name, N_("Your jobs of this name"), "TEXT"},
        STATE_OPTIONS(choice, N_("Only jobs, and elements of arrays, in these states")),
        {"site", 0, 0, G_OPTION_ARG_FILENAME, &filter.site, N_("Your jobs at this site"), "NAME"},
        {"user", 0, 0, G_OPTION_ARG_FILENAME, &filter.user,
         N_("This user's jobs in place of yours (for operators)"), "NAME"},
        {action->revives ? "with-dependants" : NULL, 0, 0, G_OPTION_ARG_NONE, &deed.with_dependants,
         N_("Also revive the jobs that were cancelled for their sake")},
        {"hold", 0, 0, G_OPTION_ARG_NONE, &deed.hold,
         N_("Only finished jobs, and hold them, so that `grid modify` can change them first")},
        {"with-dependents", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &deed.with_dependants},
        {NULL},
    };
    const struct command_syntax syntax = {options, 0, -1, .json = &deed.json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);

    if (!arguments || !state_choice_settle(&choice, error))
        return COMMAND_FAILED;
    if (action->discards && choice.list && arguments[0]) {
        error_set(error, ERR_USAGE, _("give either job ids, or --name, --state or --all"));
        return COMMAND_FAILED;
    }
    filter.states = choice.list ? g_strsplit(choice.list, ",", -1) : NULL;

    owned(client) client =
        check_choice(&filter, arguments[0] != NULL, error) ? client_open(error) : NULL;
    if (!client)
        return COMMAND_FAILED;

    g_autoptr(json_t) ids =
        arguments[0] ? query_ids(arguments, error) : ids_by_filter(client, action, &filter, error);
    deed.states = action->discards ? NULL : filter.states;
    return ids && act(client, &deed, ids, error) ? EXIT_DONE : COMMAND_FAILED;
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
                                          "running,completed,failed,timeout,cancelled", true};

    return action_run(&requeue, command, argc, argv, error);
}

int discard_run(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct action discard = {"/v1/jobs/discard", REPEAT_SAFE,
                                          "completed,failed,timeout,cancelled", .discards = true};

    return action_run(&discard, command, argc, argv, error);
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

int migrate_run(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *site = NULL;
    struct job_id id;
    bool json;
    const GOptionEntry options[] = {
        {"site", 0, 0, G_OPTION_ARG_FILENAME, &site, N_("To this site, and not to any other"),
         "NAME"},
        {NULL},
    };
    const struct command_syntax syntax = {options, 1, 1, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);

    if (!arguments || !job_id_parse(arguments[0], &id, error) ||
        (site && !text_check_name(site, error)))
        return COMMAND_FAILED;

    g_autofree char *path = route("jobs", arguments[0], "migrate");
    g_autoptr(json_t) job =
        client_call("POST", path, json_pack("{ss*}", "site", site), REPEAT_UNSAFE, error);
    if (!job)
        return COMMAND_FAILED;
    if (json)
        print_json(job);
    else
        print_state(job, 1);
    return EXIT_DONE;
}
