/* A service fences others only after a run of its own beats came on time. When it was the database
 * that stood still, all look silent at first, and all have beaten again by then. */
#include "metasched/pulse.h"

#include "common/log.h"
#include "common/tree.h"
#include "common/units.h"

#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { STEADY_BEATS = 4, LATE_MS = 4 * HEARTBEAT_MS, RETRY_MS = 200, STUCK_AFTER_S = 60 };

struct pulse {
    struct store *store;
    struct service_entry entry;
    int64_t revision;
    int changes; /* an eventfd, like the next */
    int stop;
    _Atomic int64_t progress_at; /* on the monotonic clock; 0: it is not watched */
    GThread *thread;
    _Atomic(json_t *) published; /* until the thread takes them into `entry` */
};

static bool is_stuck(const struct pulse *pulse)
{
    const int64_t progress_at = pulse->progress_at;

    return progress_at && g_get_monotonic_time() > progress_at + STUCK_AFTER_S * G_TIME_SPAN_SECOND;
}

static bool beat(struct pulse *pulse)
{
    struct service_echo echo;
    json_t *figures = atomic_exchange(&pulse->published, NULL);

    if (figures) {
        json_decref(pulse->entry.figures);
        pulse->entry.figures = figures;
    }
    if (is_stuck(pulse) || !store_connect(pulse->store, NULL))
        return false;
    const int64_t asked_at = g_get_monotonic_time();

    if (!service_beat(pulse->store, &pulse->entry, &echo, NULL))
        return false;
    /* The centre has one clock, the database's, so that no service's own can end a reservation. */
    if (g_get_monotonic_time() < asked_at + HEARTBEAT_MS * G_TIME_SPAN_MILLISECOND)
        time_follow(echo.time, HEARTBEAT_MS);
    if (echo.revision != pulse->revision)
        eventfd_write(pulse->changes, 1);
    pulse->revision = echo.revision;
    return true;
}

/* Returns whether it could. */
static bool fence(struct store *store, bool complain)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) fenced = services_fence(store, &failure);
    g_autofree char *cause = failure ? error_summary(failure) : NULL;

    if (cause && complain && !error_is_transient(failure))
        log_error(NULL, NULL, "could not end a silent service's connections: %s", cause);
    for (size_t i = 0; i < json_array_size(fenced); i++)
        log_warning(NULL, NULL, "%s is silent, so its connections to the database were ended",
                    json_get_text(json_array_get(fenced, i), "name"));
    return fenced != NULL;
}

static void *keep_beating(void *data)
{
    struct pulse *pulse = data;
    int64_t late_at = 0;
    int steady = 0;
    bool beaten, could_fence = true;

    do {
        beaten = beat(pulse);
        steady = beaten && g_get_monotonic_time() < late_at ? MIN(steady + 1, STEADY_BEATS) : 0;
        late_at = g_get_monotonic_time() + LATE_MS * G_TIME_SPAN_MILLISECOND;
        if (steady == STEADY_BEATS)
            could_fence = fence(pulse->store, could_fence);
    } while (!fd_await(pulse->stop, beaten ? HEARTBEAT_MS : RETRY_MS));
    if (beaten)
        service_sign_off(pulse->store, NULL);
    return NULL;
}

struct pulse *pulse_start(const char *database, enum service_kind kind, const char *name,
                          int64_t revision)
{
    struct pulse *pulse = g_new(struct pulse, 1);

    *pulse = (struct pulse){store_new(database, NULL),
                            {kind, name},
                            revision,
                            eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                            eventfd(0, EFD_CLOEXEC)};
    beat(pulse);
    pulse->thread = g_thread_new("pulse", keep_beating, pulse);
    return pulse;
}

void pulse_stop(struct pulse *pulse)
{
    eventfd_write(pulse->stop, 1);
    g_thread_join(pulse->thread);
    close(pulse->stop);
    close(pulse->changes);
    json_decref(pulse->published);
    json_decref(pulse->entry.figures);
    store_free(pulse->store);
    g_free(pulse);
}

int pulse_changes(const struct pulse *pulse)
{
    return pulse->changes;
}

void pulse_note_progress(void *pulse)
{
    ((struct pulse *)pulse)->progress_at = g_get_monotonic_time();
}

void pulse_publish(json_t *figures, void *pulse)
{
    json_decref(atomic_exchange(&((struct pulse *)pulse)->published, figures));
}
