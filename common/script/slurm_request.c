/* Works out the request from sbatch's options, whose numbers depend on each other. */
#include "common/script/slurm_request.h"

#include "common/script/slurm_readers.h"

#define READERS(...) ((slurm_reader *const[]){__VA_ARGS__, NULL})
#define OF_SIZE                                                                                    \
    READERS(sbatch_nodes, sbatch_ntasks, sbatch_ntasks_per_node, sbatch_ntasks_per_gpu,            \
            sbatch_cpus_per_task, sbatch_cpus_per_gpu, sbatch_gres, sbatch_gpus,                   \
            sbatch_gpus_per_node, sbatch_gpus_per_task)

/* Puts those of the options that were given before the error's message. Returns false. */
static bool blame(const struct slurm_header *header, slurm_reader *const *readers, GError **error)
{
    g_autoptr(GString) all = g_string_new(NULL);

    for (; *readers; readers++) {
        const char *written = g_hash_table_lookup(header->written, *readers);

        if (written)
            g_string_append_printf(all, all->len ? "; %s" : "%s", written);
    }
    if (all->len)
        g_prefix_error(error, "%s: ", all->str);
    return false;
}

static bool refuse_pair(const struct slurm_header *header, slurm_reader *one, slurm_reader *other,
                        GError **error)
{
    error_set(error, ERR_INVALID_INPUT, _("these exclude each other"));
    return blame(header, READERS(one, other), error);
}

static bool refuse_without_gpus(const struct slurm_header *header, slurm_reader *reader,
                                GError **error)
{
    error_set(error, ERR_INVALID_INPUT, _("the job asks for no GPU"));
    return blame(header, READERS(reader), error);
}

/* --ntasks-per-gpu gives whichever of the two is not stated. */
static bool pair_tasks_with_gpus(struct slurm_header *header, GError **error)
{
    const int64_t each = header->tasks_per_gpu;
    const int on_node = MAX(header->gres_gpus, header->gpus[GPUS_PER_NODE]);
    int *in_all = &header->gpus[GPUS_PER_JOB];

    if (!each)
        return true;
    if (header->gpus[GPUS_PER_TASK])
        return refuse_pair(header, sbatch_ntasks_per_gpu, sbatch_gpus_per_task, error);
    if (!on_node && !*in_all && !header->tasks)
        return refuse_without_gpus(header, sbatch_ntasks_per_gpu, error);
    if (on_node && !header->tasks_per_node)
        header->tasks_per_node = saturate(on_node * each);
    if (*in_all && !header->tasks)
        header->tasks = saturate(*in_all * each);
    if (!on_node && !*in_all)
        *in_all = (int)divide_up(header->tasks, each);
    return true;
}

/* A script in another dialect keeps its own shape, unless the command line gives one. */
static bool decides_shape(const struct slurm_header *header)
{
    return header->script->spec->dialect == DIALECT_SLURM || header->min_nodes || header->tasks ||
           header->tasks_per_node || header->cpus_per_task || header->cpus_per_gpu;
}

static void settle_tasks(const struct slurm_header *header, struct request *request)
{
    int job_gpus = header->gpus[GPUS_PER_JOB];

    request->nodes = header->min_nodes;
    request->tasks = header->tasks;
    request->tasks_per_node = header->tasks_per_node;
    if (!request->nodes && job_gpus && header->gpus[GPUS_PER_NODE])
        request->nodes = (int)divide_up(job_gpus, header->gpus[GPUS_PER_NODE]);
    if (!request->tasks && job_gpus && header->gpus[GPUS_PER_TASK])
        request->tasks = (int)divide_up(job_gpus, header->gpus[GPUS_PER_TASK]);
    if (!request->tasks)
        request->tasks = saturate((int64_t)MAX(request->nodes, 1) * MAX(header->tasks_per_node, 1));

    if (header->min_nodes && header->tasks_per_node) {
        int needed = (int)divide_up(request->tasks, header->tasks_per_node);
        request->nodes = CLAMP(needed, header->min_nodes, header->max_nodes);
    }
    if (request->nodes > request->tasks) {
        g_ptr_array_add(header->script->notes,
                        g_strdup_printf(_("--nodes=%d is lowered to --ntasks=%d, as in Slurm."),
                                        request->nodes, request->tasks));
        request->nodes = request->tasks;
    }
}

/* A request has one kind of GPU count. Of several, the one that gives the most meets them all. */
static void settle_gpus(const struct slurm_header *header, struct request *request)
{
    struct request trial = *request;

    for (int scope = 0; scope < GPU_SCOPES; scope++) {
        trial.gpus_per = scope;
        trial.gpus = MAX(header->gpus[scope], scope == GPUS_PER_NODE ? header->gres_gpus : 0);
        if (request_gpus(&trial) > request_gpus(request)) {
            request->gpus = trial.gpus;
            request->gpus_per = trial.gpus_per;
        }
    }
}

static bool settle_cpus(const struct slurm_header *header, struct request *request, GError **error)
{
    request->cpus_per_task = MAX(header->cpus_per_task, 1);
    header->script->states_cpus =
        header->tasks || header->tasks_per_node || header->cpus_per_task || header->cpus_per_gpu;
    if (!header->cpus_per_gpu)
        return true;
    if (header->cpus_per_task)
        return refuse_pair(header, sbatch_cpus_per_task, sbatch_cpus_per_gpu, error);
    if (!request->gpus)
        return refuse_without_gpus(header, sbatch_cpus_per_gpu, error);

    int64_t cpus = (int64_t)saturate(request_gpus(request)) * header->cpus_per_gpu;
    request->cpus_per_task = saturate(divide_up(cpus, request->tasks));
    return true;
}

static bool settle_memory(const struct slurm_header *header, struct request *request,
                          GError **error)
{
    slurm_reader *const *readers = READERS(sbatch_mem, sbatch_mem_per_cpu, sbatch_mem_per_gpu);
    slurm_reader *stated = NULL;

    for (int scope = 0; scope < MEMORY_SCOPES; scope++) {
        if (!header->memory_stated[scope])
            continue;
        if (stated)
            return refuse_pair(header, stated, readers[scope], error);
        if (scope == MEMORY_PER_GPU && !request->gpus)
            return refuse_without_gpus(header, readers[scope], error);
        stated = readers[scope];
        request->memory_mib = divide_up(header->memory_kib[scope], 1024);
        request->memory_per = scope;
        request->exclusive = request->exclusive || request->memory_mib == 0;
    }
    return true;
}

static void add_up(const struct slurm_header *header, const struct request *request)
{
    const int64_t kib = header->memory_kib[request->memory_per];
    const int64_t units = kib ? request_memory_mib(request) / request->memory_mib : 0;

    header->script->totals = (struct totals){request->nodes, request_cpus(request),
                                             mib_of_all(kib * 1024, units), request_gpus(request)};
}

bool slurm_settle(struct slurm_header *header, GError **error)
{
    struct request *request = &header->script->spec->request;

    if (!pair_tasks_with_gpus(header, error))
        return false;
    if (decides_shape(header))
        settle_tasks(header, request);
    settle_gpus(header, request);
    if ((decides_shape(header) && !settle_cpus(header, request, error)) ||
        !settle_memory(header, request, error))
        return false;
    if (!request_check(request, error))
        return blame(header, OF_SIZE, error);
    add_up(header, request);
    return true;
}
