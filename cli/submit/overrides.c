/* The meaning of each option. Options speak of nodes and a script may speak of tasks; where the
 * two meet, a script of several tasks on each node keeps the size of its tasks. */
#include "cli/submit/overrides.h"

#include "cli/storage.h"
#include "cli/submit/parents.h"
#include "cli/submit/urls.h"
#include "common/command.h"
#include "common/script/script.h"
#include "common/text.h"
#include "common/units.h"

bool override_name(struct spec *spec, char *const *values, G_GNUC_UNUSED GError **error)
{
    g_free(spec->name);
    spec->name = g_strdup(values[0]);
    return true;
}

static bool set_shape(struct request *request, int64_t nodes, int64_t tasks_per_node,
                      GError **error)
{
    if (nodes * tasks_per_node > REQUEST_MAX_CPUS)
        return fail(error, ERR_INVALID_INPUT, _("more than %d CPUs in all"), REQUEST_MAX_CPUS);
    request->nodes = (int)nodes;
    request->tasks = (int)(nodes * tasks_per_node);
    request->tasks_per_node = (int)tasks_per_node;
    return true;
}

bool override_cpus(struct spec *spec, char *const *values, GError **error)
{
    struct request *request = &spec->request;
    int nodes = MAX(request->nodes, 1);
    int64_t cpus;

    if (!parse_integer(values[0], 1, REQUEST_MAX_CPUS, &cpus, error))
        return false;
    if (request->tasks > nodes && cpus % request->cpus_per_task == 0)
        return set_shape(request, nodes, cpus / request->cpus_per_task, error);
    request->cpus_per_task = (int)cpus;
    return request->tasks == 1 || set_shape(request, nodes, 1, error);
}

bool override_nodes(struct spec *spec, char *const *values, GError **error)
{
    struct request *request = &spec->request;
    int64_t nodes;

    if (!parse_integer(values[0], 1, REQUEST_MAX_NODES, &nodes, error))
        return false;
    if (request->nodes)
        return set_shape(request, nodes, (request->tasks + request->nodes - 1) / request->nodes,
                         error);
    if (request->tasks_per_node || request->tasks <= nodes)
        return set_shape(request, nodes, MAX(request->tasks_per_node, 1), error);
    /* The script gave only a number of tasks, which are now spread over these nodes. */
    request->nodes = (int)nodes;
    return true;
}

bool override_memory(struct spec *spec, char *const *values, GError **error)
{
    spec->request.memory_per = MEMORY_PER_NODE;
    if (!parse_size(values[0], &spec->request.memory_mib, error))
        return false;
    return spec->request.memory_mib > 0 || fail(error, ERR_INVALID_INPUT, _("must be above zero"));
}

bool override_gpus(struct spec *spec, char *const *values, GError **error)
{
    int64_t gpus;

    if (!parse_integer(values[0], 0, REQUEST_MAX_GPUS, &gpus, error))
        return false;
    spec->request.gpus = (int)gpus;
    spec->request.gpus_per = GPUS_PER_NODE;
    return true;
}

static bool read_duration(const char *text, int64_t *seconds, GError **error)
{
    if (!parse_duration(text, seconds, error))
        return false;
    return *seconds > 0 || fail(error, ERR_INVALID_INPUT, _("must be above zero"));
}

bool override_time(struct spec *spec, char *const *values, GError **error)
{
    return read_duration(values[0], &spec->request.time_s, error);
}

static bool read_name(char **name, const char *value, GError **error)
{
    g_free(*name);
    *name = g_strdup(value);
    return text_check_name(value, error);
}

bool override_queue(struct spec *spec, char *const *values, GError **error)
{
    return read_name(&spec->queue, values[0], error);
}

bool override_account(struct spec *spec, char *const *values, GError **error)
{
    return read_name(&spec->account, values[0], error);
}

/* An empty value leaves the list empty, which lifts a restriction. */
static bool read_list(GStrv *list, char *const *values, bool (*check)(const char *, GError **),
                      GError **error)
{
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();

    for (; *values; values++) {
        g_auto(GStrv) names = g_strsplit(*values, ",", -1);

        for (char **name = names; *name; name++) {
            if (!check(g_strstrip(*name), error))
                return false;
            g_strv_builder_add(all, *name);
        }
    }
    g_strfreev(*list);
    *list = g_strv_builder_end(all);
    return true;
}

bool override_sites(struct spec *spec, char *const *values, GError **error)
{
    return read_list(&spec->request.sites, values, text_check_name, error);
}

bool override_excluded_sites(struct spec *spec, char *const *values, GError **error)
{
    return read_list(&spec->request.exclude_sites, values, text_check_name, error);
}

bool override_features(struct spec *spec, char *const *values, GError **error)
{
    return read_list(&spec->request.features, values, feature_check, error);
}

bool override_counters(struct spec *spec, char *const *values, GError **error)
{
    g_auto(GStrv) needs = NULL;

    if (!read_list(&needs, values, feature_check, error))
        return false;
    g_clear_pointer(&spec->request.counters, g_array_unref);
    for (char **need = needs; *need; need++) {
        g_auto(GStrv) halves = g_strsplit(*need, "=", 2);
        int64_t amount = 1;

        if (halves[1] && !parse_counter_amount(halves[1], &amount, error))
            return false;
        request_set_counter(&spec->request, halves[0], amount);
    }
    return true;
}

bool override_licences(struct spec *spec, char *const *values, GError **error)
{
    g_clear_pointer(&spec->request.licences, g_array_unref);
    for (; *values; values++)
        if (!request_add_licences(&spec->request, *values, error))
            return false;
    return true;
}

bool override_datasets(struct spec *spec, char *const *values, GError **error)
{
    return read_list(&spec->request.datasets, values, text_check_name, error);
}

/* An empty value takes the job out of its reservation. */
bool override_reservation(struct spec *spec, char *const *values, GError **error)
{
    spec->request.reservation = 0;
    return !*values[0] || parse_integer(values[0], 1, INT64_MAX, &spec->request.reservation, error);
}

bool override_priority(struct spec *spec, char *const *values, GError **error)
{
    int64_t priority;

    if (!parse_integer(values[0], -SPEC_MAX_PRIORITY, SPEC_MAX_PRIORITY, &priority, error))
        return false;
    spec->priority = (int)priority;
    return true;
}

/* The rest are shell functions, or describe the job or the client that submits. */
static bool is_exportable(const char *name)
{
    static const char letters[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_";

    return *name && !g_ascii_isdigit(*name) && !name[strspn(name, letters)] &&
           !g_str_has_prefix(name, "GRID_") && !g_str_has_prefix(name, "SLURM_") &&
           !g_str_equal(name, "PWD") && !g_str_equal(name, "OLDPWD");
}

bool override_export(struct spec *spec, char *const *values, GError **error)
{
    if (g_ascii_strcasecmp(values[0], "none") == 0) {
        g_strfreev(spec->env);
        spec->env = g_new0(char *, 1);
        return true;
    }
    if (g_ascii_strcasecmp(values[0], "all") != 0) {
        error_set(error, ERR_INVALID_INPUT, _("expected all or none, not \"%s\""), values[0]);
        error_hint(error, _("Pass single variables with --env."));
        return false;
    }

    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++) {
        const char *value = g_getenv(*name);

        if (!is_exportable(*name))
            continue;
        if (g_utf8_validate(value, -1, NULL))
            spec->env = g_environ_setenv(spec->env, *name, value, false);
        else
            print_note(_("the variable %s is not sent: it is not UTF-8"), *name);
    }
    return true;
}

bool override_env(struct spec *spec, char *const *values, GError **error)
{
    if (g_strv_length((char **)values) > SPEC_MAX_VARIABLES)
        return fail(error, ERR_TOO_LARGE, _("more than %d variables"), SPEC_MAX_VARIABLES);
    for (; *values; values++) {
        const char *equals = strchr(*values, '=');
        g_autofree char *name = g_strndup(*values, strcspn(*values, "="));
        const char *value = equals ? equals + 1 : g_getenv(name);

        if (variable_is_reserved(name))
            return fail(error, ERR_INVALID_INPUT, _("Gridspan sets %s for each job"), name);
        if (!value) {
            error_set(error, ERR_INVALID_INPUT, _("the variable %s is not set here"), name);
            error_hint(error, _("Export it, or give its value as in --env %s=VALUE."), name);
            return false;
        }
        spec->env = g_environ_setenv(spec->env, name, value, true);
    }
    return true;
}

bool stage_in_is_local(const char *value)
{
    return !urls_named(value) && !parents_input(value);
}

bool check_stage_in(struct spec *spec, char *const *values, GError **error)
{
    for (; *values; values++) {
        if (!**values)
            return fail(error, ERR_INVALID_INPUT, _("the path is empty"));
        if (parents_input(*values)) {
            if (!parents_add(DEPEND_AFTEROK, parents_input(*values), spec->parent_inputs, error))
                return false;
        } else if (urls_named(*values) && !urls_add(spec, DIRECTION_IN, *values, error)) {
            return false;
        }
    }
    return true;
}

/* The shell completes a folder as "./results/". */
static void add_glob(GStrvBuilder *globs, const char *text)
{
    g_autofree char *glob = g_strdup(text + (g_str_has_prefix(text, "./") ? 2 : 0));

    if (strlen(glob) > 1 && g_str_has_suffix(glob, "/"))
        glob[strlen(glob) - 1] = '\0';
    g_strv_builder_add(globs, glob);
}

bool override_stage_out(struct spec *spec, char *const *values, GError **error)
{
    g_autoptr(GStrvBuilder) globs = g_strv_builder_new();

    for (; *values; values++) {
        if (!urls_named(*values))
            add_glob(globs, *values);
        else if (!urls_add(spec, DIRECTION_OUT, *values, error))
            return false;
    }
    g_strfreev(spec->stage_out);
    spec->stage_out = g_strv_builder_end(globs);
    return true;
}

bool override_setup(struct spec *spec, char *const *values, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GStrvBuilder) entries = g_strv_builder_new();

    for (; *values; values++) {
        g_autofree char *site = g_strndup(*values, strcspn(*values, ":"));
        const bool named =
            strchr(*values, ':') && (g_str_equal(site, "*") || text_check_name(site, NULL));
        g_autofree char *entry = g_strconcat(named ? "" : "*:", *values, NULL);

        g_strv_builder_add(entries, entry);
    }
    g_strfreev(spec->setup);
    spec->setup = g_strv_builder_end(entries);
    return true;
}

bool override_in_place(struct spec *spec, G_GNUC_UNUSED char *const *values, GError **error)
{
    return storage_run_in(&spec->request, ".", error);
}

bool override_hold(struct spec *spec, G_GNUC_UNUSED char *const *values,
                   G_GNUC_UNUSED GError **error)
{
    spec->hold = true;
    return true;
}

bool override_no_requeue(struct spec *spec, G_GNUC_UNUSED char *const *values,
                         G_GNUC_UNUSED GError **error)
{
    spec->requeue = false;
    return true;
}

bool override_abandon_after(struct spec *spec, char *const *values, GError **error)
{
    return read_duration(values[0], &spec->abandon_after_s, error);
}

/* An empty list lets one line of a batch do without. */
bool override_checkpoint(struct spec *spec, char *const *values, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GStrvBuilder) globs = g_strv_builder_new();

    for (char *const *value = values; *value; value++)
        add_glob(globs, *value);
    g_strfreev(spec->checkpoint.files);
    spec->checkpoint.files = *values ? g_strv_builder_end(globs) : NULL;
    return true;
}

bool override_checkpoint_signal(struct spec *spec, char *const *values, GError **error)
{
    return parse_signal(values[0], &spec->checkpoint.signal, error);
}

bool override_checkpoint_grace(struct spec *spec, char *const *values, GError **error)
{
    return read_duration(values[0], &spec->checkpoint.grace_s, error);
}

/* Without a %LIMIT of its own, it keeps the script's. */
bool override_array(struct spec *spec, char *const *values, GError **error)
{
    int limit = 0;

    indices_free(spec->array);
    spec->array = indices_parse_limited(values[0], &limit, error);
    if (strchr(values[0], '%'))
        spec->array_limit = limit;
    return spec->array;
}

static bool read_count(const char *text, int max, int *count, GError **error)
{
    int64_t value;

    if (!parse_integer(text, 0, max, &value, error))
        return false;
    *count = (int)value;
    return true;
}

bool override_array_limit(struct spec *spec, char *const *values, GError **error)
{
    return read_count(values[0], G_MAXINT, &spec->array_limit, error);
}

/* An empty value drops the script's. */
bool override_dependencies(struct spec *spec, char *const *values, GError **error)
{
    g_array_set_size(spec->dependencies, 0);
    for (; *values; values++) {
        if (!parents_parse(*values, spec->dependencies, error))
            return false;
    }
    return true;
}

bool override_retries(struct spec *spec, char *const *values, GError **error)
{
    return read_count(values[0], SPEC_MAX_RETRIES, &spec->retries, error);
}

static bool check_occasion(const char *word, GError **error)
{
    return g_strv_contains(occasion_names, word) || g_str_equal(word, "none") ||
           fail(error, ERR_INVALID_INPUT,
                _("\"%.100s\" is not one of: begin, end, fail, timeout, requeue, none"), word);
}

bool override_notify(struct spec *spec, char *const *values, GError **error)
{
    g_autofree char *joined = g_strjoinv(",", (char **)values);
    g_autofree char *lower = g_ascii_strdown(joined, -1);
    g_auto(GStrv) words = NULL;

    if (!read_list(&words, (char *[]){lower, NULL}, check_occasion, error))
        return false;
    g_autoptr(json_t) names = json_from_strings(words);

    spec->notify.occasions = occasions_from_json(names);
    return true;
}

bool override_notify_to(struct spec *spec, char *const *values, GError **error)
{
    g_autofree char *joined = g_strjoinv(",", (char **)values);
    g_auto(GStrv) addresses = g_strsplit(joined, ",", -1);

    g_clear_pointer(&spec->notify.addresses, g_strfreev);
    for (char **address = addresses; *address; address++)
        if (!notify_add_address(&spec->notify, g_strstrip(*address), error))
            return false;
    if (*addresses && !spec->notify.occasions)
        spec->notify.occasions = OCCASION(END);
    return true;
}
