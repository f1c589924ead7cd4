/* Adding up and wording counts by state. */
#include "cli/tally.h"

#include "cli/query.h"

#include <inttypes.h>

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
    static const enum job_state order[] = {JOB_COMPLETED,  JOB_FAILED,  JOB_TIMEOUT,
                                           JOB_CANCELLED,  JOB_RUNNING, JOB_SUSPENDED,
                                           JOB_DISPATCHED, JOB_PENDING, JOB_HELD};
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        if (tally->counts[order[i]])
            g_string_append_printf(text, "%s%" PRId64 " %s", text->len ? ", " : "",
                                   tally->counts[order[i]], job_state_names[order[i]]);
    }
    return g_string_free(text, false);
}
