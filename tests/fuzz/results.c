/* What a runner leaves in the spool, and a job can overwrite: a result, and after a form feed a
 * claim. A record is written back as it was read, and any pair of files gives an outcome that can
 * be reported, which is a success only if the result says so. */
#include "gateway/attempt.h"
#include "gateway/runner/record.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/reporting.h"

#include <stdlib.h>

#define TOKEN "0123456789abcdef0123456789abcdef"

/* Returns whether it is whole, and says that the job exited with 0. */
static bool check_record(const char *text, size_t size)
{
    g_autofree char *copy = g_memdup2(text, size);
    struct record record;
    struct record_writer writer;
    bool has_keys = true;

    if (!copy || !record_parse(copy, size, &record))
        return false;
    record_begin(&writer);
    for (const char *line = record.begin; (line += strlen(line) + 1) < record.end;) {
        g_autofree char *key = g_strndup(line, strcspn(line, "="));
        const char *value = record_get(&record, key);

        has_keys &= line[strlen(key)] && !strpbrk(key, "\\\n");
        g_assert_true(value || !line[strlen(key)]);
        g_assert_cmpint(record_number(&record, key, 0), >=, 0);
        record_put(&writer, key, has_keys ? line + strlen(key) + 1 : NULL);
    }
    record_end(&writer);
    if (has_keys)
        g_assert_cmpmem(writer.text, writer.size, text, MIN(size, writer.size));
    free(writer.text);
    return g_strcmp0(record_get(&record, "ending"), "exited") == 0 &&
           record_number(&record, "exit_code", -1) == 0;
}

static const struct spool *shared_spool(void)
{
    static struct spool *spool;

    if (!spool) {
        const struct account *account = account_new(fuzz_folder(), NULL);

        g_assert_true(account_make_folder(account, TOKEN, NULL));
        spool = spool_open(account, NULL, NULL);
    }
    return spool;
}

void fuzz_target(GString *input)
{
    const struct spool *spool = shared_spool();
    const char *feed = memchr(input->str, '\f', input->len);
    const size_t size = feed ? (size_t)(feed - input->str) : input->len;
    const size_t rest = feed ? size + 1 : size;
    struct order *order = g_memdup2(&(struct order){.token = TOKEN}, sizeof *order);
    struct attempt *attempt = attempt_new(order);
    struct evidence *evidence = &attempt->evidence;
    const bool succeeded = check_record(input->str, size);

    order->spec = spec_new();
    g_free(fuzz_file(TOKEN "/" SPOOL_RESULT, input->str, size));
    g_free(fuzz_file(TOKEN "/" SPOOL_CLAIM, input->str + rest, input->len - rest));
    g_assert_true(spool_look(spool, TOKEN, evidence, NULL));
    g_assert_true(evidence->claim.holder != CLAIMANT_NONE &&
                  evidence->result.state != RESULT_ABSENT);

    attempt->lost = evidence->result.state != RESULT_VALID;
    attempt->status.phase = PHASE_ENDED;
    attempt->status.local_id = g_strdup(evidence->claim.local_id);
    attempt->status.nodes = g_strdup(evidence->claim.nodes);
    attempt->status.started_at = evidence->claim.started_at;
    attempt_judge(attempt);
    g_assert_cmpint(attempt->status.outcome == OUTCOME_COMPLETED, ==, succeeded);
    check_report(&attempt->status);
    attempt_free(attempt);
}
