/* Reading PBS's output: what OpenPBS 23.06 printed, and forms that only its manuals describe. */
#include "adapters/pbs_output.h"
#include "tests/unit/transcripts.h"

static json_t *records_in(const char *name, const char *section)
{
    g_autofree char *text = transcript("pbs", name);
    g_autofree char *named = with_tokens(text);
    json_t *records = pbs_read_records(named, section, NULL);

    if (!records)
        assert_string_equal(name, "(a file that is understood)");
    return records;
}

static GArray *jobs_in(const char *name, const char *owners)
{
    g_autoptr(json_t) records = records_in(name, "Jobs");
    GArray *jobs = local_job_array_new();

    assert_true(pbs_read_jobs(records, owners, jobs, NULL));
    return jobs;
}

TEST(each_recorded_job_has_its_state)
{
    static const struct {
        const char *file;
        enum local_state state;
        enum local_limit limit;
        bool cancelled;
    } cases[] = {
        {"qstat-queued.json", LOCAL_WAITING},
        {"qstat-waiting.json", LOCAL_WAITING},
        {"qstat-stagein-failed.json", LOCAL_WAITING},
        {"qstat-queued-in-reservation.json", LOCAL_WAITING},
        {"qstat-queued-can-never-run.json", LOCAL_STUCK},
        {"qstat-held.json", LOCAL_HELD},
        {"qstat-running.json", LOCAL_RUNNING},
        {"qstat-running-text.txt", LOCAL_RUNNING},
        {"qstat-running-text-wide.txt", LOCAL_RUNNING},
        {"qstat-running-with-hold.json", LOCAL_RUNNING},
        {"qstat-running-on-down-node.json", LOCAL_RUNNING},
        {"qstat-after-sigstop.json", LOCAL_RUNNING},
        {"qstat-after-rerun.json", LOCAL_RUNNING},
        {"qstat-suspended.json", LOCAL_SUSPENDED},
        {"qstat-x-finished-ok.json", LOCAL_ENDED},
        {"qstat-x-failed.json", LOCAL_ENDED},
        {"qstat-x-signal.json", LOCAL_ENDED},
        {"qstat-x-deleted-queued.json", LOCAL_ENDED},
        {"qstat-x-walltime.json", LOCAL_ENDED, LIMIT_TIME},
        {"release-qstat-x-walltime.json", LOCAL_ENDED, LIMIT_TIME},
        {"qstat-x-deleted-running.json", LOCAL_ENDED, LIMIT_NONE, true},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GArray) jobs = jobs_in(cases[i].file, "carol,alice");
        const struct local_job *job = &g_array_index(jobs, struct local_job, 0);
        if (jobs->len != 1 || job->state != cases[i].state || job->limit != cases[i].limit ||
            job->cancelled != cases[i].cancelled || !g_str_equal(job->token, TOKEN))
            assert_string_equal(cases[i].file, "(read as expected)");
    }
}

TEST(text_has_every_job_and_says_what_json_says)
{
    g_autoptr(GArray) jobs = jobs_in("qstat-x-mixed-unknown-text.txt", "alice");
    g_autoptr(GArray) others = jobs_in("qstat-x-mixed-unknown-text.txt", "alic,bob");
    g_autoptr(json_t) json = records_in("qstat-running.json", "Jobs");
    g_autoptr(json_t) wrapped = records_in("qstat-running-text.txt", "Jobs");

    assert_int_equal(others->len, 0);
    assert_int_equal(jobs->len, 2);
    assert_string_equal(g_array_index(jobs, struct local_job, 1).id, "19.pbs1");
    assert_int_equal(g_array_index(jobs, struct local_job, 1).state, LOCAL_HELD);
    for (const char *const *key = WORDS("exec_vnode", "comment", "stime", "Resource_List.ncpus");
         *key; key++)
        assert_string_equal(json_get_text(json_object_get(wrapped, "18.pbs1"), *key),
                            json_get_text(json_object_get(json, "18.pbs1"), *key));
}

TEST(guessed_types_are_text_and_invalid_json_is_quoted)
{
    g_autofree char *invalid = transcript("pbs", "release-qstat-odd-values.json");
    g_autofree char *table = transcript("pbs", "release-qstat-u-with-json.txt");
    g_autoptr(json_t) numeric = records_in("release-qstat-numeric-name.json", "Jobs");
    g_autoptr(GArray) odd = jobs_in("qstat-odd-values.json", "alice");
    g_autoptr(GError) error = NULL;

    assert_int_equal(odd->len, 0);
    assert_string_equal(pbs_text(json_object_get(numeric, "43.pbs1"), "Job_Name"), "12345");
    assert_null(pbs_read_records(invalid, "Jobs", &error));
    assert_refused(&error, "could not understand");
    assert_null(pbs_read_records(table, "Jobs", &error));
    assert_refused(&error, "pbs1:");
}

TEST(a_value_cannot_pose_as_a_state_and_a_job_cut_short_is_not_absent)
{
    static const char text[] =
        "Job Id: 1.s\n    Job_Name = grid-" TOKEN "\n    Job_Owner = a@s\n"
        "    job_state = Z\n    Variable_List = X=\xff\n}\n    job_state = F\n"
        "\nJob Id: 2.s\n    Job_Name = grid-";
    g_autoptr(json_t) records = pbs_read_records(text, "Jobs", NULL);
    g_autoptr(GArray) jobs = local_job_array_new();
    g_autoptr(GError) error = NULL;

    assert_false(pbs_read_jobs(records, "a", jobs, &error));
    assert_refused(&error, "Job Id: 2.s");
    assert_int_equal(g_array_index(jobs, struct local_job, 0).state, LOCAL_PRESENT);
}

TEST(ids_are_read_and_complaints_are_not)
{
    g_autofree char *selected = transcript("pbs", "qselect-by-state.txt");
    g_autofree char *down = transcript("pbs", "qselect-server-down.stderr");
    g_autofree char *accepted = transcript("pbs", "qsub-ok.txt");
    g_autofree char *array = transcript("pbs", "qsub-array.txt");
    g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;

    assert_true(pbs_read_ids(selected, ids, NULL) && pbs_read_ids(array, ids, NULL));
    assert_int_equal(ids->len, 5);
    assert_string_equal(ids->pdata[4], "33[].pbs1");
    assert_false(pbs_read_ids(down, ids, &error));
    assert_refused(&error, "Connection refused");
    assert_text(batch_find(pbs_submit_replies.id, accepted), "1.pbs1");
}

TEST(a_refusal_is_the_jobs_the_quotas_or_the_sites)
{
    static const struct {
        const char *file;
        enum submit_result result;
    } cases[] = {
        {"qsub-refused-max-queued.stderr", SUBMIT_DEFERRED},
        {"qsub-refused-over-limit.stderr", SUBMIT_REFUSED},
        {"qsub-refused-reservation-too-big.stderr", SUBMIT_REFUSED},
        {"qsub-refused-unknown-resource.stderr", SUBMIT_REFUSED},
        {"qsub-refused-bad-value.stderr", SUBMIT_REFUSED},
        {"qsub-refused-queue-disabled.stderr", SUBMIT_FAILED},
        {"qsub-refused-queue-acl.stderr", SUBMIT_FAILED},
        {"qsub-refused-unknown-queue.stderr", SUBMIT_FAILED},
        {"qsub-refused-root.stderr", SUBMIT_FAILED},
        {"qsub-server-down.stderr", SUBMIT_FAILED},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *complaint = transcript("pbs", cases[i].file);
        if (batch_judge(&pbs_submit_replies, complaint) != cases[i].result)
            assert_string_equal(cases[i].file, "(judged as expected)");
    }
}

TEST(the_local_queue_leaves_out_the_grids_jobs_and_counts_elements)
{
    g_autoptr(json_t) records = records_in("qstat-running.json", "Jobs");
    g_autoptr(json_t) queued = records_in("qstat-queued.json", "Jobs");
    g_autoptr(json_t) held = records_in("qstat-other-users-job.json", "Jobs");
    g_autoptr(json_t) tokens = json_pack("{s:s}", "19.pbs1", TOKEN);
    struct local_queue queue = {0};

    json_object_update(records, queued);
    json_object_update(records, held);
    json_object_set_new(records, "7[].pbs1",
                        json_pack("{s:s, s:s}", "Resource_List.ncpus", "2", "array_state_count",
                                  "Queued:10 Running:3 Exiting:0 Expired:1"));
    pbs_count_queue(records, tokens, &queue);
    assert_memory_equal(&queue, &((struct local_queue){11, 28, 4, 8}), sizeof queue);
}

/* Nodes */

static void capacity_clear(struct capacity *capacity)
{
    g_array_unref(capacity->nodes);
    g_array_unref(capacity->partitions);
}

#define auto_capacity __attribute__((cleanup(capacity_clear))) struct capacity
#define NODE(capacity, i) g_array_index((capacity).nodes, struct node, i)
#define PARTITION(capacity, i) g_array_index((capacity).partitions, struct partition, i)

/* The job 18.pbs1 is the grid's. */
static struct capacity recorded(const char *nodes, const char *jobs_file, const char *wanted,
                                GError **error)
{
    g_autoptr(json_t) servers = records_in("qstat-server.json", "Server");
    g_autoptr(json_t) queues = records_in("qstat-queues.json", "Queue");
    g_autoptr(json_t) vnodes = records_in(nodes, "nodes");
    g_autoptr(json_t) jobs = records_in(jobs_file, "Jobs");
    g_autoptr(json_t) tokens = json_pack("{s:s}", "18.pbs1", TOKEN);
    struct capacity capacity = {node_array_new(), .partitions = partition_array_new()};

    pbs_read_capacity(
        &(struct pbs_survey){json_object_get(servers, "pbs1"), queues, vnodes, jobs, tokens},
        wanted, &capacity, error);
    return capacity;
}

TEST(a_free_node_is_partly_used_also_by_jobs_that_are_hidden)
{
    auto_capacity capacity = recorded("pbsnodes-busy.json", "qstat-running.json", NULL, NULL);
    const struct node_use *use = &g_array_index(NODE(capacity, 0).uses, struct node_use, 0);

    assert_string_equal(NODE(capacity, 0).name, "pbs1");
    assert_int_equal(NODE(capacity, 0).state, NODE_UP);
    assert_amount(NODE(capacity, 0).total, 8, 16384, 0);
    assert_amount(NODE(capacity, 0).free, 5, 16184, 0);
    assert_amount(use->amount, 2, 200, 0);
    assert_string_equal(use->token, TOKEN);
    assert_int_equal(use->until, utc("2026-12-25T18:25:35"));
    assert_int_equal(capacity.memory_mib_per_cpu, 2048);
    assert_string_equal(PARTITION(capacity, 0).name, "workq");
}

TEST(a_suspended_job_keeps_its_memory)
{
    auto_capacity capacity = recorded("pbsnodes-idle.json", "qstat-suspended.json", NULL, NULL);

    assert_amount(NODE(capacity, 0).free, 8, 16184, 0);
    assert_true(batch_has_room(capacity.nodes, TOKEN));
}

TEST(a_running_reservation_is_not_counted_twice)
{
    auto_capacity seen =
        recorded("pbsnodes-with-reservation.json", "qstat-queued-in-reservation.json", NULL, NULL);
    auto_capacity hidden =
        recorded("pbsnodes-with-reservation.json", "qstat-no-jobs.json", NULL, NULL);

    assert_int_equal(NODE(seen, 0).free.cpus, 8);
    assert_int_equal(NODE(hidden, 0).free.cpus, 6);
}

TEST(nodes_and_queues_that_take_no_jobs_are_not_up)
{
    static const struct {
        const char *file;
        const char *queue;
        enum node_state state;
    } cases[] = {
        {"release-pbsnodes.json", NULL, NODE_UP},
        {"pbsnodes-offline.json", NULL, NODE_DRAINED},
        {"pbsnodes-down.json", NULL, NODE_DOWN},
        {"pbsnodes-idle.json", "closed", NODE_DRAINED},
        {"pbsnodes-idle.json", "limited", NODE_DRAINED},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        auto_capacity capacity =
            recorded(cases[i].file, "qstat-no-jobs.json", cases[i].queue, NULL);
        assert_int_equal(NODE(capacity, 0).state, cases[i].state);
    }
}

TEST(queues_bring_their_limits_and_must_exist)
{
    g_autoptr(GError) error = NULL;
    auto_capacity open = recorded("pbsnodes-idle.json", "qstat-no-jobs.json", "closed,short", NULL);
    auto_capacity unknown = recorded("pbsnodes-idle.json", "qstat-no-jobs.json", "lnog", &error);

    assert_refused(&error, "no queue \"lnog\"");
    assert_int_equal(unknown.nodes->len, 0);
    assert_int_equal(open.partitions->len, 1);
    assert_int_equal(PARTITION(open, 0).max_cpus, 2);
    assert_int_equal(open.max_time_s, 600 - PBS_TIME_MARGIN_S);
    auto_capacity none = recorded("pbsnodes-unknown.json", "qstat-no-jobs.json", NULL, &error);
    assert_refused(&error, "no nodes");
    assert_int_equal(none.nodes->len, 0);
}

static json_t *from_json(const char *quoted)
{
    g_autofree char *text = g_strdelimit(g_strdup(quoted), "'", '"');
    g_autofree char *whole = g_strdup_printf("{\"pbs_version\": \"2022.1\", \"all\": %s}", text);

    return pbs_read_records(whole, "all", NULL);
}

TEST(routes_are_followed_and_vnodes_make_hosts)
{
    g_autoptr(json_t) queues = from_json(
        "{'in': {'enabled': 'True', 'started': 'True', 'route_destinations': 'a,in,b,c@far'},"
        " 'a': {'hasnodes': 'True', 'resources_max': {'walltime': '48:00:00'}},"
        " 'b': {'default_chunk': {'ncpus': 1, 'Qlist': 'b'}, 'resources_max': {'walltime': 600}}}");
    g_autoptr(json_t) vnodes = from_json(
        "{'g': {'state': 'free', 'queue': 'a', 'resources_available': {'ncpus': 0}},"
        " 'g[0]': {'state': 'free', 'queue': 'a', 'jobs': ['3.s/0', '4[1].s/1'],"
        "   'resources_available': {'ncpus': 4, 'mem': '1tb', 'ngpus': 2},"
        "   'resources_assigned': {'ncpus': 1, 'mem': '131072kw', 'ngpus': 1}},"
        " 'g[1]': {'state': 'offline', 'queue': 'a', 'resources_available': {'ncpus': 4}},"
        " 'h': {'state': 'job-exclusive', 'resources_available': {'ncpus': 2, 'Qlist': 'x,b'}},"
        " 'i': {'state': 'free', 'resources_available': {'ncpus': 2, 'Qlist': 'x'}},"
        " 'j': {'state': 'free,novel', 'resources_available': {'ncpus': 2, 'Qlist': 'b'}}}");
    auto_capacity capacity = {node_array_new(), .partitions = partition_array_new()};
    g_autoptr(json_t) ids = json_object();

    assert_true(
        pbs_read_capacity(&(struct pbs_survey){NULL, queues, vnodes}, "in", &capacity, NULL));
    assert_int_equal(capacity.max_time_s, 48 * 3600 - PBS_TIME_MARGIN_S);
    assert_int_equal(capacity.nodes->len, 3);
    assert_amount(NODE(capacity, 0).total, 8, 1 << 20, 2);
    assert_amount(NODE(capacity, 0).free, 3, (1 << 20) - 1024, 1);
    assert_amount(NODE(capacity, 1).free, 0, 0, 0);
    assert_int_equal(NODE(capacity, 2).state, NODE_DOWN);
    pbs_list_placed_jobs(vnodes, ids);
    assert_true(json_object_size(ids) == 2 && json_object_get(ids, "4[1].s"));
}

TEST(reservations_and_the_right_to_make_them)
{
    g_autoptr(json_t) records = records_in("pbs_rstat-f-confirmed.txt", "");
    g_autoptr(json_t) servers = records_in("qstat-server.json", "Server");
    g_autoptr(json_t) listed =
        from_json("{'s': {'acl_resv_user_enable': 'True', 'acl_resv_users': '-bob,*@login'}}");
    g_autoptr(GArray) all = site_reservation_array_new();
    struct site_reservation window;

    assert_true(pbs_read_reservation("R24", json_object_get(records, "R24.pbs1"), &window, NULL));
    g_array_append_val(all, window);
    assert_string_equal(window.name, "grid-" TOKEN);
    assert_string_equal(window.nodes, "pbs1");
    assert_int_equal(window.cpus, 8);
    assert_int_equal(window.start, utc("2026-12-25T19:26:10"));
    assert_int_equal(window.end, utc("2026-12-25T19:56:10"));
    assert_true(pbs_lets_reserve(json_object_get(servers, "pbs1"), "bob"));
    assert_true(pbs_lets_reserve(json_object_get(listed, "s"), "alice"));
    assert_false(pbs_lets_reserve(json_object_get(listed, "s"), "bob"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_recorded_job_has_its_state),
        cmocka_unit_test(text_has_every_job_and_says_what_json_says),
        cmocka_unit_test(guessed_types_are_text_and_invalid_json_is_quoted),
        cmocka_unit_test(a_value_cannot_pose_as_a_state_and_a_job_cut_short_is_not_absent),
        cmocka_unit_test(ids_are_read_and_complaints_are_not),
        cmocka_unit_test(a_refusal_is_the_jobs_the_quotas_or_the_sites),
        cmocka_unit_test(the_local_queue_leaves_out_the_grids_jobs_and_counts_elements),
        cmocka_unit_test(a_free_node_is_partly_used_also_by_jobs_that_are_hidden),
        cmocka_unit_test(a_suspended_job_keeps_its_memory),
        cmocka_unit_test(a_running_reservation_is_not_counted_twice),
        cmocka_unit_test(nodes_and_queues_that_take_no_jobs_are_not_up),
        cmocka_unit_test(queues_bring_their_limits_and_must_exist),
        cmocka_unit_test(routes_are_followed_and_vnodes_make_hosts),
        cmocka_unit_test(reservations_and_the_right_to_make_them),
    };

    return transcripts_status(cmocka_run_group_tests(tests, NULL, NULL));
}
