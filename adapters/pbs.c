/* OpenPBS and PBS Professional, through qsub, qselect, qstat, qdel, qsig and pbsnodes. Needs no job
 * history, and an operator's rights only to suspend.
 *
 * Jobs are read as text, since one odd variable in one job can make PBS's JSON invalid. They are
 * asked for by id and with -E, without which some versions print only the first. */
#include "adapters/pbs.h"

#include "common/units.h"

#define QUEUES_LIFETIME (30 * G_TIME_SPAN_SECOND)

enum { IDS_AT_ONCE = 2000 };

struct cluster {
    struct recall *recall;

    GMutex surveying; /* guards the rest, and keeps two resumed jobs from taking the same room */
    json_t *server;
    json_t *queues;
    int64_t queues_until;
};

static bool pbs_open(struct manager *manager, GError **error)
{
    /* These would hide the job from the gateway, or make it something other than one job. */
    if (!batch_check_options(
            manager, "qsub",
            WORDS("-N", "-J", "-I", "-q", "-o", "-e", "-j", "-S", "-u", "-z", "--"), error))
        return false;
    struct cluster *cluster = manager->state = g_new0(struct cluster, 1);
    cluster->recall = recall_new();
    g_mutex_init(&cluster->surveying);
    manager->can_suspend = manager->settings->may_suspend;
    return true;
}

static void pbs_close(struct manager *manager)
{
    struct cluster *cluster = manager->state;

    recall_free(cluster->recall);
    g_mutex_clear(&cluster->surveying);
    json_decref(cluster->server);
    json_decref(cluster->queues);
    g_free(cluster);
}

struct recall *pbs_recall(const struct manager *manager)
{
    return ((const struct cluster *)manager->state)->recall;
}

GString *pbs_run(const struct manager *manager, GPtrArray *command, GError **error)
{
    return batch_run(manager, command, WORDS("TZ=UTC"), NULL, error);
}

json_t *pbs_ask(const struct manager *manager, const char *const *words, const char *section,
                GError **error)
{
    g_autoptr(GPtrArray) command = batch_command(words[0]);

    batch_add_all(command, words + 1);
    g_autoptr(GString) output = pbs_run(manager, command, error);
    return output ? pbs_read_records(output->str, section, error) : NULL;
}

json_t *pbs_server(const struct manager *manager, GError **error)
{
    g_autoptr(json_t) all =
        pbs_ask(manager, WORDS("qstat", "-B", "-f", "-F", "json"), "Server", error);

    if (all && json_object_size(all) == 0)
        error_set(error, ERR_PROGRAM, _("qstat describes no server"));
    return json_incref(json_object_iter_value(json_object_iter(all)));
}

/* Submitting */

void pbs_add_chunk(GString *selection, int64_t count, const struct resources *amount)
{
    g_string_append_printf(selection, "%s%" G_GINT64_FORMAT ":ncpus=%" G_GINT64_FORMAT,
                           selection->len ? "+" : "select=", count, amount->cpus);
    if (amount->memory_mib)
        g_string_append_printf(selection, ":mem=%" G_GINT64_FORMAT "mb", amount->memory_mib);
    if (amount->gpus)
        g_string_append_printf(selection, ":ngpus=%" G_GINT64_FORMAT, amount->gpus);
}

/* A chunk is a node, or a task where the tasks may fall in any way. The first take the odd tasks.
 */
static void add_request(GPtrArray *command, const struct request *request, int64_t nodes,
                        bool exclusive)
{
    g_autoptr(GString) selection = g_string_new(NULL);
    const int64_t chunks = nodes ? nodes : request->tasks;
    const int64_t counts[] = {chunks - request->tasks % chunks, request->tasks % chunks};

    for (int extra = 1; extra >= 0; extra--) {
        const int tasks = (int)(request->tasks / chunks + extra);
        struct request evened = *request;
        if (!counts[extra])
            continue;
        evened.tasks = tasks * (int)chunks;
        const struct resources need = batch_node_need(&evened, chunks);
        pbs_add_chunk(selection, counts[extra], &need);
        g_string_append_printf(selection, ":mpiprocs=%d:ompthreads=%d", tasks,
                               request->cpus_per_task);
    }
    batch_add_all(command, WORDS("-l", selection->str, "-l"));
    batch_add(command, "place=%s%s", nodes ? "scatter" : "free", exclusive ? ":exclhost" : "");
}

/* A reservation is a queue. It refuses a job that is longer or more exclusive than itself. */
static bool add_place(GPtrArray *command, const struct manager *manager,
                      const struct submission *submission, GError **error)
{
    const struct request *request = submission->request;
    g_auto(GStrv) partitions = batch_partitions(manager, submission);
    const char *queue = recall_partition(pbs_recall(manager), request, partitions);
    g_autoptr(json_t) reservation =
        submission->reservation ? pbs_find_reservation(manager, submission->reservation, error)
                                : json_object();
    int64_t left_s = (pbs_time(pbs_text(reservation, "reserve_end")) -
                      MAX(pbs_time(pbs_text(reservation, "reserve_start")), time_now())) /
                     1000;
    int64_t time_s = request->time_s + PBS_TIME_MARGIN_S;
    bool exclusive = request->exclusive;

    if (!reservation)
        return false;
    if (left_s > 0) {
        queue = pbs_text(reservation, "queue");
        time_s = MIN(time_s, left_s);
        exclusive &= strstr(pbs_text(reservation, "Resource_List.place"), "exclhost") != NULL;
    }
    if (queue)
        batch_add_all(command, WORDS("-q", queue));
    add_request(command, request, recall_node_count(pbs_recall(manager), request), exclusive);
    batch_add(command, "-l");
    batch_add(command, "walltime=%" G_GINT64_FORMAT, time_s);
    return true;
}

static enum submit_result pbs_submit(struct manager *manager, const struct submission *submission,
                                     char **local_id, GError **error)
{
    g_autoptr(GPtrArray) command = batch_command("qsub");
    g_autofree char *name = batch_job_name(submission->token);
    g_autofree char *file = batch_logging_file(submission, "\"$PBS_JOBID\"", "0",
                                               "awk '!seen[$1]++' \"$PBS_NODEFILE\"");
    const char *account = batch_account(manager, submission);

    batch_add_all(command, (const char *const *)manager->settings->options);
    if (account)
        batch_add_all(command, WORDS("-A", account));
    batch_add_all(command,
                  WORDS("-N", name, "-m", "n", "-S", "/bin/bash", "-j", "oe", "-o", "/dev/null"));
    if (!add_place(command, manager, submission, error))
        return SUBMIT_FAILED;
    enum submit_result result =
        batch_submit(manager, submission, command, file, &pbs_submit_replies, local_id, error);
    if (result == SUBMIT_ACCEPTED)
        recall_submitted(pbs_recall(manager), manager, submission, *local_id);
    return result;
}

/* Jobs */

/* qstat leaves out in silence the jobs that it does not know, unless that is all of them. */
static bool describe_some(const struct manager *manager, const char *const *options,
                          void *const *ids, unsigned count, json_t *records, GError **error)
{
    g_autoptr(GPtrArray) command = batch_command("qstat");
    g_autoptr(GError) cause = NULL;

    batch_add_all(command, WORDS("-E", "-f", "-w"));
    batch_add_all(command, options);
    for (unsigned i = 0; i < count; i++)
        batch_add_all(command, WORDS(ids[i]));
    g_autoptr(GString) output = batch_hear(manager, command, WORDS("TZ=UTC"), &cause);
    g_autoptr(json_t) some = output ? pbs_read_records(output->str, "Jobs", &cause) : NULL;
    if (!some && !batch_mentions(cause->message, WORDS("Unknown Job Id", "Job has finished",
                                                       "not configured to maintain job"))) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    pbs_add_records(records, some);
    return true;
}

static json_t *describe(const struct manager *manager, const char *const *options,
                        const GPtrArray *ids, GError **error)
{
    g_autoptr(json_t) records = json_object();

    for (unsigned first = 0; first < ids->len; first += IDS_AT_ONCE)
        if (!describe_some(manager, options, ids->pdata + first, MIN(IDS_AT_ONCE, ids->len - first),
                           records, error))
            return NULL;
    for (unsigned i = 0; i < ids->len; i++) {
        const char *id = ids->pdata[i];
        if (!pbs_is_repeated(json_object_get(records, id)))
            continue;
        g_autoptr(json_t) alone = json_object();
        if (!describe_some(manager, options, ids->pdata + i, 1, alone, error))
            return NULL;
        json_object_del(records, id);
        if (json_object_get(alone, id))
            json_object_set(records, id, json_object_get(alone, id));
    }
    return g_steal_pointer(&records);
}

/* History tells how a job ended. Where the server keeps none, qselect has the last word. */
static bool look_up(const struct manager *manager, const GPtrArray *ids, GArray *jobs,
                    GError **error)
{
    g_autofree char *owners = batch_owners(manager, OWNER_NAMES);
    g_autoptr(json_t) records = describe(manager, WORDS("-x"), ids, error);

    return records && pbs_read_jobs(records, owners, jobs, error);
}

static GPtrArray *select_jobs(const struct manager *manager, const char *owners, GError **error)
{
    g_autoptr(GString) selected = batch_ask(manager, WORDS("qselect", "-u", owners), error);
    g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);

    return selected && pbs_read_ids(selected->str, ids, error) ? g_steal_pointer(&ids) : NULL;
}

/* A job that qstat leaves out must have ended since it was selected. */
static bool check_complete(const struct manager *manager, const char *owners, const GPtrArray *ids,
                           const json_t *records, GError **error)
{
    g_autoptr(GHashTable) left_out = g_hash_table_new(g_str_hash, g_str_equal);

    for (unsigned i = 0; i < ids->len; i++)
        if (!json_object_get(records, ids->pdata[i]))
            g_hash_table_add(left_out, ids->pdata[i]);
    if (g_hash_table_size(left_out) == 0)
        return true;
    g_autoptr(GPtrArray) still = select_jobs(manager, owners, error);
    for (unsigned i = 0; still && i < still->len; i++)
        if (g_hash_table_contains(left_out, still->pdata[i]))
            return fail(error, ERR_PROGRAM, _("qstat says nothing of the job %s"),
                        (char *)still->pdata[i]);
    return still != NULL;
}

static bool pbs_poll(struct manager *manager, GArray *jobs, GError **error)
{
    g_autofree char *owners = batch_owners(manager, OWNER_NAMES);
    g_autoptr(GPtrArray) ids = select_jobs(manager, owners, error);
    g_autoptr(json_t) records = ids ? describe(manager, NULL, ids, error) : NULL;

    return records && check_complete(manager, owners, ids, records, error) &&
           pbs_read_jobs(records, owners, jobs, error) &&
           recall_complete(pbs_recall(manager), manager, look_up, jobs, error);
}

/* Never by force: a job whose node is out of reach may still be running. */
static bool pbs_cancel(struct manager *manager, const char *token, GError **error)
{
    const struct batch_action delete = {WORDS("qdel"), UNLESS_ENDED,
                                        WORDS("Unknown Job Id", "Job has finished")};

    return batch_act(manager, token, &delete, error);
}

static bool pbs_queue(struct manager *manager, struct local_queue *queue, GError **error)
{
    g_autoptr(json_t) records = pbs_ask(manager, WORDS("qstat", "-f", "-w"), "Jobs", error);
    g_autoptr(json_t) tokens = recall_tokens(pbs_recall(manager), ~0U);

    if (records)
        pbs_count_queue(records, tokens, queue);
    return records != NULL;
}

/* Nodes */

static bool refresh_queues(const struct manager *manager, GError **error)
{
    struct cluster *cluster = manager->state;

    if (g_get_monotonic_time() < cluster->queues_until)
        return true;
    json_decref(cluster->server);
    json_decref(cluster->queues);
    cluster->server = pbs_server(manager, error);
    cluster->queues =
        cluster->server ? pbs_ask(manager, WORDS("qstat", "-Q", "-f", "-F", "json"), "Queue", error)
                        : NULL;
    if (cluster->queues)
        cluster->queues_until = g_get_monotonic_time() + QUEUES_LIFETIME;
    return cluster->queues != NULL;
}

static json_t *describe_placed(const struct manager *manager, json_t *vnodes, GError **error)
{
    g_autoptr(json_t) placed = recall_tokens(pbs_recall(manager), IN_STATE(LOCAL_SUSPENDED));
    g_autoptr(GPtrArray) ids = g_ptr_array_new();
    const char *id;
    const json_t *value;

    pbs_list_placed_jobs(vnodes, placed);
    json_object_foreach (placed, id, value)
        g_ptr_array_add(ids, (char *)id);
    return describe(manager, NULL, ids, error);
}

static bool survey(const struct manager *manager, struct capacity *capacity, GError **error)
{
    const struct cluster *cluster = manager->state;

    if (!refresh_queues(manager, error))
        return false;
    g_autoptr(json_t) vnodes =
        pbs_ask(manager, WORDS("pbsnodes", "-a", "-v", "-F", "json"), "nodes", error);
    g_autoptr(json_t) jobs = vnodes ? describe_placed(manager, vnodes, error) : NULL;
    g_autoptr(json_t) tokens = recall_tokens(cluster->recall, ~0U);
    const struct pbs_survey found = {cluster->server, cluster->queues, vnodes, jobs, tokens};

    if (!jobs || !pbs_read_capacity(&found, manager->settings->partition, capacity, error))
        return false;
    recall_capacity(cluster->recall, capacity);
    return true;
}

static bool pbs_nodes(struct manager *manager, struct capacity *capacity, GError **error)
{
    HOLD_LOCK(&((struct cluster *)manager->state)->surveying);

    return survey(manager, capacity, error);
}

static bool pbs_suspend(struct manager *manager, const char *token, GError **error)
{
    const struct batch_action suspend = {WORDS("qsig", "-s", "suspend"), IN_STATE(LOCAL_RUNNING),
                                         WORDS("Unknown Job Id", "Job has finished")};

    return batch_act(manager, token, &suspend, error);
}

static bool pbs_resume(struct manager *manager, const char *token, GError **error)
{
    HOLD_LOCK(&((struct cluster *)manager->state)->surveying);
    const struct batch_action resume = {WORDS("qsig", "-s", "resume"), IN_STATE(LOCAL_SUSPENDED),
                                        WORDS("Unknown Job Id", "Job has finished")};
    g_autoptr(GArray) nodes = node_array_new();
    g_autoptr(GArray) partitions = partition_array_new();

    return survey(manager, &(struct capacity){nodes, .partitions = partitions}, error) &&
           (!batch_has_room(nodes, token) || batch_act(manager, token, &resume, error));
}

const struct adapter pbs_adapter = {
    .name = "pbs",
    .program = "pbs_rstat", /* Torque, which speaks another dialect, has none */
    .abilities = ABLE_TO_QUEUE,
    .cancel_kills = true,
    .limits = N_("This adapter has been tested on recorded output and a stand-in, not on a running "
                 "PBS. A job waits in one queue only, and cannot be kept off single nodes. The "
                 "nodes of a reservation cannot change while it has jobs."),
    .dialect = DIALECT_PBS,
    .job_variables = WORDS("PBS_", "NCPUS", "CUDA_VISIBLE_DEVICES"),
    .client_variables = WORDS("PBS_CONF_FILE", "PBS_SERVER", "PBS_DEFAULT", "PBS_EXEC"),
    .quick_poll_ms = 500,
    .poll_interval_s = 15,
    .open = pbs_open,
    .close = pbs_close,
    .submit = pbs_submit,
    .poll = pbs_poll,
    .cancel = pbs_cancel,
    .nodes = pbs_nodes,
    .suspend = pbs_suspend,
    .resume = pbs_resume,
    .queue = pbs_queue,
    .reservations = pbs_reservations,
    .may_reserve = pbs_may_reserve,
    .reserve = pbs_reserve,
    .unreserve = pbs_unreserve,
};
