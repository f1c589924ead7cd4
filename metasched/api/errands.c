/* An errand's time runs while it waits its turn, so the queue of a silent server cannot grow. */
#include "metasched/api/errands.h"

#include "metasched/api/lanes.h"

enum { RUNNERS = 12, RUNNERS_FOR_ONE = 4, ERRAND_S = 10 };

struct errands {
    void (*finished)(void *owner, void *context);
    void *context;
    struct lanes *trips;
    GThread *runners[RUNNERS];
    atomic_bool stopping;
};

struct trip {
    struct errand *errand;
    void *owner;
    int64_t until;
};

struct errand *errand_new(errand_runner run, int64_t server, json_t *brief)
{
    return g_memdup2(&(struct errand){run, server, brief}, sizeof(struct errand));
}

void errand_free(struct errand *errand)
{
    json_decref(errand->brief);
    json_decref(errand->result);
    g_clear_error(&errand->failure);
    g_free(errand);
}

static void *run_errands(void *context)
{
    struct errands *errands = context;
    int64_t lane;

    for (struct trip *trip; (trip = lanes_pop(errands->trips, &lane)); g_free(trip)) {
        struct errand *errand = trip->errand;

        errand->result = errand->run(
            errand->brief, (struct patience){trip->until, &errands->stopping}, &errand->failure);
        lanes_done(errands->trips, lane);
        errands->finished(trip->owner, errands->context);
    }
    return NULL;
}

struct errands *errands_start(void (*finished)(void *owner, void *context), void *context)
{
    struct errands *errands = g_new(struct errands, 1);

    *errands = (struct errands){finished, context, lanes_new(RUNNERS_FOR_ONE, 0)};
    for (int i = 0; i < RUNNERS; i++)
        errands->runners[i] = g_thread_new("errands", run_errands, errands);
    return errands;
}

void errands_submit(struct errands *errands, struct errand *errand, void *owner)
{
    const struct trip trip = {errand, owner,
                              g_get_monotonic_time() + ERRAND_S * G_TIME_SPAN_SECOND};

    lanes_push(errands->trips, errand->server, false, g_memdup2(&trip, sizeof trip));
}

void errands_stop(struct errands *errands)
{
    errands->stopping = true;
    lanes_close(errands->trips);
    for (int i = 0; i < RUNNERS; i++)
        g_thread_join(errands->runners[i]);
    lanes_free(errands->trips);
    g_free(errands);
}
