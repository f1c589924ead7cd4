/* One table of settings serves the file, the options of `join` and the template. */
#include "gateway/config.h"

#include "common/units.h"
#include "gateway/folder.h"
#include "security/membership.h"

enum kind {
    KIND_ADAPTER,
    KIND_SWITCH,
    KIND_COUNT,
    KIND_SIZE,
    KIND_DURATION,
    KIND_TEXT,
    KIND_PATH,
    KIND_PATHS,
    KIND_WORDS
};

struct setting {
    const char *name;
    enum kind kind;
    unsigned offset;
    unsigned needs; /* of the adapter */
    const char *example;
    const char *comment;
    int64_t min; /* for numbers; durations and sizes have their own upper limits */
    int64_t max;
};

#define AT(field) offsetof(struct config, field)

static const struct setting table[] = {
    {"site.adapter", KIND_ADAPTER, AT(adapter), 0, "local", "The manager that runs the jobs."},
    {"site.spool", KIND_PATH, AT(spool), 0, "spool",
     "Where jobs run. Every node must see it under this path, and it must allow hard links."},
    {"site.shared_folders", KIND_PATHS, AT(shared_folders), 0, "/home; /project",
     "Folders that submitters mount too, where jobs may run in place. At first none."},
    {"site.max_time", KIND_DURATION, AT(max_time_s), 0, "2d",
     "The longest job. At first the manager's limit.", 1},
    {"site.memory_per_cpu", KIND_SIZE, AT(manager.memory_mib_per_cpu), 0, "2G",
     "For jobs that name no memory. At first the manager's default, or an equal share.", 1},
    {"site.kill_grace", KIND_DURATION, AT(kill_grace_s), 0, "10s",
     "The time from SIGTERM to SIGKILL when a job is ended."},
    {"site.poll_interval", KIND_DURATION, AT(poll_interval_s), 0, "10s",
     "How often the manager is asked while nothing happens.", 1},
    {"site.cache_size", KIND_SIZE, AT(cache_mib), 0, "1G",
     "Input files kept in this folder for later jobs."},
    {"site.runner", KIND_PATH, AT(runner), 0, "/opt/gridspan/runner-aarch64",
     "Another build of the runner, for nodes with another kind of processor."},
    {"local.cpus", KIND_COUNT, AT(manager.capacity.cpus), ABLE_TO_BE_SIZED, "8",
     "At first all of this machine's. May be more.", 1, REQUEST_MAX_CPUS},
    {"local.memory", KIND_SIZE, AT(manager.capacity.memory_mib), ABLE_TO_BE_SIZED, "16G",
     "At first all of this machine's.", 1},
    {"local.gpus", KIND_COUNT, AT(manager.capacity.gpus), ABLE_TO_BE_SIZED, "0",
     "Handed out through CUDA_VISIBLE_DEVICES.", 0, 1024},
    {"manager.partition", KIND_TEXT, AT(manager.partition), ABLE_TO_QUEUE, "batch",
     "Where jobs go; several are separated by commas. At first the default partition."},
    {"manager.account", KIND_TEXT, AT(manager.account), ABLE_TO_QUEUE, "grid",
     "The local account that is charged."},
    {"manager.options", KIND_WORDS, AT(manager.options), ABLE_TO_QUEUE, "--qos=low --nice=100",
     "Further options for every submit, quoted as in a shell."},
    {"manager.suspend", KIND_SWITCH, AT(manager.may_suspend), ABLE_TO_QUEUE, "yes",
     "Whether this account has the right to suspend and resume its jobs. At first no."},
    {"rules.max_waiting", KIND_COUNT, AT(rules.max_waiting), 0, "2",
     "Grid jobs that may wait in the manager's queue for room. At first 2, or 0 without a manager.",
     0, 1000000},
};

struct config *config_new(const char *dir)
{
    struct config *config = g_new0(struct config, 1);

    config->dir = g_strdup(dir);
    config->adapter = &local_adapter;
    config->environment = g_new0(char *, 1);
    config->spool = g_build_filename(dir, "spool", NULL);
    config->kill_grace_s = 10;
    config->cache_mib = 1024;
    rules_init(&config->rules);
    return config;
}

void config_free(struct config *config)
{
    g_free(config->dir);
    g_clear_pointer(&config->file, settings_free);
    g_free(config->manager.partition);
    g_free(config->manager.account);
    g_strfreev(config->manager.options);
    g_strfreev(config->environment);
    g_free(config->spool);
    g_free(config->runner);
    g_strfreev(config->shared_folders);
    rules_clear(&config->rules);
    g_free(config);
}

static bool check_plain(const char *text, GError **error)
{
    for (const char *at = text; *at; at++)
        if (g_ascii_iscntrl(*at) && *at != '\t')
            return fail(error, ERR_INVALID_INPUT, _("a setting cannot hold a control character"));
    return g_utf8_validate(text, -1, NULL) ||
           fail(error, ERR_INVALID_INPUT, _("a setting must be UTF-8"));
}

static bool parse_number(const struct setting *setting, const char *text, int64_t *value,
                         GError **error)
{
    if (setting->kind == KIND_COUNT)
        return parse_integer(text, setting->min, setting->max, value, error);
    if (!(setting->kind == KIND_SIZE ? parse_size : parse_duration)(text, value, error))
        return false;
    return *value >= setting->min || fail(error, ERR_INVALID_INPUT, _("it must be more than 0"));
}

static bool parse_switch(const char *text, bool *value, GError **error)
{
    *value = g_ascii_strcasecmp(text, "yes") == 0;
    return *value || g_ascii_strcasecmp(text, "no") == 0 ||
           fail(error, ERR_INVALID_INPUT, _("\"%s\" is neither yes nor no"), text);
}

static bool parse_path(const char *dir, const char *text, char **path, GError **error)
{
    if (*text == '~' || *text == '"' || *text == '\'' || strpbrk(text, "\\$") ||
        strstr(text, " #")) {
        error_set(error, ERR_INVALID_INPUT, _("cannot use \"%s\" as a path"), text);
        error_hint(error, _("Write it out in full: no ~, $, quotes, backslash or comment."));
        return false;
    }
    g_free(*path);
    *path = g_canonicalize_filename(text, dir);
    return true;
}

static bool parse_paths(const char *text, GStrv *paths, GError **error)
{
    g_auto(GStrv) items = g_strsplit_set(text, ";,", -1);
    size_t count = 0;

    *paths = g_new0(char *, g_strv_length(items) + 1);
    for (char **item = items; *item; item++) {
        if (!*g_strstrip(*item))
            continue;
        if (!parse_path("/", *item, &(*paths)[count++], error))
            return false;
        if (!g_path_is_absolute(*item))
            return fail(error, ERR_INVALID_INPUT, _("\"%s\" is not an absolute path"), *item);
    }
    return true;
}

/* Names, with nothing but commas between them. */
static bool parse_names(const char *text, char **names, GError **error)
{
    g_auto(GStrv) items = g_strsplit_set(text, ";,", -1);

    for (char **item = items; *item; item++)
        if (!*g_strstrip(*item) || strpbrk(*item, " \t\"'#"))
            return fail(error, ERR_INVALID_INPUT,
                        _("\"%s\" is not a name: it needs no quotes, spaces or comment"), text);
    *names = g_strjoinv(",", items);
    return true;
}

static bool apply(struct config *config, const struct setting *setting, const char *text,
                  GError **error)
{
    void *field = (char *)config + setting->offset;

    if (setting->needs & ~config->adapter->abilities)
        return fail(error, ERR_INVALID_INPUT, _("it does not apply to the adapter \"%s\""),
                    config->adapter->name);
    switch (setting->kind) {
    case KIND_ADAPTER:
        config->adapter = adapter_find(text, error);
        return config->adapter != NULL;
    case KIND_SWITCH:
        return parse_switch(text, field, error);
    case KIND_TEXT:
        return parse_names(text, field, error);
    case KIND_PATH:
        return parse_path(config->dir, text, field, error);
    case KIND_PATHS:
        return parse_paths(text, field, error);
    case KIND_WORDS:
        return g_shell_parse_argv(text, NULL, field, error);
    default:
        return parse_number(setting, text, field, error);
    }
}

bool config_set(struct config *config, const char *name, const char *text, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        if (g_str_equal(table[i].name, name))
            return check_plain(text, error) && apply(config, &table[i], text, error);
    g_assert_not_reached();
}

bool config_add_variable(struct config *config, const char *variable, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(variable, "=", 2);

    if (!g_regex_match_simple("^[A-Za-z_][A-Za-z0-9_]*=", variable, G_REGEX_RAW, 0))
        return fail(error, ERR_INVALID_INPUT, _("\"%s\" is not NAME=VALUE"), variable);
    config->environment = g_environ_setenv(config->environment, parts[0], parts[1], TRUE);
    return check_plain(variable, error);
}

static bool read_file(struct config *config, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        const char *text = settings_text(config->file, table[i].name);
        bool good = text ? config_set(config, table[i].name, text, error)
                         : table[i].kind != KIND_ADAPTER ||
                               fail(error, ERR_INVALID_SETTINGS, _("the setting is missing"));
        if (!good) {
            settings_blame(config->file, table[i].name, error);
            return false;
        }
    }
    g_auto(GStrv) variables = settings_section(config->file, "environment");
    for (char **variable = variables; *variable; variable++) {
        if (config_add_variable(config, *variable, error))
            continue;
        g_autofree char *name =
            g_strdup_printf("environment.%.*s", (int)strcspn(*variable, "="), *variable);
        settings_blame(config->file, name, error);
        return false;
    }
    return true;
}

struct config *config_load(const char *dir, GError **error)
{
    static const char *const others[] = {MEMBERSHIP_SETTINGS, "environment.*", NULL};
    const char *known[G_N_ELEMENTS(table) + G_N_ELEMENTS(others)];
    g_autofree char *path = g_build_filename(dir, FOLDER_SETTINGS, NULL);
    owned(config) config = config_new(dir);

    if (!folder_check_joined(dir, error))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        known[i] = table[i].name;
    memcpy(known + G_N_ELEMENTS(table), others, sizeof others);
    config->file = settings_load(path, known, error);
    return config->file && read_file(config, error) ? g_steal_pointer(&config) : NULL;
}

char *config_template(const struct config *config, GHashTable *values)
{
    GString *text = g_string_new(NULL);
    const char *previous = "";

    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        const struct setting *setting = &table[i];
        const char *value = g_hash_table_lookup(values, setting->name);
        int section = (int)strcspn(setting->name, ".");

        if (setting->needs & ~config->adapter->abilities)
            continue;
        if (strncmp(previous, setting->name, section + 1) != 0)
            g_string_append_printf(text, "\n[%.*s]\n", section, setting->name);
        g_string_append_printf(text, "# %s\n%s%s = %s\n", setting->comment, value ? "" : "#",
                               setting->name + section + 1, value ? value : setting->example);
        previous = setting->name;
    }
    g_string_append(text, "\n[environment]\n"
                          "# Variables for the manager's commands. Jobs inherit them.\n");
    for (char **variable = config->environment; *variable; variable++)
        g_string_append_printf(text, "%s\n", *variable);
    return g_string_free(text, FALSE);
}
