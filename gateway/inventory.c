/* The folders are looked at on a thread, one look at a time, since storage can hang. */
#include "gateway/inventory.h"

#include "gateway/gateway.h"

#include <sys/stat.h>

struct inventory {
    struct gateway *gateway;
    GArray *declared;  /* at the latest look; or NULL */
    GHashTable *found; /* folders */
    bool looking;
    int64_t due_at;
};

struct look {
    struct task task;
    GArray *datasets;
    GHashTable *found;
};

bool inventory_check(const struct dataset *dataset, GError **error)
{
    g_autofree char *inside = g_strconcat(dataset->folder, "/", NULL);
    struct stat status;

    return stat(inside, &status) == 0 ||
           fail_errno(error, _("\"%s\" is not offered: %s"), dataset->name, dataset->folder);
}

static bool run(struct task *task, G_GNUC_UNUSED GError **error)
{
    struct look *look = (struct look *)task;

    for (size_t i = 0; i < look->datasets->len; i++) {
        const struct dataset *dataset = &g_array_index(look->datasets, struct dataset, i);

        if (inventory_check(dataset, NULL))
            g_hash_table_add(look->found, g_strdup(dataset->folder));
    }
    return true;
}

static void finish(struct task *task, G_GNUC_UNUSED const GError *error)
{
    struct look *look = (struct look *)task;
    struct gateway *gateway = task->gateway;
    struct inventory *inventory = gateway->inventory;

    for (size_t i = 0; i < look->datasets->len; i++) {
        const struct dataset *dataset = &g_array_index(look->datasets, struct dataset, i);

        if (!g_hash_table_contains(look->found, dataset->folder) &&
            (look->datasets != inventory->declared ||
             g_hash_table_contains(inventory->found, dataset->folder)))
            log_warning(NULL, gateway->site, "the dataset \"%s\" is not offered: no folder %s",
                        dataset->name, dataset->folder);
    }
    g_hash_table_unref(inventory->found);
    g_clear_pointer(&inventory->declared, g_array_unref);
    *inventory = (struct inventory){gateway, look->datasets, look->found, false,
                                    g_get_monotonic_time() + gateway_poll_interval(gateway)};
    terms_refresh(gateway->terms);
}

void inventory_tick(struct inventory *inventory)
{
    struct gateway *gateway = inventory->gateway;
    GArray *declared = gateway->rules->places.datasets;

    if (!declared || inventory->looking ||
        (declared == inventory->declared && g_get_monotonic_time() < inventory->due_at))
        return;
    struct look *look = g_new0(struct look, 1);

    *look = (struct look){{run, finish, gateway},
                          g_array_ref(declared),
                          g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    inventory->looking = true;
    work_add(gateway->work, LANE_MEASURE, &look->task);
}

GArray *inventory_datasets(const struct inventory *inventory)
{
    const GArray *declared = inventory->gateway->rules->places.datasets;
    GArray *present = dataset_array_new();

    for (size_t i = 0; declared && i < declared->len; i++) {
        const struct dataset *dataset = &g_array_index(declared, struct dataset, i);

        if (g_hash_table_contains(inventory->found, dataset->folder))
            datasets_add(present, dataset->name, dataset->folder, dataset->size_mib);
    }
    return present;
}

struct inventory *inventory_new(struct gateway *gateway)
{
    struct inventory *inventory = g_new(struct inventory, 1);

    *inventory = (struct inventory){gateway, .found = g_hash_table_new(g_str_hash, g_str_equal)};
    return inventory;
}

void inventory_free(struct inventory *inventory)
{
    g_clear_pointer(&inventory->declared, g_array_unref);
    g_hash_table_unref(inventory->found);
    g_free(inventory);
}
