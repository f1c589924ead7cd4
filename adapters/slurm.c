/* Slurm, through sbatch, squeue, scancel, sinfo and scontrol. Needs no accounting, and rights only
 * to suspend and to reserve.
 *
 * Jobs are selected by user and name, or by an id that was looked up just before. Slurm may requeue
 * them: the second run finds the claim taken, and its restart count tells the gateway that the
 * holder is gone. */
#include "adapters/slurm_cluster.h"
#include "adapters/slurm_reserve.h"
#include "common/units.h"

#define CONFIG_LIFETIME (10 * G_TIME_SPAN_MINUTE)

static bool slurm_open(struct manager *manager, GError **error)
{
    /* These would hide the job from the gateway, or make it something other than one job. */
    static const char *const reserved[] = {
        "--array",     "-a",     "--wait",      "-W",      "--clusters", "-M",
        "--job-name",  "-J",     "-D",          "--chdir", "-o",         "--output",
        "--test-only", "--wrap", "--partition", "-p",      "--export",   NULL};

    if (!batch_check_options(manager, "sbatch", reserved, error))
        return false;
    struct cluster *cluster = manager->state = g_new0(struct cluster, 1);
    g_mutex_init(&cluster->resuming);
    g_rw_lock_init(&cluster->reserving);
    slurm_set_clock(manager, 0, 0);
    manager->can_suspend = manager->settings->may_suspend;
    return true;
}

static void slurm_close(struct manager *manager)
{
    struct cluster *cluster = manager->state;

    g_mutex_clear(&cluster->resuming);
    g_rw_lock_clear(&cluster->reserving);
    g_free(cluster->partitions);
    g_free(cluster);
}

static void add_request(GPtrArray *command, const struct request *request)
{
    static const char *const memory_options[] = {[MEMORY_PER_NODE] = "--mem=",
                                                 [MEMORY_PER_CPU] = "--mem-per-cpu=",
                                                 [MEMORY_PER_GPU] = "--mem-per-gpu="};
    static const char *const gpu_options[] = {[GPUS_PER_NODE] = "--gres=gpu:",
                                              [GPUS_PER_TASK] = "--gpus-per-task=",
                                              [GPUS_PER_JOB] = "--gpus="};

    batch_add(command, "--ntasks=%d", request->tasks);
    batch_add(command, "--cpus-per-task=%d", request->cpus_per_task);
    batch_add(command, "--time=%" G_GINT64_FORMAT, (request->time_s + 59) / 60);
    if (request->nodes)
        batch_add(command, "--nodes=%d", request->nodes);
    if (request->tasks_per_node)
        batch_add(command, "--ntasks-per-node=%d", request->tasks_per_node);
    if (request->memory_mib)
        batch_add(command, "%s%" G_GINT64_FORMAT "M", memory_options[request->memory_per],
                  request->memory_mib);
    if (request->gpus)
        batch_add(command, "%s%d", gpu_options[request->gpus_per], request->gpus);
    if (request->exclusive)
        batch_add(command, "--exclusive");
}

/* A later --exclude replaces an earlier one, so the admin's is repeated. */
static void add_exclusion(GPtrArray *command, char *const *options, char *const *avoided)
{
    g_autofree char *words = options ? g_strjoinv(" ", (char **)options) : g_strdup("");
    g_autofree char *admins = batch_find("^(?:.* )?(?:--exclude[= ]|-x ?)(\\S+)", words);
    g_autofree char *names = g_strjoinv(",", (char **)avoided);

    batch_add(command, "--exclude=%s%s%s", admins ? admins : "", admins ? "," : "", names);
}

static GPtrArray *submit_command(const struct manager *manager, const struct submission *submission)
{
    GPtrArray *command = batch_command("sbatch");
    g_autofree char *name = batch_job_name(submission->token);
    g_autoptr(GString) folder_pattern = g_string_new(submission->folder);
    g_auto(GStrv) partitions = batch_partitions(manager, submission);
    g_autofree char *listed = g_strjoinv(",", partitions);
    const char *account = batch_account(manager, submission);

    batch_add_all(command, (const char *const *)manager->settings->options);
    if (*listed)
        batch_add(command, "--partition=%s", listed);
    if (account)
        batch_add(command, "--account=%s", account);
    if (submission->avoided)
        add_exclusion(command, manager->settings->options, submission->avoided);
    if (submission->node)
        batch_add(command, "--nodelist=%s", submission->node);
    add_request(command, submission->request);

    /* All is the little that the account gives its commands. With less, `srun` would pass none of
     * the script's variables on. */
    batch_add_all(command, WORDS("--parsable", "--export=ALL", "--open-mode=append"));
    batch_add(command, "--job-name=%s", name);
    batch_add(command, "--chdir=%s", submission->folder);
    g_string_replace(folder_pattern, "%", "%%", 0);
    batch_add(command, "--output=%s/%s", folder_pattern->str, submission->log);
    return command;
}

static enum submit_result slurm_submit(struct manager *manager, const struct submission *submission,
                                       char **local_id, GError **error)
{
    static const struct batch_words words = {
        .id = "\"$SLURM_JOB_ID\"",
        .run = "\"${SLURM_RESTART_COUNT:-0}\"",
        .nodes = "\"$SLURM_JOB_NODELIST\"",
        .hosts = "$([ \"$SLURM_JOB_NUM_NODES\" = 1 ] && echo \"$SLURM_JOB_NODELIST\" ||"
                 " scontrol show hostnames)",
    };
    g_autoptr(GPtrArray) command = submit_command(manager, submission);
    g_autofree char *file = batch_file(submission, &words);
    struct cluster *cluster = manager->state;
    G_GNUC_UNUSED g_autoptr(GRWLockReaderLocker) locked =
        submission->reservation ? g_rw_lock_reader_locker_new(&cluster->reserving) : NULL;

    if (submission->reservation && !slurm_enter_reservation(manager, submission, command, error))
        return SUBMIT_FAILED;
    return batch_submit(manager, submission, command, file, &slurm_submit_replies, local_id, error);
}

static bool slurm_poll(struct manager *manager, GArray *jobs, GError **error)
{
    g_autoptr(GPtrArray) command = batch_command("squeue");
    g_autofree char *separator = batch_separator();
    g_autofree char *owners = batch_owners(manager, OWNER_UIDS);

    batch_add(command, "--states=all");
    batch_add(command, "--user=%s", owners);
    g_autoptr(GString) output =
        slurm_query_table(manager, command, slurm_job_columns, separator, error);
    return output &&
           slurm_read_jobs(output->str, separator, account_spool(manager->account), jobs, error);
}

static bool run_scancel(const struct manager *manager, const char *token,
                        const char *const *options, GError **error)
{
    g_autoptr(GPtrArray) command = batch_command("scancel");
    g_autofree char *name = batch_job_name(token);

    batch_add(command, "--user=%u", (unsigned)account_uid(manager->account));
    batch_add(command, "--name=%s", name);
    batch_add_all(command, options);
    g_autoptr(GString) output = slurm_query(manager, command, error);
    return output != NULL;
}

static bool slurm_cancel(struct manager *manager, const char *token, GError **error)
{
    return run_scancel(manager, token, NULL, error);
}

static bool slurm_signal(struct manager *manager, const char *token, int signal, GError **error)
{
    g_autofree char *option = g_strdup_printf("--signal=%d", signal);

    /* Signalling a job that waits would block until it starts. */
    return run_scancel(manager, token, WORDS("--batch", "--state=RUNNING", option), error);
}

static bool refresh_config(const struct manager *manager, GError **error)
{
    struct cluster *cluster = manager->state;

    if (g_get_monotonic_time() < cluster->config_until)
        return true;
    g_autofree char *first = g_strndup(cluster->partitions, strcspn(cluster->partitions, ","));
    int64_t asked_at = time_now();
    g_autoptr(GString) config = slurm_show(manager, WORDS("config"), error);
    if (!config)
        return false;
    slurm_set_clock(manager,
                    batch_find_number("^Configuration data as of (\\d+)$", config->str) * 1000,
                    asked_at);

    g_autoptr(GString) partition = slurm_show(manager, WORDS("partition", first), error);
    if (!partition)
        return false;
    cluster->memory = slurm_read_memory(config->str, partition->str);
    cluster->config_until = g_get_monotonic_time() + CONFIG_LIFETIME;
    return true;
}

static bool read_nodes(const struct manager *manager, struct capacity *capacity, GError **error)
{
    g_autoptr(GPtrArray) command = batch_command("sinfo");
    g_autofree char *separator = batch_separator();

    batch_add(command, "--Node");
    g_autoptr(GString) output =
        slurm_query_table(manager, command, slurm_node_columns, separator, error);
    return output &&
           slurm_read_nodes(output->str, separator, manager->settings->partition, capacity, error);
}

/* Of all partitions, since they may share nodes. */
static bool read_uses(const struct manager *manager, GArray *nodes, GError **error)
{
    g_autoptr(GPtrArray) command = batch_command("squeue");
    g_autofree char *separator = batch_separator();
    g_autofree char *owners = batch_owners(manager, OWNER_UIDS);

    batch_add_all(command, WORDS("--states=RUNNING,CONFIGURING,STOPPED,SUSPENDED", "--sort=i"));
    g_autoptr(GString) output =
        slurm_query_table(manager, command, slurm_use_columns, separator, error);
    return output && slurm_read_uses(output->str, separator, owners,
                                     account_spool(manager->account), nodes, error);
}

static bool is_idle(const GArray *nodes)
{
    for (unsigned i = 0; i < nodes->len; i++) {
        const struct node *node = &g_array_index(nodes, struct node, i);
        if (memcmp(&node->free, &node->total, sizeof node->free) != 0)
            return false;
    }
    return true;
}

static char *partition_names(const GArray *partitions)
{
    GString *names = g_string_new(NULL);

    for (unsigned i = 0; i < partitions->len; i++)
        g_string_append_printf(names, "%s%s", i ? "," : "",
                               g_array_index(partitions, struct partition, i).name);
    return g_string_free(names, FALSE);
}

static bool slurm_nodes(struct manager *manager, struct capacity *capacity, GError **error)
{
    struct cluster *cluster = manager->state;

    if (!read_nodes(manager, capacity, error))
        return false;
    g_free(cluster->partitions);
    cluster->partitions = partition_names(capacity->partitions);

    /* A suspended job may leave no trace in the counters. */
    if ((manager->can_suspend || !is_idle(capacity->nodes)) &&
        !read_uses(manager, capacity->nodes, error))
        return false;
    if (!refresh_config(manager, error))
        return false;
    capacity->clock_ahead = slurm_clock_ahead(manager);
    if (cluster->memory.counted)
        capacity->memory_mib_per_cpu = cluster->memory.mib_per_cpu
                                           ? cluster->memory.mib_per_cpu
                                           : batch_memory_share(capacity->nodes);
    return true;
}

/* As a copy that has lost the start claim may, between the poll and the command. */
#define HAS_ENDED WORDS("already completing or completed", "Invalid job id")

static bool slurm_suspend(struct manager *manager, const char *token, GError **error)
{
    const struct batch_action suspend = {WORDS("scontrol", "suspend"), IN_STATE(LOCAL_RUNNING),
                                         HAS_ENDED};

    return batch_act(manager, token, &suspend, error);
}

/* Slurm itself would resume a job onto CPUs that another has. */
static bool slurm_resume(struct manager *manager, const char *token, GError **error)
{
    struct cluster *cluster = manager->state;
    HOLD_LOCK(&cluster->resuming);
    const struct batch_action resume = {WORDS("scontrol", "resume"), IN_STATE(LOCAL_SUSPENDED),
                                        HAS_ENDED};
    g_autoptr(GArray) nodes = node_array_new();
    g_autoptr(GArray) partitions = partition_array_new();

    if (!read_nodes(manager, &(struct capacity){nodes, .partitions = partitions}, error) ||
        !read_uses(manager, nodes, error))
        return false;
    return !batch_has_room(nodes, token) || batch_act(manager, token, &resume, error);
}

static bool slurm_queue(struct manager *manager, struct local_queue *queue, GError **error)
{
    const struct cluster *cluster = manager->state;
    g_autoptr(GPtrArray) command = batch_command("squeue");
    g_autofree char *separator = batch_separator();
    g_autofree char *owners = batch_owners(manager, OWNER_UIDS);

    batch_add_all(command, WORDS("--array", "--states=PENDING,RUNNING"));
    if (cluster->partitions)
        batch_add(command, "--partition=%s", cluster->partitions);
    g_autoptr(GString) output =
        slurm_query_table(manager, command, slurm_queue_columns, separator, error);
    return output && slurm_read_queue(output->str, separator, owners, queue, error);
}

const struct adapter slurm_adapter = {
    .name = "slurm",
    .program = "sbatch",
    .abilities = ABLE_TO_QUEUE | ABLE_TO_PICK_NODES,
    .dialect = DIALECT_SLURM,
    .job_variables = WORDS("SLURM_", "SLURMD_", "CUDA_VISIBLE_DEVICES"),
    .client_variables = WORDS("SLURM_CONF", "SLURM_CONF_SERVER"),
    .quick_poll_ms = 250,
    .poll_interval_s = 10,
    .open = slurm_open,
    .close = slurm_close,
    .submit = slurm_submit,
    .poll = slurm_poll,
    .cancel = slurm_cancel,
    .nodes = slurm_nodes,
    .signal = slurm_signal,
    .suspend = slurm_suspend,
    .resume = slurm_resume,
    .queue = slurm_queue,
    .reservations = slurm_reservations,
    .may_reserve = slurm_may_reserve,
    .reserve = slurm_reserve,
    .unreserve = slurm_unreserve,
};
