/* What the gateway concludes about an attempt. */
#include "gateway/attempt.h"
#include "tests/unit/check.h"

DEFINE_OWNED(attempt, attempt_free)

static struct attempt *submitted(void)
{
    struct attempt *attempt = attempt_new(g_new0(struct order, 1));

    attempt->order->grace_s = -1;
    attempt->order->spec = spec_new();
    attempt->handover = HANDOVER_PAST;
    attempt->status.phase = PHASE_QUEUED;
    attempt->look_at = INT64_MAX;
    return attempt;
}

static struct attempt *claimed(void)
{
    struct attempt *attempt = submitted();

    attempt->status.phase = PHASE_RUNNING;
    attempt->evidence.claim = (struct claim){CLAIMANT_RUNNER, g_strdup("7")};
    return attempt;
}

static enum presence presence(const struct attempt *attempt, struct local_job *jobs, size_t count)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();

    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(all, &jobs[i]);
    return attempt_sight(attempt, all).presence;
}

#define JOB(name, what, restarts)                                                                  \
    {                                                                                              \
        .id = (name), .state = (what), .run = (restarts)                                           \
    }
#define PRESENCE(attempt, ...)                                                                     \
    presence(attempt, (struct local_job[]){__VA_ARGS__},                                           \
             sizeof((struct local_job[]){__VA_ARGS__}) / sizeof(struct local_job))

TEST(only_the_holders_fate_counts)
{
    owned(attempt) attempt = claimed();

    assert_int_equal(PRESENCE(attempt, JOB("8", LOCAL_ENDED, 0), JOB("7", LOCAL_RUNNING, 0)),
                     PRESENCE_PRESENT);
    assert_int_equal(PRESENCE(attempt, JOB("8", LOCAL_RUNNING, 0), JOB("7", LOCAL_ENDED, 0)),
                     PRESENCE_GONE);
    assert_int_equal(presence(attempt, NULL, 0), PRESENCE_GONE);
}

TEST(a_requeued_holder_is_gone_once_its_processes_are)
{
    owned(attempt) attempt = claimed();

    assert_int_equal(PRESENCE(attempt, JOB("7", LOCAL_PRESENT, 1)), PRESENCE_PRESENT);
    assert_int_equal(PRESENCE(attempt, JOB("7", LOCAL_WAITING, 1)), PRESENCE_GONE);
    assert_int_equal(PRESENCE(attempt, JOB("7", LOCAL_RUNNING, 1)), PRESENCE_GONE);
}

TEST(any_copy_keeps_an_unclaimed_attempt_alive)
{
    owned(attempt) attempt = submitted();

    assert_int_equal(PRESENCE(attempt, JOB("1", LOCAL_WAITING, 0), JOB("2", LOCAL_ENDED, 0)),
                     PRESENCE_PRESENT);
    assert_int_equal(PRESENCE(attempt, JOB("1", LOCAL_STUCK, 0), JOB("2", LOCAL_ENDED, 0)),
                     PRESENCE_STUCK);
}

TEST(silence_ends_nothing)
{
    owned(attempt) waiting = submitted();
    owned(attempt) running = claimed();

    assert_int_equal(attempt_spool_step(waiting, INT64_MAX - 1), SPOOL_WAIT);
    assert_int_equal(attempt_spool_step(running, INT64_MAX - 1), SPOOL_WAIT);
    assert_int_equal(attempt_manager_step(waiting, INT64_MAX - 1), MANAGER_WAIT);
}

TEST(the_intent_is_on_disk_before_the_submit)
{
    owned(attempt) attempt = attempt_new(g_new0(struct order, 1));

    attempt->handover = HANDOVER_PREPARED;
    assert_int_equal(attempt_manager_step(attempt, 0), MANAGER_INTEND);
    attempt->intended = attempt->awaits_journal = true;
    assert_int_equal(attempt_manager_step(attempt, 0), MANAGER_WAIT);
    attempt->awaits_journal = false;
    assert_int_equal(attempt_manager_step(attempt, 0), MANAGER_SUBMIT);
}

TEST(a_withdrawal_leaves_a_started_job_alone)
{
    owned(attempt) attempt = claimed();

    attempt->order->want = WANT_WITHDRAW;
    assert_int_equal(attempt_spool_step(attempt, 0), SPOOL_WAIT);
    assert_int_equal(attempt_manager_step(attempt, 0), MANAGER_WAIT);
}

TEST(the_manager_is_not_asked_to_end_a_job_within_its_grace)
{
    owned(attempt) attempt = claimed();

    attempt->order->want = WANT_CANCEL;
    attempt->order->grace_s = 300;
    assert_int_equal(attempt_spool_step(attempt, 0), SPOOL_WRITE_CONTROL);
    attempt->controls_written = attempt->controls_rung = 1;
    assert_int_equal(attempt_manager_step(attempt, 5 * G_TIME_SPAN_MINUTE), MANAGER_WAIT);
    assert_int_equal(attempt_manager_step(attempt, 6 * G_TIME_SPAN_MINUTE), MANAGER_CANCEL);
    attempt->hurried = true;
    assert_int_equal(attempt_manager_step(attempt, 0), MANAGER_CANCEL);
}

TEST(a_victim_that_died_before_its_signal_has_failed)
{
    owned(attempt) attempt = claimed();

    attempt->order->want = WANT_CANCEL;
    attempt->order->grace_s = 30;
    attempt->evidence.result = (struct result){RESULT_VALID, ENDING_EXITED, -1, SIGSEGV};
    attempt_judge(attempt);
    assert_int_equal(attempt->status.outcome, OUTCOME_FAILED);
}

TEST(clean_up_waits_for_the_centres_commit)
{
    owned(attempt) attempt = claimed();

    attempt->status.phase = PHASE_ENDED;
    assert_int_equal(attempt_spool_step(attempt, 0), SPOOL_WAIT);
    attempt->acknowledged = true;
    assert_int_equal(attempt_spool_step(attempt, 0), SPOOL_FINISH);
}

TEST(a_killed_job_waits_a_while_for_the_managers_verdict)
{
    owned(attempt) attempt = claimed();

    attempt->status.phase = PHASE_EXITED;
    attempt->evidence.result = (struct result){RESULT_VALID, ENDING_EXITED, 137};
    assert_int_equal(attempt_spool_step(attempt, 0), SPOOL_WAIT);
    assert_int_equal(attempt_spool_step(attempt, G_TIME_SPAN_MINUTE), SPOOL_COLLECT);
    attempt->sighting.presence = PRESENCE_GONE;
    assert_int_equal(attempt_spool_step(attempt, 0), SPOOL_COLLECT);
}

TEST(the_outcome_follows_from_result_order_and_manager)
{
    const struct {
        enum ending ending;
        int exit_code;
        bool lost;
        enum order_want want;
        enum local_limit limit;
        enum outcome outcome;
    } cases[] = {
        {ENDING_EXITED, 0, false, WANT_CANCEL, LIMIT_TIME, OUTCOME_COMPLETED},
        {ENDING_EXITED, 3, false, WANT_CANCEL, LIMIT_NONE, OUTCOME_FAILED},
        {ENDING_EXITED, 137, false, WANT_RUN, LIMIT_MEMORY, OUTCOME_OUT_OF_MEMORY},
        {ENDING_TIMEOUT, 0, false, WANT_RUN, LIMIT_NONE, OUTCOME_TIMEOUT},
        {ENDING_TERMINATED, 0, false, WANT_RUN, LIMIT_TIME, OUTCOME_TIMEOUT},
        {ENDING_TERMINATED, 0, false, WANT_RUN, LIMIT_NONE, OUTCOME_EVICTED},
        {ENDING_TERMINATED, 0, false, WANT_CANCEL, LIMIT_NONE, OUTCOME_CANCELLED},
        {ENDING_BROKEN, -1, false, WANT_RUN, LIMIT_NONE, OUTCOME_LOST},
        {ENDING_EXITED, 0, true, WANT_RUN, LIMIT_NONE, OUTCOME_LOST},
        {ENDING_EXITED, 0, true, WANT_RUN, LIMIT_MEMORY, OUTCOME_OUT_OF_MEMORY},
        {ENDING_EXITED, 0, true, WANT_CANCEL, LIMIT_NONE, OUTCOME_CANCELLED},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        owned(attempt) attempt = claimed();
        attempt->evidence.result =
            (struct result){RESULT_VALID, cases[i].ending, cases[i].exit_code};
        attempt->lost = cases[i].lost;
        attempt->order->want = cases[i].want;
        attempt->sighting.limit = cases[i].limit;
        attempt_judge(attempt);
        assert_string_equal(outcome_names[attempt->status.outcome],
                            outcome_names[cases[i].outcome]);
        assert_int_equal(attempt->status.exit_code, cases[i].lost ? -1 : cases[i].exit_code);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_holders_fate_counts),
        cmocka_unit_test(a_requeued_holder_is_gone_once_its_processes_are),
        cmocka_unit_test(any_copy_keeps_an_unclaimed_attempt_alive),
        cmocka_unit_test(silence_ends_nothing),
        cmocka_unit_test(the_intent_is_on_disk_before_the_submit),
        cmocka_unit_test(a_withdrawal_leaves_a_started_job_alone),
        cmocka_unit_test(the_manager_is_not_asked_to_end_a_job_within_its_grace),
        cmocka_unit_test(a_victim_that_died_before_its_signal_has_failed),
        cmocka_unit_test(clean_up_waits_for_the_centres_commit),
        cmocka_unit_test(a_killed_job_waits_a_while_for_the_managers_verdict),
        cmocka_unit_test(the_outcome_follows_from_result_order_and_manager),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
