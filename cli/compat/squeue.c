/* squeue. */
#include "cli/compat/allocation.h"
#include "cli/compat/arguments.h"
#include "cli/compat/job_values.h"
#include "cli/compat/notation.h"
#include "cli/compat/selection.h"
#include "cli/compat/state.h"
#include "cli/query.h"
#include "cli/view.h"
#include "common/spec.h"
#include "common/units.h"

#include <stdio.h>

enum { FORECASTS_MAX = 20 };

#define PLAIN_FORMAT "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R"
#define LONG_FORMAT "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
#define START_FORMAT "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R"

struct invocation {
    struct selection selection;
    const char *jobs, *states, *format, *named_format, *sort;
    const char *no_header, *lengthy, *start, *each_element, *me, *iterate;
};

static char *time_used(const json_t *job)
{
    return notation_brief_duration(job_elapsed_s(job));
}

static char *time_limit(const json_t *job)
{
    return notation_brief_duration(job_limit_s(job));
}

static char *time_left(const json_t *job)
{
    return notation_brief_duration(MAX(job_limit_s(job) - job_elapsed_s(job), 0));
}

static char *start_time(const json_t *job)
{
    const int64_t expected = view_read_time(job, "expected_start");

    return expected ? notation_time(expected, NULL) : job_start(job);
}

static char *nodes_or_reason(const json_t *job)
{
    const char *reason = state_reason(job);

    return g_str_equal(reason, "None") ? job_nodes(job) : g_strdup_printf("(%s)", reason);
}

/* Slurm's is 0 for a held job, and otherwise higher for those that go first. */
static char *priority(const json_t *job)
{
    return job_number_text(
        job_state_of(job) == JOB_HELD ? 0 : json_get_int(job, "priority") + SPEC_MAX_PRIORITY + 1);
}

static const struct column_kind kinds[] = {
    {"ACCOUNT", "account", NULL, "(null)", 'a'},
    {"TRES_PER_NODE", NULL, job_gres, "N/A", 'b', .name = "tres-per-node"},
    {"MIN_CPUS", NULL, job_cpus_per_task, NULL, 'c', .name = "MinCpus"},
    {"END_TIME", NULL, job_end, "N/A", 'e', .name = "EndTime"},
    {"FEATURES", NULL, job_features, "(null)", 'f', .name = "Feature"},
    {"JOBID", "id", NULL, NULL, 'i', .name = "JobArrayID"},
    {"NAME", "name", NULL, NULL, 'j'},
    {"COMMENT", NULL, NULL, "(null)", 'k'},
    {"TIME_LIMIT", NULL, time_limit, NULL, 'l', .name = "TimeLimit", .whole = true},
    {"MIN_MEMORY", NULL, job_min_memory, NULL, 'm', .name = "MinMemory"},
    {"QOS", NULL, NULL, "(null)", 'q'},
    {"REASON", NULL, job_reason, NULL, 'r'},
    {"ST", NULL, job_state_code, NULL, 't', .name = "StateCompact"},
    {"USER", "user", NULL, NULL, 'u', .name = "UserName"},
    {"RESERVATION", NULL, job_reservation, "(null)", 'v'},
    {"NICE", NULL, job_nice, NULL, 'y'},
    {"JOBID", NULL, job_array_id, NULL, 'A'},
    {"EXEC_HOST", NULL, job_first_node, "n/a", 'B', .name = "BatchHost", .of_attempt = true},
    {"CPUS", NULL, job_cpus, NULL, 'C', .name = "NumCPUs"},
    {"NODES", NULL, job_node_count, NULL, 'D', .name = "NumNodes", .of_attempt = true},
    {"DEPENDENCY", NULL, job_dependencies, "(null)", 'E'},
    {"ARRAY_JOB_ID", NULL, job_array_id, NULL, 'F', .name = "ArrayJobID"},
    {"ARRAY_TASK_ID", NULL, job_task_id, "N/A", 'K', .name = "ArrayTaskID"},
    {"TIME_LEFT", NULL, time_left, NULL, 'L', .name = "TimeLeft", .whole = true},
    {"TIME", NULL, time_used, NULL, 'M', .name = "TimeUsed", .whole = true},
    {"NODELIST", NULL, job_nodes, NULL, 'N', .of_attempt = true},
    {"PARTITION", "queue", NULL, NULL, 'P'},
    {"PRIORITY", NULL, priority, NULL, 'Q', .name = "PriorityLong"},
    {"PRIORITY", NULL, priority, NULL, 'p'},
    {"NODELIST(REASON)", NULL, nodes_or_reason, NULL, 'R', .name = "ReasonList",
     .of_attempt = true},
    {"START_TIME", NULL, start_time, "N/A", 'S', .name = "StartTime"},
    {"STATE", NULL, job_state_name, NULL, 'T'},
    {"SUBMIT_TIME", NULL, job_submitted, NULL, 'V', .name = "SubmitTime"},
    {"LICENSES", NULL, job_licences, "(null)", 'W'},
    {"SCHEDNODES", NULL, NULL, "(null)", 'Y'},
    {"WORK_DIR", NULL, job_folder, "(null)", 'Z', .name = "WorkDir"},
    {"CLUSTER", "site", NULL, "N/A"},
    {"CPUS_PER_TASK", NULL, job_cpus_per_task, .name = "cpus-per-task"},
    {"SYSTEM_COMMENT", "reason", NULL, "(null)"},
    {"TASKS", NULL, job_tasks, .name = "NumTasks"},
    {"TRES_ALLOC", NULL, job_resources, .name = "tres-alloc", .of_attempt = true},
    {NULL},
};

static bool parse(int argc, char **argv, struct invocation *in, GError **error)
{
    const char *no_effect;
    const struct tool_option options[] = {
        {"account", 'A', required_argument, &in->selection.accounts, "SQUEUE_ACCOUNT"},
        {"all", 'a', no_argument, &no_effect},
        {"array", 'r', no_argument, &in->each_element, "SQUEUE_ARRAY"},
        {"clusters", 'M', required_argument, &in->selection.sites},
        {"federation", 0, no_argument, &no_effect},
        {"format", 'o', required_argument, &in->format},
        {"Format", 'O', required_argument, &in->named_format},
        {"iterate", 'i', required_argument, &in->iterate},
        {"jobs", 'j', optional_argument, &in->jobs},
        {"json", 0, no_argument},
        {"licenses", 'L', required_argument},
        {"long", 'l', no_argument, &in->lengthy},
        {"me", 0, no_argument, &in->me},
        {"name", 'n', required_argument, &in->selection.names, "SQUEUE_NAMES"},
        {"nodelist", 'w', required_argument},
        {"noheader", 'h', no_argument, &in->no_header},
        {"partition", 'p', required_argument, &in->selection.queues, "SQUEUE_PARTITION"},
        {"qos", 'q', required_argument},
        {"reservation", 'R', required_argument},
        {"sort", 'S', required_argument, &in->sort, "SQUEUE_SORT"},
        {"start", 0, no_argument, &in->start},
        {"states", 't', required_argument, &in->states, "SQUEUE_STATES"},
        {"steps", 's', optional_argument},
        {"users", 'u', required_argument, &in->selection.users, "SQUEUE_USERS"},
        {"yaml", 0, no_argument},
        {NULL},
    };
    char **words = arguments_parse(argc, argv, options, error);

    if (!words)
        return false;
    if (in->jobs && !*in->jobs)
        in->jobs = *words ? *words++ : NULL;
    if (in->me)
        in->selection.users = g_get_user_name();
    in->selection.each_element = in->each_element != NULL;
    return !*words || fail(error, ERR_USAGE, "Unrecognized option: %s", *words);
}

static bool choose(struct invocation *in, json_t *ids, GError **error)
{
    struct selection *selection = &in->selection;
    const char *usual = in->start ? "PD" : "PD,R,S";
    g_autofree char *bad_id = in->jobs ? selection_ids(in->jobs, ids) : NULL;
    g_autofree char *bad_state = states_parse(in->states ? in->states : usual, &selection->states);

    if (bad_id)
        return fail(error, ERR_USAGE, "Invalid job id: %s", bad_id);
    if (bad_state)
        return fail(error, ERR_USAGE, "Invalid job state specified: %s", bad_state);
    if (g_strcmp0(selection->sites, "all") == 0)
        selection->sites = NULL;
    selection->ids = in->jobs ? ids : NULL;
    return true;
}

static struct columns *choose_columns(const struct invocation *in, GError **error)
{
    const char *format = in->format, *named = in->named_format;

    if (!format && !named && !in->lengthy && !in->start) {
        format = g_getenv("SQUEUE_FORMAT");
        named = g_getenv("SQUEUE_FORMAT2");
    }
    if (named && !format)
        return columns_from_names(kinds, named, error);
    if (!format)
        format = in->start ? START_FORMAT : in->lengthy ? LONG_FORMAT : PLAIN_FORMAT;
    return columns_from_letters(kinds, format, error);
}

/* Each takes the scheduler's time, so only the first jobs get one. */
static void add_forecasts(struct client *client, const json_t *rows)
{
    for (size_t i = 0; i < MIN(json_array_size(rows), FORECASTS_MAX); i++) {
        json_t *row = json_array_get(rows, i);
        g_autofree char *path = route("jobs", json_get_text(row, "id"), "why");
        g_autoptr(json_t) why = json_get_text(row, "tasks") ? NULL : client_get(client, path, NULL);

        json_object_set(row, "expected_start",
                        json_object_get(json_object_get(why, "forecast"), "expected_start"));
    }
}

/* Slurm minds an unknown id only if it is the only one. */
static bool is_known(struct client *client, const json_t *ids, GError **error)
{
    const struct selection any = {.ids = ids, .states = STATES_ALL};
    g_autoptr(json_t) jobs = selection_jobs(client, &any, error);

    if (jobs && json_array_size(jobs) == 0)
        print_note("slurm_load_jobs error: Invalid job id specified");
    return json_array_size(jobs) > 0;
}

static bool show(struct client *client, struct invocation *in, struct columns *columns,
                 GError **error)
{
    const json_t *ids = in->selection.ids;

    in->selection.finished_since = ids ? 0 : time_now() - SELECTION_RECENT_MS;
    in->selection.with_attempts = columns_need_attempts(columns);

    g_autoptr(json_t) rows = selection_rows(client, &in->selection, error);
    if (!rows ||
        (json_array_size(rows) == 0 && json_array_size(ids) == 1 && !is_known(client, ids, error)))
        return false;
    if (in->start)
        add_forecasts(client, rows);
    if (!columns_sort(kinds, in->sort ? in->sort : in->start ? "S" : "P,t,-p", rows, error))
        return false;
    if ((in->lengthy || in->iterate) && !in->no_header)
        tool_print_date();
    columns_print(columns, rows, !in->no_header);
    return true;
}

int squeue_main(int argc, char **argv, GError **error)
{
    g_auto(GStrv) typed = g_strdupv(argv);
    g_autoptr(json_t) ids = json_array();
    struct invocation in = {0};
    int64_t pause_s = 0;

    if (!parse(argc, argv, &in, error) || !choose(&in, ids, error) ||
        (in.iterate && !parse_integer(in.iterate, 1, DURATION_MAX_S, &pause_s, error)))
        return EXIT_FAILURE;
    allocation_ask_site(in.jobs, typed);

    owned(columns) columns = choose_columns(&in, error);
    owned(client) client = columns ? client_open(error) : NULL;
    while (client && show(client, &in, columns, error)) {
        if (!pause_s)
            return EXIT_SUCCESS;
        putchar('\n');
        fflush(stdout);
        g_usleep(pause_s * G_USEC_PER_SEC);
        client_renew(client);
    }
    return EXIT_FAILURE;
}
