/* What an adapter remembers of jobs that a listing leaves out. */
#include "adapters/batch.h"
#include "adapters/recall.h"
#include "tests/unit/check.h"

/* A manager's `state` here is what it answers about any id: an array of jobs, or NULL to fail. */
static bool look_up(const struct manager *manager, G_GNUC_UNUSED const GPtrArray *ids, GArray *jobs,
                    GError **error)
{
    const GArray *answer = manager->state;

    for (unsigned i = 0; answer && i < answer->len; i++) {
        struct local_job job = g_array_index(answer, struct local_job, i);
        job.id = g_strdup(job.id);
        g_array_append_val(jobs, job);
    }
    return answer || fail(error, ERR_PROGRAM, "down");
}

/* How many jobs an empty listing has once it is completed; or -1. */
static int complete(struct recall *recall, const struct account *asker, GArray *answer)
{
    const struct manager manager = {.account = asker, .state = answer};
    g_autoptr(GArray) jobs = local_job_array_new();

    return recall_complete(recall, &manager, look_up, jobs, NULL) ? (int)jobs->len : -1;
}

static GArray *answer_of(enum local_state state)
{
    const struct local_job job = {"token", g_strdup("7"), .state = state};

    return g_array_append_vals(local_job_array_new(), &job, 1);
}

TEST(a_job_is_absent_only_when_a_lookup_says_so)
{
    owned(recall) recall = recall_new();
    g_autoptr(GArray) running = answer_of(LOCAL_RUNNING);
    g_autoptr(GArray) nothing = local_job_array_new();

    recall_submitted(recall, &(struct manager){0}, &(struct submission){"token"}, "7");
    assert_int_equal(complete(recall, NULL, NULL), -1);
    assert_int_equal(complete(recall, NULL, running), 1);
    assert_int_equal(complete(recall, NULL, nothing), 0);
    assert_int_equal(complete(recall, NULL, NULL), 0);
}

TEST(one_account_does_not_make_anothers_job_forgotten_and_all_hear_of_its_end)
{
    owned(recall) recall = recall_new();
    owned(account) own = account_new("/", NULL);
    owned(account) mapped = account_new("/", NULL);
    g_autoptr(GArray) ended = answer_of(LOCAL_ENDED);
    g_autoptr(GArray) nothing = local_job_array_new();

    recall_submitted(recall, &(struct manager){.account = own},
                     &(struct submission){"token", .as = mapped}, "7");
    assert_int_equal(complete(recall, own, nothing), 0);
    g_autoptr(json_t) tokens = recall_tokens(recall, IN_STATE(LOCAL_WAITING));
    assert_string_equal(json_get_text(tokens, "7"), "token");
    assert_int_equal(complete(recall, mapped, ended), 1);
    assert_int_equal(complete(recall, own, NULL), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_is_absent_only_when_a_lookup_says_so),
        cmocka_unit_test(one_account_does_not_make_anothers_job_forgotten_and_all_hear_of_its_end),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
