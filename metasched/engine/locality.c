/* A clock runs from when a job first could have started, and did not. One clock serves all
 * jobs with the same inputs, for as long as any of them waits. With one for each, a long
 * queue could wait its turn at one site, job by job, while another stood idle. */
#include "metasched/engine/locality.h"

#include "info-service/timeline.h"
#include "metasched/engine/internal.h"

enum { OWN_GROUP_FROM_S = 5 };

struct locality {
    GPtrArray *copies;   /* of struct gs_copy, for the visited job */
    uint32_t clock;      /* its key */
    GHashTable *clocks;  /* when each began, by key: those that this cycle has come to */
    GHashTable *earlier; /* and those of the last */
    GArray *misplaced;   /* of struct job_id: jobs that keep others of their group waiting */
};

static GHashTable *clocks_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static void set_clock(void *key, void *since, void *clocks)
{
    g_hash_table_insert(clocks, key, g_memdup2(since, sizeof(int64_t)));
}

struct locality *locality_new(void)
{
    const struct locality locality = {g_ptr_array_new_with_free_func(g_free), 0, clocks_new(),
                                      clocks_new(),
                                      g_array_new(FALSE, FALSE, sizeof(struct job_id))};

    return g_memdup2(&locality, sizeof locality);
}

void locality_free(struct locality *locality)
{
    g_ptr_array_unref(locality->copies);
    g_hash_table_unref(locality->clocks);
    g_hash_table_unref(locality->earlier);
    g_array_unref(locality->misplaced);
    g_free(locality);
}

void locality_copy_clocks(struct locality *to, const struct locality *from)
{
    g_hash_table_foreach(from->earlier, set_clock, to->earlier);
}

static int64_t size_at(const struct seat *seat, uint32_t input)
{
    const struct site *site = seat->site && seat->site->whole ? seat->site->whole : seat->site;

    return site ? inputs_size_mib(site->status.cached_inputs, input) : 0;
}

/* Sums the job's inputs that some site has and that are at least so large, and keys them. */
static int64_t weigh(const struct engine *engine, const struct job_facts *job, int64_t least_mib,
                     uint32_t *key)
{
    int64_t sum = 0;

    *key = 0;
    for (size_t i = 0; i < INPUTS_PER_JOB && job->inputs[i]; i++) {
        int64_t mib = 0;

        for (size_t s = 0; s < engine->seats->len; s++)
            mib = MAX(mib, size_at(engine->seats->pdata[s], job->inputs[i]));
        sum += mib >= least_mib ? mib : 0;
        *key += mib >= least_mib ? job->inputs[i] : 0;
    }
    return sum;
}

uint32_t locality_group_key(const struct engine *engine, const struct job_facts *job)
{
    uint32_t key;

    weigh(engine, job, engine->cycle.transfer_mib_per_s * OWN_GROUP_FROM_S, &key);
    return key;
}

static int64_t find_start(const struct engine *engine, struct seat *seat)
{
    const struct group *group = engine->group;
    const int64_t now = engine->cycle.now;

    if (cycle_distrusts(engine, seat))
        return 0;
    g_autoptr(GArray) shares = room_fit(seat, group, now);

    /* Where it is parked, only the site's manager can say that it starts now. */
    if (shares)
        return cycle_filter_fit(engine, group, seat, shares, NULL)
                   ? now + (seat->id == group->facts.parked_at)
                   : 0;
    return lending_earliest(engine, group, timeline_earliest(seat->site, &group->request, now));
}

static void find_copies(struct engine *engine, int64_t input_mib)
{
    const struct job_facts *job = &engine->group->facts;

    for (size_t s = 0; s < engine->open_seats->len; s++) {
        struct seat *seat = engine->open_seats->pdata[s];
        struct gs_copy copy = {&seat->view};

        for (size_t i = 0; i < INPUTS_PER_JOB && job->inputs[i]; i++)
            copy.size_mib += size_at(seat, job->inputs[i]);
        if (seat->id == job->parked_at)
            copy.size_mib = input_mib;
        /* Room that it could only borrow is not worth waiting for. */
        if (copy.size_mib == 0 || (seat->view.reservation && !job->reservation))
            continue;
        copy.start = find_start(engine, seat);
        g_ptr_array_add(engine->locality->copies, g_memdup2(&copy, sizeof copy));
    }
}

static const int64_t *find_clock(const struct locality *locality, uint32_t key)
{
    const int64_t *since = g_hash_table_lookup(locality->clocks, GUINT_TO_POINTER(key));

    return since ? since : g_hash_table_lookup(locality->earlier, GUINT_TO_POINTER(key));
}

bool locality_has_clock(const struct engine *engine, const struct job_facts *job)
{
    uint32_t key;

    return job->inputs[0] && g_hash_table_size(engine->locality->earlier) > 0 &&
           weigh(engine, job, 1, &key) > 0 && find_clock(engine->locality, key);
}

void locality_begin_visit(struct engine *engine)
{
    struct locality *locality = engine->locality;
    struct group *group = engine->group;
    const int64_t input_mib = weigh(engine, &group->facts, 1, &locality->clock);
    g_autoptr(GArray) shares = NULL;

    g_ptr_array_set_size(locality->copies, 0);
    if (input_mib == 0 || !engine->licensed)
        return;
    /* The filters are asked as if it had no inputs. */
    cycle_open(engine);
    find_copies(engine, input_mib);
    const bool has_choice = locality->copies->len > 0 && cycle_choose(engine, NULL, &shares);
    const int64_t *since = find_clock(locality, locality->clock);

    group->first.input_mib = input_mib;
    group->first.copies = (const struct gs_copy *const *)locality->copies->pdata;
    group->first.copy_count = locality->copies->len;
    group->first.could_start_since = !has_choice ? 0 : since ? *since : engine->cycle.now;
}

void locality_end_visit(struct engine *engine)
{
    struct locality *locality = engine->locality;
    struct group *group = engine->group;
    const bool passed_over = group->first.could_start_since && !engine->placed;
    const int64_t *since = passed_over       ? &group->first.could_start_since
                           : locality->clock ? find_clock(locality, locality->clock)
                                             : NULL;

    if (since)
        set_clock(GUINT_TO_POINTER(locality->clock), (void *)since, locality->clocks);
    if (passed_over && !group->facts.parked_at &&
        locality_group_key(engine, &group->facts) != group->request.inputs_key)
        g_array_append_val(locality->misplaced, group->facts.id);
    group->first.input_mib = group->first.could_start_since = 0;
    group->first.copies = NULL;
    group->first.copy_count = 0;
}

void locality_end_cycle(struct engine *engine)
{
    struct locality *locality = engine->locality;
    GHashTable *spare = locality->earlier;
    size_t ahead;

    locality->earlier = locality->clocks;
    locality->clocks = spare;
    g_hash_table_remove_all(spare);
    /* They came before any site had their inputs. */
    for (size_t i = 0; i < locality->misplaced->len; i++) {
        const struct job_id id = g_array_index(locality->misplaced, struct job_id, i);
        const struct job_facts job = *queue_facts(engine->queue, id);
        auto_request request;

        request_copy(&request, &queue_find(engine->queue, id, &ahead)->request);
        engine_put_job(engine, &job, &request);
    }
    g_array_set_size(locality->misplaced, 0);
}
