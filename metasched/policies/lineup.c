/* Choosing the built-in policies by the settings, and loading the operator's own. */
#include "metasched/policies/lineup.h"

#include "metasched/policies/policies.h"

#include <dlfcn.h>

#define SYMBOL "gridspan_policy"

static const struct gs_policy *const orders[] = {[ORDER_FAIRSHARE] = &fairshare_policy,
                                                 [ORDER_FCFS] = &fcfs_policy,
                                                 [ORDER_PRIORITY] = &priority_policy,
                                                 [ORDER_SHORTEST] = &shortest_policy};

static const struct gs_policy *const values[] = {[ORDER_FAIRSHARE] = &fairshare_value_policy,
                                                 [ORDER_FCFS] = &fcfs_value_policy,
                                                 [ORDER_PRIORITY] = &priority_value_policy,
                                                 [ORDER_SHORTEST] = &shortest_value_policy};

static const struct gs_policy *const placements[] = {[PLACEMENT_BEST_FIT] = &best_fit_policy,
                                                     [PLACEMENT_LEAST_LOADED] =
                                                         &least_loaded_policy,
                                                     [PLACEMENT_ROUND_ROBIN] = &round_robin_policy};

struct lineup {
    GPtrArray *policies;
    GPtrArray *libraries;
};

static void unload(void *library)
{
    dlclose(library);
}

void lineup_free(struct lineup *lineup)
{
    if (!lineup)
        return;
    g_ptr_array_unref(lineup->policies);
    g_ptr_array_unref(lineup->libraries);
    g_free(lineup);
}

static void add(struct lineup *lineup, const struct gs_policy *policy)
{
    g_ptr_array_add(lineup->policies, (void *)policy);
}

static bool load(struct lineup *lineup, const char *folder, const char *name, GError **error)
{
    if (!folder) {
        error_set(error, ERR_INVALID_INPUT,
                  _("cannot load the plugin \"%s\": there is no plugin folder"), name);
        error_hint(error, _("Name one with \"plugins\" in the scheduler's settings file."));
        return false;
    }
    g_autofree char *path = g_strdup_printf("%s/%s.so", folder, name);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);

    if (!library)
        return fail(error, ERR_INVALID_INPUT, _("cannot load the plugin \"%s\": %s"), name,
                    dlerror());
    g_ptr_array_add(lineup->libraries, library);
    const struct gs_policy *policy = dlsym(library, SYMBOL);

    if (!policy)
        return fail(error, ERR_INVALID_INPUT, _("the plugin \"%s\" lacks the symbol \"%s\""), name,
                    SYMBOL);
    if (policy->version < 1 || policy->version > GRIDSPAN_POLICY_VERSION)
        return fail(
            error, ERR_WRONG_VERSION,
            _("the plugin \"%s\" is for version %d of the interface, and this is version %d"), name,
            policy->version, GRIDSPAN_POLICY_VERSION);
    if (!policy->name)
        return fail(error, ERR_INVALID_INPUT, _("the plugin \"%s\" gives its policy no name"),
                    name);
    G_STATIC_ASSERT(GRIDSPAN_POLICY_VERSION == 1); /* an earlier, shorter policy needs a copy */
    add(lineup, policy);
    return true;
}

struct lineup *lineup_new(const struct tunables *tunables, const char *plugin_folder,
                          GError **error)
{
    owned(lineup) lineup = g_new(struct lineup, 1);
    g_auto(GStrv) names = g_strsplit(tunables->plugins, ",", -1);

    *lineup = (struct lineup){g_ptr_array_new(), g_ptr_array_new_with_free_func(unload)};
    add(lineup, &budgets_policy);
    add(lineup, &reservations_policy);
    add(lineup, &queues_policy);
    if (tunables->order != ORDER_FCFS || names[0] || tunables->value_weight > 0)
        add(lineup, &ageing_policy);
    add(lineup, &draining_policy);
    for (char **name = names; *name; name++)
        if (!load(lineup, plugin_folder, *name, error))
            return NULL;
    if (tunables->value_weight > 0)
        add(lineup, values[tunables->order]);
    add(lineup, orders[tunables->order]);
    add(lineup, placements[tunables->placement]);
    add(lineup, &data_policy);
    add(lineup, &preempt_policy);
    add(lineup, &busy_policy);
    if (tunables->value_weight > 0)
        add(lineup, &value_backfill_policy);
    add(lineup, &backfill_policy);
    add(lineup, NULL);
    return g_steal_pointer(&lineup);
}

const struct gs_policy *const *lineup_policies(const struct lineup *lineup)
{
    return (const struct gs_policy *const *)lineup->policies->pdata;
}
