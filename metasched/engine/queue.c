/* Jobs lie in groups, and groups in lanes of one user, account and queue. For a cycle, each lane's
 * groups and all lanes are made heaps. No group or lane is ever empty. */
#include "metasched/engine/queue.h"

#include "metasched/engine/heap.h"

/* Only so many jobs under one child of the tree's top gain seniority, or a flood of old jobs or
 * of users would defeat fair share. */
enum { SENIOR_JOBS = 4 };

struct lane {
    struct standing standing;
    GPtrArray *bins;
    GPtrArray *heap; /* those not yet passed over in this cycle */
};

/* A group with its jobs. */
struct bin {
    struct group group; /* first, so that one converts to the other */
    struct lane *lane;
    GSequence *entries;   /* by priority and age. Owns them */
    struct job_id parked; /* its one job, or all zero */
};

struct entry {
    struct job_facts job;
    int64_t senior_since;
    bool draining;
    struct bin *bin;
    GSequenceIter *in_bin;
    GSequenceIter *by_age;
};

struct queue {
    struct shares *shares;
    GPtrArray *lanes;
    GHashTable *lane_set;  /* by standing */
    GHashTable *bin_set;   /* by lane and request */
    GHashTable *entries;   /* by struct job_id */
    GHashTable *by_branch; /* for each child of the top, a GSequence of its entries by age */
};

struct serving {
    GCompareDataFunc order;
    void *context;
};

static guint hash_id(const void *data)
{
    const struct job_id *id = data;

    return (guint)(id->number * 31 + id->element);
}

static gboolean same_id(const void *a, const void *b)
{
    return job_id_compare(*(const struct job_id *)a, *(const struct job_id *)b) == 0;
}

static guint hash_lane(const void *lane)
{
    return (guint)((const struct lane *)lane)->standing.user->index;
}

static gboolean same_lane(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct standing)) == 0;
}

static guint hash_bin(const void *data)
{
    const struct bin *bin = data;

    return hash_lane(bin->lane) * 1000003 + hash_id(&bin->parked) +
           request_hash(&bin->group.request);
}

static gboolean same_bin(const void *left, const void *right)
{
    const struct bin *a = left, *b = right;

    return a->lane == b->lane && same_id(&a->parked, &b->parked) &&
           request_equal(&a->group.request, &b->group.request);
}

static void lane_free(void *data)
{
    struct lane *lane = data;

    g_ptr_array_unref(lane->bins);
    g_ptr_array_unref(lane->heap);
    g_free(lane);
}

static void bin_free(void *data)
{
    struct bin *bin = data;

    request_clear(&bin->group.request);
    g_ptr_array_unref(bin->group.able_seats);
    g_sequence_free(bin->entries);
    g_free(bin);
}

struct queue *queue_new(struct shares *shares)
{
    struct queue *queue = g_new(struct queue, 1);

    *queue =
        (struct queue){shares,
                       g_ptr_array_new_with_free_func(lane_free),
                       g_hash_table_new(hash_lane, same_lane),
                       g_hash_table_new_full(hash_bin, same_bin, bin_free, NULL),
                       g_hash_table_new(hash_id, same_id),
                       g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_sequence_free)};
    return queue;
}

void queue_free(struct queue *queue)
{
    g_hash_table_unref(queue->by_branch);
    g_hash_table_unref(queue->entries);
    g_hash_table_unref(queue->bin_set);
    g_hash_table_unref(queue->lane_set);
    g_ptr_array_unref(queue->lanes);
    g_free(queue);
}

static int compare_ages(const void *left, const void *right, G_GNUC_UNUSED void *context)
{
    const struct entry *a = left, *b = right;

    if (a->job.queued_at != b->job.queued_at)
        return a->job.queued_at < b->job.queued_at ? -1 : 1;
    return job_id_compare(a->job.id, b->job.id);
}

static int compare_entries(const void *left, const void *right, void *context)
{
    const struct entry *a = left, *b = right;

    if (a->job.priority != b->job.priority)
        return a->job.priority > b->job.priority ? -1 : 1;
    return compare_ages(a, b, context);
}

static struct lane *lane_for(struct queue *queue, const struct job_facts *job)
{
    struct lane wanted = {shares_standing(queue->shares, job)};
    struct lane *lane = g_hash_table_lookup(queue->lane_set, &wanted);

    if (!lane) {
        lane = g_new(struct lane, 1);
        *lane = (struct lane){wanted.standing, g_ptr_array_new(), g_ptr_array_new()};
        g_ptr_array_add(queue->lanes, lane);
        g_hash_table_add(queue->lane_set, lane);
    }
    return lane;
}

static struct bin *bin_for(struct queue *queue, struct lane *lane, const struct job_facts *job,
                           const struct request *request)
{
    const struct gs_share *user = lane->standing.user;
    struct bin wanted = {{.request = *request, .standing = lane->standing},
                         lane,
                         .parked = job->parked_at ? job->id : (struct job_id){0}};
    struct bin *bin = g_hash_table_lookup(queue->bin_set, &wanted);

    if (!bin) {
        bin = g_memdup2(&wanted, sizeof wanted);
        request_copy(&bin->group.request, request);
        bin->group.request.user = user->name;
        bin->group.request.account = user->depth > 1 ? user->parent->name : NULL;
        bin->group.request.queue = lane->standing.queue->name;
        bin->group.able_seats = g_ptr_array_new();
        bin->entries = g_sequence_new(g_free);
        g_ptr_array_add(lane->bins, bin);
        g_hash_table_add(queue->bin_set, bin);
    }
    return bin;
}

static struct entry *entry_at(GSequence *entries, int position)
{
    GSequenceIter *place = g_sequence_get_iter_at_pos(entries, position);

    return g_sequence_iter_is_end(place) ? NULL : g_sequence_get(place);
}

static struct entry *add_entry(struct queue *queue, const struct job_facts *job,
                               const struct request *request)
{
    struct entry *entry = g_new(struct entry, 1);
    struct lane *lane = lane_for(queue, job);
    const struct gs_share *branch = lane->standing.user;

    while (branch->depth > 1)
        branch = branch->parent;
    GSequence *own = g_hash_table_lookup(queue->by_branch, branch);

    if (!own) {
        own = g_sequence_new(NULL);
        g_hash_table_insert(queue->by_branch, (void *)branch, own);
    }
    *entry = (struct entry){*job, 0, false, bin_for(queue, lane, job, request)};
    entry->job.reservation = request->reservation;
    entry->in_bin = g_sequence_insert_sorted(entry->bin->entries, entry, compare_entries, NULL);
    entry->by_age = g_sequence_insert_sorted(own, entry, compare_ages, NULL);
    g_hash_table_insert(queue->entries, &entry->job.id, entry);
    if (g_sequence_iter_get_position(entry->by_age) < SENIOR_JOBS) {
        struct entry *displaced = entry_at(own, SENIOR_JOBS);

        entry->senior_since = MAX(job->queued_at, job->ready_at);
        if (displaced)
            displaced->senior_since = 0;
    }
    return entry;
}

void queue_put(struct queue *queue, const struct job_facts *job, const struct request *request,
               int64_t now)
{
    const struct entry *earlier = g_hash_table_lookup(queue->entries, &job->id);
    const int64_t senior_since = earlier ? earlier->senior_since : 0;

    queue_remove(queue, job->id, now);
    struct entry *entry = add_entry(queue, job, request);

    if (entry->senior_since)
        entry->senior_since = MAX(entry->senior_since, senior_since);
}

void queue_remove(struct queue *queue, struct job_id id, int64_t now)
{
    const struct entry *entry = g_hash_table_lookup(queue->entries, &id);

    if (!entry)
        return;
    struct bin *bin = entry->bin;
    struct lane *lane = bin->lane;
    struct entry *promoted =
        entry->senior_since ? entry_at(g_sequence_iter_get_sequence(entry->by_age), SENIOR_JOBS)
                            : NULL;

    if (promoted)
        promoted->senior_since = now;
    g_hash_table_remove(queue->entries, &id);
    g_sequence_remove(entry->by_age);
    g_sequence_remove(entry->in_bin);
    if (!g_sequence_is_empty(bin->entries))
        return;
    g_ptr_array_remove_fast(lane->bins, bin);
    g_hash_table_remove(queue->bin_set, bin);
    if (lane->bins->len > 0)
        return;
    g_hash_table_remove(queue->lane_set, lane);
    g_ptr_array_remove_fast(queue->lanes, lane);
}

const struct group *queue_find(const struct queue *queue, struct job_id id, size_t *ahead)
{
    const struct entry *entry = g_hash_table_lookup(queue->entries, &id);

    if (entry)
        *ahead = (size_t)g_sequence_iter_get_position(entry->in_bin);
    return entry ? &entry->bin->group : NULL;
}

const struct job_facts *queue_facts(const struct queue *queue, struct job_id id)
{
    const struct entry *entry = g_hash_table_lookup(queue->entries, &id);

    return entry ? &entry->job : NULL;
}

void queue_copy(struct queue *to, const struct queue *from, size_t most, int64_t now)
{
    GHashTableIter iterator;
    struct entry *entry;
    struct bin *bin;

    g_hash_table_iter_init(&iterator, from->bin_set);
    while (g_hash_table_iter_next(&iterator, (void **)&bin, NULL))
        for (int i = 0; (size_t)i < most && (entry = entry_at(bin->entries, i)); i++) {
            struct job_facts job = entry->job;

            job.parked_at = 0;
            job.lingers = false;
            job.fence = false;
            add_entry(to, &job, &bin->group.request);
        }
    g_hash_table_iter_init(&iterator, to->entries);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&entry)) {
        const struct entry *original = g_hash_table_lookup(from->entries, &entry->job.id);

        entry->draining = original->draining;
        if (entry->senior_since)
            entry->senior_since = original->senior_since ? original->senior_since : now;
    }
}

static void show_first(const struct queue *queue, struct bin *bin)
{
    const struct entry *entry = g_sequence_get(g_sequence_get_begin_iter(bin->entries));
    struct group *group = &bin->group;
    const struct standing *standing = &group->standing;
    const struct resources need = {request_cpus(&group->request),
                                   request_memory_mib(&group->request),
                                   request_gpus(&group->request)};
    const int64_t time_ms = group->request.time_s * 1000;

    group->facts = entry->job;
    group->first = (struct gs_job){entry->job.id.number,
                                   entry->job.id.element,
                                   entry->job.priority,
                                   entry->job.queued_at,
                                   entry->senior_since,
                                   standing->user,
                                   standing->queue,
                                   standing->user_load,
                                   standing->account_load,
                                   {need.cpus, need.memory_mib, need.gpus},
                                   time_ms,
                                   shares_expected_cost(queue->shares, standing, need, time_ms),
                                   entry->draining,
                                   entry->job.may_requeue,
                                   entry->job.preemptions,
                                   group->request.reservation,
                                   entry->job.parked_at != 0};
}

static int compare_bins(const void *left, const void *right, void *data)
{
    const struct gs_job *a = left, *b = right;
    const bool a_lingers = ((const struct group *)left)->facts.lingers;
    const struct serving *serving = data;

    if (a->priority != b->priority && a->reservation == b->reservation)
        return a->priority > b->priority ? -1 : 1;
    if (a_lingers != ((const struct group *)right)->facts.lingers)
        return a_lingers ? 1 : -1;
    return serving->order(a, b, serving->context);
}

static int compare_lanes(const void *left, const void *right, void *data)
{
    const struct lane *a = left, *b = right;
    const struct serving *serving = data;

    return serving->order(a->heap->pdata[0], b->heap->pdata[0], serving->context);
}

static GPtrArray *line_up(const struct queue *queue, int64_t now, struct serving *serving)
{
    GPtrArray *lanes = g_ptr_array_sized_new(queue->lanes->len);

    for (size_t i = 0; i < queue->lanes->len; i++) {
        struct lane *lane = queue->lanes->pdata[i];

        shares_refresh(queue->shares, lane->standing.user, now);
        for (size_t b = 0; b < lane->bins->len; b++)
            show_first(queue, lane->bins->pdata[b]);
        g_ptr_array_set_size(lane->heap, 0);
        g_ptr_array_extend(lane->heap, lane->bins, NULL, NULL);
        heap_build(lane->heap, compare_bins, serving);
        g_ptr_array_add(lanes, lane);
    }
    heap_build(lanes, compare_lanes, serving);
    return lanes;
}

/* Takes the first lane's first group out of this cycle. */
static void pass_over(GPtrArray *lanes, struct serving *serving)
{
    struct lane *lane = lanes->pdata[0];

    heap_pop(lane->heap, compare_bins, serving);
    if (lane->heap->len == 0)
        heap_pop(lanes, compare_lanes, serving);
    else
        heap_sink(lanes, compare_lanes, serving);
}

void queue_serve(struct queue *queue, int64_t now, GCompareDataFunc order, queue_visitor visit,
                 void *context, size_t limit)
{
    struct serving serving = {order, context};
    g_autoptr(GPtrArray) lanes = line_up(queue, now, &serving);

    for (size_t placed = 0; placed < limit && lanes->len > 0;) {
        struct lane *lane = lanes->pdata[0];
        struct bin *bin = lane->heap->pdata[0];
        const bool taken = visit(&bin->group, context);
        const bool last = g_sequence_get_length(bin->entries) == 1;

        if (!taken)
            ((struct entry *)g_sequence_get(g_sequence_get_begin_iter(bin->entries)))->draining =
                bin->group.draining;
        if (!taken || last)
            pass_over(lanes, &serving);
        if (!taken)
            continue;
        placed++;
        const bool fence = bin->group.facts.fence;

        queue_remove(queue, bin->group.facts.id, now);
        if (fence)
            return;
        if (!last) {
            show_first(queue, bin);
            heap_sink(lane->heap, compare_bins, &serving);
        }
        /* The decision was charged to accounts that other lanes share. */
        heap_build(lanes, compare_lanes, &serving);
    }
}

void queue_survey(const struct queue *queue, queue_surveyor survey, void *context)
{
    GHashTableIter iterator;
    const struct bin *bin;

    g_hash_table_iter_init(&iterator, queue->bin_set);
    while (g_hash_table_iter_next(&iterator, (void **)&bin, NULL)) {
        const struct entry *first = g_sequence_get(g_sequence_get_begin_iter(bin->entries));

        survey(&first->job, (size_t)g_sequence_get_length(bin->entries), context);
    }
}
