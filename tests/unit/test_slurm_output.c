/* Reading Slurm's output. The rows have the forms that Slurm 22.05 prints. */
#include "adapters/slurm_output.h"
#include "common/hostlist.h"
#include "tests/unit/check.h"

#define TOKEN "0123456789abcdef0123456789abcdef"
#define NAME "grid-" TOKEN

/* Writes ~ for the separator, which a job's name cannot know. */
static GArray *read_jobs(const char *rows, GError **error)
{
    g_autofree char *text = g_strdup(rows);
    g_autoptr(GArray) jobs = local_job_array_new();

    return slurm_read_jobs(text, "~", "/spool", jobs, error) ? g_steal_pointer(&jobs) : NULL;
}

static struct local_job job_in(const char *state, const char *reason)
{
    g_autofree char *row = g_strdup_printf("7~%s~1~%s~" NAME "~/tmp~ada~\n", state, reason);
    g_autoptr(GArray) jobs = read_jobs(row, NULL);
    struct local_job job = g_array_index(jobs, struct local_job, 0);

    assert_string_equal(job.token, TOKEN);
    assert_string_equal(job.id, "7");
    assert_string_equal(job.owner, "ada");
    assert_int_equal(job.run, 1);
    return (struct local_job){.state = job.state, .limit = job.limit};
}

TEST(only_a_final_state_ends_a_job)
{
    assert_int_equal(job_in("RUNNING", "None").state, LOCAL_RUNNING);
    assert_int_equal(job_in("NODE_FAIL", "NodeDown").state, LOCAL_ENDED);
    assert_int_equal(job_in("FAILED", "JobLaunchFailure").state, LOCAL_ENDED);
    assert_int_equal(job_in("COMPLETING", "None").state, LOCAL_PRESENT);
    assert_int_equal(job_in("SUSPENDED", "None").state, LOCAL_SUSPENDED);
    assert_int_equal(job_in("STOPPED", "None").state, LOCAL_PRESENT);
    assert_int_equal(job_in("A_STATE_OF_THE_FUTURE", "None").state, LOCAL_PRESENT);
    assert_int_equal(job_in("RESV_DEL_HOLD", "None").state, LOCAL_HELD);
    assert_int_equal(job_in("REQUEUE_HOLD", "None").state, LOCAL_HELD);
    assert_int_equal(job_in("SPECIAL_EXIT", "None").state, LOCAL_HELD);
    assert_int_equal(job_in("PENDING", "JobHeldAdmin").state, LOCAL_HELD);
    assert_int_equal(job_in("PENDING", "launch failed requeued held").state, LOCAL_HELD);
    assert_int_equal(job_in("REQUEUED", "BeginTime").state, LOCAL_WAITING);
}

TEST(the_limit_that_ended_a_job_is_named)
{
    assert_int_equal(job_in("TIMEOUT", "TimeLimit").limit, LIMIT_TIME);
    assert_int_equal(job_in("OUT_OF_MEMORY", "OutOfMemory").limit, LIMIT_MEMORY);
    assert_int_equal(job_in("CANCELLED", "None").limit, LIMIT_NONE);
}

TEST(a_job_that_would_wait_forever_is_stuck)
{
    assert_int_equal(job_in("PENDING", "PartitionConfig").state, LOCAL_STUCK);
    assert_int_equal(job_in("PENDING", "QOSMaxWallDurationPerJobLimit").state, LOCAL_STUCK);
    assert_int_equal(job_in("PENDING", "QOSMaxJobsPerUserLimit").state, LOCAL_WAITING);
    assert_int_equal(job_in("PENDING", "ReqNodeNotAvail, UnavailableNodes:n[1-2]").state,
                     LOCAL_WAITING);
}

TEST(a_name_cannot_pose_as_a_row)
{
    g_autoptr(GArray) jobs =
        read_jobs("9~RUNNING~0~None~x\n7|FAILED|0|None|" NAME "|~/~ada~\n"
                  "8_[1-9]~PENDING~0~None~" NAME "0~/spool/" TOKEN "/work~ada~\n"
                  "3~RUNNING~0~None~renamed~/spool/" TOKEN "~ada~\n",
                  NULL);

    assert_int_equal(jobs->len, 1);
    assert_string_equal(g_array_index(jobs, struct local_job, 0).id, "3");
}

TEST(output_that_is_cut_or_strange_proves_nothing)
{
    const char *whole = "7~RUNNING~0~None~" NAME "~/~ada~\n";
    GError *error = NULL;

    for (size_t length = 1; length < strlen(whole); length++) {
        g_autofree char *part = g_strndup(whole, length);
        assert_null(read_jobs(part, &error));
        assert_refused(&error, "could not understand");
    }
    assert_null(read_jobs("CLUSTER: south\n7~RUNNING~0~None~" NAME "~/~ada~\n", &error));
    assert_refused(&error, "CLUSTER: south");
}

static struct capacity read_nodes(const char *rows, const char *wanted, GError **error)
{
    g_autoptr(GArray) partitions = partition_array_new();
    g_autofree char *text = g_strdup(rows);
    struct capacity capacity = {node_array_new(), .partitions = partitions};

    slurm_read_nodes(text, strchr(rows, '|') ? "|" : "~", wanted, &capacity, error);
    return capacity;
}

TEST(a_node_in_two_partitions_counts_once)
{
    const char *rows = "n1~main*~up~infinite~mixed~3/1/0/4~4000~500~gpu:2~gpu:1~1-infinite~\n"
                       "n1~short~down~1-02:03:04~mixed~3/1/0/4~4000~500~gpu:2~gpu:1~1-infinite~\n"
                       "n2~short~down~1-02:03:04~idle~0/4/0/4~4000~0~(null)~gpu:0~1-infinite~\n";
    struct capacity both = read_nodes(rows, "short,main", NULL);
    struct capacity usual = read_nodes(rows, NULL, NULL);
    struct capacity closed = read_nodes(rows, "short", NULL);
    const struct node *first = &g_array_index(both.nodes, struct node, 0);

    assert_int_equal(both.nodes->len, 2);
    assert_int_equal(both.max_time_s, 0);
    assert_int_equal(first->state, NODE_UP);
    assert_memory_equal(&first->total, (&(struct resources){4, 4000, 2}), sizeof first->total);
    assert_memory_equal(&first->free, (&(struct resources){1, 3500, 1}), sizeof first->free);
    assert_int_equal(usual.nodes->len, 1);
    assert_int_equal(closed.max_time_s, 93784);
    assert_int_equal(g_array_index(closed.nodes, struct node, 0).state, NODE_DRAINED);
    g_array_unref(both.nodes);
    g_array_unref(usual.nodes);
    g_array_unref(closed.nodes);
}

static struct node node_with(const char *state, const char *gres, const char *used)
{
    g_autofree char *row =
        g_strdup_printf("n1|p*|up|30:00|%s|0/4/0/4|1|0|%s|%s|1-infinite|\n", state, gres, used);
    g_autoptr(GArray) nodes = read_nodes(row, NULL, NULL).nodes;
    struct node node = g_array_index(nodes, struct node, 0);

    node.name = NULL;
    return node;
}

TEST(only_a_node_that_answers_and_is_in_service_is_up)
{
    const struct {
        const char *text;
        enum node_state state;
    } cases[] = {{"idle", NODE_UP},          {"idle~", NODE_UP},       {"completing", NODE_UP},
                 {"allocated*", NODE_DOWN},  {"down*", NODE_DOWN},     {"unknown", NODE_DOWN},
                 {"draining", NODE_DRAINED}, {"mixed@", NODE_DRAINED}, {"maint", NODE_RESERVED},
                 {"idle$", NODE_RESERVED},   {"future", NODE_DOWN},    {"down$", NODE_DOWN},
                 {"drained$", NODE_DRAINED}};

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_int_equal(node_with(cases[i].text, "", "").state, cases[i].state);
    }
}

TEST(gpus_are_added_up_over_their_types)
{
    struct node node = node_with("mixed", "gpu:a100:4(S:0-1),gpu:v100:2,shard:64",
                                 "gpu:a100:2(IDX:0,3),gpu:(null):1(IDX:4),shard:0");

    assert_int_equal(node.total.gpus, 6);
    assert_int_equal(node.free.gpus, 3);
}

static char *expanded(const char *list)
{
    g_autoptr(GPtrArray) names = hostlist_expand(list);

    g_ptr_array_add(names, NULL);
    return g_strjoinv(" ", (char **)names->pdata);
}

TEST(a_list_of_nodes_is_expanded_whole_or_not_at_all)
{
    assert_text(expanded("a,n[08-10,7],r[1-2]x[1,3]b"), "a n08 n09 n10 n7 r1x1b r1x3b r2x1b r2x3b");
    assert_text(expanded("a,n[1-2"), "");
    assert_text(expanded("n[2-1]"), "");
    assert_text(expanded("n[1,,x]"), "");
    assert_text(expanded("n[1-999]m[1-999]"), "");
    assert_text(expanded(",a,,b,"), "a b");
    assert_text(expanded("a,n[]"), "");
    assert_text(expanded("[1][1][1][1][1][1][1][1][1][1][1][1][1][1][1][1][1][1]"), "");

    g_autofree char *longest = g_strnfill(NODE_MAX_NAME, 'n');
    g_autofree char *too_long = g_strconcat(longest, "[1-99999]", NULL);

    assert_text(expanded(longest), longest);
    assert_text(expanded(too_long), "");
}

static void assert_use(const GArray *nodes, size_t node, size_t position, struct node_use wanted)
{
    const struct node_use *use =
        &g_array_index(g_array_index(nodes, struct node, node).uses, struct node_use, position);

    assert_string_equal(use->token, wanted.token);
    assert_int_equal(use->until, wanted.until);
    assert_memory_equal(&use->amount, &wanted.amount, sizeof wanted.amount);
}

TEST(jobs_are_divided_over_their_nodes)
{
    g_autoptr(GArray) nodes = read_nodes("n1~p*~up~1:00~idle~0/4/0/4~1~0~~~1-infinite~\n"
                                         "n2~p*~up~1:00~idle~0/4/0/4~1~0~~~1-infinite~\n",
                                         NULL, NULL)
                                  .nodes;
    g_autofree char *rows = g_strdup(
        "RUNNING~5~n[1-3]~5:00~900~7~7~cpu=7,mem=1.50G,node=3~gres:gpu:a100:2~N/A~N/A~" NAME "~/~\n"
        "RUNNING~6~n1~UNLIMITED~999~2~2~cpu=2,mem=9M,node=1~N/A~gres:gpu:1~N/A~" NAME "~/~\n"
        "SUSPENDED~6~n2~5:00~800~2~1~cpu=2,mem=9M,gres/gpu=3~N/A~N/A~N/A~x~/~\n"
        "SUSPENDED~5~n2~5:00~700~2~1~cpu=2,node=1~N/A~N/A~gres:gpu~x~/spool/" TOKEN "~\n");

    assert_true(slurm_read_uses(rows, "~", "5", "/spool", nodes, NULL));
    assert_use(nodes, 0, 0, (struct node_use){TOKEN, 0, 900000, {3, 512, 2}});
    assert_use(nodes, 1, 0, (struct node_use){TOKEN, 0, 900000, {2, 512, 2}});
    assert_use(nodes, 0, 1, (struct node_use){"", 0, 0, {2, 9, 2}});
    assert_use(nodes, 1, 1, (struct node_use){"", 0, 800000, {0, 9, 3}});
    assert_use(nodes, 1, 2, (struct node_use){TOKEN, 0, 700000, {2, 0, 1}});
}

TEST(counters_that_make_no_sense_are_refused)
{
    GError *error = NULL;

    g_array_unref(read_nodes("n1~p*~up~1:00~idle~0/9/0/4~1~0~~~1-infinite~\n", NULL, &error).nodes);
    assert_refused(&error, "0/9/0/4");
    g_array_unref(read_nodes("n1~p~up~1:00~idle~0/4/0/4~1~0~~~1-infinite~\n", NULL, &error).nodes);
    assert_refused(&error, "no default partition");
}

TEST(reservations_are_read_in_seconds_since_the_epoch)
{
    g_autoptr(GArray) found = site_reservation_array_new();
    GError *error = NULL;

    assert_true(slurm_read_reservations("No reservations in the system\n", found, NULL));
    assert_true(slurm_read_reservations("ReservationName=Å b StartTime=100 EndTime=160 Duration=00:"
                                        "01:00 Nodes=(null) NodeCnt=0 TRES=license/lic=2\n",
                                        found, NULL));
    const struct site_reservation *first = &g_array_index(found, struct site_reservation, 0);
    assert_int_equal(found->len, 1);
    assert_string_equal(first->name, "Å b");
    assert_int_equal(first->end, 160000);
    assert_null(first->nodes);
    slurm_read_reservations("ReservationName=r StartTime=2026-01-01T00:00:00 EndTime=x", found,
                            &error);
    assert_refused(&error, "2026-01-01");
}

TEST(memory_counts_only_where_slurm_counts_it)
{
    const char *config = "DefMemPerCPU    = 100\nSelectTypeParameters = CR_CORE_MEMORY\n";

    assert_int_equal(slurm_read_memory(config, "x DefMemPerNode=UNLIMITED").mib_per_cpu, 100);
    assert_int_equal(slurm_read_memory(config, "x DefMemPerCPU=300").mib_per_cpu, 300);
    assert_true(slurm_read_memory(config, "").counted);
    assert_false(slurm_read_memory("SelectTypeParameters = CR_CORE\nX = MEMORY\n", "").counted);
}

TEST(sbatch_is_understood)
{
    assert_text(batch_find(slurm_submit_replies.id, "42\n"), "42");
    assert_text(batch_find(slurm_submit_replies.id, "Welcome, 3 jobs left\n42;south\n"), "42");
    assert_null(batch_find(slurm_submit_replies.id, ""));
    assert_int_equal(batch_judge(&slurm_submit_replies,
                                 "sbatch: error: Memory specification can not be satisfied"),
                     SUBMIT_REFUSED);
    assert_int_equal(batch_judge(&slurm_submit_replies, "Socket timed out on send/recv operation"),
                     SUBMIT_FAILED);
    assert_int_equal(batch_judge(&slurm_submit_replies,
                                 "Invalid account or account/partition combination specified"),
                     SUBMIT_FAILED);
    assert_int_equal(batch_judge(&slurm_submit_replies, "QOSMaxSubmitJobPerUserLimit"),
                     SUBMIT_DEFERRED);
    assert_int_equal(batch_judge(&slurm_submit_replies, "QOSMaxCpuPerJobLimit"), SUBMIT_REFUSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_final_state_ends_a_job),
        cmocka_unit_test(the_limit_that_ended_a_job_is_named),
        cmocka_unit_test(a_job_that_would_wait_forever_is_stuck),
        cmocka_unit_test(a_name_cannot_pose_as_a_row),
        cmocka_unit_test(output_that_is_cut_or_strange_proves_nothing),
        cmocka_unit_test(a_node_in_two_partitions_counts_once),
        cmocka_unit_test(only_a_node_that_answers_and_is_in_service_is_up),
        cmocka_unit_test(gpus_are_added_up_over_their_types),
        cmocka_unit_test(a_list_of_nodes_is_expanded_whole_or_not_at_all),
        cmocka_unit_test(jobs_are_divided_over_their_nodes),
        cmocka_unit_test(counters_that_make_no_sense_are_refused),
        cmocka_unit_test(reservations_are_read_in_seconds_since_the_epoch),
        cmocka_unit_test(memory_counts_only_where_slurm_counts_it),
        cmocka_unit_test(sbatch_is_understood),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
