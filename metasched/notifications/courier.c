/* Each try has a thread, and not a place in one multi handle, because libcurl blocks on the end of
 * a mail and on a name that it has given up resolving. Mail and webhooks have threads apart. */
#include "metasched/notifications/courier.h"

#include "common/log.h"
#include "metasched/notifications/parcel.h"
#include "metasched/notifications/targets.h"
#include "metasched/store/live_settings.h"
#include "metasched/store/wake.h"

#define IDLE_PAUSE G_TIME_SPAN_SECOND
#define ALERT_PAUSE (200 * G_TIME_SPAN_MILLISECOND)
#define ALERT_SPAN (10 * G_TIME_SPAN_SECOND)

static const int most_at_once[CHANNELS] = {[CHANNEL_MAIL] = 8, [CHANNEL_WEBHOOK] = 200};

/* A call to a destination that was removed goes on, so their number alone is no limit. */
enum { CALLS_OF_ONE_USER = 2 * DESTINATIONS_PER_USER };

struct errand {
    struct parcel parcel;
    struct courier *courier;
    GThread *thread;
};

struct courier {
    struct store *store;
    const struct outlets *outlets;
    const char *url;
    GThread *thread;
    atomic_bool stopping;
    GAsyncQueue *news; /* errands that are done, or the courier itself as a nudge */

    /* For its own thread alone. */
    GQueue under_way[CHANNELS]; /* of errands */
    GQueue unsettled;           /* errands whose outcome the store has yet to take */
    struct tunables settings;
    int64_t alert_until; /* it looks more often for a while after it has had work */
    bool troubled;
};

static void errand_free(void *item)
{
    struct errand *errand = item;

    json_decref(errand->parcel.notification);
    g_free(errand->parcel.portal);
    g_free(errand->parcel.cause);
    g_free(errand);
}

static void *run_errand(void *context)
{
    struct errand *errand = context;

    parcel_send(&errand->parcel);
    g_async_queue_push(errand->courier->news, errand);
    return NULL;
}

static void start_errand(struct courier *courier, enum channel channel, const json_t *notification)
{
    const char *portal =
        *courier->settings.portal_url ? courier->settings.portal_url : courier->url;
    struct errand *errand = g_new(struct errand, 1);

    *errand = (struct errand){{channel, json_deep_copy(notification), courier->settings.notify,
                               g_strdup(portal), courier->outlets, &courier->stopping},
                              courier};
    errand->thread = g_thread_try_new("notification", run_errand, errand, NULL);
    if (errand->thread) {
        g_queue_push_tail(&courier->under_way[channel], errand);
    } else {
        parcel_fail(&errand->parcel, DELIVERY_LATER, _("the centre could not start a thread"));
        g_queue_push_tail(&courier->unsettled, errand);
    }
    courier->alert_until = g_get_monotonic_time() + ALERT_SPAN;
}

static void await_news(struct courier *courier, int64_t pause)
{
    for (void *item; (item = g_async_queue_timeout_pop(courier->news, pause)); pause = 0) {
        struct errand *errand = item;

        if (item == courier)
            continue;
        g_thread_join(errand->thread);
        g_queue_remove(&courier->under_way[errand->parcel.channel], errand);
        g_queue_push_tail(&courier->unsettled, errand);
    }
}

static void log_failure(const struct parcel *parcel, bool given_up)
{
    const char *user = json_get_text(parcel->notification, "user");
    g_autofree char *target =
        target_public(parcel->channel, json_get_text(parcel->notification, "to"));

    if (given_up)
        log_warning(NULL, NULL, "a notification of %s to %s is given up: %s", user, target,
                    parcel->cause);
    else if (parcel->delivery == DELIVERY_LATER && json_get_int(parcel->notification, "tries") == 1)
        log_info(NULL, NULL, "a notification of %s to %s is to be tried again: %s", user, target,
                 parcel->cause);
}

static bool settle(struct courier *courier, GError **error)
{
    g_autoptr(GHashTable) wakes = wakes_new();

    for (const struct errand *errand; (errand = g_queue_peek_head(&courier->unsettled));) {
        const struct parcel *parcel = &errand->parcel;
        bool given_up = false;

        if (!notification_settle(courier->store, &parcel->settings, parcel->notification,
                                 parcel->delivery, parcel->cause, &given_up, error))
            return false;
        log_failure(parcel, given_up);
        errand_free(g_queue_pop_head(&courier->unsettled));
    }
    return !wakes_take(courier->store, wakes) || wakes_send(courier->store, wakes, error);
}

/* The users who have their fill of these errands, as the keys of an object. */
static json_t *find_sated(const GQueue *errands)
{
    g_autoptr(json_t) counts = json_object();
    json_t *sated = json_object();

    for (const GList *item = errands->head; item; item = item->next) {
        const struct errand *errand = item->data;
        const char *user = json_get_text(errand->parcel.notification, "user");

        json_object_set_new(counts, user, json_integer(json_get_int(counts, user) + 1));
        if (json_get_int(counts, user) == CALLS_OF_ONE_USER)
            json_object_set_new(sated, user, json_true());
    }
    return sated;
}

/* Sets `more` if further targets may be waiting for their notification to be made. */
static bool set_out(struct courier *courier, bool *more, GError **error)
{
    bool due;

    if (!notifications_due(courier->store, &due, error))
        return false;
    if (!due)
        return true;
    if (!live_settings_load(courier->store, &courier->settings, error) ||
        !notifications_gather(courier->store, &courier->settings.notify, more, error))
        return false;
    for (enum channel channel = 0; channel < CHANNELS; channel++) {
        const GQueue *errands = &courier->under_way[channel];
        g_autoptr(json_t) sated = find_sated(errands);
        g_autoptr(json_t) claimed = notifications_claim(
            courier->store, channel, most_at_once[channel] - (int)errands->length, sated, error);

        if (!claimed)
            return false;
        for (size_t i = 0; i < json_array_size(claimed); i++)
            start_errand(courier, channel, json_array_get(claimed, i));
    }
    return true;
}

/* Returns the pause before the next. A database that is away is logged elsewhere. */
static int64_t do_round(struct courier *courier)
{
    g_autoptr(GError) failure = NULL;
    bool more = false;

    if (store_connect(courier->store, &failure) && settle(courier, &failure) &&
        set_out(courier, &more, &failure)) {
        courier->troubled = false;
        return more ? 0 : g_get_monotonic_time() < courier->alert_until ? ALERT_PAUSE : IDLE_PAUSE;
    }
    g_autofree char *cause = error_summary(failure);

    if (!courier->troubled && !error_is_transient(failure))
        log_warning(NULL, NULL, "notifications are not being sent; trying again: %s", cause);
    courier->troubled = true;
    return IDLE_PAUSE;
}

static void *make_rounds(void *context)
{
    struct courier *courier = context;

    while (!courier->stopping)
        await_news(courier, do_round(courier));
    while (courier->under_way[CHANNEL_MAIL].length + courier->under_way[CHANNEL_WEBHOOK].length > 0)
        await_news(courier, IDLE_PAUSE);
    if (courier->unsettled.length > 0 && store_connect(courier->store, NULL))
        settle(courier, NULL);
    return NULL;
}

struct courier *courier_start(const char *database, const struct outlets *outlets, const char *url)
{
    struct courier *courier = g_new(struct courier, 1);

    /* Older releases of libcurl cannot do this in several threads at once. */
    curl_global_init(CURL_GLOBAL_DEFAULT);
    *courier =
        (struct courier){store_new(database, NULL), outlets, url, .news = g_async_queue_new()};
    courier->thread = g_thread_new("courier", make_rounds, courier);
    return courier;
}

void courier_stop(struct courier *courier)
{
    courier->stopping = true;
    g_async_queue_push(courier->news, courier);
    g_thread_join(courier->thread);
    g_queue_clear_full(&courier->unsettled, errand_free);
    g_async_queue_unref(courier->news);
    store_free(courier->store);
    g_free(courier);
}
