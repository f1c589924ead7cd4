/* Reading Grid Engine's output, in the forms that 8.1.9 prints, and asking it for room. */
#include "adapters/gridengine_output.h"
#include "tests/unit/check.h"

#define TOKEN "0123456789abcdef0123456789abcdef"
#define TAG(name, text) "<" #name ">" text "</" #name ">"
#define LISTING(body) "<?xml version='1.0'?>\n" TAG(job_info, TAG(queue_info, body))
/* NOLINTBEGIN(bugprone-macro-parentheses): they join string literals */
#define JOB(owner, letters, count, more)                                                           \
    TAG(job_list, TAG(JB_job_number, "7") TAG(JB_name, "grid-" TOKEN) TAG(JB_owner, owner)         \
                      TAG(state, letters) TAG(slots, #count) more)
#define ASKS(name, value) "<hard_request name=\"" name "\">" value "</hard_request>"
#define INSTANCE(queue, used, letters, jobs)                                                       \
    "<Queue-List>" TAG(name, queue) TAG(slots_used, #used) TAG(slots_total, "4")                   \
        TAG(state, letters) jobs "</Queue-List>"
/* NOLINTEND(bugprone-macro-parentheses) */

#define SLOTS "slots        s    INT    <=   YES YES 1 1000\n"
#define COMPLEXES                                                                                  \
    "exclusive    excl BOOL   EXCL YES YES 0 1000\n"                                               \
    "gpu          gpu  INT    <=   YES JOB 0 0\n"                                                  \
    "mem_free     mf   MEMORY <=   YES NO  0 0\n" SLOTS                                            \
    "virtual_free vf   MEMORY <=   YES YES 0 0\n"

static struct layout *layout_with(const char *complexes, const char *environments)
{
    struct layout *layout = layout_new();
    g_autofree char *queues = g_strdup_printf(
        "qname all.q\nqtype BATCH INTERACTIVE\npe_list %s\nslots 2,[n1=4]\n"
        "s_rt INFINITY\nh_rt INFINITY\n"
        "qname short\nqtype BATCH\npe_list NONE\nslots 4\ns_rt 0:40:0\nh_rt 0:10:0,[n1=0:30:0]\n"
        "qname login\nqtype INTERACTIVE\npe_list NONE\nslots 4\n",
        environments);

    assert_true(layout_read_complexes(layout, complexes, NULL));
    assert_true(layout_read_hosts(layout,
                                  "hostname n1\ncomplex_values slots=6,virtual_free=6G,gpu=2\n"
                                  "load_values mem_total=24102.722656M\nprocessors 16\n"
                                  "hostname n2\ncomplex_values NONE\n"
                                  "load_values num_proc=2,mem_total=900.5M\nprocessors 2\n",
                                  NULL));
    assert_true(layout_read_queues(layout, queues, NULL));
    for (const char *const *text = WORDS("pe_name pairs\nslots 99\nallocation_rule 2\n",
                                         "pe_name mpi\nslots 99\nallocation_rule $fill_up\n",
                                         "pe_name smp\nslots 99\nallocation_rule $pe_slots\n");
         *text; text++)
        assert_true(layout_read_environment(layout, *text, NULL));
    return layout;
}

static GArray *read_jobs(const char *text, GError **error)
{
    g_autoptr(GArray) jobs = local_job_array_new();

    return gridengine_read_jobs(text, "grid", jobs, error) ? g_steal_pointer(&jobs) : NULL;
}

static enum local_state state_of(const char *letters)
{
    g_autofree char *text = g_strdup_printf(LISTING(JOB("grid", "%s", 1, "")), letters);
    g_autoptr(GArray) jobs = read_jobs(text, NULL);

    assert_string_equal(g_array_index(jobs, struct local_job, 0).token, TOKEN);
    return g_array_index(jobs, struct local_job, 0).state;
}

static GArray *read_nodes(const char *text, GError **error)
{
    owned(layout) layout = layout_with(COMPLEXES, "smp");
    g_autoptr(GArray) nodes = node_array_new();
    g_autoptr(GArray) partitions = partition_array_new();
    struct capacity capacity = {nodes, .partitions = partitions};

    return gridengine_read_nodes(text, layout, "grid", &capacity, error) ? g_steal_pointer(&nodes)
                                                                         : NULL;
}

static enum node_state node_state_of(const char *letters)
{
    g_autofree char *text = g_strdup_printf(LISTING(INSTANCE("all.q@n1", 0, "%s", "")), letters);
    g_autoptr(GArray) nodes = read_nodes(text, NULL);

    return g_array_index(nodes, struct node, 0).state;
}

/* The options, or why there are none. */
static char *options_for(const struct layout *layout, struct request request)
{
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) options = layout_options(layout, &request, (char *[]){NULL}, &error);

    return options ? g_strjoinv(" ", options) : g_strdup(error->message);
}

#define OPTIONS(layout, ...) options_for(layout, (struct request){__VA_ARGS__})

TEST(no_job_that_is_listed_has_ended)
{
    assert_int_equal(state_of("qw"), LOCAL_WAITING);
    assert_int_equal(state_of("Rq"), LOCAL_WAITING);
    assert_int_equal(state_of("hqw"), LOCAL_HELD);
    assert_int_equal(state_of("Eqw"), LOCAL_HELD);
    assert_int_equal(state_of("t"), LOCAL_RUNNING);
    assert_int_equal(state_of("hr"), LOCAL_RUNNING);
    assert_int_equal(state_of("s"), LOCAL_RUNNING);
    assert_int_equal(state_of("dr"), LOCAL_PRESENT);
    assert_int_equal(state_of("Xqw"), LOCAL_PRESENT);
    assert_int_equal(state_of(""), LOCAL_PRESENT);
}

TEST(another_users_job_is_never_the_grids)
{
    static const char text[] =
        LISTING(JOB("eve", "r", 3, "") JOB("eve", "qw", 2, "") JOB("grid", "r", 1, ""));
    g_autoptr(GArray) jobs = read_jobs(text, NULL);
    struct local_queue queue = {0};

    assert_int_equal(jobs->len, 1);
    assert_true(gridengine_read_queue(text, "grid", &queue, NULL));
    assert_memory_equal(&queue, (&(struct local_queue){1, 2, 1, 3}), sizeof queue);
}

TEST(output_that_is_cut_or_strange_proves_nothing)
{
    owned(layout) layout = layout_new();
    g_autoptr(GError) error = NULL;

    assert_null(read_jobs("", &error));
    assert_refused(&error, "understand");
    assert_null(read_jobs("<job_info><queue_info></queue_info>", &error));
    assert_refused(&error, "<job_info><queue_info>");
    assert_null(read_jobs(TAG(comunication_error, "down"), &error));
    assert_refused(&error, "comunication_error");
    assert_null(read_jobs(TAG(job_info, "down"), &error));
    assert_refused(&error, "down");
    assert_null(read_jobs(LISTING(JOB("grid", "r", many, "")), &error));
    assert_refused(&error, "slots=many");
    assert_null(read_nodes(LISTING(INSTANCE("all.q@n1", some, "", "")), &error));
    assert_refused(&error, "slots_used=some");
    assert_null(gridengine_read_reservations(TAG(qrstat, TAG(ar_summary, TAG(id, "4"))), &error));
    assert_refused(&error, "id=4");
    assert_false(layout_read_complexes(layout, "denied", &error));
    assert_refused(&error, "denied");
    assert_false(layout_read_environment(layout, "allocation_rule $new", &error));
    assert_refused(&error, "$new");
}

TEST(a_host_in_several_queues_counts_once_with_the_jobs_of_all)
{
#define RUNS TAG(JAT_start_time, "1970-01-01T00:01:00") ASKS("h_rt", "0:1:40")
    g_autoptr(GArray) nodes = read_nodes(
        LISTING(INSTANCE("all.q@n1", 2, "",
                         JOB("grid", "r", 2, RUNS ASKS("virtual_free", "0.5G") ASKS("gpu", "1")))
                    INSTANCE("short@n1", 0, "", "") INSTANCE(
                        "private@n1", 1, "", JOB("eve", "r", 1, "")) INSTANCE("all.q@n2", 0, "", "")
                        INSTANCE("short@n2", 0, "", "") INSTANCE("private@n3", 0, "", "")),
        NULL);
    const struct node *n1 = &g_array_index(nodes, struct node, 0);
    const struct node *n2 = &g_array_index(nodes, struct node, 1);

    assert_int_equal(nodes->len, 2);
    assert_int_equal(n1->partitions, 3);
    assert_memory_equal(&n1->total, (&(struct resources){6, 6144, 2}), sizeof n1->total);
    assert_memory_equal(&n1->free, (&(struct resources){3, 5120, 1}), sizeof n1->free);
    assert_memory_equal(&n2->free, (&(struct resources){4, 900, 0}), sizeof n2->free);
    assert_int_equal(n1->uses->len, 2);
    for (unsigned i = 0; i < n1->uses->len; i++) {
        const struct node_use *use = &g_array_index(n1->uses, struct node_use, i);
        assert_int_equal(use->until, *use->token ? 160000 : 0);
    }
}

TEST(only_a_host_that_answers_and_is_in_service_is_up)
{
    assert_int_equal(node_state_of(""), NODE_UP);
    assert_int_equal(node_state_of("a"), NODE_UP);
    assert_int_equal(node_state_of("d"), NODE_DRAINED);
    assert_int_equal(node_state_of("au"), NODE_DOWN);
    assert_int_equal(node_state_of("E"), NODE_DOWN);
    assert_int_equal(node_state_of("Z"), NODE_DOWN);
}

TEST(batch_queues_are_partitions_with_the_shapes_that_they_can_run)
{
    owned(layout) layout = layout_with(COMPLEXES, "smp");
    g_autoptr(GArray) partitions = partition_array_new();

    layout_add_partitions(layout, &(struct capacity){.partitions = partitions});
    const struct partition *all = &g_array_index(partitions, struct partition, 0);
    const struct partition *brief = &g_array_index(partitions, struct partition, 1);
    assert_int_equal(partitions->len, 2);
    assert_true(all->max_time_s == 0 && all->max_nodes == 1 && all->max_cpus == 4);
    assert_int_equal(brief->max_time_s, 1800 - GRIDENGINE_TIME_MARGIN_S);
    assert_int_equal(brief->max_cpus, 1);
}

TEST(a_request_is_put_in_the_clusters_terms)
{
    owned(layout) all = layout_with(COMPLEXES, "pairs smp mpi");

    assert_text(OPTIONS(all, .tasks = 1, .cpus_per_task = 1), "");
    assert_text(OPTIONS(all, .tasks = 1, .cpus_per_task = 4, .memory_mib = 1024, .gpus = 1),
                "-pe smp 4 -l virtual_free=262144K -l gpu=1.000000");
    assert_text(OPTIONS(all, .tasks = 6, .cpus_per_task = 1), "-pe mpi 6");
    assert_text(OPTIONS(all, .nodes = 3, .tasks = 3, .cpus_per_task = 2), "-pe pairs 6");
    assert_text(OPTIONS(all, .tasks = 1, .cpus_per_task = 1, .exclusive = true),
                "-l exclusive=true");
}

TEST(what_the_cluster_has_no_means_to_give_is_refused)
{
    owned(layout) bare = layout_with(SLOTS, "mpi");
    g_autofree char *shape = OPTIONS(bare, .tasks = 1, .cpus_per_task = 2);

    assert_non_null(strstr(shape, "no parallel environment"));
    assert_text(OPTIONS(bare, .tasks = 1, .cpus_per_task = 1, .memory_mib = 64), "");
    assert_text(OPTIONS(bare, .tasks = 1, .cpus_per_task = 1, .gpus = 1),
                "Grid Engine has no consumable for GPUs here");
    assert_text(OPTIONS(bare, .tasks = 1, .cpus_per_task = 1, .exclusive = true),
                "Grid Engine has no complex here that takes a host whole");
}

TEST(small_letters_count_in_thousands)
{
    assert_int_equal(gridengine_mib("1.5G"), 1536);
    assert_int_equal(gridengine_mib("1g"), 953);
    assert_int_equal(gridengine_mib("2097152"), 2);
    assert_int_equal(gridengine_mib("INFINITY"), 0);
}

TEST(a_reservation_is_read_with_all_that_makes_it_again)
{
    g_autoptr(GArray) all = gridengine_read_reservations(
        "<qrstat><ar_summary><id>4</id><name></name><owner>eve</owner><state>w</state>"
        "<start_time>1970-01-01T00:01:00</start_time><end_time>1970-01-01T00:02:00</end_time>"
        "<resource_list><resource name=\"virtual_free\" type=\"100M\"/></resource_list>"
        "<granted_slots_list><granted_slots queue_instance=\"all.q@n1\" slots=\"2\"/>"
        "<granted_slots queue_instance=\"short@n1\" slots=\"1\"/></granted_slots_list>"
        "<granted_parallel_environment><parallel_environment>smp</parallel_environment>"
        "<slots>3</slots></granted_parallel_environment>"
        "<acl_list><acl user=\"eve\"/><acl user=\"bob\"/></acl_list></ar_summary></qrstat>",
        NULL);
    const struct advance_reservation *read = &g_array_index(all, struct advance_reservation, 0);

    assert_string_equal(read->window.name, "4");
    assert_string_equal(read->window.nodes, "n1");
    assert_true(read->window.start == 60000 && read->window.end == 120000);
    assert_int_equal(read->window.cpus, 3);
    assert_text(g_strjoinv(" ", read->options),
                "-q all.q@n1,short@n1 -l virtual_free=100M -u eve,bob -pe smp 3");
}

TEST(a_reservation_names_its_hosts_in_whichever_queues_they_are)
{
    owned(layout) layout = layout_with(COMPLEXES, "pairs smp mpi");
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(struct booked_node));
    const struct booked_node booked[] = {{"n1", {2, 2, 1}}, {"n2", {2, 2, 1}}};
    const struct native_reservation wanted = {.nodes = g_array_append_vals(nodes, booked, 2),
                                              .users = (char *[]){"ann", "bob", NULL}};
    g_auto(GStrv) options = layout_reservation_options(layout, &wanted, NULL);

    assert_text(g_strjoinv(" ", options), "-pe pairs 4 -l virtual_free=1024K -l gpu=2.000000 "
                                          "-u ann,bob -q (all.q|short)@(n1|n2)");
}

TEST(qsub_is_understood)
{
    const struct submit_replies *replies = &gridengine_submit_replies;

    assert_text(batch_find(replies->id, "warning: 2 things\n12\n"), "12");
    assert_int_equal(batch_judge(replies, "job rejected: only 1 jobs are allowed per user"),
                     SUBMIT_DEFERRED);
    assert_int_equal(batch_judge(replies, "error: no suitable queues"), SUBMIT_REFUSED);
    assert_int_equal(batch_judge(replies, "unable to send message to qmaster"), SUBMIT_FAILED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_job_that_is_listed_has_ended),
        cmocka_unit_test(another_users_job_is_never_the_grids),
        cmocka_unit_test(output_that_is_cut_or_strange_proves_nothing),
        cmocka_unit_test(a_host_in_several_queues_counts_once_with_the_jobs_of_all),
        cmocka_unit_test(only_a_host_that_answers_and_is_in_service_is_up),
        cmocka_unit_test(batch_queues_are_partitions_with_the_shapes_that_they_can_run),
        cmocka_unit_test(a_request_is_put_in_the_clusters_terms),
        cmocka_unit_test(what_the_cluster_has_no_means_to_give_is_refused),
        cmocka_unit_test(small_letters_count_in_thousands),
        cmocka_unit_test(a_reservation_is_read_with_all_that_makes_it_again),
        cmocka_unit_test(a_reservation_names_its_hosts_in_whichever_queues_they_are),
        cmocka_unit_test(qsub_is_understood),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
