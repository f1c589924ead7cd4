/* IBM Spectrum LSF 10, through bsub, bjobs, bkill, bhosts, bqueues and lshosts. Needs no rights.
 *
 * The exit status of a query is no guide, and a listing can leave out a job that runs. So a job
 * that has been seen is absent only when LSF says so of its id. */
#include "adapters/lsf.h"

#include "common/units.h"

#include <signal.h>

#define LAYOUT_LIFETIME (2 * G_TIME_SPAN_MINUTE)

enum { IDS_AT_ONCE = 2000 };

struct cluster {
    struct recall *recall;

    /* Used by the polling thread alone. */
    struct lsf_layout layout;
    int64_t layout_until;
};

static bool lsf_open(struct manager *manager, GError **error)
{
    /* These would hide the job from the gateway, or make it something other than one job. */
    if (!batch_check_options(manager, "bsub", WORDS("-J", "-I", "-K", "-q", "-o", "-n", "-U", "-W"),
                             error))
        return false;
    struct cluster *cluster = manager->state = g_new0(struct cluster, 1);
    cluster->recall = recall_new();
    return true;
}

static void lsf_close(struct manager *manager)
{
    struct cluster *cluster = manager->state;

    recall_free(cluster->recall);
    json_decref(cluster->layout.queues);
    json_decref(cluster->layout.memory);
    g_free(cluster);
}

static struct recall *lsf_recall(const struct manager *manager)
{
    return ((const struct cluster *)manager->state)->recall;
}

GString *lsf_ask(const struct manager *manager, const char *const *words, GError **error)
{
    g_autoptr(GPtrArray) command = batch_command(words[0]);

    batch_add_all(command, words + 1);
    return batch_hear(manager, command, LSF_VARIABLES, error);
}

/* The records of a command, for the `count` jobs, hosts or queues in `names`. */
static json_t *query(const struct manager *manager, const char *const *words, const char *fields,
                     void *const *names, size_t count, GError **error)
{
    g_autoptr(GPtrArray) command = batch_command(words[0]);
    g_autoptr(GError) cause = NULL;

    batch_add_all(command, words + 1);
    batch_add_all(command, WORDS("-o", fields, "-json"));
    for (size_t i = 0; i < count; i++)
        batch_add_all(command, WORDS(names[i]));
    g_autoptr(GString) output = batch_hear(manager, command, LSF_VARIABLES, &cause);
    if (output)
        return lsf_read_records(output->str, error);
    json_t *absences = lsf_read_absences(cause->message);
    if (!absences)
        g_propagate_error(error, g_steal_pointer(&cause));
    return absences;
}

/* Submitting */

static void add_selection(GString *requirement, const struct submission *submission)
{
    if (submission->avoided) {
        g_autofree char *names = g_strjoinv("' && hname!='", (char **)submission->avoided);
        g_string_append_printf(requirement, "select[hname!='%s'] ", names);
    } else if (submission->node) {
        g_string_append_printf(requirement, "select[hname=='%s'] ", submission->node);
    }
}

/* Sites differ in the unit and the scope of a bare amount of memory, so both are written out. The
 * limit is that of the whole job, which is safe also where LSF applies it to each process. */
static void add_request(GPtrArray *command, const struct submission *submission, int64_t nodes)
{
    const struct request *request = submission->request;
    const int64_t parts = nodes ? nodes : request->tasks;
    const struct resources need = batch_node_need(request, parts);
    g_autoptr(GString) requirement = g_string_new(NULL);

    batch_add(command, "-n");
    batch_add(command, "%" G_GINT64_FORMAT, need.cpus * parts);
    add_selection(requirement, submission);
    if (nodes == 1)
        g_string_append(requirement, "span[hosts=1] ");
    else if (nodes || need.cpus > 1)
        g_string_append_printf(requirement, "span[%s=%" G_GINT64_FORMAT "] ",
                               nodes ? "ptile" : "block", need.cpus);
    if (need.memory_mib) {
        g_string_append_printf(requirement, "rusage[mem=%" G_GINT64_FORMAT "MB/%s]",
                               nodes ? need.memory_mib : request->memory_mib,
                               nodes ? "host" : "task");
        batch_add(command, "-M");
        batch_add(command, "%" G_GINT64_FORMAT "MB", need.memory_mib * parts);
    }
    if (requirement->len)
        batch_add_all(command, WORDS("-R", g_strchomp(requirement->str)));
    if (need.gpus) {
        batch_add(command, "-gpu");
        batch_add(command, "num=%" G_GINT64_FORMAT "/host:j_exclusive=yes", need.gpus);
    }
    if (request->exclusive)
        batch_add(command, "-x");
    batch_add(command, "-W");
    batch_add(command, "%" G_GINT64_FORMAT, (request->time_s + LSF_TIME_MARGIN_S + 59) / 60);
}

static enum submit_result lsf_submit(struct manager *manager, const struct submission *submission,
                                     char **local_id, GError **error)
{
    g_autoptr(GPtrArray) command = batch_command("bsub");
    g_autofree char *name = batch_job_name(submission->token);
    g_autofree char *file =
        batch_logging_file(submission, "\"$LSB_JOBID\"", "0", "printf '%s%.0s\\n' $LSB_MCPU_HOSTS");
    g_auto(GStrv) partitions = batch_partitions(manager, submission);
    g_autofree char *queues = g_strjoinv(" ", partitions);
    const char *account = batch_account(manager, submission);
    bool reserved = false;

    if (submission->reservation &&
        !lsf_has_reservation(manager, submission->reservation, &reserved, error))
        return SUBMIT_FAILED;
    batch_add_all(command, (const char *const *)manager->settings->options);
    if (account)
        batch_add_all(command, WORDS("-P", account));
    if (*queues)
        batch_add_all(command, WORDS("-q", queues));
    if (reserved) {
        batch_add(command, "-U");
        g_ptr_array_add(command, batch_job_name(submission->reservation));
    }
    batch_add_all(command, WORDS("-J", name, "-o", "/dev/null"));
    add_request(command, submission, recall_node_count(lsf_recall(manager), submission->request));

    enum submit_result result =
        batch_submit(manager, submission, command, file, &lsf_submit_replies, local_id, error);
    if (result == SUBMIT_ACCEPTED)
        recall_submitted(lsf_recall(manager), manager, submission, *local_id);
    return result;
}

/* Jobs */

/* LSF may tell of unknown jobs on stderr, which is heard once they are asked for by themselves. */
static bool look_up(const struct manager *manager, const GPtrArray *ids, GArray *jobs,
                    GError **error)
{
    g_autofree char *owners = batch_owners(manager, OWNER_NAMES);
    g_autoptr(GHashTable) open = g_hash_table_new(g_str_hash, g_str_equal);

    for (unsigned i = 0; i < ids->len; i++)
        g_hash_table_add(open, ids->pdata[i]);
    while (g_hash_table_size(open) > 0) {
        unsigned count;
        g_autofree void **asked = g_hash_table_get_keys_as_array(open, &count);
        g_autoptr(json_t) records =
            query(manager, WORDS("bjobs"), LSF_JOB_FIELDS, asked, MIN(count, IDS_AT_ONCE), error);
        const json_t *record;
        size_t i;

        if (!records || !lsf_read_jobs(records, owners, jobs, error))
            return false;
        json_array_foreach (records, i, record) {
            g_hash_table_remove(open, lsf_text(record, "JOBID"));
        }
        if (g_hash_table_size(open) == count)
            return fail(error, ERR_PROGRAM, _("bjobs says nothing of the job %s"), (char *)*asked);
    }
    return true;
}

/* bjobs takes one user, or all. */
static bool lsf_poll(struct manager *manager, GArray *jobs, GError **error)
{
    g_autofree char *owners = batch_owners(manager, OWNER_NAMES);
    g_autoptr(json_t) records =
        query(manager, WORDS("bjobs", "-u", strchr(owners, ',') ? "all" : owners), LSF_JOB_FIELDS,
              NULL, 0, error);

    return records && lsf_read_jobs(records, owners, jobs, error) &&
           recall_complete(lsf_recall(manager), manager, look_up, jobs, error);
}

/* Never with -r: a job whose host is out of reach may still be running. */
static bool lsf_cancel(struct manager *manager, const char *token, GError **error)
{
    const struct batch_action kill = {
        WORDS("bkill"), UNLESS_ENDED,
        WORDS("already finished", "No matching job found", "Operation is in progress")};

    return batch_act(manager, token, &kill, error);
}

static bool lsf_queue(struct manager *manager, struct local_queue *queue, GError **error)
{
    g_autoptr(json_t) records =
        query(manager, WORDS("bjobs", "-u", "all"), LSF_QUEUED_FIELDS, NULL, 0, error);
    g_autoptr(json_t) tokens = recall_tokens(lsf_recall(manager), ~0U);

    if (records)
        lsf_count_queue(records, tokens, queue);
    return records != NULL;
}

/* Nodes */

/* Gives the queue, under `key`, the set of the hosts that `names` stand for. */
static bool expand(const struct manager *manager, const GPtrArray *names, json_t *queue,
                   const char *key, GError **error)
{
    if (names->len == 0)
        return true;
    g_autoptr(json_t) records =
        query(manager, WORDS("bhosts", "-X"), "host_name", names->pdata, names->len, error);
    json_t *hosts = json_object();
    const json_t *record;
    size_t i;

    json_object_set_new(queue, key, hosts);
    json_array_foreach (records, i, record) {
        json_object_set_new(hosts, lsf_text(record, "HOST_NAME"), json_true());
    }
    return records != NULL;
}

static json_t *read_queues(const struct manager *manager, const char *bparams, GError **error)
{
    g_autofree char *usual = batch_find("^\\s*DEFAULT_QUEUE *= *(\\S.*?) *$", bparams);
    const char *wanted = manager->settings->partition ? manager->settings->partition : usual;
    g_auto(GStrv) names = g_strsplit_set(wanted ? wanted : "default", ", ", -1);
    g_autoptr(json_t) queues = query(manager, WORDS("bqueues"), LSF_QUEUE_FIELDS,
                                     (void *const *)names, g_strv_length(names), error);
    json_t *queue;
    size_t i;

    json_array_foreach (queues, i, queue) {
        g_autoptr(GPtrArray) included = g_ptr_array_new_with_free_func(g_free);
        g_autoptr(GPtrArray) excluded = g_ptr_array_new_with_free_func(g_free);
        lsf_queue_hosts(queue, included, excluded);
        if (!(*lsf_text(queue, "STATUS") || lsf_misread(queue, error)) ||
            !expand(manager, included, queue, "included", error) ||
            !expand(manager, excluded, queue, "excluded", error))
            return NULL;
    }
    return g_steal_pointer(&queues);
}

/* Not every site lets its users run lsadmin. The unit is then taken to be LSF's default. */
static bool refresh_layout(const struct manager *manager, GError **error)
{
    struct cluster *cluster = manager->state;
    struct lsf_layout *layout = &cluster->layout;

    if (g_get_monotonic_time() < cluster->layout_until)
        return true;
    g_autoptr(GString) bparams = lsf_ask(manager, WORDS("bparams", "-a"), error);
    g_autoptr(GString) hosts = bparams ? lsf_ask(manager, WORDS("lshosts", "-w"), error) : NULL;
    if (!hosts)
        return false;
    g_autoptr(GString) lim = lsf_ask(manager, WORDS("lsadmin", "showconf", "lim"), NULL);
    lsf_read_parameters(bparams->str, lim ? lim->str : "", layout);
    json_decref(layout->memory);
    json_decref(layout->queues);
    layout->memory = lsf_read_memory(hosts->str, error);
    layout->queues = layout->memory ? read_queues(manager, bparams->str, error) : NULL;
    if (layout->queues)
        cluster->layout_until = g_get_monotonic_time() + LAYOUT_LIFETIME;
    return layout->queues != NULL;
}

static bool lsf_nodes(struct manager *manager, struct capacity *capacity, GError **error)
{
    const struct cluster *cluster = manager->state;

    if (!refresh_layout(manager, error))
        return false;
    g_autoptr(json_t) hosts =
        query(manager, WORDS("bhosts", "-X"), LSF_HOST_FIELDS, NULL, 0, error);

    /* -r spares the long list of those that wait, but leaves out suspended jobs too. */
    const char *const *listing =
        WORDS("bjobs", "-u", "all", lsf_has_suspended(hosts) ? NULL : "-r");
    g_autoptr(json_t) running =
        hosts ? query(manager, listing, LSF_USE_FIELDS, NULL, 0, error) : NULL;
    g_autoptr(json_t) tokens = recall_tokens(cluster->recall, ~0U);
    const struct lsf_survey found = {&cluster->layout, hosts, running, tokens, time_now()};

    if (!running || !lsf_read_capacity(&found, capacity, error))
        return false;
    recall_capacity(cluster->recall, capacity);
    return true;
}

const struct adapter lsf_adapter = {
    .name = "lsf",
    .program = "bqueues", /* Slurm has an imitation of bsub */
    .abilities = ABLE_TO_QUEUE | ABLE_TO_PICK_NODES,
    .cancel_kills = true,
    .ends_by_interrupt = true,
    .overtime_signal = SIGUSR2,
    .limits =
        N_("This adapter has been tested on published output and a stand-in, not on a running "
           "LSF. LSF keeps a suspended job's slots, so jobs are evicted instead. Its "
           "reservations hold slots alone, for ten minutes at least."),
    .dialect = DIALECT_LSF,
    .job_variables = WORDS("LSB_", "LSF_", "LS_", "CUDA_VISIBLE_DEVICES"),
    .client_variables = WORDS("LSF_ENVDIR", "LSF_SERVERDIR", "LSF_BINDIR", "LSF_LIBDIR"),
    .quick_poll_ms = 500,
    .poll_interval_s = 15,
    .open = lsf_open,
    .close = lsf_close,
    .submit = lsf_submit,
    .poll = lsf_poll,
    .cancel = lsf_cancel,
    .nodes = lsf_nodes,
    .queue = lsf_queue,
    .reservations = lsf_reservations,
    .may_reserve = lsf_may_reserve,
    .reserve = lsf_reserve,
    .unreserve = lsf_unreserve,
};
