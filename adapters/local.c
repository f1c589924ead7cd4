/* The gateway's own machine as a site of one node, with no manager.
 *
 * A job is a runner in a session of its own. What it was given is in its environment, so a gateway
 * that starts finds its jobs again in /proc and needs no file about them. A job is suspended if its
 * runner is stopped. Jobs that find no room wait in memory, and none passes an earlier one. */
#include "adapters/adapter.h"
#include "adapters/login.h"
#include "adapters/process.h"
#include "adapters/suspend_signal.h"
#include "common/text.h"

#include <unistd.h>

#define JOB_VARIABLE "GRID_LOCAL_JOB" /* TOKEN:CPUS:MEMORY:GPUS */
#define GPU_VARIABLE "CUDA_VISIBLE_DEVICES"

enum { STOP_TRIES = 2000, STOP_WAIT_US = 5000 };

struct job {
    char token[TOKEN_LENGTH + 1];
    const struct account *account;
    struct process runner;
    struct resources taken;
    GStrv gpus;    /* their numbers */
    bool adopted;  /* an earlier gateway started it */
    bool may_stop; /* it was asked to suspend */
    bool suspended;
};

struct waiter {
    char token[TOKEN_LENGTH + 1];
    const struct account *account;
    GStrv login; /* borrowed from the machine */
    char *runner;
    char *folder;
    char *log;
    struct resources need;
    int64_t arrival;
};

struct machine {
    struct resources total;
    GMutex lock;        /* guards the rest */
    GHashTable *logins; /* each account's environment */
    GPtrArray *jobs;
    GQueue waiters;
};

static void job_free(void *item)
{
    struct job *job = item;

    g_strfreev(job->gpus);
    g_free(job);
}

static void waiter_free(struct waiter *waiter)
{
    g_free(waiter->runner);
    g_free(waiter->folder);
    g_free(waiter->log);
    g_free(waiter);
}
DEFINE_OWNED(waiter, waiter_free)

/* The token of the folder that it was started for, if it looks like a runner. */
static char *find_token(const char *spool, pid_t pid)
{
    g_auto(GStrv) argv = process_strings(pid, "cmdline");
    g_autofree char *token = g_strv_length(argv) < 2 ? NULL : g_path_get_basename(argv[1]);

    if (!token || !text_is_hex(token, TOKEN_LENGTH))
        return NULL;
    g_autofree char *folder = g_build_filename(spool, token, NULL);
    return g_str_equal(argv[1], folder) ? g_steal_pointer(&token) : NULL;
}

/* Only the folder's owner can pass for its runner. */
static bool adopt(const struct manager *manager, pid_t pid, GError **error)
{
    struct machine *machine = manager->state;
    g_autofree char *token = find_token(account_spool(manager->account), pid);
    struct process runner;

    if (!token || !process_find(pid, &runner) || !runner.leads_session)
        return true;
    const struct account *account = account_holding(manager->account, token, error);
    if (!account || account_uid(account) != process_user(pid))
        return account != NULL;
    g_autofree char *value = account_process_variable(account, pid, JOB_VARIABLE, error);
    if (!value)
        return false;
    g_auto(GStrv) parts = g_strsplit(value, ":", -1);
    if (g_strv_length(parts) != 4 || !g_str_equal(parts[0], token))
        return true;

    struct job *job = g_new0(struct job, 1);
    g_strlcpy(job->token, token, sizeof job->token);
    job->account = account;
    job->runner = runner;
    job->adopted = true;
    job->may_stop = job->suspended = runner.stopped;
    job->gpus = g_strsplit(parts[3], ",", -1);
    job->taken = (struct resources){g_ascii_strtoll(parts[1], NULL, 10),
                                    g_ascii_strtoll(parts[2], NULL, 10), g_strv_length(job->gpus)};
    g_ptr_array_add(machine->jobs, job);
    return true;
}

static bool adopt_all(const struct manager *manager, GError **error)
{
    const bool mapped = account_has_helper(manager->account);
    g_autoptr(GArray) pids = process_list(mapped ? ANY_USER : account_uid(manager->account));

    if (mapped && !process_find(1, &(struct process){0}))
        return fail(error, ERR_UNSUPPORTED,
                    _("cannot follow other accounts' jobs, since /proc hides their processes"));
    for (unsigned i = 0; i < pids->len; i++)
        if (!adopt(manager, g_array_index(pids, pid_t, i), error))
            return false;
    return true;
}

/* With a `captured` one, it keeps that unless another thread was first. */
static GStrv find_login(struct machine *machine, const struct account *account, GStrv captured)
{
    HOLD_LOCK(&machine->lock);

    if (captured && !g_hash_table_contains(machine->logins, account))
        g_hash_table_insert(machine->logins, (void *)account, g_strdupv(captured));
    return g_hash_table_lookup(machine->logins, account);
}

/* Captured once for each account. Borrowed. */
static GStrv login_of(struct machine *machine, const struct account *account, GError **error)
{
    g_auto(GStrv) captured =
        find_login(machine, account, NULL) ? NULL : login_capture(account, error);

    return find_login(machine, account, captured);
}

static void local_close(struct manager *manager)
{
    struct machine *machine = manager->state;

    g_hash_table_unref(machine->logins);
    g_ptr_array_unref(machine->jobs);
    g_queue_clear_full(&machine->waiters, (GDestroyNotify)waiter_free);
    g_mutex_clear(&machine->lock);
    g_clear_pointer(&manager->state, g_free);
}

static bool local_open(struct manager *manager, GError **error)
{
    struct resources total = manager->settings->capacity;

    if (!total.cpus)
        total.cpus = g_get_num_processors();
    if (!total.memory_mib)
        total.memory_mib = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) >> 20;
    total.memory_mib = MAX(total.memory_mib, total.cpus);

    struct machine *machine = manager->state = g_new0(struct machine, 1);
    machine->total = total;
    machine->logins = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_strfreev);
    machine->jobs = g_ptr_array_new_with_free_func(job_free);
    g_mutex_init(&machine->lock);
    manager->can_suspend = true;
    if (login_of(machine, manager->account, error) && adopt_all(manager, error))
        return true;
    local_close(manager);
    return false;
}

/* A runner that something else has stopped would keep no time limit, so it is continued. */
static void look_at_runners(const struct manager *manager)
{
    struct machine *machine = manager->state;

    for (unsigned i = machine->jobs->len; i-- > 0;) {
        struct job *job = machine->jobs->pdata[i];
        bool stopped = process_is_stopped(&job->runner);
        if (stopped && !job->may_stop)
            account_signal(job->account, job->runner.pid, SIGCONT);
        job->suspended = job->suspended && stopped;
        if (process_may_live(&job->runner))
            continue;
        if (!job->adopted)
            account_reap(job->account, job->runner.pid);
        g_ptr_array_remove_index(machine->jobs, i);
    }
}

static struct resources free_room(const struct machine *machine)
{
    struct resources room = machine->total;

    for (unsigned i = 0; i < machine->jobs->len; i++) {
        const struct job *job = machine->jobs->pdata[i];
        room.cpus = MAX(room.cpus - (job->suspended ? 0 : job->taken.cpus), 0);
        room.memory_mib = MAX(room.memory_mib - job->taken.memory_mib, 0);
        room.gpus = MAX(room.gpus - job->taken.gpus, 0);
    }
    return room;
}

static bool fits(struct resources need, struct resources room)
{
    return need.cpus <= room.cpus && need.memory_mib <= room.memory_mib && need.gpus <= room.gpus;
}

static GStrv pick_gpus(const struct machine *machine, int64_t count)
{
    GStrv gpus = g_new0(char *, count + 1);

    for (int64_t number = 0, picked = 0; picked < count; number++) {
        g_autofree char *name = g_strdup_printf("%" G_GINT64_FORMAT, number);
        bool taken = false;
        for (unsigned i = 0; i < machine->jobs->len && !taken; i++) {
            const struct job *job = machine->jobs->pdata[i];
            taken = g_strv_contains((const char *const *)job->gpus, name);
        }
        if (!taken)
            gpus[picked++] = g_steal_pointer(&name);
    }
    return gpus;
}

static struct job *start(const struct manager *manager, const struct waiter *waiter, GError **error)
{
    struct machine *machine = manager->state;
    const struct resources need = waiter->need;
    const char *host = g_get_host_name();
    const char *const argv[] = {waiter->runner, waiter->folder, "", "0", host, host, NULL};
    g_auto(GStrv) gpus = pick_gpus(machine, need.gpus);
    g_autofree char *gpu_list = g_strjoinv(",", gpus);
    g_autofree char *value = g_strdup_printf("%s:%" G_GINT64_FORMAT ":%" G_GINT64_FORMAT ":%s",
                                             waiter->token, need.cpus, need.memory_mib, gpu_list);
    g_auto(GStrv) environment =
        g_environ_setenv(g_strdupv(waiter->login), JOB_VARIABLE, value, TRUE);
    pid_t pid;

    if (machine->total.gpus)
        environment = g_environ_setenv(environment, GPU_VARIABLE, gpu_list, TRUE);
    if (!account_start(waiter->account, argv, environment, waiter->log, &pid, error))
        return NULL;

    struct job *job = g_new0(struct job, 1);
    g_strlcpy(job->token, waiter->token, sizeof job->token);
    job->account = waiter->account;
    job->runner.pid = pid;
    process_find(pid, &job->runner);
    job->taken = need;
    job->gpus = g_steal_pointer(&gpus);
    g_ptr_array_add(machine->jobs, job);
    return job;
}

static int by_arrival(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    return ((const struct waiter *)a)->arrival < ((const struct waiter *)b)->arrival ? -1 : 1;
}

static enum submit_result local_submit(struct manager *manager, const struct submission *submission,
                                       char **local_id, GError **error)
{
    struct machine *machine = manager->state;
    const struct request *request = submission->request;
    struct resources need = {request_cpus(request), request_memory_mib(request),
                             request_gpus(request)};

    if (request->nodes > 1 || !fits(need, machine->total)) {
        error_set(error, ERR_UNPLACEABLE, _("the job is larger than this machine"));
        return SUBMIT_REFUSED;
    }
    if (request->exclusive)
        need.cpus = machine->total.cpus;

    const struct account *account = submission->as ? submission->as : manager->account;
    GStrv login = login_of(machine, account, error);
    if (!login)
        return SUBMIT_FAILED;
    owned(waiter) waiter = g_new0(struct waiter, 1);
    *waiter = (struct waiter){.account = account,
                              .login = login,
                              .runner = g_strdup(submission->runner),
                              .folder = g_strdup(submission->folder),
                              .log = g_build_filename(submission->token, submission->log, NULL),
                              .need = need,
                              .arrival = submission->arrival};
    g_strlcpy(waiter->token, submission->token, sizeof waiter->token);

    HOLD_LOCK(&machine->lock);
    if (machine->waiters.length > 0 || !fits(need, free_room(machine))) {
        g_queue_insert_sorted(&machine->waiters, g_steal_pointer(&waiter), by_arrival, NULL);
        return SUBMIT_ACCEPTED;
    }
    const struct job *job = start(manager, waiter, error);
    if (!job)
        return SUBMIT_FAILED;
    *local_id = g_strdup_printf("%d", (int)job->runner.pid);
    return SUBMIT_ACCEPTED;
}

static void list_job(GArray *jobs, const char *token, struct local_job seen)
{
    g_strlcpy(seen.token, token, sizeof seen.token);
    g_array_append_val(jobs, seen);
}

/* One that cannot start is listed as ended, with the cause. */
static void start_waiters(const struct manager *manager, GArray *jobs)
{
    struct machine *machine = manager->state;

    for (const struct waiter *first;
         (first = g_queue_peek_head(&machine->waiters)) && fits(first->need, free_room(machine));) {
        owned(waiter) waiter = g_queue_pop_head(&machine->waiters);
        g_autoptr(GError) cause = NULL;
        if (!start(manager, waiter, &cause))
            list_job(jobs, waiter->token,
                     (struct local_job){.id = g_strdup(""),
                                        .state = LOCAL_ENDED,
                                        .detail = g_strdup(cause->message)});
    }
}

static bool local_poll(struct manager *manager, GArray *jobs, G_GNUC_UNUSED GError **error)
{
    struct machine *machine = manager->state;
    HOLD_LOCK(&machine->lock);

    look_at_runners(manager);
    start_waiters(manager, jobs);
    for (unsigned i = 0; i < machine->jobs->len; i++) {
        const struct job *job = machine->jobs->pdata[i];
        list_job(jobs, job->token,
                 (struct local_job){.id = g_strdup_printf("%d", (int)job->runner.pid),
                                    .state = job->suspended ? LOCAL_SUSPENDED : LOCAL_RUNNING});
    }
    for (const GList *item = machine->waiters.head; item; item = item->next)
        list_job(jobs, ((const struct waiter *)item->data)->token,
                 (struct local_job){.id = g_strdup(""), .state = LOCAL_WAITING});
    return true;
}

static struct job *find_job(const struct machine *machine, const char *token)
{
    for (unsigned i = 0; i < machine->jobs->len; i++) {
        struct job *job = machine->jobs->pdata[i];
        if (g_str_equal(job->token, token) && process_may_live(&job->runner))
            return job;
    }
    return NULL;
}

static bool signal_runner(const struct manager *manager, const char *token, int signal)
{
    struct machine *machine = manager->state;
    HOLD_LOCK(&machine->lock);
    struct job *job = find_job(machine, token);

    if (job && signal == SIGNAL_SUSPEND)
        job->may_stop = true;
    if (job)
        account_signal(job->account, job->runner.pid, signal);
    if (job && signal == SIGTERM && process_is_stopped(&job->runner))
        account_signal(job->account, job->runner.pid, SIGCONT);
    return job != NULL;
}

static bool local_signal(struct manager *manager, const char *token, int signal,
                         G_GNUC_UNUSED GError **error)
{
    signal_runner(manager, token, signal);
    return true;
}

static bool has_stopped(struct machine *machine, const char *token)
{
    HOLD_LOCK(&machine->lock);
    struct job *job = find_job(machine, token);

    if (job)
        job->suspended = process_is_stopped(&job->runner);
    return !job || job->suspended;
}

static bool local_suspend(struct manager *manager, const char *token, GError **error)
{
    signal_runner(manager, token, SIGNAL_SUSPEND);
    for (int tries = 0; tries < STOP_TRIES; tries++) {
        if (has_stopped(manager->state, token))
            return true;
        g_usleep(STOP_WAIT_US);
    }
    return fail(error, ERR_TIMED_OUT, _("its processes did not stop"));
}

static bool local_resume(struct manager *manager, const char *token, G_GNUC_UNUSED GError **error)
{
    struct machine *machine = manager->state;
    HOLD_LOCK(&machine->lock);
    struct job *job = find_job(machine, token);

    if (job && job->suspended && job->taken.cpus <= free_room(machine).cpus) {
        account_signal(job->account, job->runner.pid, SIGCONT);
        job->may_stop = job->suspended = false;
    }
    return true;
}

static bool remove_waiter(struct machine *machine, const char *token)
{
    HOLD_LOCK(&machine->lock);

    for (GList *item = machine->waiters.head; item; item = item->next) {
        if (g_str_equal(((const struct waiter *)item->data)->token, token)) {
            waiter_free(item->data);
            g_queue_delete_link(&machine->waiters, item);
            return true;
        }
    }
    return false;
}

static bool local_cancel(struct manager *manager, const char *token, GError **error)
{
    if (remove_waiter(manager->state, token) || signal_runner(manager, token, SIGTERM))
        return true;

    /* A runner that was killed leaves its job's processes behind. */
    g_autoptr(GArray) pids = process_list(account_uid(manager->account));
    for (unsigned i = 0; i < pids->len; i++) {
        const pid_t pid = g_array_index(pids, pid_t, i);
        g_autofree char *value =
            account_process_variable(manager->account, pid, JOB_VARIABLE, error);
        if (!value)
            return false;
        if (g_str_has_prefix(value, token))
            account_signal(manager->account, pid, SIGKILL);
    }
    return true;
}

static bool local_nodes(struct manager *manager, struct capacity *capacity,
                        G_GNUC_UNUSED GError **error)
{
    struct machine *machine = manager->state;
    HOLD_LOCK(&machine->lock);
    struct node node = {g_strdup(g_get_host_name()), NODE_UP, machine->total, free_room(machine)};

    for (unsigned i = 0; i < machine->jobs->len; i++) {
        const struct job *job = machine->jobs->pdata[i];
        struct node_use use = {.amount = job->taken};
        g_strlcpy(use.token, job->token, sizeof use.token);
        node_add_use(&node, &use);
    }
    g_array_append_val(capacity->nodes, node);
    capacity->memory_mib_per_cpu = machine->total.memory_mib / machine->total.cpus;
    return true;
}

const struct adapter local_adapter = {
    .name = "local",
    .abilities = ABLE_TO_BE_SIZED,
    .dialect = DIALECT_NONE,
    .job_variables = (const char *const[]){JOB_VARIABLE, GPU_VARIABLE, NULL},
    .client_variables = (const char *const[]){NULL},
    .quick_poll_ms = 2,
    .poll_interval_s = 2,
    .open = local_open,
    .close = local_close,
    .submit = local_submit,
    .poll = local_poll,
    .cancel = local_cancel,
    .nodes = local_nodes,
    .signal = local_signal,
    .suspend = local_suspend,
    .resume = local_resume,
};
