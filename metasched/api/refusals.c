/* Equal refusals are summed in memory, and a thread writes the sums. While the database is away it
 * keeps trying the batch that it has, and the next one fills. */
#include "metasched/api/refusals.h"

#include "common/text.h"
#include "common/units.h"
#include "metasched/store/audit.h"

enum { BATCH_MAX = 100, TEXT_MAX_BYTES = 300, PAUSE_MS = 250 };

struct refusals {
    struct store *store;
    GThread *thread;
    GAsyncQueue *stop; /* gets an item when it is time */

    GMutex lock;     /* guards what follows */
    json_t *pending; /* as audit_add_refusals() takes them, by what makes them equal */
    int64_t total;
};

static json_t *bounded_text(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    g_autofree char *abridged = text ? text_abridge(valid, TEXT_MAX_BYTES) : NULL;

    return json_from_text(abridged);
}

void refusals_note(struct refusals *refusals, const struct refusal *refusal)
{
    g_autoptr(json_t) fresh =
        json_pack("{s:o, s:o, s:o, s:o}", "actor", bounded_text(refusal->actor), "credential",
                  bounded_text(refusal->credential), "address", bounded_text(refusal->address),
                  "cause", bounded_text(refusal->cause));
    g_autofree char *key = json_dumps(fresh, JSON_COMPACT);
    const json_int_t now = time_now();
    HOLD_LOCK(&refusals->lock);

    json_object_set_new(fresh, "action", bounded_text(refusal->action));
    if (!json_object_get(refusals->pending, key) &&
        json_object_size(refusals->pending) >= BATCH_MAX) {
        key[0] = '\0';
        json_object_clear(fresh);
    }
    if (!json_object_get(refusals->pending, key)) {
        json_object_set_new(fresh, "at", json_integer(now));
        json_object_set_new(refusals->pending, key, g_steal_pointer(&fresh));
    }
    json_t *sum = json_object_get(refusals->pending, key);

    json_object_set_new(sum, "count", json_integer(json_get_int(sum, "count") + 1));
    json_object_set_new(sum, "last_at", json_integer(now));
    refusals->total++;
}

int64_t refusals_total(struct refusals *refusals)
{
    HOLD_LOCK(&refusals->lock);

    return refusals->total;
}

static void take_pending(struct refusals *refusals, json_t *batch)
{
    HOLD_LOCK(&refusals->lock);
    const char *key;
    json_t *sum;

    json_object_foreach (refusals->pending, key, sum)
        json_array_append(batch, sum);
    json_object_clear(refusals->pending);
}

static void *keep_writing(void *context)
{
    struct refusals *refusals = context;
    g_autoptr(json_t) batch = json_array();

    for (bool stopping = false; !stopping;) {
        stopping = g_async_queue_timeout_pop(refusals->stop, PAUSE_MS * G_TIME_SPAN_MILLISECOND);
        if (json_array_size(batch) == 0 || stopping)
            take_pending(refusals, batch);
        if (json_array_size(batch) > 0 && store_connect(refusals->store, NULL) &&
            audit_add_refusals(refusals->store, batch, NULL))
            json_array_clear(batch);
    }
    return NULL;
}

struct refusals *refusals_new(void)
{
    struct refusals *refusals = g_new0(struct refusals, 1);

    g_mutex_init(&refusals->lock);
    refusals->pending = json_object();
    refusals->stop = g_async_queue_new();
    return refusals;
}

void refusals_free(struct refusals *refusals)
{
    g_async_queue_unref(refusals->stop);
    json_decref(refusals->pending);
    g_mutex_clear(&refusals->lock);
    g_free(refusals);
}

void refusals_start(struct refusals *refusals, const char *database)
{
    refusals->store = store_new(database, NULL);
    refusals->thread = g_thread_new("refusals", keep_writing, refusals);
}

void refusals_stop(struct refusals *refusals)
{
    g_async_queue_push(refusals->stop, refusals);
    g_thread_join(refusals->thread);
    store_free(refusals->store);
}
