/* It rests for as long as it has worked, so a backlog takes at most half of one connection. */
#include "metasched/api/housekeeper.h"

#include "common/log.h"
#include "metasched/store/housekeeping.h"
#include "metasched/store/money.h"

#define IDLE_PAUSE G_TIME_SPAN_SECOND
#define TIDY_INTERVAL G_TIME_SPAN_MINUTE

/* A batch that meets a lock fails, and that is no news. */
enum { FAILURES_BEFORE_WARNING = 5 };

/* How many times as long as a review of the budgets took it is until the next. */
enum { REVIEW_REST = 20 };

struct housekeeper {
    struct store *store;
    GThread *thread;
    GAsyncQueue *stop; /* gets an item when it is time */
    int64_t tidy_at;
    int64_t review_at;
    int64_t failures; /* in a row */
};

static bool review_budgets(struct housekeeper *housekeeper, GError **error)
{
    const int64_t began = g_get_monotonic_time();

    if (began < housekeeper->review_at)
        return true;
    const bool reviewed = budgets_review(housekeeper->store, error);

    housekeeper->review_at =
        began + MAX((g_get_monotonic_time() - began) * REVIEW_REST, IDLE_PAUSE);
    return reviewed;
}

static bool do_chores(struct housekeeper *housekeeper, bool *worked, GError **error)
{
    if (!store_connect(housekeeper->store, error))
        return false;
    const bool reviewed = review_budgets(housekeeper, error);

    if (!housekeeping_round(housekeeper->store, worked, reviewed ? error : NULL) || !reviewed)
        return false;
    if (g_get_monotonic_time() < housekeeper->tidy_at)
        return true;
    housekeeper->tidy_at = g_get_monotonic_time() + TIDY_INTERVAL;
    return housekeeping_tidy(housekeeper->store, error);
}

static void note_outcome(struct housekeeper *housekeeper, const GError *failure)
{
    if (!failure)
        housekeeper->failures = 0;
    /* The relay of wakes tells of a database that is away. */
    if (!failure || error_is_transient(failure) ||
        ++housekeeper->failures != FAILURES_BEFORE_WARNING)
        return;
    g_autofree char *cause = error_summary(failure);

    log_warning(NULL, NULL,
                "old files and history are not being removed, or usage is not being entered; "
                "trying again: %s",
                cause);
}

static void *keep_house(void *context)
{
    struct housekeeper *housekeeper = context;

    for (int64_t pause = IDLE_PAUSE; !g_async_queue_timeout_pop(housekeeper->stop, pause);) {
        const int64_t began = g_get_monotonic_time();
        g_autoptr(GError) failure = NULL;
        bool worked = false;

        do_chores(housekeeper, &worked, &failure);
        note_outcome(housekeeper, failure);
        pause = worked ? g_get_monotonic_time() - began : IDLE_PAUSE;
    }
    return NULL;
}

struct housekeeper *housekeeper_start(const char *database)
{
    struct housekeeper *housekeeper = g_new0(struct housekeeper, 1);

    housekeeper->store = store_new(database, NULL);
    housekeeper->stop = g_async_queue_new();
    housekeeper->thread = g_thread_new("housekeeper", keep_house, housekeeper);
    return housekeeper;
}

void housekeeper_stop(struct housekeeper *housekeeper)
{
    g_async_queue_push(housekeeper->stop, housekeeper);
    g_thread_join(housekeeper->thread);
    g_async_queue_unref(housekeeper->stop);
    store_free(housekeeper->store);
    g_free(housekeeper);
}
