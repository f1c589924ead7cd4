/* Records have Slurm's keys in its order, less those that mean nothing in a federation. */
#include "cli/compat/records.h"

#include "cli/compat/job_values.h"
#include "cli/compat/notation.h"
#include "cli/compat/partitions.h"
#include "cli/compat/sbatch_job.h"
#include "cli/compat/selection.h"
#include "cli/compat/state.h"
#include "cli/query.h"
#include "common/command.h"
#include "common/spec.h"
#include "common/stream_name.h"
#include "common/units.h"

#include <stdio.h>

/* A heading that begins with this begins a line. A key without a value or `none` is left out. */
#define LINE "\n"

static const json_t *spec_of(const json_t *job)
{
    return json_object_get(job, "spec");
}

static char *id(const json_t *job)
{
    return json_get_text(job, "tasks") ? job_array_id(job) : g_strdup(json_get_text(job, "id"));
}

static char *array_id(const json_t *job)
{
    return strchr(json_get_text(job, "id"), '_') ? job_array_id(job) : NULL;
}

static char *throttle(const json_t *job)
{
    const int64_t limit = json_get_int(spec_of(job), "array_limit");

    return limit ? job_number_text(limit) : NULL;
}

static char *requeue(const json_t *job)
{
    return job_number_text(json_get_bool(spec_of(job), "requeue"));
}

static char *restarts(const json_t *job)
{
    const int64_t attempts = (int64_t)json_array_size(json_object_get(job, "attempts"));

    return job_number_text(MAX(attempts - 1, 0));
}

static char *memory_per(const json_t *job, const char *scope)
{
    return g_strcmp0(json_get_text(json_object_get(job, "request"), "memory_per"), scope) == 0
               ? job_min_memory(job)
               : NULL;
}

static char *memory_per_cpu(const json_t *job)
{
    return memory_per(job, "cpu");
}

static char *memory_per_node(const json_t *job)
{
    return memory_per(job, "node");
}

static char *command(const json_t *job)
{
    const json_t *words = json_object_get(spec_of(job), "command");
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < json_array_size(words); i++)
        g_string_append_printf(text, i ? " %s" : "%s", json_string_value(json_array_get(words, i)));
    return g_string_free(text, g_str_equal(text->str, NAME_OF_WRAP));
}

static char *stream_path(const json_t *job, const char *pattern)
{
    g_autofree char *folder = job_folder(job);
    g_autofree char *node = job_first_node(job);
    g_autofree char *own_id = id(job);
    const struct stream_facts facts = {
        enum_from_name(dialect_names, json_get_text(spec_of(job), "dialect")), own_id,
        json_get_text(job, "name"), json_get_text(job, "user"), node ? node : "%N"};
    g_autofree char *name = pattern && folder ? stream_name_expand(pattern, &facts) : NULL;

    return name ? g_canonicalize_filename(name, folder) : NULL;
}

static char *stdout_path(const json_t *job)
{
    return stream_path(job, json_get_text(spec_of(job), "stdout_name"));
}

static char *stderr_path(const json_t *job)
{
    const char *pattern = json_get_text(spec_of(job), "stderr_name");

    return pattern ? stream_path(job, pattern) : stdout_path(job);
}

static char *notes(const json_t *job)
{
    return g_strdup(json_get_text(json_object_get(spec_of(job), "env"), NOTES_VARIABLE));
}

static const struct column_kind job_keys[] = {
    {"JobId", NULL, id},
    {"ArrayJobId", NULL, array_id},
    {"ArrayTaskId", NULL, job_task_id},
    {"ArrayTaskThrottle", NULL, throttle},
    {"JobName", "name"},
    {LINE "UserId", "user"},
    {LINE "Nice", NULL, job_nice},
    {"Account", "account", NULL, "(null)"},
    {LINE "JobState", NULL, job_state_name},
    {"Reason", NULL, job_reason},
    {"Dependency", NULL, job_dependencies, "(null)"},
    {LINE "Requeue", NULL, requeue},
    {"Restarts", NULL, restarts},
    {"BatchFlag", NULL, NULL, "1"},
    {"ExitCode", NULL, job_exit_code},
    {LINE "RunTime", NULL, job_elapsed},
    {"TimeLimit", NULL, job_limit},
    {LINE "SubmitTime", NULL, job_submitted},
    {LINE "StartTime", NULL, job_start, "Unknown"},
    {"EndTime", NULL, job_end, "Unknown"},
    {LINE "Partition", "queue"},
    {"Cluster", "site"},
    {"ClusterJobId", "local_id"},
    {LINE "NodeList", NULL, job_nodes, ""},
    {LINE "BatchHost", NULL, job_first_node},
    {LINE "NumNodes", NULL, job_node_count},
    {"NumCPUs", NULL, job_cpus},
    {"NumTasks", NULL, job_tasks},
    {"CPUs/Task", NULL, job_cpus_per_task},
    {LINE "TRES", NULL, job_resources},
    {LINE "MinCPUsNode", NULL, job_cpus_per_task},
    {"MinMemoryNode", NULL, memory_per_node},
    {"MinMemoryCPU", NULL, memory_per_cpu},
    {LINE "Features", NULL, job_features, "(null)"},
    {LINE "Reservation", NULL, job_reservation},
    {LINE "Licenses", NULL, job_licences, "(null)"},
    {LINE "Command", NULL, command, "(null)"},
    {LINE "WorkDir", NULL, job_folder, "(null)"},
    {LINE "AdminComment", NULL, notes},
    {LINE "SystemComment", "reason"},
    {LINE "StdErr", NULL, stderr_path},
    {LINE "StdIn", NULL, NULL, "/dev/null"},
    {LINE "StdOut", NULL, stdout_path},
    {LINE "TresPerNode", NULL, job_gres},
    {NULL},
};

static void print_record(const struct column_kind *keys, const json_t *row, enum record_form form)
{
    for (const struct column_kind *key = keys; key->heading; key++) {
        const bool new_line = key->heading[0] == LINE[0];
        g_autofree char *value = column_value(key, row);

        if (key > keys && (*value || key->none))
            fputs(new_line && form == RECORD_LINES ? "\n   " : " ", stdout);
        if (*value || key->none)
            printf("%s=%s", key->heading + new_line, value);
    }
    fputs(form == RECORD_LINES ? "\n\n" : "\n", stdout);
}

static bool show_job(struct client *client, json_t *row, enum record_form form, GError **error)
{
    g_autofree char *own_id = id(row);
    g_autoptr(json_t) job = query_job(client, own_id, error);

    if (!job)
        return false;
    json_object_update_missing(row, job);
    job_take_last_attempt(row, job);
    print_record(job_keys, row, form);
    return true;
}

bool records_show_jobs(struct client *client, const char *typed, enum record_form form,
                       GError **error)
{
    g_autoptr(json_t) ids = json_array();
    g_autofree char *bad_id = typed ? selection_ids(typed, ids) : NULL;
    const struct selection selection = {.ids = typed ? ids : NULL,
                                        .states = STATES_ALL,
                                        .finished_since =
                                            typed ? 0 : time_now() - SELECTION_RECENT_MS};
    g_autoptr(json_t) rows = bad_id ? NULL : selection_rows(client, &selection, error);
    json_t *row;
    size_t index;

    if (bad_id || (typed && rows && json_array_size(rows) == 0)) {
        print_note("%s error: Invalid job id specified",
                   bad_id ? "scontrol_print_job" : "slurm_load_jobs");
        return false;
    }
    if (rows && json_array_size(rows) == 0)
        puts("No jobs in the system");
    json_array_foreach (rows, index, row) {
        if (!show_job(client, row, form, error))
            return false;
    }
    return rows != NULL;
}

static char *is_default(const json_t *queue)
{
    return g_strdup(json_get_bool(queue, "default") ? "YES" : "NO");
}

static char *duration_in(const json_t *queue, const char *field)
{
    return json_get_int(queue, field) ? notation_duration(json_get_int(queue, field)) : NULL;
}

static char *default_time(const json_t *queue)
{
    return duration_in(queue, "default_time_s");
}

static char *max_time(const json_t *queue)
{
    return duration_in(queue, "max_time_s");
}

static char *node_list(const json_t *queue)
{
    return partitions_node_list(json_object_get(queue, "nodes"));
}

static char *total_cpus(const json_t *queue)
{
    return job_number_text(partitions_sum(json_object_get(queue, "nodes"), "cpus"));
}

static char *total_nodes(const json_t *queue)
{
    return job_number_text((int64_t)json_array_size(json_object_get(queue, "nodes")));
}

static const struct column_kind partition_keys[] = {
    {"PartitionName", "name"},
    {LINE "Default", NULL, is_default},
    {LINE "DefaultTime", NULL, default_time, "NONE"},
    {LINE "MaxTime", NULL, max_time, "UNLIMITED"},
    {LINE "Nodes", NULL, node_list, ""},
    {LINE "PriorityTier", "tier"},
    {LINE "State", NULL, NULL, "UP"},
    {"TotalCPUs", NULL, total_cpus},
    {"TotalNodes", NULL, total_nodes},
    {LINE "DefMemPerCPU", "default_memory_mib_per_cpu"},
    {NULL},
};

bool records_show_partitions(struct client *client, const char *name, enum record_form form,
                             GError **error)
{
    g_autoptr(json_t) queues = partitions_load(client, name, NULL, error);
    const json_t *queue;
    size_t index;

    json_array_foreach (queues, index, queue) {
        print_record(partition_keys, queue, form);
    }
    if (queues && name && json_array_size(queues) == 0)
        printf("Partition %s not found\n", name);
    return json_array_size(queues) > 0;
}
