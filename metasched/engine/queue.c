/* Three levels of sorted sequences: users, each user's groups, and each group's jobs. The upper
 * two are built for one cycle. No group is ever empty. */
#include "metasched/engine/queue.h"

struct group {
    char *key;
    struct request request;
    GSequence *jobs; /* of struct entry, which it owns */
};

struct entry {
    struct waiting_job job;
    struct group *group;
    GSequenceIter *place;
};

struct queue {
    GHashTable *groups;  /* by key */
    GHashTable *entries; /* by struct job_id */
};

struct serving {
    GCompareDataFunc order;
    void *context;
};

static void group_free(void *data)
{
    struct group *group = data;

    g_free(group->key);
    request_clear(&group->request);
    g_sequence_free(group->jobs);
    g_free(group);
}

static guint hash_id(const void *data)
{
    const struct job_id *id = data;

    return g_int64_hash(&id->number) * 31 + (guint)id->element;
}

static gboolean same_id(const void *a, const void *b)
{
    return job_id_compare(*(const struct job_id *)a, *(const struct job_id *)b) == 0;
}

struct queue *queue_new(void)
{
    struct queue *queue = g_new(struct queue, 1);

    queue->groups = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, group_free);
    queue->entries = g_hash_table_new(hash_id, same_id);
    return queue;
}

void queue_free(struct queue *queue)
{
    g_hash_table_unref(queue->entries);
    g_hash_table_unref(queue->groups);
    g_free(queue);
}

static void *first_of(const GSequence *sequence)
{
    return g_sequence_get(g_sequence_get_begin_iter((GSequence *)sequence));
}

static int compare_entries(const void *left, const void *right, G_GNUC_UNUSED void *context)
{
    const struct entry *a = left, *b = right;

    if (a->job.priority != b->job.priority)
        return a->job.priority > b->job.priority ? -1 : 1;
    return job_id_compare(a->job.id, b->job.id);
}

static int compare_groups(const void *left, const void *right, void *context)
{
    const struct group *a = left, *b = right;

    return compare_entries(first_of(a->jobs), first_of(b->jobs), context);
}

static struct entry *next_entry(const GSequence *groups)
{
    return first_of(((struct group *)first_of(groups))->jobs);
}

static int compare_users(const void *a, const void *b, void *data)
{
    const struct serving *serving = data;

    return serving->order(&next_entry(a)->job, &next_entry(b)->job, serving->context);
}

static struct group *group_for(struct queue *queue, const struct waiting_job *job)
{
    g_autoptr(json_t) shape =
        json_pack("[I, o]", (json_int_t)job->user, request_to_json(job->request));
    g_autofree char *key = json_dumps(shape, JSON_COMPACT);
    struct group *group = g_hash_table_lookup(queue->groups, key);

    if (!group) {
        group = g_new(struct group, 1);
        group->key = g_steal_pointer(&key);
        group->jobs = g_sequence_new(g_free);
        request_copy(&group->request, job->request);
        g_hash_table_insert(queue->groups, group->key, group);
    }
    return group;
}

void queue_put(struct queue *queue, const struct waiting_job *job)
{
    struct entry *entry = g_new(struct entry, 1);

    queue_remove(queue, job->id);
    *entry = (struct entry){*job, group_for(queue, job)};
    entry->job.request = &entry->group->request;
    entry->place = g_sequence_insert_sorted(entry->group->jobs, entry, compare_entries, NULL);
    g_hash_table_insert(queue->entries, &entry->job.id, entry);
}

/* Returns whether the entry's group still exists. */
static bool remove_entry(struct queue *queue, struct entry *entry)
{
    const struct group *group = entry->group;

    g_hash_table_remove(queue->entries, &entry->job.id);
    g_sequence_remove(entry->place);
    return !g_sequence_is_empty(group->jobs) || !g_hash_table_remove(queue->groups, group->key);
}

void queue_remove(struct queue *queue, struct job_id id)
{
    struct entry *entry = g_hash_table_lookup(queue->entries, &id);

    if (entry)
        remove_entry(queue, entry);
}

static GSequence *line_up(const struct queue *queue, struct serving *serving)
{
    g_autoptr(GHashTable) by_user = g_hash_table_new(g_int64_hash, g_int64_equal);
    GSequence *users = g_sequence_new((GDestroyNotify)g_sequence_free);
    GHashTableIter iterator;
    void *group;

    g_hash_table_iter_init(&iterator, queue->groups);
    while (g_hash_table_iter_next(&iterator, NULL, &group)) {
        struct entry *first = first_of(((struct group *)group)->jobs);
        GSequence *groups = g_hash_table_lookup(by_user, &first->job.user);

        if (!groups) {
            groups = g_sequence_new(NULL);
            g_hash_table_insert(by_user, &first->job.user, groups);
            g_sequence_append(users, groups);
        }
        g_sequence_insert_sorted(groups, group, compare_groups, NULL);
    }
    g_sequence_sort(users, compare_users, serving);
    return users;
}

void queue_serve(struct queue *queue, GCompareDataFunc order, queue_visitor visit, void *context,
                 size_t limit)
{
    struct serving serving = {order, context};
    g_autoptr(GSequence) users = line_up(queue, &serving);

    for (size_t placed = 0; placed < limit && !g_sequence_is_empty(users);) {
        GSequence *groups = first_of(users);
        struct entry *entry = next_entry(groups);
        const bool taken = visit(&entry->job, context);

        placed += taken;
        if (taken && remove_entry(queue, entry))
            g_sequence_sort_changed(g_sequence_get_begin_iter(groups), compare_groups, NULL);
        else
            g_sequence_remove(g_sequence_get_begin_iter(groups));
        if (g_sequence_is_empty(groups))
            g_sequence_remove(g_sequence_get_begin_iter(users));
        else
            g_sequence_sort_changed(g_sequence_get_begin_iter(users), compare_users, &serving);
    }
}
