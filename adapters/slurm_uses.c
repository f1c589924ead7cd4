/* Reading what Slurm's jobs take of each node. Slurm gives only a job's sums. */
#include "adapters/batch.h"
#include "adapters/slurm_output.h"
#include "common/hostlist.h"

enum {
    USE_STATE,
    USE_USER,
    USE_NODES,
    USE_LIMIT,
    USE_END,
    USE_CPUS,
    USE_TASKS,
    USE_ALLOCATED,
    USE_PER_NODE,
    USE_PER_TASK,
    USE_PER_JOB,
    USE_NAME,
    USE_FOLDER,
    USE_COLUMNS
};
const char *const slurm_use_columns[] = {
    "State",    "UserID",     "NodeList",      "TimeLimit",     "EndTime",      "NumCPUs",
    "NumTasks", "tres-alloc", "tres-per-node", "tres-per-task", "tres-per-job", "Name",
    "WorkDir",  NULL};

struct use_reading {
    const char *owners;
    const char *spool;
    GHashTable *nodes; /* by name */
};

/* The text after `key` in such as "cpu=3,mem=1.50G,gres/gpu=1", or "". */
static const char *allocated(char *const *fields, const char *key)
{
    const char *found = strstr(fields[USE_ALLOCATED], key);

    return found ? found + strlen(key) : "";
}

static int64_t job_memory_mib(char *const *fields)
{
    static const char units[] = "MGTP";
    char *end;
    double size = g_ascii_strtod(allocated(fields, ",mem="), &end);
    const char *unit = *end ? strchr(units, *end) : NULL;

    size *= (double)(INT64_C(1) << (unit ? 10 * (unit - units) : 0));
    return size > 0 && size < (double)(INT64_C(1) << 40) ? (int64_t)size : 0;
}

/* GPUs are among the allocated only where Slurm keeps accounts of them. */
static int64_t job_gpus(char *const *fields, int64_t nodes)
{
    int64_t gpus = g_ascii_strtoll(allocated(fields, ",gres/gpu="), NULL, 10);
    int64_t tasks;

    if (gpus <= 0)
        gpus = slurm_count_gpus(fields[USE_PER_JOB]);
    if (!gpus)
        gpus = MIN(slurm_count_gpus(fields[USE_PER_NODE]), REQUEST_MAX_GPUS) * nodes;
    if (!gpus && batch_number(fields[USE_TASKS], &tasks))
        gpus = MIN(slurm_count_gpus(fields[USE_PER_TASK]), REQUEST_MAX_GPUS) * tasks;
    return gpus;
}

static bool read_use(char *const *fields, void *context)
{
    const struct use_reading *reading = context;
    g_autoptr(GPtrArray) names = hostlist_expand(fields[USE_NODES]);
    const char *token = batch_job_token(fields[USE_NAME], fields[USE_FOLDER], reading->spool);
    struct node_use use = {.amount = {0, job_memory_mib(fields), job_gpus(fields, names->len)}};
    int64_t uid;
    int64_t end;

    if (!batch_number(fields[USE_USER], &uid) || !batch_number(fields[USE_CPUS], &use.amount.cpus))
        return false;
    if (token && batch_listed(reading->owners, fields[USE_USER]))
        g_strlcpy(use.token, token, sizeof use.token);
    else if (g_str_equal(fields[USE_STATE], "SUSPENDED"))
        use.amount.cpus = 0;

    /* Without a limit, the end is given as a year away. */
    if (!g_str_equal(fields[USE_LIMIT], "UNLIMITED") && batch_number(fields[USE_END], &end))
        use.until = end * 1000;
    batch_spread_use(reading->nodes, names, &use);
    return true;
}

bool slurm_read_uses(char *text, const char *separator, const char *owners, const char *spool,
                     GArray *nodes, GError **error)
{
    g_autoptr(GHashTable) index = node_index_new(nodes);

    return batch_read_rows(text, separator, USE_COLUMNS, read_use,
                           &(struct use_reading){owners, spool, index}, error);
}
