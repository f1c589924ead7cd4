/* Reading what Slurm's commands print. What is not understood never makes a job look absent or
 * ended, nor a node look free. */
#include "adapters/slurm_output.h"

#include "adapters/batch.h"
#include "common/text.h"

enum { JOB_ID, JOB_STATE, JOB_RESTARTS, JOB_REASON, JOB_NAME, JOB_FOLDER, JOB_USER, JOB_COLUMNS };
const char *const slurm_job_columns[] = {"JobID", "State",   "RestartCnt", "Reason",
                                         "Name",  "WorkDir", "UserName",   NULL};

enum {
    ROW_NODE,
    ROW_PARTITION,
    ROW_AVAILABLE,
    ROW_TIME,
    ROW_STATE,
    ROW_CPUS,
    ROW_MEMORY,
    ROW_MEMORY_USED,
    ROW_GRES,
    ROW_GRES_USED,
    ROW_SIZE,
    ROW_COLUMNS
};
const char *const slurm_node_columns[] = {"NodeList",  "Partition", "Available", "Time",
                                          "StateLong", "CPUsState", "Memory",    "AllocMem",
                                          "Gres",      "GresUsed",  "Size",      NULL};

enum { QUEUE_STATE, QUEUE_CPUS, QUEUE_USER, QUEUE_NAME, QUEUE_COLUMNS };
const char *const slurm_queue_columns[] = {"State", "NumCPUs", "UserID", "Name", NULL};

/* In such as QOSMaxCpuPerJobLimit. Unlike with a user's or a group's limits, waiting does not help.
 */
#define JOB_LIMITS "PerJob", "PerNode", "QOSMin"

static enum local_state job_state(const char *state, const char *reason)
{
    if (g_str_equal(state, "RUNNING"))
        return LOCAL_RUNNING;
    if (g_str_equal(state, "SUSPENDED"))
        return LOCAL_SUSPENDED;
    if (ONE_OF(state, "COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL",
               "PREEMPTED", "BOOT_FAIL", "DEADLINE"))
        return LOCAL_ENDED;
    if (!ONE_OF(state, "PENDING", "REQUEUED", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT"))
        return LOCAL_PRESENT;

    /* Such as JobHeldAdmin, or "launch failed requeued held" after a Prolog has failed. */
    if (!ONE_OF(state, "PENDING", "REQUEUED") || g_str_has_prefix(reason, "JobHeld") ||
        g_str_has_prefix(reason, "JobHold") ||
        (strstr(reason, "requeued") && strstr(reason, "held")))
        return LOCAL_HELD;
    if (ONE_OF(reason, "PartitionConfig", "PartitionNodeLimit", "PartitionTimeLimit",
               "BadConstraints", "MaxMemPerLimit"))
        return LOCAL_STUCK;

    return batch_mentions(reason, WORDS(JOB_LIMITS)) ? LOCAL_STUCK : LOCAL_WAITING;
}

struct job_reading {
    const char *spool;
    GArray *jobs;
};

static bool read_job(char *const *fields, void *context)
{
    const struct job_reading *reading = context;
    const char *token = batch_job_token(fields[JOB_NAME], fields[JOB_FOLDER], reading->spool);
    const char *state = fields[JOB_STATE];
    struct local_job job = {.state = job_state(state, fields[JOB_REASON])};

    if (!g_ascii_isdigit(*fields[JOB_ID]) || strchr(fields[JOB_ID], '\n') ||
        !batch_number(fields[JOB_RESTARTS], &job.run))
        return false;
    if (!token)
        return true;
    g_strlcpy(job.token, token, sizeof job.token);
    job.id = g_strdup(fields[JOB_ID]);
    job.owner = g_strdup(fields[JOB_USER]);
    job.limit = g_str_equal(state, "TIMEOUT")         ? LIMIT_TIME
                : g_str_equal(state, "OUT_OF_MEMORY") ? LIMIT_MEMORY
                                                      : LIMIT_NONE;
    job.cancelled = g_str_equal(state, "CANCELLED");
    job.detail = g_str_equal(fields[JOB_REASON], "None")
                     ? g_strdup(state)
                     : g_strdup_printf("%s (%s)", state, fields[JOB_REASON]);
    g_array_append_val(reading->jobs, job);
    return true;
}

bool slurm_read_jobs(char *text, const char *separator, const char *spool, GArray *jobs,
                     GError **error)
{
    return batch_read_rows(text, separator, JOB_COLUMNS, read_job,
                           &(struct job_reading){spool, jobs}, error);
}

/* A state is a word and then marks, such as * for a node that does not answer. */
static enum node_state node_state(const char *state)
{
    g_autofree char *word = g_strndup(state, strspn(state, "abcdefghijklmnopqrstuvwxyz_"));
    const char *marks = state + strlen(word);

    if (strchr(marks, '*'))
        return NODE_DOWN;
    if (ONE_OF(word, "drained", "draining") || strpbrk(marks, "@^!%"))
        return NODE_DRAINED;
    if (ONE_OF(word, "reserved", "maint"))
        return NODE_RESERVED;
    if (!ONE_OF(word, "idle", "mixed", "allocated", "completing", "planned"))
        return NODE_DOWN;
    return strchr(marks, '$') ? NODE_RESERVED : NODE_UP;
}

int64_t slurm_count_gpus(const char *gres)
{
    g_autoptr(GString) plain = g_string_new(NULL);
    bool bracketed = false;
    int64_t gpus = 0;

    for (; *gres; gres++) {
        bracketed |= *gres == '(';
        if (!bracketed)
            g_string_append_c(plain, *gres);
        bracketed &= *gres != ')';
    }
    g_auto(GStrv) items = g_strsplit(plain->str, ",", -1);
    for (char **item = items; *item; item++) {
        int64_t count;
        g_strdelimit(*item, "/=", ':');
        const char *name = *item + (g_str_has_prefix(*item, "gres:") ? strlen("gres:") : 0);
        if (g_str_has_prefix(name, "gpu:"))
            gpus += batch_number(strrchr(name, ':') + 1, &count) ? count : 1;
        else
            gpus += g_str_equal(name, "gpu");
    }
    return gpus;
}

struct node_reading {
    GStrv wanted; /* or NULL */
    struct capacity *capacity;
    GHashTable *positions; /* name to position + 1: a node has a row for each of its partitions */
};

static bool read_counters(char *const *fields, struct node *node)
{
    g_auto(GStrv) cpus = g_strsplit(fields[ROW_CPUS], "/", -1); /* allocated/idle/other/total */
    int64_t memory_used;

    if (g_strv_length(cpus) != 4 || !batch_number(cpus[1], &node->free.cpus) ||
        !batch_number(cpus[3], &node->total.cpus) || node->free.cpus > node->total.cpus ||
        !batch_number(fields[ROW_MEMORY], &node->total.memory_mib) ||
        !batch_number(fields[ROW_MEMORY_USED], &memory_used))
        return false;
    node->free.memory_mib = MAX(node->total.memory_mib - memory_used, 0);
    node->total.gpus = slurm_count_gpus(fields[ROW_GRES]);
    node->free.gpus = MAX(node->total.gpus - slurm_count_gpus(fields[ROW_GRES_USED]), 0);
    node->state = node_state(fields[ROW_STATE]);
    if (node->state != NODE_DOWN && !g_str_equal(fields[ROW_AVAILABLE], "up"))
        node->state = NODE_DRAINED;
    return true;
}

static int rank(const struct node_reading *reading, const char *partition)
{
    return reading->wanted ? enum_from_name((const char *const *)reading->wanted, partition) : 0;
}

/* Returns its bit. Until all rows are read, each partition has the place of its rank. */
static uint64_t note_partition(char *const *fields, int place, struct capacity *capacity)
{
    if (capacity->partitions->len <= (unsigned)place)
        g_array_set_size(capacity->partitions, place + 1);

    struct partition *partition = &g_array_index(capacity->partitions, struct partition, place);
    if (!partition->name) {
        partition->name = g_strdup(fields[ROW_PARTITION]);
        partition->max_time_s = batch_seconds(fields[ROW_TIME]);
        partition->max_nodes = batch_find_number("(\\d+)$", fields[ROW_SIZE]); /* 1-4, 1-infinite */
        capacity->max_time_s =
            MAX(capacity->max_time_s, partition->max_time_s ? partition->max_time_s : INT64_MAX);
    }
    return UINT64_C(1) << place;
}

static bool read_node(char *const *fields, void *context)
{
    struct node_reading *reading = context;
    GArray *nodes = reading->capacity->nodes;
    char *partition = fields[ROW_PARTITION];
    bool is_default = g_str_has_suffix(partition, "*");
    struct node node = {0};

    if (is_default)
        partition[strlen(partition) - 1] = '\0';
    int place = rank(reading, partition);
    if (place < 0 || (!reading->wanted && !is_default))
        return true;
    if (!*fields[ROW_NODE])
        return true; /* a partition without nodes */
    if (!read_counters(fields, &node))
        return false;
    node.partitions = note_partition(fields, place, reading->capacity);

    size_t position = GPOINTER_TO_SIZE(g_hash_table_lookup(reading->positions, fields[ROW_NODE]));
    if (!position) {
        node.name = g_strdup(fields[ROW_NODE]);
        g_array_append_val(nodes, node);
        g_hash_table_insert(reading->positions, node.name, GSIZE_TO_POINTER(nodes->len));
        return true;
    }
    struct node *known = &g_array_index(nodes, struct node, position - 1);
    known->partitions |= node.partitions;
    if (node.state != NODE_DRAINED)
        known->state = node.state;
    return true;
}

static void drop_empty_partitions(struct capacity *capacity)
{
    for (unsigned place = capacity->partitions->len; place-- > 0;) {
        uint64_t lower = (UINT64_C(1) << place) - 1;
        if (g_array_index(capacity->partitions, struct partition, place).name)
            continue;
        g_array_remove_index(capacity->partitions, place);
        for (unsigned i = 0; i < capacity->nodes->len; i++) {
            uint64_t *bits = &g_array_index(capacity->nodes, struct node, i).partitions;
            *bits = (*bits & lower) | (*bits & ~lower) >> 1;
        }
    }
}

bool slurm_read_nodes(char *text, const char *separator, const char *wanted,
                      struct capacity *capacity, GError **error)
{
    g_auto(GStrv) names = wanted ? g_strsplit(wanted, ",", -1) : NULL;
    g_autoptr(GHashTable) positions = g_hash_table_new(g_str_hash, g_str_equal);
    struct node_reading reading = {names, capacity, positions};

    if (names && g_strv_length(names) > SITE_MAX_PARTITIONS)
        return fail(error, ERR_INVALID_SETTINGS, _("a site can offer at most %d partitions"),
                    SITE_MAX_PARTITIONS);
    if (!batch_read_rows(text, separator, ROW_COLUMNS, read_node, &reading, error))
        return false;
    if (capacity->nodes->len == 0 && wanted)
        return fail(error, ERR_INVALID_SETTINGS, _("Slurm has no nodes in the partition \"%s\""),
                    wanted);
    if (capacity->nodes->len == 0)
        return fail(error, ERR_INVALID_SETTINGS,
                    _("Slurm has no default partition, and the settings name none"));
    if (capacity->max_time_s == INT64_MAX)
        capacity->max_time_s = 0;
    drop_empty_partitions(capacity);
    return true;
}

struct queue_reading {
    const char *owners;
    struct local_queue *queue;
};

static bool read_queued(char *const *fields, void *context)
{
    const struct queue_reading *reading = context;
    int64_t cpus;
    int64_t uid;

    if (!batch_number(fields[QUEUE_CPUS], &cpus) || !batch_number(fields[QUEUE_USER], &uid))
        return false;
    if (batch_listed(reading->owners, fields[QUEUE_USER]) && batch_name_token(fields[QUEUE_NAME]))
        return true;
    batch_count_job(reading->queue, job_state(fields[QUEUE_STATE], ""), cpus);
    return true;
}

bool slurm_read_queue(char *text, const char *separator, const char *owners,
                      struct local_queue *queue, GError **error)
{
    return batch_read_rows(text, separator, QUEUE_COLUMNS, read_queued,
                           &(struct queue_reading){owners, queue}, error);
}

bool slurm_read_reservations(const char *text, GArray *reservations, GError **error)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    for (char **line = lines; *line && reservations->len < SITE_MAX_RESERVATIONS; line++) {
        if (!**line || g_str_has_prefix(*line, "No reservations"))
            continue;
        struct site_reservation reservation = {
            .name = batch_find("^ReservationName=(.*?) StartTime=", *line),
            .start = batch_find_number(" StartTime=(\\d+) ", *line) * 1000,
            .end = batch_find_number(" EndTime=(\\d+) ", *line) * 1000,
            .cpus = batch_find_number(" TRES=cpu=(\\d+)", *line),
            .nodes = batch_find(" Nodes=([^( ]\\S*)", *line),
        };
        g_array_append_val(reservations, reservation);
        if (!reservation.name || !reservation.start || !reservation.end)
            return batch_misread(*line, error);
    }
    return true;
}

struct slurm_memory slurm_read_memory(const char *config, const char *partition)
{
    g_autofree char *counted = batch_find("^SelectTypeParameters *= .*(MEMORY)", config);
    int64_t per_cpu = batch_find_number(" DefMemPerCPU=(\\d+)", partition);

    if (!per_cpu)
        per_cpu = batch_find_number("^DefMemPerCPU *= (\\d+)", config);
    return (struct slurm_memory){counted != NULL, per_cpu};
}

static const char *const refusals[] = {
    "Requested node configuration is not available",
    "Memory specification can not be satisfied",
    "Memory required by task is not available",
    "CPU count per node can not be satisfied",
    "CPU count specification invalid",
    "More processors requested than permitted",
    "Node count specification invalid",
    "Requested time limit is invalid",
    "Invalid generic resource",
    JOB_LIMITS,
    NULL,
};

/* sbatch names the limit on a line before "Job violates accounting/QOS policy". At MaxJobCount it
 * says that it sleeps and retries. */
static const char *const deferrals[] = {
    "SubmitJob", "job queue full",    "temporarily unable to accept job",
    "PerUser",   "PerAccount",        "AssocGrp",
    "QOSGrp",    "AssocMaxJobsLimit", NULL,
};

const struct submit_replies slurm_submit_replies = {"^(\\d+)(;\\S+)?$", refusals, deferrals};
