/* Fitting requests to nodes, and the ledger. */
#include "info-service/ledger.h"
#include "tests/unit/check.h"

static void add_node(struct site *site, struct resources total, int64_t busy_cpus)
{
    struct node node = {.total = total, .free = total};

    node.free.cpus -= busy_cpus;
    g_array_append_val(site->nodes, node);
}

static struct resources free_at(const struct site *site, size_t node)
{
    return g_array_index(site->nodes, struct node, node).free;
}

static bool fits(const struct site *site, struct request request)
{
    g_autoptr(GArray) shares = fit_request(site, &request, FIT_NOW);

    return shares != NULL;
}

static void charge(struct site *site, const struct request *request)
{
    ledger_charge(
        site, run_new(&(struct job_facts){0}, RUN_STARTING, 0, 1, ledger_forecast(site, request)));
}

TEST(a_job_takes_the_tightest_node_and_spares_those_with_gpus)
{
    owned(site) site = site_new(1, "a");

    add_node(site, (struct resources){2, 0, 1}, 0);
    add_node(site, (struct resources){8}, 0);
    add_node(site, (struct resources){8}, 5);
    charge(site, &(struct request){.tasks = 1, .cpus_per_task = 2});
    assert_int_equal(free_at(site, 2).cpus, 1);
}

TEST(an_exclusive_job_needs_an_idle_node_and_takes_all_of_it)
{
    const struct request request = {.tasks = 1, .cpus_per_task = 1, .exclusive = true};
    owned(site) site = site_new(1, "a");

    add_node(site, (struct resources){8}, 1);
    assert_false(fits(site, request));
    add_node(site, (struct resources){8}, 0);
    charge(site, &request);
    assert_int_equal(site_room(site).cpus, 7);
}

TEST(a_job_that_names_no_memory_is_charged_the_sites_default)
{
    owned(site) site = site_new(1, "a");

    site->status.memory_mib_per_cpu = 1000;
    add_node(site, (struct resources){8, 3500}, 0);
    assert_true(fits(site, (struct request){.tasks = 1, .cpus_per_task = 3}));
    assert_false(fits(site, (struct request){.tasks = 1, .cpus_per_task = 4}));
    assert_true(fits(site, (struct request){.tasks = 1, .cpus_per_task = 8, .memory_mib = 10}));
}

TEST(an_attempt_that_no_longer_fits_still_takes_room)
{
    owned(site) site = site_new(1, "a");

    add_node(site, (struct resources){8}, 5);
    add_node(site, (struct resources){8}, 6);
    charge(site, &(struct request){.tasks = 1, .cpus_per_task = 4});
    assert_int_equal(site_room(site).cpus, 1);
}

enum { NODES = 3, MOST_TASKS = 6 };

static bool within(struct resources need, struct resources room)
{
    return need.cpus <= room.cpus && need.memory_mib <= room.memory_mib && need.gpus <= room.gpus;
}

/* Tries every way to deal the tasks to the nodes. */
static bool some_way_exists(const struct site *site, const struct request *request)
{
    for (int way = 0; way < (MOST_TASKS + 1) * (MOST_TASKS + 1) * (MOST_TASKS + 1); way++) {
        int tasks = 0, used = 0;
        bool holds = true;

        for (int node = 0, rest = way; node < NODES; node++, rest /= MOST_TASKS + 1) {
            const int here = rest % (MOST_TASKS + 1);

            holds &= here == 0 || (within(fit_need(site, request, here, 0), free_at(site, node)) &&
                                   (!request->tasks_per_node || here <= request->tasks_per_node));
            tasks += here;
            used += here > 0;
        }
        if (holds && tasks == request->tasks && (!request->nodes || used == request->nodes))
            return true;
    }
    return false;
}

static struct request random_request(GRand *random)
{
    struct request request = REQUEST_INIT;

    request.nodes = g_rand_int_range(random, 0, NODES + 1);
    request.tasks = g_rand_int_range(random, 1, MOST_TASKS + 1);
    request.tasks_per_node = g_rand_int_range(random, 0, 4);
    request.cpus_per_task = g_rand_int_range(random, 1, 4);
    request.memory_mib = g_rand_int_range(random, 0, 4);
    request.memory_per = g_rand_int_range(random, 0, 3);
    request.gpus = g_rand_int_range(random, 0, 4);
    request.gpus_per = g_rand_int_range(random, 0, 3);
    return request;
}

static void check_shares(const struct site *site, const struct request *request,
                         const GArray *shares)
{
    struct resources sum = {0};
    unsigned seen = 0;

    for (size_t i = 0; i < shares->len; i++) {
        const struct share share = g_array_index(shares, struct share, i);

        assert_true(share.taken.cpus > 0 && within(share.taken, free_at(site, share.node)));
        assert_false(seen & 1U << share.node);
        seen |= 1U << share.node;
        sum.cpus += share.taken.cpus;
        sum.gpus += share.taken.gpus;
    }
    assert_int_equal(sum.cpus, request_cpus(request));
    assert_true(!request->nodes || (int)shares->len == request->nodes);
    assert_true(request->gpus_per == GPUS_PER_NODE || sum.gpus == request_gpus(request));
}

TEST(a_fit_is_whole_never_overfills_and_is_found_if_there_is_one)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    int found = 0;

    for (int round = 0; round < 20000; round++) {
        owned(site) site = site_new(1, "a");
        const struct request request = random_request(random);

        for (int node = 0; node < NODES; node++)
            add_node(site,
                     (struct resources){g_rand_int_range(random, 0, 9),
                                        g_rand_int_range(random, 1, 17),
                                        g_rand_int_range(random, 0, 5)},
                     0);
        if (!request_check(&request, NULL))
            continue;
        g_autoptr(GArray) shares = fit_request(site, &request, FIT_NOW);

        found += shares != NULL;
        if (shares)
            check_shares(site, &request, shares);
        if (!request.gpus || request.gpus_per != GPUS_PER_JOB)
            assert_int_equal(shares != NULL, some_way_exists(site, &request));
    }
    assert_in_range(found, 2000, 18000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_takes_the_tightest_node_and_spares_those_with_gpus),
        cmocka_unit_test(an_exclusive_job_needs_an_idle_node_and_takes_all_of_it),
        cmocka_unit_test(a_job_that_names_no_memory_is_charged_the_sites_default),
        cmocka_unit_test(an_attempt_that_no_longer_fits_still_takes_room),
        cmocka_unit_test(a_fit_is_whole_never_overfills_and_is_found_if_there_is_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
