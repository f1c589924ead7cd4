/* Grid Engine, through qsub, qstat, qdel, qselect and the reading forms of qconf. Needs no
 * accounting: the runner records the job's status, and exits 0, since 99 and 100 would make Grid
 * Engine run the job again or keep it. */
#include "adapters/gridengine.h"

#define LAYOUT_LIFETIME (5 * G_TIME_SPAN_MINUTE)

enum { NAMES_AT_ONCE = 400 };

struct cluster {
    GMutex lock;
    struct layout *layout; /* or NULL */
    int64_t layout_until;
};

static bool gridengine_open(struct manager *manager, GError **error)
{
    /* These would hide the job from the gateway, or make it something other than one job. */
    const char *const *reserved =
        WORDS("-N", "-t", "-sync", "-now", "-b", "-o", "-e", "-wd", "-cwd", "-q", "-pe", "-ar",
              "-notify", "-verify", "-w", "-S");

    if (!batch_check_options(manager, "qsub", reserved, error))
        return false;
    struct cluster *cluster = manager->state = g_new0(struct cluster, 1);
    g_mutex_init(&cluster->lock);
    return true;
}

static void gridengine_close(struct manager *manager)
{
    struct cluster *cluster = manager->state;

    g_mutex_clear(&cluster->lock);
    g_clear_pointer(&cluster->layout, layout_unref);
    g_free(cluster);
}

GString *gridengine_ask(const struct manager *manager, const char *const *words, GError **error)
{
    g_autoptr(GPtrArray) command = batch_command(words[0]);

    batch_add_all(command, words + 1);
    return batch_run(manager, command, WORDS("TZ=UTC", "SGE_SINGLE_LINE=1"), NULL, error);
}

typedef bool (*layout_reader)(struct layout *layout, const char *text, GError **error);

static bool show(const struct manager *manager, const char *const *words, layout_reader reader,
                 struct layout *layout, GError **error)
{
    g_autoptr(GString) output = gridengine_ask(manager, words, error);

    return output && reader(layout, output->str, error);
}

static void add_once(GPtrArray *names, const char *name)
{
    if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
        g_ptr_array_add(names, (char *)name);
}

/* Most options of qconf take one name, but it takes many options. */
static bool show_all(const struct manager *manager, const char *option, const GPtrArray *names,
                     unsigned at_once, layout_reader reader, struct layout *layout, GError **error)
{
    for (unsigned first = 0; first < names->len; first += at_once) {
        g_autoptr(GPtrArray) command = batch_command("qconf");
        for (unsigned i = first; i < MIN(first + at_once, names->len); i++)
            batch_add_all(command, WORDS(option, names->pdata[i]));
        g_ptr_array_add(command, NULL);
        if (!show(manager, (const char *const *)command->pdata, reader, layout, error))
            return false;
    }
    return true;
}

static bool read_environments(const struct manager *manager, struct layout *layout, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (unsigned i = 0; i < layout->queues->len; i++)
        for (char **name = g_array_index(layout->queues, struct cluster_queue, i).environments;
             *name; name++)
            if (**name && !g_str_equal(*name, "NONE"))
                add_once(names, *name);
    return show_all(manager, "-sp", names, 1, layout_read_environment, layout, error);
}

/* The queues that the settings name, or else all that the gateway's account may use. */
static bool read_layout(const struct manager *manager, struct layout *layout, GError **error)
{
    const char *wanted = manager->settings->partition;
    g_autoptr(GString) selected = gridengine_ask(
        manager, WORDS("qselect", "-U", g_get_user_name(), "-q", wanted ? wanted : "*"), error);
    g_auto(GStrv) instances = selected ? g_strsplit(g_strchomp(selected->str), "\n", -1) : NULL;
    g_autoptr(GPtrArray) queues = g_ptr_array_new();
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();

    if (!selected)
        return false;
    for (char **instance = instances; *instance; instance++) {
        char *at = strchr(*instance, '@');
        if (!at)
            return batch_misread(*instance, error);
        *at = '\0';
        add_once(queues, *instance);
        add_once(hosts, at + 1);
    }
    return show(manager, WORDS("qconf", "-sc"), layout_read_complexes, layout, error) &&
           show(manager, WORDS("qconf", "-ssconf"), layout_read_scheduler, layout, error) &&
           show_all(manager, "-se", hosts, NAMES_AT_ONCE, layout_read_hosts, layout, error) &&
           show_all(manager, "-sq", queues, NAMES_AT_ONCE, layout_read_queues, layout, error) &&
           read_environments(manager, layout, error);
}

/* The lock is not held while commands run, so that one that hangs holds up no other thread. */
struct layout *gridengine_layout(const struct manager *manager, GError **error)
{
    struct cluster *cluster = manager->state;

    {
        HOLD_LOCK(&cluster->lock);
        if (g_get_monotonic_time() < cluster->layout_until)
            return layout_ref(cluster->layout);
    }
    owned(layout) layout = layout_new();
    if (!read_layout(manager, layout, error))
        return NULL;
    HOLD_LOCK(&cluster->lock);
    g_clear_pointer(&cluster->layout, layout_unref);
    cluster->layout = layout_ref(layout);
    cluster->layout_until = g_get_monotonic_time() + LAYOUT_LIFETIME;
    return g_steal_pointer(&layout);
}

/* qsub would read commas, colons and dollars in a path, so the file opens its log itself. */
static char *job_file(const struct submission *submission)
{
    return batch_logging_file(submission, "\"$JOB_ID\"", "\"$((${RESTARTED:-0} > 0))\"",
                              "[ \"$PE_HOSTFILE\" ] && awk '!seen[$1]++ { print $1 }'"
                              " \"$PE_HOSTFILE\" || echo \"$HOSTNAME\"");
}

/* For -q. Empty: any queue, on any host. Each item of a list has to match something, so the queues
 * are alternatives in one pattern. */
static char *queue_instances(const struct submission *submission, char **queues)
{
    if (!submission->avoided && !submission->node)
        return g_strjoinv(",", queues);
    g_autofree char *any = *queues ? g_strjoinv("|", queues) : g_strdup("*");

    if (!submission->avoided)
        return g_strdup_printf("(%s)@%s", any, submission->node);
    g_autofree char *avoided = g_strjoinv("|", (char **)submission->avoided);

    return g_strdup_printf("(%s)@!(%s)", any, avoided);
}

/* A reservation has its own queues, and ends its jobs itself. */
static bool add_place(GPtrArray *command, const struct manager *manager,
                      const struct submission *submission, char **queues, GError **error)
{
    if (submission->reservation) {
        g_autofree char *id = gridengine_reservation_id(manager, submission->reservation, error);
        batch_add_all(command, WORDS("-ar", id));
        return id != NULL;
    }
    g_autofree char *list = queue_instances(submission, queues);
    if (*list)
        batch_add_all(command, WORDS("-q", list));

    /* Never s_rt too: a job that survives its signal is not killed at h_rt. */
    batch_add(command, "-l");
    batch_add(command, "h_rt=%" G_GINT64_FORMAT,
              submission->request->time_s + GRIDENGINE_TIME_MARGIN_S);
    return true;
}

static enum submit_result gridengine_submit(struct manager *manager,
                                            const struct submission *submission, char **local_id,
                                            GError **error)
{
    owned(layout) layout = gridengine_layout(manager, error);
    g_auto(GStrv) queues = batch_partitions(manager, submission);
    g_autoptr(GPtrArray) command = batch_command("qsub");
    g_autofree char *name = batch_job_name(submission->token);
    g_autofree char *file = job_file(submission);
    const char *account = batch_account(manager, submission);

    if (!layout)
        return SUBMIT_FAILED;
    g_auto(GStrv) room = layout_options(layout, submission->request, queues, error);
    if (!room)
        return SUBMIT_REFUSED;
    batch_add_all(command, (const char *const *)manager->settings->options);
    if (account)
        batch_add_all(command, WORDS("-A", account));

    /* Without -w e, a job that no host can ever run would wait for ever. */
    batch_add_all(command, WORDS("-hard", "-terse", "-w", "e", "-N", name, "-V", "-r", "n", "-m",
                                 "n", "-b", "n", "-C", "", "-S", "/bin/bash", "-wd", "/", "-j", "y",
                                 "-o", "/dev/null"));
    batch_add_all(command, (const char *const *)room);
    if (!add_place(command, manager, submission, queues, error))
        return SUBMIT_FAILED;
    return batch_submit(manager, submission, command, file, &gridengine_submit_replies, local_id,
                        error);
}

static void explain_error(const struct manager *manager, struct local_job *job)
{
    g_autoptr(GString) shown = gridengine_ask(manager, WORDS("qstat", "-j", job->id), NULL);
    g_autofree char *reason = shown ? batch_find("^error reason.*?\\]: (.*)", shown->str) : NULL;
    g_autofree char *letters = job->detail;

    job->detail = reason ? g_strdup_printf("%s (%s)", letters, reason) : g_strdup(letters);
}

/* Only this form of qstat fails when qmaster is down. -s overrides a site's or user's default. */
static bool gridengine_poll(struct manager *manager, GArray *jobs, GError **error)
{
    g_autofree char *owners = batch_owners(manager, OWNER_NAMES);
    g_autoptr(GString) output =
        gridengine_ask(manager, WORDS("qstat", "-xml", "-u", owners, "-s", "prs"), error);

    if (!output || !gridengine_read_jobs(output->str, owners, jobs, error))
        return false;

    /* Where many have failed, they have most likely done so for one reason. */
    for (unsigned i = 0; i < jobs->len; i++) {
        if (gridengine_is_in_error(&g_array_index(jobs, struct local_job, i))) {
            explain_error(manager, &g_array_index(jobs, struct local_job, i));
            break;
        }
    }
    return true;
}

static bool gridengine_cancel(struct manager *manager, const char *token, GError **error)
{
    const struct batch_action delete = {WORDS("qdel"), UNLESS_ENDED,
                                        WORDS("does not exist", "already in deletion")};

    return batch_act(manager, token, &delete, error);
}

static bool gridengine_nodes(struct manager *manager, struct capacity *capacity, GError **error)
{
    owned(layout) layout = gridengine_layout(manager, error);
    g_autofree char *owners = batch_owners(manager, OWNER_NAMES);
    g_autoptr(GString) output =
        layout ? gridengine_ask(manager, WORDS("qstat", "-xml", "-f", "-r", "-u", "*", "-s", "rs"),
                                error)
               : NULL;

    return output && gridengine_read_nodes(output->str, layout, owners, capacity, error);
}

static bool gridengine_queue(struct manager *manager, struct local_queue *queue, GError **error)
{
    g_autofree char *owners = batch_owners(manager, OWNER_NAMES);
    g_autoptr(GString) output =
        gridengine_ask(manager, WORDS("qstat", "-xml", "-g", "d", "-u", "*", "-s", "prs"), error);

    return output && gridengine_read_queue(output->str, owners, queue, error);
}

const struct adapter gridengine_adapter = {
    .name = "gridengine",
    .program = "qhost",
    .abilities = ABLE_TO_QUEUE | ABLE_TO_PICK_NODES,
    .cancel_kills = true,
    .limits =
        N_("Grid Engine keeps a suspended job's slots, so jobs are evicted instead. It runs a "
           "job of several CPUs only in a parallel environment of that shape."),
    .dialect = DIALECT_SGE,
    .job_variables =
        WORDS("SGE_", "JOB_ID", "NSLOTS", "NHOSTS", "PE_HOSTFILE", "CUDA_VISIBLE_DEVICES"),
    .client_variables = WORDS("SGE_ROOT", "SGE_CELL", "SGE_QMASTER_PORT", "SGE_EXECD_PORT"),
    .quick_poll_ms = 500,
    .poll_interval_s = 10,
    .open = gridengine_open,
    .close = gridengine_close,
    .submit = gridengine_submit,
    .poll = gridengine_poll,
    .cancel = gridengine_cancel,
    .nodes = gridengine_nodes,
    .queue = gridengine_queue,
    .reservations = gridengine_reservations,
    .may_reserve = gridengine_may_reserve,
    .reserve = gridengine_reserve,
    .unreserve = gridengine_unreserve,
};
