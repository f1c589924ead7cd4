/* sacct. A job that has started has one step, "batch", which holds what it used. */
#include "cli/compat/arguments.h"
#include "cli/compat/job_values.h"
#include "cli/compat/notation.h"
#include "cli/compat/selection.h"
#include "cli/compat/state.h"
#include "cli/view.h"
#include "common/text.h"
#include "common/units.h"

#include <stdio.h>

#define PLAIN_FORMAT "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode"
#define BRIEF_FORMAT "JobID,State,ExitCode"
#define STEP ".batch"

struct invocation {
    struct selection selection;
    const char *jobs, *states, *format, *start, *end, *delimiter, *units;
    const char *no_header, *brief, *no_steps, *all_users, *parsable, *parsable2, *help_format;
    const char *each_element;
    int64_t until;
};

static bool is_step(const json_t *row)
{
    return json_get_bool(row, "step");
}

/* Takes over `value`. */
static char *of_job(const json_t *row, char *value)
{
    if (is_step(row))
        g_clear_pointer(&value, g_free);
    return value;
}

static bool was_stopped(const json_t *row)
{
    return is_step(row) && (json_get_int(row, "signal") || state_of(row) == STATE_TIMEOUT) &&
           state_of(row) != STATE_OUT_OF_MEMORY;
}

static char *state(const json_t *row)
{
    return was_stopped(row) ? g_strdup(state_name(STATE_CANCELLED)) : job_state_name(row);
}

static char *exit_code(const json_t *row)
{
    return was_stopped(row) ? g_strdup_printf("0:%d", (int)json_get_int(row, "signal"))
                            : job_exit_code(row);
}

static char *end(const json_t *row)
{
    return notation_time(view_read_time(row, "finished_at"), NULL);
}

static char *elapsed_raw(const json_t *row)
{
    return job_number_text(job_elapsed_s(row));
}

static char *cpu_time(const json_t *row)
{
    return notation_duration(job_elapsed_s(row) * job_cpu_count(row));
}

static char *cpu_time_raw(const json_t *row)
{
    return job_number_text(job_elapsed_s(row) * job_cpu_count(row));
}

static char *total_cpu(const json_t *row)
{
    return notation_cpu_time(json_get_int(row, "cpu_ms"));
}

static char *max_rss(const json_t *row)
{
    const int64_t kib = json_get_int(row, "peak_memory_kib");

    return is_step(row) && kib ? notation_size(kib, (char)json_get_int(row, "unit")) : NULL;
}

static char *memory(const json_t *row)
{
    return of_job(row, job_memory_in(row, (char)json_get_int(row, "unit")));
}

static char *limit(const json_t *row)
{
    return of_job(row, job_limit(row));
}

static char *limit_raw(const json_t *row)
{
    return of_job(row, job_number_text((job_limit_s(row) + 59) / 60));
}

static char *reason(const json_t *row)
{
    return of_job(row, state_of(row) == STATE_PENDING ? job_reason(row) : g_strdup("None"));
}

static char *folder(const json_t *row)
{
    return of_job(row, job_folder(row));
}

static char *requested(const json_t *row)
{
    return of_job(row, job_resources(row));
}

static char *allocated(const json_t *row)
{
    return view_read_time(row, "started_at") ? job_resources(row) : NULL;
}

static char *step_tasks(const json_t *row)
{
    return is_step(row) ? g_strdup("1") : NULL;
}

static char *derived_exit_code(const json_t *row)
{
    return of_job(row, g_strdup("0:0"));
}

/* In the order in which names that are cut short find them. */
static const struct column_kind kinds[] = {
    {"Account", "account", .width = 10},
    {"AllocCPUS", NULL, job_cpus, .width = 10},
    {"AllocNodes", NULL, job_node_count, .width = 10, .of_attempt = true},
    {"AllocTRES", NULL, allocated, .width = 10, .of_attempt = true},
    {"Cluster", "site", .width = 10},
    {"Comment", .width = 14},
    {"Constraints", NULL, job_features, .width = 19},
    {"CPUTime", NULL, cpu_time, .width = 10},
    {"CPUTimeRAW", NULL, cpu_time_raw, .width = 10},
    {"DerivedExitCode", NULL, derived_exit_code, .width = 15},
    {"Elapsed", NULL, job_elapsed, .width = 10},
    {"ElapsedRaw", NULL, elapsed_raw, .width = 10},
    {"End", NULL, end, "Unknown", .width = 19},
    {"ExitCode", NULL, exit_code, .width = 8},
    {"JobID", "id", .width = -12},
    {"JobIDRaw", "id", .width = -12},
    {"JobName", "name", .width = 10},
    {"MaxRSS", NULL, max_rss, .width = 10, .of_attempt = true},
    {"NCPUS", NULL, job_cpus, .width = 10},
    {"NNodes", NULL, job_node_count, .width = 8, .of_attempt = true},
    {"NodeList", NULL, job_nodes, "None assigned", .width = 15, .of_attempt = true},
    {"NTasks", NULL, step_tasks, .width = 8},
    {"Partition", "queue", .width = 10},
    {"QOS", .width = 10},
    {"Reason", NULL, reason, .width = 22},
    {"ReqCPUS", NULL, job_cpus, .width = 8},
    {"ReqMem", NULL, memory, .width = 10},
    {"ReqNodes", NULL, job_node_count, .width = 8, .of_attempt = true},
    {"ReqTRES", NULL, requested, .width = 10, .of_attempt = true},
    {"Reservation", NULL, job_reservation, .width = 20},
    {"Start", NULL, job_start, "Unknown", .width = 19},
    {"State", NULL, state, .width = 10},
    {"Submit", NULL, job_submitted, .width = 19},
    {"SystemComment", "reason", .width = 14},
    {"Timelimit", NULL, limit, .width = 10},
    {"TimelimitRaw", NULL, limit_raw, .width = 10},
    {"TotalCPU", NULL, total_cpu, .width = 10, .of_attempt = true},
    {"User", "user", .width = 9},
    {"WorkDir", NULL, folder, .width = 20},
    /* Not measured. They are blank, as where Slurm gathers no such figures. */
    {"AveCPU", .width = 10},
    {"AveRSS", .width = 10},
    {"AveVMSize", .width = 10},
    {"MaxDiskRead", .width = 12},
    {"MaxDiskWrite", .width = 12},
    {"MaxVMSize", .width = 10},
    {NULL},
};

static bool parse(int argc, char **argv, struct invocation *in, GError **error)
{
    const char *no_effect;
    const struct tool_option options[] = {
        {"accounts", 'A', required_argument, &in->selection.accounts},
        {"allclusters", 'L', no_argument, &no_effect},
        {"allocations", 'X', no_argument, &in->no_steps},
        {"allusers", 'a', no_argument, &in->all_users},
        {"array", 0, no_argument, &in->each_element},
        {"brief", 'b', no_argument, &in->brief},
        {"clusters", 'M', required_argument, &in->selection.sites},
        {"delimiter", 0, required_argument, &in->delimiter},
        {"duplicates", 'D', no_argument},
        {"endtime", 'E', required_argument, &in->end},
        {"federation", 0, no_argument, &no_effect},
        {"format", 'o', required_argument, &in->format},
        {"helpformat", 'e', no_argument, &in->help_format},
        {"jobs", 'j', required_argument, &in->jobs},
        {"json", 0, no_argument},
        {"long", 'l', no_argument},
        {"name", 0, required_argument, &in->selection.names},
        {"nodelist", 'N', required_argument},
        {"noheader", 'n', no_argument, &in->no_header},
        {"parsable", 'p', no_argument, &in->parsable},
        {"parsable2", 'P', no_argument, &in->parsable2},
        {"partition", 'r', required_argument, &in->selection.queues},
        {"qos", 'q', required_argument},
        {"starttime", 'S', required_argument, &in->start},
        {"state", 's', required_argument, &in->states},
        {"truncate", 'T', no_argument},
        {"units", 0, required_argument, &in->units},
        {"user", 'u', required_argument, &in->selection.users},
        {NULL},
    };
    char **words = arguments_parse(argc, argv, options, error);

    if (!words)
        return false;
    if (in->units && (strlen(in->units) != 1 || !strchr("KMGTP", g_ascii_toupper(*in->units))))
        return fail(error, ERR_USAGE, _("--units is one of K, M, G, T and P"));
    if (in->all_users)
        in->selection.users = NULL;
    else if (!in->selection.users && !in->jobs)
        in->selection.users = g_get_user_name();
    if (g_strcmp0(in->selection.sites, "all") == 0)
        in->selection.sites = NULL;
    in->selection.each_element = in->each_element != NULL;
    return !*words || fail(error, ERR_USAGE, "Unknown arguments: %s", *words);
}

static bool choose_times(struct invocation *in)
{
    g_autoptr(GError) error = NULL;
    const char *start = in->start || in->jobs ? in->start : in->states ? "now" : "midnight";

    in->until = INT64_MAX;
    if ((!start || notation_parse_time(start, time_now(), &in->selection.finished_since, &error)) &&
        (!in->end || notation_parse_time(in->end, time_now(), &in->until, &error)))
        return true;
    print_note("%s", error->message);
    return false;
}

static bool choose(struct invocation *in, json_t *ids)
{
    g_autoptr(GString) list = g_string_new(in->jobs);

    g_string_replace(list, STEP, "", 0);

    g_autofree char *bad_id = selection_ids(list->str, ids);
    g_autofree char *bad_state =
        states_parse(in->states ? in->states : "all", &in->selection.states);

    if (bad_id)
        tool_say("fatal: Bad job/step specified: %s", bad_id);
    else if (bad_state)
        tool_say("fatal: unrecognized job state value '%s'", bad_state);
    in->selection.ids = in->jobs ? ids : NULL;
    return !bad_id && !bad_state && choose_times(in);
}

static json_t *step_of(json_t *job, const char *id)
{
    json_t *step = json_copy(job);

    json_object_update_new(step, json_pack("{ss ss sb sn sn sn}", "id", id, "name", "batch", "step",
                                           true, "queue", "user", "reason"));
    return step;
}

static json_t *add_steps(const struct invocation *in, const json_t *jobs)
{
    g_auto(GStrv) typed = tool_split(in->jobs);
    json_t *rows = json_array();
    json_t *job;
    size_t index;

    json_array_foreach (jobs, index, job) {
        g_autofree char *step = g_strconcat(json_get_text(job, "id"), STEP, NULL);

        if (view_read_time(job, "submitted_at") / 1000 > in->until / 1000)
            continue;
        json_object_set_new(job, "unit", json_integer(in->units ? g_ascii_toupper(*in->units) : 0));
        if (!names_have(typed, step))
            json_array_append(rows, job);
        if (!in->no_steps && state_of(job) != STATE_PENDING && view_read_time(job, "started_at"))
            json_array_append_new(rows, step_of(job, step));
    }
    return rows;
}

static struct columns *choose_columns(const struct invocation *in, GError **error)
{
    const char *usual = g_getenv("SACCT_FORMAT") ? g_getenv("SACCT_FORMAT") : PLAIN_FORMAT;
    const char *delimiter = in->delimiter ? in->delimiter : "|";

    return columns_for_report(kinds,
                              in->format  ? in->format
                              : in->brief ? BRIEF_FORMAT
                                          : usual,
                              in->parsable || in->parsable2 ? delimiter : NULL, !in->parsable2,
                              error);
}

int sacct_main(int argc, char **argv, GError **error)
{
    g_autoptr(json_t) ids = json_array();
    struct invocation in = {0};

    if (!parse(argc, argv, &in, error) || !choose(&in, ids))
        return EXIT_FAILURE;
    if (in.help_format) {
        for (const struct column_kind *kind = kinds; kind->heading; kind++)
            puts(kind->heading);
        return EXIT_SUCCESS;
    }

    owned(columns) columns = choose_columns(&in, error);
    in.selection.with_attempts = columns && columns_need_attempts(columns);

    owned(client) client = columns ? client_open(error) : NULL;
    g_autoptr(json_t) jobs = client ? selection_rows(client, &in.selection, error) : NULL;
    if (!jobs)
        return EXIT_FAILURE;

    g_autoptr(json_t) rows = add_steps(&in, jobs);
    columns_print(columns, rows, !in.no_header);
    return EXIT_SUCCESS;
}
