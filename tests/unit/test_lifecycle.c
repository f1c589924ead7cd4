/* Whatever people ask and sites report, in any order, a job keeps to its guarantees. */
#include "metasched/store/lifecycle.h"
#include "tests/unit/check.h"

static bool is_at_site(const struct record *record)
{
    return record->state >= JOB_DISPATCHED && record->state <= JOB_SUSPENDED;
}

static void dispatch(struct record *record)
{
    assert_true(record_apply(record, EVENT_DISPATCHED, NULL, NULL));
    record->phase = PHASE_PREPARING;
    record->want = WANT_RUN;
    record->suspend = false;
}

static void observe_at_random(struct record *record, GRand *random)
{
    g_autoptr(GPtrArray) no_sites = g_ptr_array_new();
    struct attempt_status status = {0};
    const struct record before = *record;

    status.phase = g_rand_int_range(random, 0, PHASE_ENDED + 1);
    status.outcome = g_rand_int_range(random, 0, OUTCOME_REFUSED + 1);
    status.suspended = record->suspend;
    status.output_error = g_rand_int_range(random, 0, 4) ? NULL : "no room";
    assert_true(
        lifecycle_observe(record, &status, &(struct circumstances){"a", 2, no_sites}, NULL));

    const bool ended = status.phase == PHASE_ENDED;

    assert_int_equal(is_at_site(record), !ended);
    if (ended && before.wish == WISH_CANCEL)
        assert_int_equal(record->state, JOB_CANCELLED);
    if (ended && before.wish == WISH_REQUEUE)
        assert_int_equal(record->state, JOB_PENDING);
    if (record->state == JOB_COMPLETED)
        assert_true(status.outcome == OUTCOME_COMPLETED && !status.output_error);
    if (record->state == JOB_FAILED || record->state == JOB_TIMEOUT)
        assert_non_null(record->reason);
    /* What may have run never runs again by itself under --no-requeue. */
    if (ended && !record->may_requeue && before.wish != WISH_REQUEUE &&
        (before.state != JOB_DISPATCHED || status.outcome < OUTCOME_WITHDRAWN))
        assert_true(job_state_is_final(record->state));
    assert_in_range(record->restarts, 0, 2);
}

static void act_at_random(struct record *record, GRand *random)
{
    const struct record before = *record;
    const guint events = record->happenings->len;
    const enum action action = g_rand_int_range(random, 0, ACTION_REQUEUE + 1);
    const bool done = lifecycle_act(record, action, NULL);

    /* Only evidence ends an attempt, and an order is never taken back. */
    if (!done || is_at_site(&before))
        assert_int_equal(record->state, before.state);
    assert_true(record->want >= before.want);
    assert_true(done || record->happenings->len == events);
    if (done && action == ACTION_CANCEL && is_at_site(record))
        assert_int_equal(record->want, WANT_CANCEL);
}

TEST(any_order_of_wishes_and_reports_keeps_the_guarantees)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    unsigned reached = 0;

    for (int round = 0; round < 2000; round++) {
        owned(record) record = record_new((struct job_id){1, NO_ELEMENT}, JOB_PENDING);

        record->may_requeue = round % 2;
        for (int step = 0; step < 30; step++) {
            if (g_rand_int_range(random, 0, 3) == 0)
                act_at_random(record, random);
            else if (g_rand_int_range(random, 0, 10) == 0)
                lifecycle_yield(record, record->id, false, step % 2);
            else if (g_rand_int_range(random, 0, 10) == 0)
                lifecycle_resume(record);
            else if (record->state == JOB_PENDING)
                dispatch(record);
            else if (is_at_site(record))
                observe_at_random(record, random);
            reached |= 1U << record->state;
        }
    }
    assert_int_equal(reached, (1U << (JOB_CANCELLED + 1)) - 1);
}

TEST(only_a_requeue_leads_out_of_a_final_state)
{
    for (enum job_state from = JOB_COMPLETED; from <= JOB_CANCELLED; from++)
        for (enum job_event event = 0; event < EVENT_COUNT; event++)
            assert_int_equal(event_is_legal(event, from), event == EVENT_REQUEUED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_order_of_wishes_and_reports_keeps_the_guarantees),
        cmocka_unit_test(only_a_requeue_leads_out_of_a_final_state),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
