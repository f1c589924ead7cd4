/* Keeping the spool within its size: the attempts' folders are weighed now and then, and when those
 * of running jobs alone pass it, the largest are evicted. */
#include "gateway/gateway.h"

#include "common/units.h"

enum {
    BLOCK_BYTES = 512,
    WEIGH_MAX_ENTRIES = 1000000, /* for each attempt */
    REST_FACTOR = 10             /* the pause after a weighing, in its own lengths at least */
};

struct weight {
    char token[TOKEN_LENGTH + 1];
    int64_t bytes;
};

struct weighing {
    struct task task;
    int64_t began_at;
    GArray *weights;
};

static int64_t weigh(const struct account *account, const char *token)
{
    GQueue folders = G_QUEUE_INIT;
    size_t allowed = WEIGH_MAX_ENTRIES;
    int64_t bytes = 0;

    g_queue_push_tail(&folders, g_strdup(token));
    while (folders.length > 0) {
        g_autofree char *folder = g_queue_pop_head(&folders);
        g_autoptr(GArray) entries = account_list(account, folder, allowed, NULL);

        for (unsigned i = 0; entries && i < entries->len; i++, allowed--) {
            const struct folder_entry *entry = &g_array_index(entries, struct folder_entry, i);
            bytes += (int64_t)entry->info.st_blocks * BLOCK_BYTES;
            if (S_ISDIR(entry->info.st_mode))
                g_queue_push_tail(&folders, g_build_filename(folder, entry->name, NULL));
        }
    }
    return bytes;
}

static int heaviest_last(const void *a, const void *b)
{
    const int64_t left = ((const struct weight *)a)->bytes;
    const int64_t right = ((const struct weight *)b)->bytes;

    return (left > right) - (left < right);
}

static bool run(struct task *base, G_GNUC_UNUSED GError **error)
{
    GArray *weights = ((struct weighing *)base)->weights;

    for (unsigned i = 0; i < weights->len; i++) {
        struct weight *weight = &g_array_index(weights, struct weight, i);
        weight->bytes = weigh(base->gateway->account, weight->token);
    }
    g_array_sort(weights, heaviest_last);
    return true;
}

static void evict_for_size(struct gateway *gateway, struct attempt *attempt, int64_t bytes)
{
    g_autofree char *taken = format_bytes(bytes);
    g_autofree char *allowed = format_size(gateway->rules->spool_mib);
    g_autofree char *reason = g_strdup_printf(
        _("its files took %s, and the site allows all grid jobs %s together"), taken, allowed);

    eviction_begin(gateway, attempt, reason);
}

static void finish(struct task *base, G_GNUC_UNUSED const GError *error)
{
    const struct weighing *task = (struct weighing *)base;
    struct gateway *gateway = base->gateway;
    g_autoptr(GArray) weights = task->weights;
    const int64_t limit = gateway->rules->spool_mib << 20;
    const int64_t now = g_get_monotonic_time();
    int64_t running = 0;

    for (unsigned i = 0; i < weights->len; i++) {
        const struct weight *weight = &g_array_index(weights, struct weight, i);
        struct attempt *attempt = g_hash_table_lookup(gateway->attempts, weight->token);

        if (!attempt)
            continue;
        quota_reserve(gateway->quota, weight->token, weight->bytes, 0);
        if (attempt->status.phase != PHASE_RUNNING || attempt->eviction)
            continue;
        running += weight->bytes;
        if (limit && running > limit)
            evict_for_size(gateway, attempt, weight->bytes);
    }
    gateway->weigh_at =
        now + MAX(gateway_poll_interval(gateway), (now - task->began_at) * REST_FACTOR);
    terms_refresh(gateway->terms);
}

void spool_size_tick(struct gateway *gateway)
{
    const int64_t now = g_get_monotonic_time();
    GHashTableIter attempts;
    void *value;

    if (!gateway->rules->spool_mib || now < gateway->weigh_at)
        return;
    struct weighing *task = g_new0(struct weighing, 1);
    *task = (struct weighing){
        {run, finish, gateway}, now, g_array_new(FALSE, FALSE, sizeof(struct weight))};
    g_hash_table_iter_init(&attempts, gateway->attempts);
    while (g_hash_table_iter_next(&attempts, NULL, &value)) {
        const struct attempt *attempt = value;
        struct weight weight = {0};

        /* Until its inputs are in, the room that is reserved for them counts. */
        if (attempt->handover == HANDOVER_UNPREPARED)
            continue;
        g_strlcpy(weight.token, attempt->order->token, sizeof weight.token);
        g_array_append_val(task->weights, weight);
    }
    gateway->weigh_at = INT64_MAX;
    work_add(gateway->work, LANE_MEASURE, &task->task);
}
