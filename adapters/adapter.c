/* The list of adapters. */
#include "adapters/adapter.h"

#include "common/front_ends.h"

/* In the order of detection. */
static const struct adapter *const adapters[] = {&slurm_adapter,      &htcondor_adapter,
                                                 &gridengine_adapter, &pbs_adapter,
                                                 &lsf_adapter,        &local_adapter};

bool local_state_waits(enum local_state state)
{
    return state == LOCAL_WAITING || state == LOCAL_STUCK || state == LOCAL_HELD;
}

static void clear_local_job(void *item)
{
    struct local_job *job = item;

    g_free(job->id);
    g_free(job->detail);
    g_free(job->owner);
}

bool local_job_is_of(const struct local_job *job, const struct account *account)
{
    return !job->owner || g_str_equal(job->owner, account_name(account));
}

GArray *local_job_array_new(void)
{
    return owning_array_new(sizeof(struct local_job), clear_local_job);
}

void node_add_use(struct node *node, const struct node_use *use)
{
    if (!node->uses)
        node->uses = g_array_new(FALSE, FALSE, sizeof *use);
    g_array_append_vals(node->uses, use, 1);
}

GHashTable *node_index_new(GArray *nodes)
{
    GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);

    for (unsigned i = 0; i < nodes->len; i++) {
        struct node *node = &g_array_index(nodes, struct node, i);
        g_hash_table_insert(index, node->name, node);
    }
    return index;
}

const struct adapter *adapter_find(const char *name, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(adapters); i++) {
        if (g_ascii_strcasecmp(adapters[i]->name, name) == 0)
            return adapters[i];
        g_string_append_printf(known, "%s%s", i ? ", " : "", adapters[i]->name);
    }
    error_set(error, ERR_INVALID_INPUT, _("there is no adapter \"%s\""), name);
    error_hint(error, _("The adapters are: %s."), known->str);
    return NULL;
}

static bool is_on_path(const struct adapter *adapter, const char *path)
{
    g_autofree char *found = adapter->program ? front_ends_bypass(adapter->program, path) : NULL;

    return found || !adapter->program;
}

bool adapter_is_installed(const struct adapter *adapter, char *const *variables)
{
    const char *path = g_environ_getenv((char **)variables, "PATH");

    return is_on_path(adapter, path ? path : g_getenv("PATH"));
}

static GStrv keep_variable(GStrv variables, const char *name)
{
    return g_getenv(name) ? g_environ_setenv(variables, name, g_getenv(name), FALSE) : variables;
}

GStrv adapter_keep_variables(const struct adapter *adapter, GStrv variables)
{
    if (!is_on_path(adapter, "/usr/bin:/bin"))
        variables = keep_variable(variables, "PATH");
    for (const char *const *name = adapter->client_variables; *name; name++)
        variables = keep_variable(variables, *name);
    return variables;
}

static bool answers(const struct adapter *adapter, char *const *variables)
{
    const struct manager_settings settings = {0};
    g_auto(GStrv) kept = adapter_keep_variables(adapter, g_strdupv((char **)variables));
    owned(account) account = account_new("/", kept);
    owned(manager) manager = manager_open(adapter, &settings, account, NULL);
    g_autoptr(GArray) jobs = local_job_array_new();

    return manager && adapter->poll(manager, jobs, NULL);
}

static bool is_pointed_at(const struct adapter *adapter, char *const *variables)
{
    for (const char *const *name = adapter->client_variables; *name; name++)
        if (g_environ_getenv((char **)variables, *name) || g_getenv(*name))
            return true;
    return false;
}

/* A manager that is not there can take a minute to fail, so those that a variable points at are
 * asked first. */
const struct adapter *adapter_detect(char *const *variables)
{
    const struct adapter *found[G_N_ELEMENTS(adapters)];
    size_t count = 0;

    for (int pointed = 1; pointed >= 0; pointed--)
        for (size_t i = 0; i < G_N_ELEMENTS(adapters); i++)
            if (adapters[i]->program && adapter_is_installed(adapters[i], variables) &&
                is_pointed_at(adapters[i], variables) == pointed)
                found[count++] = adapters[i];
    for (size_t i = 0; count > 1 && i < count; i++)
        if (answers(found[i], variables))
            return found[i];
    return count ? found[0] : &local_adapter;
}

struct manager *manager_open(const struct adapter *adapter, const struct manager_settings *settings,
                             const struct account *account, GError **error)
{
    struct manager manager = {adapter, settings, account};

    g_assert(adapter->open && adapter->close && adapter->submit && adapter->poll &&
             adapter->cancel && adapter->nodes && adapter->job_variables &&
             adapter->client_variables && adapter->quick_poll_ms > 0);
    if (settings->may_suspend && !adapter->suspend) {
        error_set(error, ERR_INVALID_SETTINGS, _("cannot suspend jobs with the adapter %s"),
                  adapter->name);
        error_hint(
            error,
            _("Its manager does not free a suspended job's CPUs. Remove the setting suspend."));
        return NULL;
    }
    return adapter->open(&manager, error) ? g_memdup2(&manager, sizeof manager) : NULL;
}

void manager_close(struct manager *manager)
{
    manager->adapter->close(manager);
    g_free(manager);
}
