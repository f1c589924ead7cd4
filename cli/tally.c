/* Adding up and wording counts by state. */
#include "cli/tally.h"

#include "cli/query.h"

void tally_add(struct tally *tally, const json_t *job)
{
    const json_t *counts = json_object_get(json_object_get(job, "array"), "counts");

    if (!job_is_array(job)) {
        tally->counts[job_state_of(job)]++;
        return;
    }
    for (size_t state = 0; state < G_N_ELEMENTS(tally->counts); state++)
        tally->counts[state] += json_get_int(counts, job_state_names[state]);
}

struct tally tally_of(const json_t *job)
{
    struct tally tally = {0};

    tally_add(&tally, job);
    return tally;
}

int64_t tally_total(const struct tally *tally)
{
    int64_t total = 0;

    for (size_t state = 0; state < G_N_ELEMENTS(tally->counts); state++)
        total += tally->counts[state];
    return total;
}

int64_t tally_finished(const struct tally *tally)
{
    return tally->counts[JOB_COMPLETED] + tally_failed(tally) + tally->counts[JOB_CANCELLED];
}

int64_t tally_failed(const struct tally *tally)
{
    return tally->counts[JOB_FAILED] + tally->counts[JOB_TIMEOUT];
}

char *tally_describe(const struct tally *tally)
{
    static const struct {
        enum job_state state;
        const char *format;
    } order[] = {
        {JOB_COMPLETED, N_("%ld completed")},
        {JOB_FAILED, N_("%ld failed")},
        {JOB_TIMEOUT, N_("%ld timeout")},
        {JOB_CANCELLED, N_("%ld cancelled")},
        {JOB_RUNNING, N_("%ld running")},
        {JOB_SUSPENDED, N_("%ld suspended")},
        {JOB_DISPATCHED, N_("%ld dispatched")},
        {JOB_PENDING, N_("%ld pending")},
        {JOB_HELD, N_("%ld held")},
    };
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        const long count = tally->counts[order[i].state];

        if (count && text->len)
            g_string_append(text, ", ");
        if (count)
            g_string_append_printf(text, order[i].format, count);
    }
    return g_string_free(text, false);
}
