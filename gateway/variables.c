/* A job sees Gridspan's variables and those of its script's dialect. On a manager of that dialect
 * it keeps the manager's own job id, by which srun and MPI launchers find the allocation. */
#include "gateway/variables.h"

#include "adapters/batch_capacity.h"
#include "adapters/batch_output.h"
#include "gateway/runner/layout.h"

struct view {
    struct record_writer *writer;
    const struct order *order;
    const struct request *request;
    const char *site;
    const char *folder;
    const char *name;
    const char *key; /* of the lines that are being written */
    bool native;     /* the site's manager is of the dialect that is being written */
};

static void set_text(const struct view *view, const char *name, const char *value)
{
    g_autofree char *variable = value ? g_strconcat(name, "=", value, NULL) : NULL;

    record_put(view->writer, view->key, variable);
}

static void set_number(const struct view *view, const char *name, int64_t value)
{
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, value);

    set_text(view, name, text);
}

static void set_all(const struct view *view, const char *const *names, int64_t value)
{
    for (; *names; names++)
        set_number(view, *names, value);
}

/* For what the runner fills in, since only it knows the job's hosts and environment. */
static void put_each(const struct view *view, const char *key, const char *const *names)
{
    for (; *names; names++)
        record_put(view->writer, key, *names);
}

static bool is_element(const struct view *view)
{
    return view->order->job.element != NO_ELEMENT;
}

/* `names` are those of the first index, the last, the step and, if there is one, the count. */
static void set_array_bounds(const struct view *view, const char *const *names)
{
    const struct indices *array = view->order->spec->array;

    if (!array)
        return;
    set_number(view, names[0], indices_at(array, 0));
    set_number(view, names[1], indices_at(array, indices_count(array) - 1));
    set_number(view, names[2], indices_step(array));
    if (names[3])
        set_number(view, names[3], indices_count(array));
}

static void name_for_slurm(const struct view *view)
{
    set_text(view, "SLURM_SUBMIT_DIR", view->folder);
    set_text(view, "SLURM_JOB_NAME", view->name);
}

static void imitate_slurm(const struct view *view)
{
    const struct request *request = view->request;
    const struct job_id job = view->order->job;

    if (is_element(view)) {
        set_number(view, "SLURM_ARRAY_JOB_ID", job.number);
        set_number(view, "SLURM_ARRAY_TASK_ID", job.element);
        set_array_bounds(view, WORDS("SLURM_ARRAY_TASK_MIN", "SLURM_ARRAY_TASK_MAX",
                                     "SLURM_ARRAY_TASK_STEP", "SLURM_ARRAY_TASK_COUNT"));
    }
    if (view->order->attempt > 1)
        set_number(view, "SLURM_RESTART_COUNT", view->order->attempt - 1);
    if (view->native)
        return;

    /* As in Slurm, elements differ in it, since scripts name their scratch folders after it. */
    set_text(view, "SLURM_JOB_ID", job_id_format(job).text);
    set_text(view, "SLURM_JOBID", job_id_format(job).text);
    set_text(view, "SLURM_CLUSTER_NAME", view->site);
    set_text(view, "SLURM_JOB_PARTITION", view->order->queue);
    set_text(view, "SLURM_JOB_ACCOUNT", view->order->account);
    set_all(view, WORDS("SLURM_NTASKS", "SLURM_NPROCS"), request->tasks);
    set_all(view, WORDS("SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID"), 0);
    set_number(view, "SLURM_CPUS_PER_TASK", request->cpus_per_task);
    put_each(view, "host_count", WORDS("SLURM_NNODES", "SLURM_JOB_NUM_NODES"));
    put_each(view, "host_list", WORDS("SLURM_JOB_NODELIST", "SLURM_NODELIST"));
    put_each(view, "first_host", WORDS("SLURMD_NODENAME", "SLURM_SUBMIT_HOST"));
    put_each(view, "copy", WORDS("SLURM_JOB_USER=LOGNAME"));
    put_each(view, "task_counts", WORDS("SLURM_TASKS_PER_NODE"));
    put_each(view, "cpu_counts", WORDS("SLURM_JOB_CPUS_PER_NODE"));
    put_each(view, "cpus_here", WORDS("SLURM_CPUS_ON_NODE"));
    if (request->tasks_per_node)
        set_number(view, "SLURM_NTASKS_PER_NODE", request->tasks_per_node);
    if (request->gpus)
        set_number(view, "SLURM_GPUS_ON_NODE",
                   batch_node_need(request, MAX(request->nodes, 1)).gpus);
    if (request->memory_mib && request->memory_per != MEMORY_PER_GPU)
        set_number(view,
                   request->memory_per == MEMORY_PER_CPU ? "SLURM_MEM_PER_CPU"
                                                         : "SLURM_MEM_PER_NODE",
                   request->memory_mib);
}

static void name_for_pbs(const struct view *view)
{
    set_text(view, "PBS_O_WORKDIR", view->folder);
    set_text(view, "PBS_JOBNAME", view->name);
}

/* Those of PBS Pro and of Torque together. */
static void imitate_pbs(const struct view *view)
{
    const struct job_id job = view->order->job;
    g_autofree char *array = g_strdup_printf("%" G_GINT64_FORMAT "[]", (int64_t)job.number);
    g_autofree char *element =
        g_strdup_printf("%" G_GINT64_FORMAT "[%d]", (int64_t)job.number, (int)job.element);

    if (is_element(view)) {
        set_all(view, WORDS("PBS_ARRAY_INDEX", "PBS_ARRAYID"), job.element);
        set_text(view, "PBS_ARRAY_ID", array);
    }
    if (!view->native) {
        set_text(view, "PBS_JOBID", is_element(view) ? element : job_id_format(job).text);
        set_text(view, "PBS_QUEUE", view->order->queue);
        set_text(view, "PBS_O_QUEUE", view->order->queue);
        set_text(view, "PBS_ENVIRONMENT", "PBS_BATCH");
        put_each(view, "first_host", WORDS("PBS_O_HOST"));
        put_each(view, "copy",
                 WORDS("PBS_O_HOME=HOME", "PBS_O_LOGNAME=LOGNAME", "PBS_O_PATH=PATH",
                       "PBS_O_SHELL=SHELL"));
        set_number(view, "PBS_NODENUM", 0);
        set_number(view, "PBS_TASKNUM", 1);
    }
    set_text(view, "PBS_JOBDIR", view->folder);
    set_number(view, "PBS_NP", request_cpus(view->request));
    set_number(view, "PBS_WALLTIME", view->request->time_s);
    put_each(view, "host_count", WORDS("PBS_NUM_NODES"));
    put_each(view, "cpus_here", WORDS("PBS_NUM_PPN", "NCPUS"));
    put_each(view, "rank_file", WORDS("PBS_NODEFILE"));
    record_put(view->writer, "needs_tmpdir", "1");
}

static void name_for_lsf(const struct view *view)
{
    set_text(view, "LS_SUBCWD", view->folder);
    set_text(view, "LS_EXECCWD", view->folder);
    set_text(view, "LSB_JOBNAME", view->name);
}

static void imitate_lsf(const struct view *view)
{
    const struct job_id job = view->order->job;

    set_number(view, "LSB_JOBINDEX", is_element(view) ? job.element : 0);
    if (is_element(view))
        set_array_bounds(view,
                         WORDS("LSB_JOBINDEX_START", "LSB_JOBINDEX_END", "LSB_JOBINDEX_STEP"));
    if (!view->native) {
        set_number(view, "LSB_JOBID", job.number);
        set_text(view, "LSB_QUEUE", view->order->queue);
        put_each(view, "first_host", WORDS("LSB_SUB_HOST"));
    }
    set_all(view, WORDS("LSB_DJOB_NUMPROC", "LSB_MAX_NUM_PROCESSORS"), request_cpus(view->request));
    put_each(view, "slot_list", WORDS("LSB_HOSTS"));
    put_each(view, "slot_counts", WORDS("LSB_MCPU_HOSTS"));
    put_each(view, "slot_file", WORDS("LSB_DJOB_HOSTFILE", "LSB_DJOB_RANKFILE"));
}

static void name_for_sge(const struct view *view)
{
    set_text(view, "SGE_O_WORKDIR", view->folder);
    set_text(view, "SGE_CWD_PATH", view->folder);
    set_text(view, "JOB_NAME", view->name);
    set_text(view, "REQUEST", view->name);
}

static void imitate_sge(const struct view *view)
{
    const char *const *names =
        WORDS("SGE_TASK_ID", "SGE_TASK_FIRST", "SGE_TASK_LAST", "SGE_TASK_STEPSIZE");

    if (is_element(view)) {
        set_number(view, names[0], view->order->job.element);
        set_array_bounds(view, names + 1);
    }
    for (; !is_element(view) && *names; names++)
        set_text(view, *names, "undefined");
    if (!view->native) {
        set_number(view, "JOB_ID", view->order->job.number);
        set_text(view, "QUEUE", view->order->queue);
        set_text(view, "ENVIRONMENT", "BATCH");
        put_each(view, "first_host", WORDS("HOSTNAME", "SGE_O_HOST"));
        put_each(view, "copy",
                 WORDS("SGE_O_HOME=HOME", "SGE_O_LOGNAME=LOGNAME", "SGE_O_PATH=PATH",
                       "SGE_O_SHELL=SHELL"));
        put_each(view, "host_count", WORDS("NHOSTS", "NQUEUES"));
        put_each(view, "queue_file", WORDS("PE_HOSTFILE"));
    }
    set_number(view, "NSLOTS", request_cpus(view->request));
    set_number(view, "RESTARTED", view->order->attempt > 1);
    record_put(view->writer, "needs_tmpdir", "1");
}

static const struct {
    void (*name)(const struct view *); /* what the manager would say of the runner, not the job */
    void (*imitate)(const struct view *);
    const char *const *marks; /* prefixes of the variables by which a script knows the manager */
} dialects[] = {
    [DIALECT_SLURM] = {name_for_slurm, imitate_slurm, WORDS("SLURM_", "SLURMD_")},
    [DIALECT_PBS] = {name_for_pbs, imitate_pbs, WORDS("PBS_", "NCPUS=")},
    [DIALECT_LSF] = {name_for_lsf, imitate_lsf, WORDS("LSB_", "LS_SUBCWD=", "LS_EXECCWD=")},
    [DIALECT_SGE] = {name_for_sge, imitate_sge,
                     WORDS("SGE_", "JOB_ID=", "JOB_NAME=", "JOB_SCRIPT=", "REQUEST=", "QUEUE=",
                           "NSLOTS=", "NHOSTS=", "NQUEUES=", "PE=", "PE_HOSTFILE=")},
};

static void put_dialects(struct view *view, const struct adapter *adapter)
{
    const enum dialect own = view->order->spec->dialect;

    if (adapter->dialect && adapter->dialect != own) {
        struct view corrections = *view;
        corrections.key = "correct";
        dialects[adapter->dialect].name(&corrections);
    }
    if (!own)
        return;
    view->native = adapter->dialect == own;
    dialects[own].name(view);
    dialects[own].imitate(view);
    if (adapter->dialect && !view->native) {
        put_each(view, "hide", dialects[adapter->dialect].marks);
        put_each(view, "spare", adapter->client_variables);
    }
}

void variables_describe(struct record_writer *writer, const struct order *order,
                        const struct config *config, const char *site, const char *folder)
{
    const struct spec *spec = order->spec;
    struct view view = {writer, order, &spec->request, site, folder, spec->name ? spec->name : "",
                        "set"};
    g_autofree char *nodes = g_build_filename(config->spool, order->token, SPOOL_NODES, NULL);
    g_autofree char *threads = g_strdup_printf("OMP_NUM_THREADS=%d", spec->request.cpus_per_task);

    for (const char *const *prefix = config->adapter->job_variables; *prefix; prefix++)
        record_put(writer, "keep", *prefix);
    /* PBS Pro sets it for a chunk of several CPUs. The user's own comes later, and wins. */
    if (spec->dialect == DIALECT_PBS && spec->request.cpus_per_task > 1)
        record_put(writer, "env", threads);
    for (char **variable = spec->env; *variable; variable++)
        record_put(writer, "env", *variable);
    set_text(&view, "PWD", folder);
    set_text(&view, "GRID_JOB_ID", job_id_format(order->job).text);
    set_text(&view, "GRID_SITE", site);
    set_number(&view, "GRID_ATTEMPT", order->attempt);
    set_number(&view, "GRID_CPUS", request_cpus(&spec->request));
    set_text(&view, "GRID_NODEFILE", nodes);
    if (spec->checkpoint.files)
        set_number(&view, "GRID_RESUMED", order->checkpoint != NULL);
    if (is_element(&view))
        set_number(&view, "GRID_ARRAY_INDEX", order->job.element);
    put_dialects(&view, config->adapter);
}
