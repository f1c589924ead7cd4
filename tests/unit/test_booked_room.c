/* Reservations and jobs never overfill a node, whatever is booked, changed, refused or deleted.
 * The test plays the sites and the store, and keeps its own books. */
#include "tests/unit/world.h"

#include "info-service/occupancy.h"
#include "metasched/engine/desk.h"

enum { SITES = 2, NODES = 3, JOBS = 70, BOOKINGS = 12, SEEDS = 25, SPAN_S = 8000, TICK_S = 100 };

struct job {
    struct live_attempt attempt;
    char token[TOKEN_LENGTH + 1];
    const struct part *part; /* that it runs in */
    int64_t site;            /* 0 unless it runs */
    int64_t end;
    struct resources taken[NODES];
};

struct tally {
    int confirmed, refused, changed, inside, borrowed, evicted;
};

struct trial {
    struct world *world;
    GRand *random;
    struct resources size[SITES + 1];
    struct job jobs[JOBS + 1];
    struct reservation *bookings[BOOKINGS + 1];
    GPtrArray *released; /* parts that the sites have let go */
    int tokens;
    struct tally *tally;
};

static int draw(const struct trial *trial, int least, int most)
{
    return g_rand_int_range(trial->random, least, most + 1);
}

static size_t node_number(const char *name)
{
    return (size_t)(name[1] - '0');
}

static struct resources booked_on(const struct allotment *allotment, size_t node)
{
    for (size_t i = 0; i < allotment->nodes->len; i++)
        if (node_number(g_array_index(allotment->nodes, struct booked_node, i).name) == node)
            return g_array_index(allotment->nodes, struct booked_node, i).amount;
    return (struct resources){0};
}

static GPtrArray *open_parts(const struct trial *trial, int64_t site)
{
    GPtrArray *parts = g_ptr_array_new();

    for (int id = 1; id <= BOOKINGS; id++)
        for (size_t i = 0; trial->bookings[id] && i < trial->bookings[id]->parts->len; i++) {
            struct part *part = trial->bookings[id]->parts->pdata[i];

            if (part->site == site && part_is_open(part))
                g_ptr_array_add(parts, part);
        }
    return parts;
}

static void report_job(struct site *site, const struct job *job)
{
    for (size_t n = 0; n < NODES; n++) {
        struct node *node = &g_array_index(site->nodes, struct node, n);
        struct node_use use = {.amount = job->taken[n]};

        if (use.amount.cpus == 0)
            continue;
        g_strlcpy(use.token, job->token, sizeof use.token);
        node->uses = node->uses ? node->uses : g_array_new(FALSE, FALSE, sizeof use);
        g_array_append_val(node->uses, use);
        resources_add(&node->free, use.amount, -1);
    }
}

static void report_sites(struct trial *trial)
{
    for (int64_t id = 1; id <= SITES; id++) {
        struct site *site = plain_site(id, NODES, trial->size[id]);
        g_autoptr(GArray) attempts = g_array_new(FALSE, FALSE, sizeof(struct live_attempt));
        g_autoptr(GPtrArray) parts = open_parts(trial, id);

        for (size_t i = 0; i < parts->len; i++) {
            struct part *copy = g_memdup2(parts->pdata[i], sizeof *copy);

            copy->trouble = copy->message = NULL;
            g_array_ref(copy->ordered.nodes);
            if (copy->earlier.nodes)
                g_array_ref(copy->earlier.nodes);
            g_ptr_array_add(site->parts, copy);
        }
        for (const struct job *job = trial->jobs + 1; job <= trial->jobs + JOBS; job++)
            if (job->site == id) {
                g_array_append_val(attempts, job->attempt);
                report_job(site, job);
            }
        occupancy_settle(site, attempts, trial->world->now);
        engine_put_site(trial->world->engine, site);
    }
}

static void invent_booking(struct trial *trial, int64_t id)
{
    struct reservation *reservation = trial->bookings[id] = reservation_new(id);
    struct booking *booking = &reservation->booking;
    const int64_t start = trial->world->now + 1000 * TICK_S * draw(trial, 1, 20);

    reservation->user = draw(trial, 1, USERS);
    reservation->account = account_of(reservation->user);
    reservation->user_name = g_strdup("user");
    reservation->zone = reservation->zone ? reservation->zone : g_time_zone_new_utc();
    reservation->created_at = trial->world->now;
    reservation->unlimited = true;
    *booking = booking_new();
    booking->timing = draw(trial, 0, 2) ? TIMING_FIXED : TIMING_EARLIEST;
    booking->duration_s = TICK_S * draw(trial, 2, 12);
    for (int i = 0, count = draw(trial, 1, 2); booking->timing == TIMING_FIXED && i < count; i++)
        g_array_append_vals(booking->starts, &(int64_t){start + i * 20000 * TICK_S}, 1);
    for (int site = 1, count = draw(trial, 1, SITES); site <= count; site++) {
        const struct want want = {count > 1 ? site : draw(trial, 0, SITES),
                                  {draw(trial, 1, 12), draw(trial, 4, 12), draw(trial, 0, 4) == 0}};

        g_array_append_val(booking->wants, want);
    }
}

static void invent_change(const struct trial *trial, struct reservation *reservation)
{
    g_autoptr(json_t) stored = booking_to_json(&reservation->booking);

    reservation->change = booking_from_json(stored);
    if (draw(trial, 0, 1))
        reservation->change.duration_s += TICK_S * draw(trial, 1, 5);
    else
        g_array_index(reservation->change.wants, struct want, 0).amount.cpus = draw(trial, 1, 12);
}

/* One that has lent room, if there is such. */
static int64_t pick_booking(const struct trial *trial)
{
    for (const struct job *job = trial->jobs + 1; job <= trial->jobs + JOBS; job++)
        if (job->site && job->part && !job->attempt.job.reservation)
            return job->part->reservation;
    return draw(trial, 1, BOOKINGS);
}

static void invent_job(struct trial *trial, int64_t id)
{
    struct job *job = &trial->jobs[id];
    struct request *request = &job->attempt.request;
    const int kind = draw(trial, 0, 2);

    job->attempt.job =
        facts_of(trial->world, id, draw(trial, 1, USERS), kind == 0 ? SCAVENGER : NORMAL);
    job->attempt.token = job->token;
    g_snprintf(job->token, sizeof job->token, "job%d", (int)id);
    *request = REQUEST_INIT;
    request->tasks = request->nodes = draw(trial, 0, 3) ? 1 : 2;
    request->cpus_per_task = draw(trial, 1, 4);
    request->memory_mib = draw(trial, 1, 4);
    request->gpus = draw(trial, 0, 7) == 0;
    request->time_s = TICK_S * draw(trial, 1, kind == 1 ? 2 : 12);
    request->reservation = job->attempt.job.reservation = kind == 1 ? pick_booking(trial) : 0;
    engine_put_job(trial->world->engine, &job->attempt.job, request);
}

/* The sites answer what was asked in the step before, and refuse one part in eight. */
static void visit(struct trial *trial, struct reservation *reservation)
{
    const enum reservation_state before = reservation->state;
    const bool changing = reservation->changing;

    for (guint i = reservation->parts->len; i-- > 0;) {
        struct part *part = reservation->parts->pdata[i];
        const bool asks = part->stage == STAGE_ASKED || part->earlier.nodes;

        part->changed = false;
        if (!part_is_open(part))
            g_ptr_array_add(trial->released, g_ptr_array_steal_index(reservation->parts, i));
        else if (part->answer == PART_ASKED)
            part->answer = asks && draw(trial, 0, 7) == 0 ? PART_REFUSED : PART_HELD;
    }
    desk_step(trial->world->engine, reservation);
    for (size_t i = 0; i < reservation->parts->len; i++) {
        struct part *part = reservation->parts->pdata[i];

        if (!part->token[0])
            g_snprintf(part->token, sizeof part->token, "part%d", ++trial->tokens);
    }
    for (struct job *job = trial->jobs + 1; job <= trial->jobs + JOBS; job++)
        if (job->part && !part_is_open(job->part))
            job->site = 0;
    if (before == RESERVATION_PENDING) {
        trial->tally->confirmed += reservation->state == RESERVATION_CONFIRMED;
        trial->tally->refused += reservation->state == RESERVATION_REFUSED;
    }
    trial->tally->changed += changing && !reservation->changing && !reservation->refusal;
    g_clear_error(&reservation->refusal);
    report_sites(trial);
}

static void begin_run(struct trial *trial, const struct decision *start)
{
    struct job *job = &trial->jobs[start->job.id.number];
    const struct site *site = engine_site(trial->world->engine, start->site);
    g_autoptr(GPtrArray) parts = open_parts(trial, start->site);

    for (size_t i = 0; start->part && i < parts->len; i++)
        if (g_str_equal(((struct part *)parts->pdata[i])->token, start->part))
            job->part = parts->pdata[i];
    for (size_t i = 0; start->part && i < site->enclaves->len; i++)
        if (g_str_equal(((struct site *)site->enclaves->pdata[i])->part->token, start->part))
            site = site->enclaves->pdata[i];
    for (size_t r = 0; r < site->runs->len; r++) {
        const struct run *run = site->runs->pdata[r];

        for (size_t s = 0; run->job.id.number == start->job.id.number && s < run->shares->len;
             s++) {
            const struct share *share = &g_array_index(run->shares, struct share, s);

            job->taken[node_number(site->node_names->pdata[share->node])] = share->taken;
        }
    }
    job->site = start->site;
    job->end = trial->world->now + 1000 * draw(trial, 1, (int)job->attempt.request.time_s);
    job->attempt.part = job->part ? job->part->token : NULL;
    job->attempt.size = start->size;
    job->attempt.state = RUN_RUNNING;
    job->attempt.counted = true;
    job->attempt.started_at = trial->world->now;
    if (start->job.reservation)
        assert_true(job->part && job->part->reservation == start->job.reservation);
    trial->tally->inside += start->job.reservation != 0;
    trial->tally->borrowed += job->part && !start->job.reservation;
}

/* What the jobs in `part`, or outside all, may still take at `time` by their limits. */
static struct resources taken_at(const struct trial *trial, int64_t site, size_t node,
                                 const struct part *part, int64_t time)
{
    struct resources taken = {0};

    for (const struct job *job = trial->jobs + 1; job <= trial->jobs + JOBS; job++)
        if (job->site == site && job->part == part &&
            time < job->attempt.started_at + job->attempt.request.time_s * 1000)
            resources_add(&taken, job->taken[node], 1);
    return taken;
}

static void check_node(const struct trial *trial, int64_t site, size_t node, const GPtrArray *parts,
                       int64_t time)
{
    struct resources taken = taken_at(trial, site, node, NULL, time);

    for (size_t i = 0; i < parts->len; i++) {
        const struct part *part = parts->pdata[i];
        const struct allotment *standing = part->earlier.nodes ? &part->earlier : &part->ordered;
        const bool open = part->stage == STAGE_STANDING && part->start <= time;

        if (time < standing->until)
            assert_true(resources_hold(open ? booked_on(standing, node) : (struct resources){0},
                                       taken_at(trial, site, node, part, time)));
        if (open && time < standing->until)
            resources_add(&taken, booked_on(standing, node), 1);
    }
    assert_true(resources_hold(trial->size[site], taken));
}

/* What is taken rises only now and where a window opens. */
static void check_sites(const struct trial *trial)
{
    for (int64_t site = 1; site <= SITES; site++) {
        g_autoptr(GPtrArray) parts = open_parts(trial, site);

        for (size_t node = 0; node < NODES; node++)
            for (size_t i = 0; i <= parts->len; i++)
                check_node(trial, site, node, parts,
                           MAX(trial->world->now,
                               i < parts->len ? ((struct part *)parts->pdata[i])->start : 0));
    }
}

static void step(struct trial *trial)
{
    for (struct job *job = trial->jobs + 1; job <= trial->jobs + JOBS; job++)
        job->site = job->end > trial->world->now ? job->site : 0;
    report_sites(trial);
    for (int id = 1; id <= BOOKINGS; id++)
        if (trial->bookings[id] && !reservation_is_over(trial->bookings[id]))
            visit(trial, trial->bookings[id]);
    g_autoptr(GArray) decisions = engine_cycle(trial->world->engine, SIZE_MAX);

    for (size_t i = 0; i < decisions->len; i++) {
        const struct decision *decision = &g_array_index(decisions, struct decision, i);

        if (decision->kind == DECIDE_START) {
            begin_run(trial, decision);
        } else {
            trial->jobs[decision->job.id.number].site = 0;
            trial->tally->evicted += trial->jobs[decision->job.id.number].part != NULL;
        }
    }
    check_sites(trial);
}

static void meddle(struct trial *trial, int64_t id)
{
    struct reservation *reservation = trial->bookings[id];

    if (!reservation)
        invent_booking(trial, id);
    else if (draw(trial, 0, 9) == 0)
        reservation->deleting = true;
    else if (reservation->state == RESERVATION_CONFIRMED && !reservation->change.wants)
        invent_change(trial, reservation);
}

static void run_trial(guint32 seed, struct tally *tally)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GPtrArray) released = part_array_new();
    owned(world) world = world_new("preempt.grace=0s");
    struct trial trial = {world, random, .released = released, .tally = tally};

    for (int site = 1; site <= SITES; site++)
        trial.size[site] = (struct resources){draw(&trial, 4, 8), draw(&trial, 6, 12), site - 1};
    for (int tick = 0; tick < SPAN_S / TICK_S; tick++) {
        if (tick < JOBS)
            invent_job(&trial, tick + 1);
        meddle(&trial, draw(&trial, 1, BOOKINGS));
        step(&trial);
        pass(world, 1);
        step(&trial);
        pass(world, 1);
        step(&trial);
        pass(world, TICK_S - 2);
    }
    for (int id = 1; id <= BOOKINGS; id++)
        g_clear_pointer(&trial.bookings[id], reservation_free);
}

TEST(confirmed_reservations_and_running_jobs_never_exceed_a_node)
{
    struct tally tally = {0};

    for (guint32 seed = 0; seed < SEEDS; seed++)
        run_trial(seed, &tally);
    print_message("%d confirmed, %d refused, %d changed; %d jobs inside, %d borrowed, %d evicted\n",
                  tally.confirmed, tally.refused, tally.changed, tally.inside, tally.borrowed,
                  tally.evicted);
    assert_true(tally.confirmed > 100 && tally.refused > 20 && tally.changed > 50);
    assert_true(tally.inside > 50 && tally.borrowed > 20 && tally.evicted > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(confirmed_reservations_and_running_jobs_never_exceed_a_node),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
