/* Remembering jobs and nodes. The lock is never held while the manager is asked. */
#include "adapters/recall.h"

#include "adapters/batch.h"

#define ENDING_LIFETIME (5 * G_TIME_SPAN_MINUTE)
#define UNWATCHED_LIFETIME G_TIME_SPAN_HOUR /* of a job whose witness no longer polls */

struct known_job {
    struct local_job job;
    const struct account *witness; /* the last to see it. From others it may be hidden */
    int64_t seen_at;
};

struct recall {
    GMutex lock;
    GHashTable *jobs; /* of struct known_job, by id */
    GArray *nodes;    /* without their uses */
    GPtrArray *partitions;
};

static void known_job_free(void *item)
{
    struct known_job *known = item;

    g_free(known->job.id);
    g_free(known->job.detail);
    g_free(known->job.owner);
    g_free(known);
}

struct recall *recall_new(void)
{
    struct recall *recall = g_new0(struct recall, 1);

    g_mutex_init(&recall->lock);
    recall->jobs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, known_job_free);
    recall->nodes = node_array_new();
    recall->partitions = g_ptr_array_new_with_free_func(g_free);
    return recall;
}

void recall_free(struct recall *recall)
{
    g_mutex_clear(&recall->lock);
    g_hash_table_unref(recall->jobs);
    g_array_unref(recall->nodes);
    g_ptr_array_unref(recall->partitions);
    g_free(recall);
}

/* Jobs */

static struct local_job copy_job(const struct local_job *job)
{
    struct local_job copy = *job;

    copy.id = g_strdup(job->id);
    copy.detail = g_strdup(job->detail);
    copy.owner = g_strdup(job->owner);
    return copy;
}

static void remember(struct recall *recall, const struct account *witness,
                     const struct local_job *job)
{
    struct known_job *known = g_new(struct known_job, 1);

    *known = (struct known_job){copy_job(job), witness, g_get_monotonic_time()};
    g_hash_table_replace(recall->jobs, known->job.id, known);
}

void recall_submitted(struct recall *recall, const struct manager *manager,
                      const struct submission *submission, const char *id)
{
    struct local_job job = {.id = (char *)id, .state = LOCAL_WAITING};
    HOLD_LOCK(&recall->lock);

    g_strlcpy(job.token, submission->token, sizeof job.token);
    if (id)
        remember(recall, submission->as ? submission->as : manager->account, &job);
}

/* Takes in the listing, adds the endings that it lacks, and returns the ids to look up. */
static GPtrArray *compare(struct recall *recall, const struct account *asker, GArray *jobs)
{
    GPtrArray *missing = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    HOLD_LOCK(&recall->lock);
    GHashTableIter iterator;
    void *value;

    for (unsigned i = 0; i < jobs->len; i++) {
        remember(recall, asker, &g_array_index(jobs, struct local_job, i));
        g_hash_table_add(listed, g_array_index(jobs, struct local_job, i).id);
    }
    g_hash_table_iter_init(&iterator, recall->jobs);
    while (g_hash_table_iter_next(&iterator, NULL, &value)) {
        const struct known_job *known = value;
        if (g_hash_table_contains(listed, known->job.id))
            continue;
        bool ended = known->job.state == LOCAL_ENDED;
        if (!ended && known->witness == asker) {
            g_ptr_array_add(missing, g_strdup(known->job.id));
        } else if (g_get_monotonic_time() >
                   known->seen_at + (ended ? ENDING_LIFETIME : UNWATCHED_LIFETIME)) {
            g_hash_table_iter_remove(&iterator);
        } else if (ended) {
            struct local_job copy = copy_job(&known->job);
            g_array_append_val(jobs, copy);
        }
    }
    return missing;
}

bool recall_complete(struct recall *recall, const struct manager *manager, job_lookup look_up,
                     GArray *jobs, GError **error)
{
    g_autoptr(GPtrArray) missing = compare(recall, manager->account, jobs);
    unsigned first_found = jobs->len;

    if (missing->len > 0 && !look_up(manager, missing, jobs, error))
        return false;
    HOLD_LOCK(&recall->lock);
    for (unsigned i = 0; i < missing->len; i++)
        g_hash_table_remove(recall->jobs, missing->pdata[i]);
    for (unsigned i = first_found; i < jobs->len; i++)
        remember(recall, manager->account, &g_array_index(jobs, struct local_job, i));
    return true;
}

json_t *recall_tokens(struct recall *recall, unsigned states)
{
    json_t *tokens = json_object();
    HOLD_LOCK(&recall->lock);
    g_autoptr(GList) all = g_hash_table_get_values(recall->jobs);

    for (const GList *item = all; item; item = item->next) {
        const struct known_job *known = item->data;
        if (states & IN_STATE(known->job.state))
            json_object_set_new(tokens, known->job.id, json_string(known->job.token));
    }
    return tokens;
}

/* Nodes */

void recall_capacity(struct recall *recall, const struct capacity *capacity)
{
    HOLD_LOCK(&recall->lock);

    g_array_set_size(recall->nodes, 0);
    for (unsigned i = 0; i < capacity->nodes->len; i++) {
        struct node node = g_array_index(capacity->nodes, struct node, i);
        node.name = g_strdup(node.name);
        node.uses = NULL;
        g_array_append_val(recall->nodes, node);
    }
    g_ptr_array_set_size(recall->partitions, 0);
    for (unsigned i = 0; i < capacity->partitions->len; i++)
        g_ptr_array_add(recall->partitions,
                        g_strdup(g_array_index(capacity->partitions, struct partition, i).name));
}

struct resources recall_node_total(struct recall *recall, const char *name)
{
    HOLD_LOCK(&recall->lock);

    for (unsigned i = 0; i < recall->nodes->len; i++)
        if (g_str_equal(g_array_index(recall->nodes, struct node, i).name, name))
            return g_array_index(recall->nodes, struct node, i).total;
    return (struct resources){0};
}

enum moment { NOW, EVER };

/* How many times `need` fits. A node that tells no memory has any. */
static int64_t times_within(const struct node *node, enum moment moment, struct resources need)
{
    const struct resources *room = moment == NOW ? &node->free : &node->total;
    int64_t times = moment == NOW && node->state != NODE_UP ? 0 : room->cpus / need.cpus;

    if (need.memory_mib && node->total.memory_mib)
        times = MIN(times, room->memory_mib / need.memory_mib);
    return need.gpus ? MIN(times, room->gpus / need.gpus) : times;
}

/* On `count` nodes, as recall_node_count() gives it, of those with one of the `partitions` bits. */
static bool fits(const GArray *nodes, uint64_t partitions, enum moment moment,
                 const struct request *request, int64_t count)
{
    int64_t parts = count ? count : request->tasks;
    const struct resources need = batch_node_need(request, parts);

    for (unsigned i = 0; i < nodes->len && parts > 0; i++) {
        const struct node *node = &g_array_index(nodes, struct node, i);
        if (node->partitions & partitions)
            parts -= MIN(times_within(node, moment, need), count ? 1 : parts);
    }
    return parts == 0;
}

int64_t recall_node_count(struct recall *recall, const struct request *request)
{
    int64_t most = request->tasks_per_node ? request->tasks_per_node : request->tasks;
    int64_t fewest = (request->tasks + most - 1) / most;

    if (request->nodes)
        return request->nodes;
    if (request->tasks > 1 && !request->tasks_per_node && !request->gpus &&
        (!request->memory_mib || request->memory_per == MEMORY_PER_CPU))
        return 0;

    HOLD_LOCK(&recall->lock);
    for (int64_t count = fewest; count <= MIN(request->tasks, (int64_t)recall->nodes->len); count++)
        if (fits(recall->nodes, UINT64_MAX, EVER, request, count))
            return count;
    return fewest;
}

const char *recall_partition(struct recall *recall, const struct request *request,
                             char *const *partitions)
{
    int64_t count = recall_node_count(recall, request);
    HOLD_LOCK(&recall->lock);
    unsigned bit;

    for (enum moment moment = NOW; moment <= EVER; moment++)
        for (char *const *name = partitions; *name; name++)
            if (g_ptr_array_find_with_equal_func(recall->partitions, *name, g_str_equal, &bit) &&
                fits(recall->nodes, UINT64_C(1) << bit, moment, request, count))
                return *name;
    return *partitions;
}
