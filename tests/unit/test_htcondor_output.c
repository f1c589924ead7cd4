/* Reading HTCondor's ads. They have the forms that HTCondor 23.9 prints, with ' for ". */
#include "adapters/htcondor_output.h"
#include "tests/unit/check.h"

#define TOKEN "0123456789abcdef0123456789abcdef"
#define JOB(owner, fields) "{'ClusterId': 7, 'ProcId': 0, 'Owner': '" owner "', " fields "}"
#define OURS(fields) JOB("grid", "'JobBatchName': 'grid-" TOKEN "', " fields)
#define SLOT(name, cpus, fields)                                                                   \
    "{'Name': '" name "@n1', 'Machine': 'n1', 'TotalCpus': 8.0, 'TotalSlotCpus': " #cpus           \
    ", 'TotalSlotMemory': " #cpus "000, " fields "}"
#define WHOLE(fields) SLOT("slot1", 8, "'SlotType': 'Partitionable', " fields)
#define CLAIMED(name, cpus, user)                                                                  \
    SLOT(name, cpus, "'SlotType': 'Dynamic', 'State': 'Claimed', 'RemoteOwner': '" user "@pool'")

static const struct grid_jobs grid = {"grid,pool1", "/spool"};

static char *quoted(const char *text)
{
    return g_strdelimit(g_strdup(text), "'", '"');
}

static GArray *read_jobs(const char *ads, GError **error)
{
    g_autofree char *text = quoted(ads);
    g_autoptr(GArray) jobs = local_job_array_new();

    return htcondor_read_jobs(text, &grid, jobs, error) ? g_steal_pointer(&jobs) : NULL;
}

static struct local_job job_with(const char *fields)
{
    g_autofree char *ads = g_strdup_printf("[" OURS("%s") "]", fields);
    g_autoptr(GArray) jobs = read_jobs(ads, NULL);
    struct local_job job = g_array_index(jobs, struct local_job, 0);

    assert_string_equal(job.token, TOKEN);
    assert_string_equal(job.id, "7.0");
    return (struct local_job){.state = job.state, .limit = job.limit, .cancelled = job.cancelled};
}

static GArray *read_nodes(const char *slots, const char *jobs, GError **error)
{
    g_autofree char *slot_text = quoted(slots);
    g_autofree char *job_text = quoted(jobs);
    g_autoptr(GArray) nodes = node_array_new();
    g_autoptr(GArray) partitions = partition_array_new();
    struct capacity capacity = {nodes, .partitions = partitions};
    bool has_whole = false;

    return htcondor_read_nodes(slot_text, job_text, &grid, &capacity, &has_whole, error)
               ? g_steal_pointer(&nodes)
               : NULL;
}

static enum node_state state_of(const char *slots)
{
    g_autoptr(GArray) nodes = read_nodes(slots, "", NULL);

    return g_array_index(nodes, struct node, 0).state;
}

TEST(a_job_has_ended_only_when_it_has_left_its_slot)
{
    assert_int_equal(job_with("'JobStatus': 1").state, LOCAL_WAITING);
    assert_int_equal(job_with("'JobStatus': 2, 'RemoteHost': 'slot1_1@n1'").state, LOCAL_RUNNING);
    assert_int_equal(job_with("'JobStatus': 7, 'RemoteHost': 'slot1_1@n1'").state, LOCAL_RUNNING);
    assert_int_equal(job_with("'JobStatus': 3, 'RemoteHost': 'slot1_1@n1'").state, LOCAL_PRESENT);
    assert_int_equal(job_with("'JobStatus': 5, 'RemoteHost': 'slot1_1@n1'").state, LOCAL_PRESENT);
    assert_int_equal(job_with("'JobStatus': 3").state, LOCAL_ENDED);
    assert_int_equal(job_with("'JobStatus': 4").state, LOCAL_ENDED);
    assert_int_equal(job_with("'JobStatus': 5").state, LOCAL_HELD);
    assert_int_equal(job_with("'JobStatus': 42").state, LOCAL_PRESENT);
    assert_int_equal(job_with("'JobStatus': -1").state, LOCAL_PRESENT);
}

TEST(what_ended_a_job_is_named)
{
    assert_int_equal(job_with("'JobStatus': 5, 'HoldReasonCode': 46").limit, LIMIT_TIME);
    assert_int_equal(job_with("'JobStatus': 5, 'HoldReasonCode': 34").limit, LIMIT_MEMORY);
    assert_int_equal(job_with("'JobStatus': 5, 'HoldReasonCode': 1").limit, LIMIT_NONE);
    assert_true(job_with("'JobStatus': 3").cancelled);
    assert_false(job_with("'JobStatus': 4").cancelled);
}

TEST(a_job_is_the_grids_by_its_owner_and_its_name_or_folder)
{
    static const char ads[] =
        "[" JOB("eve", "'JobStatus': 1, 'RequestCpus': 3, 'JobBatchName': 'grid-" TOKEN "'") //
        "," JOB("grid", "'JobStatus': 2, 'RequestCpus': '/Expr(a)/', 'CpusProvisioned': 2")  //
        "," JOB("pool1", "'JobStatus': 2, 'JobBatchName': '\xff', 'Iwd': '/spool/" TOKEN "'") "]";
    g_autoptr(GArray) jobs = read_jobs(ads, NULL);
    g_autofree char *text = quoted(ads);
    struct local_queue queue = {0};

    assert_int_equal(jobs->len, 1);
    assert_true(htcondor_read_queue(text, &grid, &queue, NULL));
    assert_memory_equal(&queue, (&(struct local_queue){1, 3, 1, 2}), sizeof queue);
}

TEST(output_that_is_cut_or_strange_proves_nothing)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) none = read_jobs("\n", NULL);

    assert_int_equal(none->len, 0);
    assert_null(read_jobs("[" OURS("'JobStatus': 2") ",", &error));
    assert_refused(&error, "ClusterId");
    assert_null(read_jobs("-- Failed to fetch ads", &error));
    assert_refused(&error, "Failed to fetch ads");
    assert_null(read_jobs("[" OURS("'JobStatus': 'Running'") "]", &error));
    assert_refused(&error, "ClusterId");
    assert_null(read_nodes("[{'Name': 'slot9@n1'}]", "", &error));
    assert_refused(&error, "slot9@n1");
    assert_null(read_nodes("", "", &error));
    assert_refused(&error, "FILESYSTEM_DOMAIN");
}

/* The collector still shows slot1_1, whose job has ended, and has yet to hear of slot1_2. */
TEST(the_schedd_counts_for_its_jobs_and_the_collector_for_other_users)
{
    g_autoptr(GArray) nodes =
        read_nodes("[" WHOLE("'State': 'Unclaimed', 'TotalSlotGPUs': 2") //
                   "," CLAIMED("slot1_1", 4, "grid") "," CLAIMED("slot1_3", 1, "far") "]",
                   "[" OURS("'JobStatus': 2, 'RemoteHost': 'slot1_2@n1', 'RequestCpus': 2,"
                            "'RequestMemory': 200, 'MemoryProvisioned': 256, 'RequestGPUs': 1,"
                            "'JobCurrentStartDate': 1000, 'AllowedJobDuration': 60") "]",
                   NULL);
    const struct node *node = &g_array_index(nodes, struct node, 0);

    assert_int_equal(nodes->len, 1);
    assert_string_equal(node->name, "n1");
    assert_memory_equal(&node->total, (&(struct resources){8, 8000, 2}), sizeof node->total);
    assert_memory_equal(&node->free, (&(struct resources){5, 6744, 1}), sizeof node->free);
    assert_int_equal(node->uses->len, 2);
    for (unsigned i = 0; i < node->uses->len; i++) {
        const struct node_use *use = &g_array_index(node->uses, struct node_use, i);
        assert_int_equal(use->until, *use->token ? 1060000 : 0);
    }
}

TEST(each_static_slot_is_a_node)
{
    g_autoptr(GArray) nodes =
        read_nodes("[" SLOT("slot1", 4, "'State': 'Unclaimed'") //
                   "," SLOT("slot2", 4, "'State': 'Claimed', 'RemoteOwner': 'far@pool'") "]",
                   "", NULL);

    assert_int_equal(nodes->len, 2);
    assert_string_equal(g_array_index(nodes, struct node, 1).name, "slot2@n1");
    assert_int_equal(g_array_index(nodes, struct node, 0).free.cpus, 4);
    assert_int_equal(g_array_index(nodes, struct node, 1).free.cpus, 0);
}

TEST(only_a_slot_that_takes_jobs_is_up)
{
    assert_int_equal(state_of("[" WHOLE("'State': 'Unclaimed', 'Start': '/Expr(a)/'") "]"),
                     NODE_UP);
    assert_int_equal(state_of("[" WHOLE("'State': 'Unclaimed', 'Start': false") "]"), NODE_DRAINED);
    assert_int_equal(state_of("[" WHOLE("'State': 'Owner'") "]"), NODE_DRAINED);
    assert_int_equal(state_of("[" WHOLE("'State': 'Unclaimed', 'Offline': true") "]"), NODE_DOWN);
    assert_int_equal(state_of("[" WHOLE("'State': 'OfTheFuture'") "]"), NODE_DOWN);
}

TEST(condor_submit_is_understood)
{
    const struct submit_replies *replies = &htcondor_submit_replies;

    assert_text(batch_find(replies->id, "WARNING: 1.5 is odd\n12.0 - 12.0\n"), "12.0");
    assert_int_equal(batch_judge(replies, "would exceed MAX_JOBS_PER_OWNER"), SUBMIT_DEFERRED);
    assert_int_equal(batch_judge(replies, "Submit requirement Small not met."), SUBMIT_REFUSED);
    assert_int_equal(batch_judge(replies, "Failed to connect to local queue manager"),
                     SUBMIT_FAILED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_has_ended_only_when_it_has_left_its_slot),
        cmocka_unit_test(what_ended_a_job_is_named),
        cmocka_unit_test(a_job_is_the_grids_by_its_owner_and_its_name_or_folder),
        cmocka_unit_test(output_that_is_cut_or_strange_proves_nothing),
        cmocka_unit_test(the_schedd_counts_for_its_jobs_and_the_collector_for_other_users),
        cmocka_unit_test(each_static_slot_is_a_node),
        cmocka_unit_test(only_a_slot_that_takes_jobs_is_up),
        cmocka_unit_test(condor_submit_is_understood),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
