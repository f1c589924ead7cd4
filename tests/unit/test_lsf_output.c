/* Reading LSF's output: what its users have published, and forms that only its manuals describe. */
#include "adapters/lsf_output.h"
#include "tests/unit/transcripts.h"

static json_t *records_in(const char *name)
{
    g_autofree char *text = transcript("lsf", name);
    json_t *records = lsf_read_records(text, NULL);

    assert_non_null(records);
    return records;
}

static json_t *from_json(const char *quoted)
{
    g_autofree char *text = g_strdelimit(g_strdup(quoted), "'", '"');

    return json_loads(text, 0, NULL);
}

/* The publishers asked for other fields, so those that name the job are filled in. */
static struct local_job job_in(json_t *record)
{
    g_autoptr(json_t) named =
        from_json("[{'JOBID': '7', 'USER': 'alice', 'JOB_NAME': 'grid-" TOKEN "'}]");
    g_autoptr(GArray) jobs = local_job_array_new();

    json_object_update_missing(json_array_get(named, 0), record);
    assert_true(lsf_read_jobs(named, "bob", jobs, NULL) && jobs->len == 0);
    assert_true(lsf_read_jobs(named, "alice", jobs, NULL) && jobs->len == 1);
    const struct local_job *job = &g_array_index(jobs, struct local_job, 0);
    assert_string_equal(job->token, TOKEN);
    return (struct local_job){
        .state = job->state, .limit = job->limit, .cancelled = job->cancelled};
}

TEST(each_published_job_has_its_state)
{
    static const struct {
        const char *file;
        enum local_state state;
        bool cancelled;
    } cases[] = {
        {"bjobs-json-pending.json", LOCAL_WAITING},
        {"bjobs-json-held.json", LOCAL_HELD},
        {"bjobs-json-running-and-pending.json", LOCAL_RUNNING},
        {"bjobs-json-done.json", LOCAL_ENDED},
        {"bjobs-json-exit-and-done.json", LOCAL_ENDED},
        {"bjobs-json-killed.json", LOCAL_ENDED, true},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) records = records_in(cases[i].file);
        struct local_job job = job_in(json_array_get(records, 0));
        assert_int_equal(job.state, cases[i].state);
        assert_int_equal(job.cancelled, cases[i].cancelled);
    }
}

TEST(only_done_and_exit_end_a_job)
{
    g_autoptr(json_t) late = from_json("{'STAT': 'EXIT', 'EXIT_REASON': 'TERM_RUNLIMIT: killed'}");
    g_autoptr(json_t) unfinished = from_json("[{'JOBID': '7', 'JOB_NAME': 'x', 'USER': 'bob'}]");
    g_autoptr(GError) error = NULL;

    for (const char *const *word = WORDS("UNKWN", "ZOMBI", "PROV", "WAIT", "NOVEL"); *word;
         word++) {
        g_autoptr(json_t) record = json_pack("{s:s}", "STAT", *word);
        assert_int_equal(job_in(record).state, LOCAL_PRESENT);
    }
    assert_int_equal(job_in(late).limit, LIMIT_TIME);
    assert_false(lsf_read_jobs(unfinished, "alice", NULL, &error));
    assert_refused(&error, "{\"JOBID\":\"7\"");
}

TEST(chatter_is_skipped_and_all_else_is_quoted)
{
    g_autofree char *table = transcript("lsf", "bjobs-please-wait.txt");
    g_autofree char *json = transcript("lsf", "bjobs-json-running-and-pending.json");
    g_autofree char *fragment = transcript("lsf", "bjobs-json-running-fragment.txt");
    g_autofree char *down = transcript("lsf", "openlava/bjobs-mbatchd-down.stderr");
    g_autofree char *delayed = g_strconcat("Cannot connect to LSF. Please wait ...\n", json, NULL);
    g_autoptr(json_t) records = lsf_read_records(delayed, NULL);
    g_autoptr(json_t) none = records_in("bjobs-none.txt");
    g_autoptr(json_t) unknown = records_in("bjobs-noheader-delimited.stderr");
    g_autoptr(json_t) tokens = from_json("{'217': ''}");
    g_autoptr(GError) error = NULL;
    struct local_queue queue = {0};

    lsf_count_queue(records, tokens, &queue);
    assert_memory_equal(&queue, &((struct local_queue){2, 2, 3, 3}), sizeof queue);
    assert_int_equal(json_array_size(none), 0);
    assert_string_equal(lsf_text(json_array_get(unknown, 0), "JOBID"), "864220165");
    assert_null(lsf_read_records(table, &error));
    assert_refused(&error, "line \"JOBID");
    assert_null(lsf_read_records(fragment, &error));
    assert_refused(&error, "\"STAT\":\"RUN\"");
    assert_null(lsf_read_records(down, &error));
    assert_refused(&error, "daemon not responding");
    assert_null(lsf_read_records("", NULL));
}

TEST(a_refusal_is_the_jobs_the_quotas_or_the_sites)
{
    static const struct {
        const char *file;
        enum submit_result result;
    } cases[] = {
        {"bsub-refused-too-many-slots.stderr", SUBMIT_REFUSED},
        {"bsub-refused-bad-rusage.stderr", SUBMIT_REFUSED},
        {"openlava/bsub-refused-run-limit.stderr", SUBMIT_REFUSED},
        {"bsub-refused-unknown-queue.stderr", SUBMIT_FAILED},
        {"bsub-refused-duplicate-select.stderr", SUBMIT_FAILED},
        {"openlava/bsub-refused-queue-closed.stderr", SUBMIT_FAILED},
        {"openlava/bsub-refused-queue-acl.stderr", SUBMIT_FAILED},
        {"openlava/bsub-mbatchd-down-ntries.stderr", SUBMIT_FAILED},
    };
    g_autofree char *named = transcript("lsf", "bsub-ok.txt");
    g_autofree char *usual = transcript("lsf", "bsub-ok-default-queue.txt");

    assert_text(batch_find(lsf_submit_replies.id, named), "764254593");
    assert_text(batch_find(lsf_submit_replies.id, usual), "2329803");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *complaint = transcript("lsf", cases[i].file);
        if (batch_judge(&lsf_submit_replies, complaint) != cases[i].result)
            assert_string_equal(cases[i].file, "(judged as expected)");
    }
}

#define NODE(i) g_array_index(nodes, struct node, i)
#define USE(node, i) g_array_index(NODE(node).uses, struct node_use, i)

TEST(published_hosts_queues_and_a_running_job_make_a_capacity)
{
    g_autofree char *wide = transcript("lsf", "lshosts-w.txt");
    g_autofree char *custom = transcript("lsf", "lshosts-o.txt");
    g_autofree char *fragment = transcript("lsf", "bjobs-json-running-fragment.txt");
    g_autofree char *whole = g_strdup_printf("{\"RECORDS\": [{%s]}", fragment);
    g_autoptr(json_t) running = lsf_read_records(whole, NULL);
    g_autoptr(json_t) memory = lsf_read_memory(wide, NULL);
    g_autoptr(json_t) more = lsf_read_memory(custom, NULL);
    g_autoptr(json_t) queues = records_in("bqueues-json.json");
    g_autoptr(json_t) hosts = records_in("bhosts-json.json");
    g_autoptr(GArray) nodes = node_array_new();
    g_autoptr(GArray) partitions = partition_array_new();
    const struct lsf_layout layout = {queues, memory, 1};

    assert_int_equal(json_get_int(memory, "node01"), 31436);
    assert_int_equal(json_get_int(more, "compute-node-001.grid.example"), 16030);
    json_object_set_new(memory, "host-cn037", json_integer(65536));
    json_array_append_new(
        hosts, from_json("{'HOST_NAME': 'host-cn037', 'STATUS': 'ok', 'MAX': '16', 'NJOBS': '9'}"));
    assert_true(lsf_read_capacity(
        &(struct lsf_survey){&layout, hosts, running, NULL, utc("2018-12-17T09:14:00")},
        &(struct capacity){nodes, .partitions = partitions}, NULL));
    assert_int_equal(partitions->len, 2);
    assert_true(NODE(0).state == NODE_UP && NODE(0).partitions == 3 && NODE(0).free.cpus == 0);
    assert_amount(NODE(1).free, 7, 4096, 0);
    assert_amount(USE(1, 0).amount, 8, 61440, 0);
    assert_int_equal(USE(1, 0).until, utc("2018-12-27T00:36:00"));
}

TEST(units_scopes_gpus_and_the_turn_of_the_year)
{
    g_autoptr(json_t) queues = from_json(
        "[{'QUEUE_NAME': 'shut', 'STATUS': 'Closed:Active'}, {'QUEUE_NAME': 'q', 'STATUS': "
        "'Open:Active', 'MAX_RUNLIMIT': '90.5 min of a', 'MAX_TASKLIMIT': '64', 'excluded': "
        "{'d': true}, 'HOSTS': 'a+2 rack/ ~d'}]");
    g_autoptr(json_t) memory = from_json("{'a': 8192, 'b': 8192}");
    g_autoptr(json_t) hosts =
        from_json("[{'HOST_NAME': 'a', 'STATUS': 'ok', 'MAX': '8', 'NJOBS': '3', 'NGPUS': '4'},"
                  " {'HOST_NAME': 'b', 'STATUS': 'closed_Adm', 'MAX': '8', 'NJOBS': '1'},"
                  " {'HOST_NAME': 'c', 'STATUS': 'novel', 'MAX': '8', 'NJOBS': '0'},"
                  " {'HOST_NAME': 'd', 'STATUS': 'ok', 'MAX': '8', 'NJOBS': '0'},"
                  " {'HOST_NAME': 'master', 'STATUS': 'closed_Full', 'MAX': '0', 'NJOBS': '0'}]");
    g_autoptr(json_t) running = from_json(
        "[{'EXEC_HOST': '2*a:b', 'EFFECTIVE_RESREQ': 'select[mem>9] rusage[swp=1:mem=1.50]',"
        "  'GPU_ALLOC': 'a:0,1,0,1', 'FINISH_TIME': 'Jan  1 05:07 L'},"
        " {'EXEC_HOST': 'a', 'EFFECTIVE_RESREQ': 'rusage[mem=100MB/host]',"
        "  'FINISH_TIME': 'Jan  1 05:07 E'}]");
    g_autoptr(GArray) nodes = node_array_new();
    g_autoptr(GArray) partitions = partition_array_new();
    g_autoptr(GPtrArray) included = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) excluded = g_ptr_array_new_with_free_func(g_free);
    struct capacity capacity = {nodes, .partitions = partitions};
    struct lsf_layout layout = {queues, memory};

    lsf_queue_hosts(json_array_get(queues, 1), included, excluded);
    assert_true(included->len == 2 && excluded->len == 1);
    assert_string_equal(included->pdata[1], "rack");
    lsf_read_parameters("\tRESOURCE_RESERVE_PER_TASK = Y\n", "\tLSF_UNIT_FOR_LIMITS = GB\n",
                        &layout);
    assert_true(lsf_read_capacity(
        &(struct lsf_survey){&layout, hosts, running, NULL, utc("2026-12-31T23:50:00")}, &capacity,
        NULL));
    assert_true(partitions->len == 1 && capacity.max_time_s == 5400 - LSF_TIME_MARGIN_S);
    assert_int_equal(g_array_index(partitions, struct partition, 0).max_cpus, 64);
    assert_true(nodes->len == 3 && NODE(1).state == NODE_DRAINED && NODE(2).state == NODE_DOWN);
    assert_amount(NODE(0).free, 5, 8192 - 3072 - 100, 2);
    assert_amount(NODE(1).free, 7, 8192 - 1536, 0);
    assert_int_equal(USE(0, 0).until, 0);
    assert_int_equal(USE(0, 1).until, utc("2027-01-01T05:07:00"));
}

#define RESERVATION(i) g_array_index(all, struct lsf_reservation, i)

TEST(a_published_reservation_has_its_hosts_and_its_year)
{
    g_autofree char *text = transcript("lsf", "brsvs.txt");
    g_autoptr(GArray) all = lsf_read_reservations(text, utc("2017-03-31T00:00:00"), NULL, NULL);

    assert_int_equal(all->len, 1);
    assert_string_equal(RESERVATION(0).id, "resv1");
    assert_int_equal(RESERVATION(0).start, utc("2017-03-30T21:40:00"));
    assert_int_equal(RESERVATION(0).end, utc("2017-03-31T01:55:00"));
    assert_int_equal(RESERVATION(0).hosts->len, 2);
    assert_int_equal(batch_share_of(RESERVATION(0).hosts, "node00002")->cpus, 32);
}

TEST(recurring_reservations_follow_the_local_clock)
{
    static const char text[] = "RSVID TYPE USER NCPUS RSV_HOSTS TIME_WINDOW\n"
                               "eve#0 sys system 0 / 4 a:0 / 4 12/31/22/0-1/1/2/0\n"
                               "friday user bob 1 / 2 b:1 / 2 5:18:0-5:24:0 *\n"
                               "empty user bob 0/0 - -\n"
                               "nightly user bob 0/2 b:0/2 22:0-6:30 *\n";
    const int64_t saturday = utc("2026-12-26T03:00:00");
    g_autoptr(GTimeZone) zone = g_time_zone_new_offset(3600);
    g_autoptr(GArray) all = lsf_read_reservations(text, saturday, zone, NULL);
    g_autoptr(GError) error = NULL;

    assert_int_equal(all->len, 1 + 1 + 8);
    assert_int_equal(RESERVATION(0).start, utc("2026-12-31T22:00:00"));
    assert_int_equal(RESERVATION(0).end, utc("2027-01-01T02:00:00"));
    assert_int_equal(RESERVATION(1).start, utc("2027-01-01T17:00:00"));
    assert_int_equal(RESERVATION(1).end, utc("2027-01-01T23:00:00"));
    assert_int_equal(RESERVATION(2).start, utc("2026-12-25T21:00:00"));
    assert_int_equal(RESERVATION(2).end, utc("2026-12-26T05:30:00"));
    assert_null(lsf_read_reservations("RSVID\nx user bob 0/2 b:0/2 soon\n", 0, zone, &error));
    assert_refused(&error, "b:0/2 soon");
    assert_null(lsf_read_reservations("", 0, zone, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_published_job_has_its_state),
        cmocka_unit_test(only_done_and_exit_end_a_job),
        cmocka_unit_test(chatter_is_skipped_and_all_else_is_quoted),
        cmocka_unit_test(a_refusal_is_the_jobs_the_quotas_or_the_sites),
        cmocka_unit_test(published_hosts_queues_and_a_running_job_make_a_capacity),
        cmocka_unit_test(units_scopes_gpus_and_the_turn_of_the_year),
        cmocka_unit_test(a_published_reservation_has_its_hosts_and_its_year),
        cmocka_unit_test(recurring_reservations_follow_the_local_clock),
    };

    return transcripts_status(cmocka_run_group_tests(tests, NULL, NULL));
}
