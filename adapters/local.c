/* The gateway's own machine as a site of one node, with no manager and no queue.
 *
 * A job is a runner in a session of its own. What it was given is in its environment, so a gateway
 * that starts finds its jobs again in /proc and needs no file about them. */
#include "adapters/adapter.h"
#include "adapters/process.h"
#include "common/log.h"
#include "common/text.h"

#include <unistd.h>

#define JOB_VARIABLE "GRID_LOCAL_JOB" /* TOKEN:CPUS:MEMORY:GPUS */
#define GPU_VARIABLE "CUDA_VISIBLE_DEVICES"
#define LOGIN_MARK "GRID_LOGIN_ENVIRONMENT"

enum { LOGIN_DEADLINE_S = 20, ROOM_TRIES = 200, ROOM_WAIT_US = 10000 };

struct job {
    char token[TOKEN_LENGTH + 1];
    struct process runner;
    struct resources taken;
    GStrv gpus; /* their numbers */
};

struct machine {
    struct resources total;
    GStrv login;
    GMutex lock;
    GPtrArray *jobs; /* guarded by the lock */
};

static void job_free(void *item)
{
    struct job *job = item;

    g_strfreev(job->gpus);
    g_free(job);
}

static GStrv read_environment(const struct manager *manager, const char *flags, GError **error)
{
    /* Profiles print things, so the mark says where the variables begin. */
    static const char script[] = "printf '" LOGIN_MARK "\\0'; exec /usr/bin/env -0";
    const struct invocation shell = {.argv = (const char *[]){"/bin/bash", flags, script, NULL},
                                     .deadline_s = LOGIN_DEADLINE_S};
    g_autoptr(GString) output = account_run(manager->account, &shell, error);

    if (!output)
        return NULL;
    const char *mark = memmem(output->str, output->len, LOGIN_MARK, sizeof LOGIN_MARK);
    if (!mark) {
        error_set(error, ERR_PROGRAM, _("the login shell ended early"));
        return NULL;
    }
    mark += sizeof LOGIN_MARK;
    return split_at_nul(mark, output->str + output->len - mark);
}

static GStrv capture_login(const struct manager *manager, GError **error)
{
    g_autoptr(GError) cause = NULL;
    GStrv login = read_environment(manager, "-lc", &cause);

    if (login)
        return login;
    log_warning(NULL, NULL, "jobs get no login environment: %s", cause->message);
    return read_environment(manager, "-c", error);
}

static struct job *adopt(const struct manager *manager, pid_t pid)
{
    g_auto(GStrv) argv = process_strings(pid, "cmdline");
    struct process runner;

    if (g_strv_length(argv) < 2 || !g_str_has_prefix(argv[1], account_spool(manager->account)) ||
        !process_find(pid, &runner) || !runner.leads_session)
        return NULL;
    g_auto(GStrv) environment = process_strings(pid, "environ");
    const char *value = g_environ_getenv(environment, JOB_VARIABLE);
    g_auto(GStrv) parts = g_strsplit(value ? value : "", ":", -1);
    if (g_strv_length(parts) != 4 || !text_is_hex(parts[0], TOKEN_LENGTH))
        return NULL;
    g_autofree char *folder = g_build_filename(account_spool(manager->account), parts[0], NULL);
    if (!g_str_equal(argv[1], folder))
        return NULL;

    struct job *job = g_new0(struct job, 1);
    g_strlcpy(job->token, parts[0], sizeof job->token);
    job->runner = runner;
    job->gpus = g_strsplit(parts[3], ",", -1);
    job->taken = (struct resources){g_ascii_strtoll(parts[1], NULL, 10),
                                    g_ascii_strtoll(parts[2], NULL, 10), g_strv_length(job->gpus)};
    return job;
}

static bool local_open(struct manager *manager, GError **error)
{
    struct resources total = manager->settings->capacity;
    GStrv login = capture_login(manager, error);

    if (!login)
        return false;
    if (!total.cpus)
        total.cpus = g_get_num_processors();
    if (!total.memory_mib)
        total.memory_mib = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) >> 20;
    total.memory_mib = MAX(total.memory_mib, total.cpus);

    struct machine *machine = manager->state = g_new0(struct machine, 1);
    machine->total = total;
    machine->login = login;
    machine->jobs = g_ptr_array_new_with_free_func(job_free);
    g_mutex_init(&machine->lock);

    g_autoptr(GArray) pids = process_list(account_uid(manager->account));
    for (unsigned i = 0; i < pids->len; i++) {
        struct job *job = adopt(manager, g_array_index(pids, pid_t, i));
        if (job)
            g_ptr_array_add(machine->jobs, job);
    }
    return true;
}

static void local_close(struct manager *manager)
{
    struct machine *machine = manager->state;

    g_strfreev(machine->login);
    g_ptr_array_unref(machine->jobs);
    g_mutex_clear(&machine->lock);
    g_free(machine);
}

static void forget_ended(struct machine *machine)
{
    for (unsigned i = machine->jobs->len; i-- > 0;) {
        const struct job *job = machine->jobs->pdata[i];
        if (!process_may_live(&job->runner))
            g_ptr_array_remove_index_fast(machine->jobs, i);
    }
}

static struct resources free_room(const struct machine *machine)
{
    struct resources room = machine->total;

    for (unsigned i = 0; i < machine->jobs->len; i++) {
        const struct job *job = machine->jobs->pdata[i];
        room.cpus = MAX(room.cpus - job->taken.cpus, 0);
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

static bool start(const struct manager *manager, const struct submission *submission,
                  struct resources need, char **local_id, GError **error)
{
    struct machine *machine = manager->state;
    const char *host = g_get_host_name();
    const char *const argv[] = {submission->runner, submission->folder, "", "0", host, host, NULL};
    g_auto(GStrv) gpus = pick_gpus(machine, need.gpus);
    g_autofree char *gpu_list = g_strjoinv(",", gpus);
    g_autofree char *log = g_build_filename(submission->token, submission->log, NULL);
    g_autofree char *value =
        g_strdup_printf("%s:%" G_GINT64_FORMAT ":%" G_GINT64_FORMAT ":%s", submission->token,
                        need.cpus, need.memory_mib, gpu_list);
    g_auto(GStrv) environment =
        g_environ_setenv(g_strdupv(machine->login), JOB_VARIABLE, value, TRUE);
    pid_t pid;

    if (machine->total.gpus)
        environment = g_environ_setenv(environment, GPU_VARIABLE, gpu_list, TRUE);
    if (!account_start(manager->account, argv, environment, log, &pid, error))
        return false;

    struct job *job = g_new0(struct job, 1);
    g_strlcpy(job->token, submission->token, sizeof job->token);
    job->runner.pid = pid;
    process_find(pid, &job->runner);
    job->taken = need;
    job->gpus = g_steal_pointer(&gpus);
    g_ptr_array_add(machine->jobs, job);
    *local_id = g_strdup_printf("%d", (int)pid);
    return true;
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

    /* The centre frees a job's room at its result, a moment before its runner exits. */
    for (int tries = 0; tries < ROOM_TRIES; tries++) {
        g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&machine->lock);
        if (!fits(need, free_room(machine)))
            forget_ended(machine);
        if (fits(need, free_room(machine)))
            return start(manager, submission, need, local_id, error) ? SUBMIT_ACCEPTED
                                                                     : SUBMIT_FAILED;
        g_clear_pointer(&locked, g_mutex_locker_free);
        g_usleep(ROOM_WAIT_US);
    }
    error_set(error, ERR_WRONG_STATE, _("this machine has no room for the job now"));
    return SUBMIT_FAILED;
}

static bool local_poll(struct manager *manager, GArray *jobs, G_GNUC_UNUSED GError **error)
{
    struct machine *machine = manager->state;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&machine->lock);

    forget_ended(machine);
    for (unsigned i = 0; i < machine->jobs->len; i++) {
        const struct job *job = machine->jobs->pdata[i];
        struct local_job seen = {.id = g_strdup_printf("%d", (int)job->runner.pid),
                                 .state = LOCAL_RUNNING};
        g_strlcpy(seen.token, job->token, sizeof seen.token);
        g_array_append_val(jobs, seen);
    }
    return true;
}

static bool signal_runner(const struct manager *manager, const char *token, int signal)
{
    struct machine *machine = manager->state;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&machine->lock);

    for (unsigned i = 0; i < machine->jobs->len; i++) {
        const struct job *job = machine->jobs->pdata[i];
        if (g_str_equal(job->token, token) && process_may_live(&job->runner)) {
            account_signal(manager->account, job->runner.pid, signal);
            return true;
        }
    }
    return false;
}

static bool local_signal(struct manager *manager, const char *token, int signal,
                         G_GNUC_UNUSED GError **error)
{
    signal_runner(manager, token, signal);
    return true;
}

static bool local_cancel(struct manager *manager, const char *token, G_GNUC_UNUSED GError **error)
{
    if (signal_runner(manager, token, SIGTERM))
        return true;

    /* A runner that was killed leaves its job's processes behind. */
    g_autoptr(GArray) pids = process_list(account_uid(manager->account));
    for (unsigned i = 0; i < pids->len; i++) {
        g_auto(GStrv) environment = process_strings(g_array_index(pids, pid_t, i), "environ");
        const char *value = g_environ_getenv(environment, JOB_VARIABLE);
        if (value && g_str_has_prefix(value, token))
            account_signal(manager->account, g_array_index(pids, pid_t, i), SIGKILL);
    }
    return true;
}

static bool local_nodes(struct manager *manager, struct capacity *capacity,
                        G_GNUC_UNUSED GError **error)
{
    struct machine *machine = manager->state;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&machine->lock);
    struct node node = {g_strdup(g_get_host_name()), NODE_UP, machine->total, free_room(machine)};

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
};
