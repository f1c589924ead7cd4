/* Users' text goes into a record and from there to exec(), so no shell ever reads it. */
#include "gateway/description.h"

#include "adapters/batch_capacity.h"
#include "common/units.h"
#include "gateway/runner/layout.h"
#include "gateway/runner/record.h"

#include <stdlib.h>

static void set_text(struct record_writer *writer, const char *name, const char *value)
{
    g_autofree char *variable = g_strconcat(name, "=", value, NULL);

    record_put(writer, "set", variable);
}

static void set_number(struct record_writer *writer, const char *name, int64_t value)
{
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, value);

    set_text(writer, name, text);
}

static void set_all(struct record_writer *writer, const char *const *names, int64_t value)
{
    for (; *names; names++)
        set_number(writer, *names, value);
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* What Slurm itself would set. Only the runner knows the job's hosts. */
static void imitate_slurm(struct record_writer *writer, const struct order *order)
{
    const struct request *request = &order->spec->request;
    const int64_t nodes = MAX(request->nodes, 1);
    const struct resources each = batch_node_need(request, nodes);

    set_all(writer, NAMES("SLURM_JOB_ID", "SLURM_JOBID"), order->job.number);
    set_all(writer, NAMES("SLURM_NTASKS", "SLURM_NPROCS"), request->tasks);
    set_number(writer, "SLURM_TASKS_PER_NODE", (request->tasks + nodes - 1) / nodes);
    set_all(writer, NAMES("SLURM_CPUS_ON_NODE", "SLURM_JOB_CPUS_PER_NODE"), each.cpus);
    set_all(writer, NAMES("SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID"), 0);
    set_number(writer, "SLURM_CPUS_PER_TASK", request->cpus_per_task);
    record_put(writer, "host_count", "SLURM_NNODES");
    record_put(writer, "host_count", "SLURM_JOB_NUM_NODES");
    record_put(writer, "host_list", "SLURM_JOB_NODELIST");
    record_put(writer, "host_list", "SLURM_NODELIST");
    record_put(writer, "first_host", "SLURMD_NODENAME");
    if (request->tasks_per_node)
        set_number(writer, "SLURM_NTASKS_PER_NODE", request->tasks_per_node);
    if (request->gpus)
        set_number(writer, "SLURM_GPUS_ON_NODE", each.gpus);
    if (request->memory_mib && request->memory_per != MEMORY_PER_GPU)
        set_number(writer,
                   request->memory_per == MEMORY_PER_CPU ? "SLURM_MEM_PER_CPU"
                                                         : "SLURM_MEM_PER_NODE",
                   request->memory_mib);
}

static void put_variables(struct record_writer *writer, const struct order *order,
                          const struct config *config, const char *site, const char *folder)
{
    const struct spec *spec = order->spec;
    g_autofree char *nodes = g_build_filename(config->spool, order->token, SPOOL_NODES, NULL);

    for (const char *const *prefix = config->adapter->job_variables; *prefix; prefix++)
        record_put(writer, "keep", *prefix);
    for (char **variable = spec->env; *variable; variable++)
        record_put(writer, "env", *variable);
    set_text(writer, "PWD", folder);
    set_text(writer, "GRID_JOB_ID", job_id_format(order->job).text);
    set_text(writer, "GRID_SITE", site);
    set_number(writer, "GRID_ATTEMPT", order->attempt);
    set_number(writer, "GRID_CPUS", request_cpus(&spec->request));
    set_text(writer, "GRID_NODEFILE", nodes);
    if (order->job.element != NO_ELEMENT)
        set_number(writer, "GRID_ARRAY_INDEX", order->job.element);

    if (spec->dialect == DIALECT_SLURM || config->adapter->dialect == DIALECT_SLURM) {
        set_text(writer, "SLURM_SUBMIT_DIR", folder);
        set_text(writer, "SLURM_JOB_NAME", spec->name ? spec->name : "");
        if (config->adapter->dialect != DIALECT_SLURM)
            imitate_slurm(writer, order);
    }
}

GBytes *description_make(const struct order *order, const struct config *config, const char *site,
                         int64_t kill_grace_s)
{
    const struct spec *spec = order->spec;
    g_autofree char *work = g_build_filename(config->spool, order->token, SPOOL_WORK, NULL);
    g_autofree char *script = g_build_filename(config->spool, order->token, SPOOL_SCRIPT, NULL);
    const char *folder = spec->request.in_place ? spec->request.in_place : work;
    struct record_writer writer;

    record_begin(&writer);
    record_put(&writer, "folder", folder);
    record_put_number(&writer, "time_s", spec->request.time_s);
    record_put_number(&writer, "grace_s", kill_grace_s);
    record_put(&writer, "no_doorbell", config->adapter->signal ? NULL : "1");
    record_put(&writer, "ends_by_interrupt", config->adapter->ends_by_interrupt ? "1" : NULL);
    record_put_number(&writer, "overtime_signal", config->adapter->overtime_signal);
    if (spec->warning_signal) {
        record_put(&writer, "warning_signal", signal_name(spec->warning_signal));
        record_put_number(&writer, "warning_s", spec->warning_s);
    }
    record_put(&writer, "script", spec->script ? "1" : NULL);
    for (size_t i = 0; spec->command[i]; i++)
        record_put(&writer, "arg", i == 0 && spec->script ? script : spec->command[i]);
    put_variables(&writer, order, config, site, folder);
    record_end(&writer);
    return g_bytes_new_with_free_func(writer.text, writer.size, free, writer.text);
}

GBytes *description_control(char *const *signals, int64_t grace_s, bool cancel)
{
    GString *text = g_string_new(NULL);

    for (; signals && *signals; signals++)
        g_string_append_printf(text, "%s\n", *signals);
    if (grace_s >= 0)
        g_string_append_printf(text, CONTROL_PREEMPT "%" G_GINT64_FORMAT "\n", grace_s);
    if (cancel)
        g_string_append(text, CONTROL_CANCEL "\n");
    return g_string_free_to_bytes(text);
}
