/* Like the caches themselves, it forgets what was used longest ago. */
#include "gateway/holdings.h"

#include "common/units.h"

#define HOLDINGS_FILE "cached-inputs"

struct holding {
    enum holding_cache cache;
    uint32_t key;
    int64_t size_mib;
};

struct holdings {
    char *path;
    int64_t limits_mib[HOLDING_CACHES];
    GMutex lock;
    GArray *list; /* of struct holding, the latest first; guarded by the lock, like the file */
};

static const struct holding *holding_at(const struct holdings *holdings, size_t index)
{
    return &g_array_index(holdings->list, struct holding, index);
}

static void trim(struct holdings *holdings)
{
    int64_t sums[HOLDING_CACHES] = {0};
    guint smallest = 0;

    for (guint i = 0; i < holdings->list->len;) {
        const struct holding *holding = holding_at(holdings, i);

        sums[holding->cache] += holding->size_mib;
        if (sums[holding->cache] > holdings->limits_mib[holding->cache]) {
            g_array_remove_index(holdings->list, i);
            continue;
        }
        if (holding->size_mib <= holding_at(holdings, smallest)->size_mib)
            smallest = i;
        i++;
    }
    if (holdings->list->len > INPUTS_PER_SITE)
        g_array_remove_index(holdings->list, smallest);
}

static void save(const struct holdings *holdings)
{
    g_autoptr(json_t) list = json_array();

    for (size_t i = 0; i < holdings->list->len; i++) {
        const struct holding *holding = holding_at(holdings, i);

        json_array_append_new(list, json_pack("[i, I, I]", holding->cache, (json_int_t)holding->key,
                                              (json_int_t)holding->size_mib));
    }
    json_dump_file(list, holdings->path, JSON_COMPACT);
}

struct holdings *holdings_new(const char *dir, int64_t file_sets_mib, int64_t downloads_mib)
{
    struct holdings *holdings = g_new(struct holdings, 1);

    *holdings = (struct holdings){g_build_filename(dir, HOLDINGS_FILE, NULL),
                                  {file_sets_mib, downloads_mib},
                                  .list = g_array_new(FALSE, FALSE, sizeof(struct holding))};
    g_mutex_init(&holdings->lock);

    g_autoptr(json_t) list = json_load_file(holdings->path, 0, NULL);

    for (size_t i = 0; i < MIN(json_array_size(list), INPUTS_PER_SITE); i++) {
        json_int_t cache, key, size_mib;

        if (json_unpack(json_array_get(list, i), "[I, I, I]", &cache, &key, &size_mib) == 0 &&
            cache >= 0 && cache < HOLDING_CACHES && size_mib > 0 && size_mib <= SIZE_MAX_MIB)
            g_array_append_vals(holdings->list, (&(struct holding){cache, key, size_mib}), 1);
    }
    trim(holdings);
    return holdings;
}

void holdings_free(struct holdings *holdings)
{
    g_free(holdings->path);
    g_mutex_clear(&holdings->lock);
    g_array_unref(holdings->list);
    g_free(holdings);
}

void holdings_note(struct holdings *holdings, enum holding_cache cache, uint32_t key, int64_t bytes)
{
    const struct holding used = {cache, key, bytes >> 20};

    if (used.size_mib < INPUT_MIN_MIB || used.size_mib > holdings->limits_mib[cache])
        return;
    HOLD_LOCK(&holdings->lock);

    for (guint i = holdings->list->len; i-- > 0;)
        if (holding_at(holdings, i)->key == key)
            g_array_remove_index(holdings->list, i);
    g_array_prepend_val(holdings->list, used);
    trim(holdings);
    save(holdings);
}

GHashTable *holdings_list(struct holdings *holdings)
{
    GHashTable *inputs = inputs_new();
    HOLD_LOCK(&holdings->lock);

    for (size_t i = 0; i < holdings->list->len; i++)
        inputs_add(inputs, holding_at(holdings, i)->key, holding_at(holdings, i)->size_mib);
    return inputs;
}
