/* Jobs lie in groups, and groups in lanes of one user, account and queue. No group or lane is ever
 * empty. */
#include "metasched/engine/queue.h"

#include "info-service/fit.h"

/* Only so many jobs under one child of the tree's top gain seniority, or a flood of old jobs or
 * of users would defeat fair share. */
enum { SENIOR_JOBS = 4 };

/* A group with its jobs. */
struct bin {
    struct group group; /* first, so that one converts to the other */
    struct lane *lane;
    GSequence *entries;    /* by priority and age. Owns them */
    struct job_id parked;  /* its one job, or all zero */
    struct entry *head;    /* the first of `entries` */
    bool shown;            /* the group shows that job as it is now */
    GSequenceIter *unseen; /* in a shadow: where the original group goes on; or NULL */
};

/* The jobs under one child of the top. */
struct branch {
    GSequence *entries;    /* by age */
    GSequenceIter *unseen; /* as above */
};

struct entry {
    struct job_facts job; /* first, so that an entry is its own key */
    int64_t senior_since;
    bool draining;
    struct bin *bin;
    struct branch *branch;
    GSequenceIter *in_bin;
    GSequenceIter *by_age;
};

struct queue {
    struct shares *shares;
    GPtrArray *lanes;
    GHashTable *lane_set; /* by standing */
    GHashTable *bin_set;  /* by lane and request */
    GHashTable *entries;  /* by struct job_id */
    GHashTable *branches; /* by struct gs_share */
    GHashTable *seen;     /* in a shadow: the original's entries that were copied */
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

    g_ptr_array_unref(lane->groups);
    g_free(lane);
}

static void branch_free(void *branch)
{
    g_sequence_free(((struct branch *)branch)->entries);
    g_free(branch);
}

static void bin_free(void *data)
{
    struct bin *bin = data;

    request_clear(&bin->group.request);
    g_array_unref(bin->group.abilities);
    g_sequence_free(bin->entries);
    g_free(bin);
}

struct queue *queue_new(struct shares *shares)
{
    struct queue *queue = g_new(struct queue, 1);

    *queue = (struct queue){shares,
                            g_ptr_array_new_with_free_func(lane_free),
                            g_hash_table_new(hash_lane, same_lane),
                            g_hash_table_new_full(hash_bin, same_bin, bin_free, NULL),
                            g_hash_table_new(hash_id, same_id),
                            g_hash_table_new_full(NULL, NULL, NULL, branch_free),
                            g_hash_table_new(NULL, NULL)};
    return queue;
}

void queue_free(struct queue *queue)
{
    g_hash_table_unref(queue->seen);
    g_hash_table_unref(queue->branches);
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
        *lane = (struct lane){wanted.standing, g_ptr_array_new()};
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
        bin->group.least = fit_least_need(&(struct site){0}, request);
        bin->group.abilities = g_array_new(FALSE, TRUE, sizeof(uint8_t));
        bin->entries = g_sequence_new(g_free);
        g_ptr_array_add(lane->groups, bin);
        g_hash_table_add(queue->bin_set, bin);
    }
    return bin;
}

static struct entry *entry_at(GSequence *entries, int position)
{
    GSequenceIter *place = g_sequence_get_iter_at_pos(entries, position);

    return g_sequence_iter_is_end(place) ? NULL : g_sequence_get(place);
}

static struct branch *branch_for(struct queue *queue, const struct gs_share *share)
{
    while (share->depth > 1)
        share = share->parent;
    struct branch *branch = g_hash_table_lookup(queue->branches, share);

    if (!branch) {
        branch = g_new0(struct branch, 1);
        branch->entries = g_sequence_new(NULL);
        g_hash_table_insert(queue->branches, (void *)share, branch);
    }
    return branch;
}

/* Most jobs come in order. */
static GSequenceIter *insert(GSequence *entries, struct entry *entry, GCompareDataFunc compare)
{
    GSequenceIter *end = g_sequence_get_end_iter(entries), *last = g_sequence_iter_prev(end);

    return last == end || compare(g_sequence_get(last), entry, NULL) < 0
               ? g_sequence_insert_before(end, entry)
               : g_sequence_insert_sorted(entries, entry, compare, NULL);
}

static void set_seniority(struct entry *entry, int64_t since)
{
    entry->senior_since = since;
    entry->bin->shown = false;
}

static struct entry *add_entry(struct queue *queue, const struct job_facts *job,
                               const struct request *request)
{
    struct entry *entry = g_new(struct entry, 1);
    struct lane *lane = lane_for(queue, job);
    struct bin *bin = bin_for(queue, lane, job, request);
    struct branch *branch = branch_for(queue, lane->standing.user);

    *entry = (struct entry){*job, 0, false, bin, branch};
    entry->job.reservation = request->reservation;
    entry->in_bin = insert(bin->entries, entry, compare_entries);
    entry->by_age = insert(branch->entries, entry, compare_ages);
    g_hash_table_add(queue->entries, entry);
    if (!bin->head || compare_entries(entry, bin->head, NULL) < 0) {
        bin->head = entry;
        bin->shown = false;
    }
    if (g_sequence_iter_get_position(entry->by_age) < SENIOR_JOBS) {
        struct entry *displaced = entry_at(branch->entries, SENIOR_JOBS);

        set_seniority(entry, MAX(job->queued_at, job->ready_at));
        if (displaced)
            set_seniority(displaced, 0);
    }
    return entry;
}

/* Unless the shadow has had it already. */
static void copy_entry(struct queue *shadow, const struct entry *original)
{
    struct job_facts job = original->job;

    if (!g_hash_table_add(shadow->seen, (void *)original))
        return;
    job.parked_at = 0;
    job.lingers = false;
    job.fence = false;
    add_entry(shadow, &job, &original->bin->group.request)->draining = original->draining;
}

static void copy_next(struct queue *shadow, GSequenceIter **unseen)
{
    if (!*unseen || g_sequence_iter_is_end(*unseen))
        return;
    copy_entry(shadow, g_sequence_get(*unseen));
    *unseen = g_sequence_iter_next(*unseen);
}

static void remove_entry(struct queue *queue, const struct entry *entry, int64_t now)
{
    struct bin *bin = entry->bin;
    struct lane *lane = bin->lane;
    const bool was_head = entry == bin->head;

    copy_next(queue, &bin->unseen);
    copy_next(queue, &entry->branch->unseen);
    struct entry *promoted =
        entry->senior_since ? entry_at(entry->branch->entries, SENIOR_JOBS) : NULL;

    if (promoted)
        set_seniority(promoted, now);
    g_hash_table_remove(queue->entries, entry);
    g_sequence_remove(entry->by_age);
    g_sequence_remove(entry->in_bin);
    if (was_head) {
        bin->head = entry_at(bin->entries, 0);
        bin->shown = false;
    }
    if (bin->head)
        return;
    g_ptr_array_remove_fast(lane->groups, bin);
    g_hash_table_remove(queue->bin_set, bin);
    if (lane->groups->len > 0)
        return;
    g_hash_table_remove(queue->lane_set, lane);
    g_ptr_array_remove_fast(queue->lanes, lane);
}

void queue_put(struct queue *queue, const struct job_facts *job, const struct request *request,
               int64_t now)
{
    const struct entry *earlier = g_hash_table_lookup(queue->entries, &job->id);
    const int64_t senior_since = earlier ? earlier->senior_since : 0;

    if (earlier)
        remove_entry(queue, earlier, now);
    struct entry *entry = add_entry(queue, job, request);

    if (entry->senior_since)
        set_seniority(entry, MAX(entry->senior_since, senior_since));
}

void queue_remove(struct queue *queue, struct job_id id, int64_t now)
{
    const struct entry *entry = g_hash_table_lookup(queue->entries, &id);

    if (entry)
        remove_entry(queue, entry, now);
}

/* In a shadow, those of the original's group count, copied or not. */
static size_t count_ahead(const struct entry *entry)
{
    GSequenceIter *unseen = entry->bin->unseen;
    const int here = g_sequence_iter_get_position(entry->in_bin);

    if (!unseen)
        return (size_t)here;
    GSequence *original = g_sequence_iter_get_sequence(unseen);
    GSequenceIter *same = g_sequence_lookup(original, (void *)entry, compare_entries, NULL);
    const int there = g_sequence_iter_get_position(
        same ? same : g_sequence_search(original, (void *)entry, compare_entries, NULL));

    return (size_t)MAX(here, there);
}

const struct group *queue_find(const struct queue *queue, struct job_id id, size_t *ahead)
{
    const struct entry *entry = g_hash_table_lookup(queue->entries, &id);

    if (entry)
        *ahead = count_ahead(entry);
    return entry ? &entry->bin->group : NULL;
}

const struct job_facts *queue_facts(const struct queue *queue, struct job_id id)
{
    const struct entry *entry = g_hash_table_lookup(queue->entries, &id);

    return entry ? &entry->job : NULL;
}

static void shadow_branch(struct queue *to, const struct branch *original, int64_t now)
{
    GSequenceIter *unseen = g_sequence_get_begin_iter(original->entries);
    struct entry *senior;

    for (int i = 0; i < SENIOR_JOBS; i++)
        copy_next(to, &unseen);
    for (int i = 0; i < SENIOR_JOBS && (senior = entry_at(original->entries, i)); i++) {
        struct entry *entry = g_hash_table_lookup(to->entries, senior);

        set_seniority(entry, senior->senior_since ? senior->senior_since : now);
        entry->branch->unseen = unseen;
    }
}

/* A shadow has at least the first job of each group and the seniors of each branch. For each job
 * that leaves, it copies one more of either. */
void queue_shadow(struct queue *to, const struct queue *from, struct job_id wanted, int64_t now)
{
    const struct entry *asked = g_hash_table_lookup(from->entries, &wanted);
    const struct branch *branch;
    GHashTableIter iterator;
    const struct bin *bin;

    g_hash_table_iter_init(&iterator, from->branches);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&branch))
        shadow_branch(to, branch, now);
    g_hash_table_iter_init(&iterator, from->bin_set);
    while (g_hash_table_iter_next(&iterator, (void **)&bin, NULL)) {
        copy_entry(to, bin->head);
        if (!bin->head->job.parked_at)
            ((struct entry *)g_hash_table_lookup(to->entries, bin->head))->bin->unseen =
                g_sequence_iter_next(bin->head->in_bin);
    }
    if (asked)
        copy_entry(to, asked);
}

static void show_first(const struct queue *queue, struct bin *bin)
{
    const struct entry *entry = bin->head;
    struct group *group = &bin->group;
    const struct standing *standing = &group->standing;
    const struct gs_resources *need = &group->first.need;

    if (!bin->shown) {
        group->facts = entry->job;
        group->first =
            (struct gs_job){entry->job.id.number,
                            entry->job.id.element,
                            entry->job.priority,
                            entry->job.queued_at,
                            entry->senior_since,
                            standing->user,
                            standing->queue,
                            standing->user_load,
                            standing->account_load,
                            {request_cpus(&group->request), request_memory_mib(&group->request),
                             request_gpus(&group->request)},
                            group->request.time_s * 1000,
                            0,
                            entry->draining,
                            entry->job.may_requeue,
                            entry->job.preemptions,
                            group->request.reservation,
                            entry->job.parked_at != 0};
    }
    bin->shown = true;
    group->first.cost = shares_expected_cost(
        queue->shares, standing, (struct resources){need->cpus, need->memory_mib, need->gpus},
        group->first.time_ms);
}

const GPtrArray *queue_line_up(struct queue *queue, int64_t now)
{
    for (size_t i = 0; i < queue->lanes->len; i++) {
        const struct lane *lane = queue->lanes->pdata[i];

        shares_refresh(queue->shares, lane->standing.user, now);
        for (size_t g = 0; g < lane->groups->len; g++)
            show_first(queue, lane->groups->pdata[g]);
    }
    return queue->lanes;
}

bool group_has_more(const struct group *group)
{
    const struct bin *bin = (const struct bin *)group;

    return !g_sequence_iter_is_end(g_sequence_iter_next(bin->head->in_bin)) ||
           (bin->unseen && !g_sequence_iter_is_end(bin->unseen));
}

void queue_take_first(struct queue *queue, struct group *group, int64_t now)
{
    struct bin *bin = (struct bin *)group;
    const bool more = group_has_more(group);

    remove_entry(queue, bin->head, now);
    if (more)
        show_first(queue, bin);
}

void group_set_draining(struct group *group, bool draining)
{
    struct bin *bin = (struct bin *)group;

    bin->shown &= bin->head->draining == draining;
    bin->head->draining = draining;
}

void queue_read(const struct queue *queue, queue_reader read, void *context)
{
    const struct branch *branch;
    GHashTableIter iterator;

    g_hash_table_iter_init(&iterator, queue->branches);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&branch))
        for (GSequenceIter *place = g_sequence_get_begin_iter(branch->entries);
             !g_sequence_iter_is_end(place); place = g_sequence_iter_next(place)) {
            const struct entry *entry = g_sequence_get(place);

            read(&entry->job, &entry->bin->group.request, context);
        }
}

void queue_survey(const struct queue *queue, queue_surveyor survey, void *context)
{
    GHashTableIter iterator;
    const struct bin *bin;

    g_hash_table_iter_init(&iterator, queue->bin_set);
    while (g_hash_table_iter_next(&iterator, (void **)&bin, NULL))
        survey(&bin->head->job, (size_t)g_sequence_get_length(bin->entries), context);
}
