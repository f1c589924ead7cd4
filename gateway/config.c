/* One table of settings serves the file, the options of `join` and the template. */
#include "gateway/config.h"

#include "adapters/budget.h"
#include "common/calendar.h"
#include "common/storage.h"
#include "common/text.h"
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
    KIND_WORDS,
    KIND_MEMBERS,
    KIND_FEATURES,
    KIND_SCHEMES,
    KIND_HOSTS,
    KIND_NETWORKS,
    KIND_HOURS,
    KIND_ZONE
};

struct place {
    bool live; /* it is among the rules */
    unsigned offset;
};

struct setting {
    const char *name;
    enum kind kind;
    struct place place;
    unsigned needs; /* of the adapter */
    const char *example;
    const char *comment;
    int64_t min; /* for numbers; durations and sizes have their own upper limits */
    int64_t max;
};

#define AT(field)                                                                                  \
    {                                                                                              \
        false, offsetof(struct config, field)                                                      \
    }
#define LIVE(field)                                                                                \
    {                                                                                              \
        true, offsetof(struct rules, field)                                                        \
    }

static const struct setting table[] = {
    {"site.adapter", KIND_ADAPTER, AT(adapter), 0, "local", "The manager that runs the jobs."},
    {"site.spool", KIND_PATH, AT(spool), 0, "spool",
     "Where jobs run. Every node must see it under this path, and it must allow hard links."},
    {"site.memory_per_cpu", KIND_SIZE, AT(manager.memory_mib_per_cpu), 0, "2G",
     "For jobs that name no memory. At first the manager's default, or an equal share.", 1},
    {"site.kill_grace", KIND_DURATION, LIVE(kill_grace_s), 0, "10s",
     "The time from SIGTERM to SIGKILL when a job is ended."},
    {"site.poll_interval", KIND_DURATION, LIVE(poll_interval_s), 0, "10s",
     "How often the manager is asked while nothing happens.", 1},
    {"site.probe", KIND_WORDS, LIVE(probe), 0, "test -w /scratch",
     "A command that probe jobs run on a node. If it fails, the site is quarantined."},
    {"site.cache_size", KIND_SIZE, AT(cache_mib), 0, "1G",
     "Input files kept in this folder for later jobs."},
    {"site.runner", KIND_PATH, AT(runner), 0, "/opt/gridspan/runner-aarch64",
     "Another build of the runner, for nodes with another kind of processor."},
    {"site.account_helper", KIND_PATH, AT(account_helper), 0,
     "/usr/libexec/gridspan/grid-account-helper",
     "Runs jobs under the local accounts that root has mapped. At first they run as the gateway."},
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
    {"manager.native_reservations", KIND_SWITCH, AT(native_reservations), ABLE_TO_QUEUE, "no",
     "Whether the manager holds the grid's reservations, if this account may reserve. At first "
     "yes."},
    {"rules.users", KIND_MEMBERS, LIVE(users), 0, "ada, ben",
     "If this or `accounts` is set, only the grid's users that they name get in. At first all do."},
    {"rules.accounts", KIND_MEMBERS, LIVE(accounts), 0, "physics",
     "The grid's accounts that get in."},
    {"rules.denied_users", KIND_MEMBERS, LIVE(denied_users), 0, "eve", "Those who never do."},
    {"rules.reservations", KIND_SWITCH, LIVE(reservations), 0, "no",
     "Whether the grid's users may reserve room here at all. At first yes."},
    {"rules.max_cpus", KIND_COUNT, LIVE(max_cpus), 0, "256",
     "For all grid jobs together, running or waiting here. At first no limit.", 1, INT32_MAX},
    {"rules.max_jobs", KIND_COUNT, LIVE(max_jobs), 0, "100", "Likewise.", 1, INT32_MAX},
    {"rules.max_waiting", KIND_COUNT, LIVE(max_waiting), 0, "2",
     "Grid jobs that may wait in the manager's queue for room. At first 2, or 0 without a manager.",
     0, INT32_MAX},
    {"rules.max_time", KIND_DURATION, LIVE(max_time_s), 0, "2d",
     "The longest job. At first the manager's limit.", 1},
    {"rules.hours", KIND_HOURS, LIVE(hours), 0, "Mon-Fri 18:00-08:00; Sat, Sun",
     "When jobs may start. At first always."},
    {"rules.time_zone", KIND_ZONE, LIVE(zone), 0, "Europe/Berlin",
     "For the hours. At first this machine's."},
    {"rules.spool_size", KIND_SIZE, LIVE(spool_mib), 0, "500G",
     "For the files of all grid jobs together. At first no limit.", 1},
    {"rules.max_output", KIND_SIZE, LIVE(output_mib), 0, "1G",
     "A job that prints more than this to stdout or to stderr is stopped.", 1},
    {"rules.calls_per_minute", KIND_COUNT, LIVE(calls_per_minute), ABLE_TO_QUEUE, "120",
     "The manager's commands that the gateway may run. At first no limit.", BUDGET_MIN_CALLS,
     1000000},
    {"retention.folders", KIND_DURATION, LIVE(folders_kept_s), 0, "30d",
     "How long a folder stays in the spool when no job needs it any more.", 1},
    {"retention.history", KIND_DURATION, LIVE(history_kept_s), 0, "365d",
     "How long the journal's lines about past jobs stay. Keep them longer than the centre's "
     "backups.",
     1},
    {"transfers.schemes", KIND_SCHEMES, LIVE(urls.schemes), 0, "https, s3, sftp",
     "Of the URLs that jobs may stage, or none. There are also http, ftp and ftps."},
    {"transfers.hosts", KIND_HOSTS, LIVE(urls.hosts), 0, "*.example.org, data.lab:8443",
     "If set, the only servers that those URLs and their redirects may name. At first any."},
    {"transfers.denied_hosts", KIND_HOSTS, LIVE(urls.denied_hosts), 0, "admin.example.org",
     "Those that they never may."},
    {"transfers.networks", KIND_NETWORKS, LIVE(urls.networks), 0, "10.1.0.0/16",
     "Addresses that are allowed although they are private, or this machine's. At first none."},
    {"transfers.denied_networks", KIND_NETWORKS, LIVE(urls.denied_networks), 0, "198.51.100.0/24",
     "Addresses that never are, such as public ones that only this machine can reach."},
    {"transfers.authorities", KIND_PATH, LIVE(url_authorities), 0, "/etc/pki/site-bundle.pem",
     "The certificates that HTTPS servers are checked against. At first the system's."},
    {"transfers.retries", KIND_COUNT, LIVE(url_retries), 0, "10",
     "How often in a row a transfer is tried again without getting further.", 0, 10000},
    {"transfers.cache_size", KIND_SIZE, AT(url_cache_mib), 0, "10G",
     "Downloads kept in this folder for their users' later jobs."},
    {"resources.features", KIND_FEATURES, LIVE(stock), 0, "avx512, cpu=epyc",
     "What jobs can ask for with --feature."},
    {"resources.script", KIND_WORDS, LIVE(script), 0, "/opt/site/grid-resources",
     "A command that prints lines of \"feature NAME[=VALUE]\" and \"counter NAME FREE [TOTAL]\"."},
    {"resources.script_interval", KIND_DURATION, LIVE(script_interval_s), 0, "1m",
     "How often it runs.", 1},
    {"resources.script_timeout", KIND_DURATION, LIVE(script_timeout_s), 0, "30s",
     "How long it may take.", 1},
    {"resources.script_lag", KIND_DURATION, LIVE(script_lag_s), 0, "1m",
     "How long a job runs before the script sees what it uses."},
};

struct config *config_new(const char *dir)
{
    struct config *config = g_new0(struct config, 1);

    config->dir = g_strdup(dir);
    config->adapter = &local_adapter;
    config->environment = g_new0(char *, 1);
    config->setup = g_new0(char *, 1);
    config->spool = g_build_filename(dir, "spool", NULL);
    config->cache_mib = 1024;
    config->url_cache_mib = 10 << 10;
    config->native_reservations = true;
    config->rules = rules_new();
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
    g_strfreev(config->setup);
    g_free(config->spool);
    g_free(config->runner);
    g_free(config->account_helper);

    g_clear_pointer(&config->rules, rules_free);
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

static bool parse_members(const char *text, GStrv *members, GError **error)
{
    g_auto(GStrv) items = g_strsplit_set(text, ";, \t", -1);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    for (char **item = items; *item; item++) {
        if (**item && !text_check_name(*item, error))
            return false;
        if (**item)
            g_strv_builder_add(names, *item);
    }
    *members = g_strv_builder_end(names);
    return (**members && g_strv_length(*members) <= SITE_MAX_NAMES / 2) ||
           fail(error, ERR_INVALID_INPUT, _("it must have from 1 to %d names"), SITE_MAX_NAMES / 2);
}

static bool parse_features(const char *text, struct stock *stock, GError **error)
{
    g_auto(GStrv) items = g_strsplit_set(text, ";, \t", -1);

    for (char **item = items; *item; item++)
        if (**item && !stock_add_feature(stock, *item, error))
            return false;
    return true;
}

static bool parse_zone(const char *text, GTimeZone **zone, GError **error)
{
    GTimeZone *found = zone_find(text, error);

    if (!found)
        return false;
    g_time_zone_unref(*zone);
    *zone = found;
    return true;
}

static bool check_ability(const struct config *config, unsigned needs, GError **error)
{
    return !(needs & ~config->adapter->abilities) ||
           fail(error, ERR_INVALID_INPUT, _("it does not apply to the adapter \"%s\""),
                config->adapter->name);
}

static bool apply(struct config *config, const struct setting *setting, const char *text,
                  GError **error)
{
    void *field =
        (setting->place.live ? (char *)config->rules : (char *)config) + setting->place.offset;

    if (!check_ability(config, setting->needs, error))
        return false;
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
    case KIND_WORDS:
        return g_shell_parse_argv(text, NULL, field, error);
    case KIND_MEMBERS:
        return parse_members(text, field, error);
    case KIND_FEATURES:
        return parse_features(text, field, error);
    case KIND_SCHEMES:
        return url_rules_parse(URL_SCHEMES, text, field, error);
    case KIND_HOSTS:
        return url_rules_parse(URL_HOSTS, text, field, error);
    case KIND_NETWORKS:
        return url_rules_parse(URL_NETWORKS, text, field, error);
    case KIND_HOURS:
        config->rules->hours = hours_parse(text, error);
        return config->rules->hours != NULL;
    case KIND_ZONE:
        return parse_zone(text, field, error);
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

static bool check_allowed(const struct config *config, char *const *partitions, GError **error)
{
    g_auto(GStrv) allowed =
        g_strsplit(config->manager.partition ? config->manager.partition : "", ",", -1);

    for (; *partitions; partitions++)
        if (!names_have(allowed, *partitions))
            return fail(error, ERR_INVALID_INPUT,
                        _("\"%s\" is not among those of `partition` in [manager]"), *partitions);
    return true;
}

/* QUEUE.partition or QUEUE.account. */
static bool add_route(struct config *config, const char *key, const char *text, GError **error)
{
    const char *dot = strrchr(key, '.');
    const bool charges = dot && g_ascii_strcasecmp(dot, ".account") == 0;
    g_autofree char *queue = g_strndup(key, dot ? dot - key : 0);
    g_autofree char *names = NULL;

    if (!charges && (!dot || g_ascii_strcasecmp(dot, ".partition") != 0))
        return fail(error, ERR_INVALID_INPUT, _("expected QUEUE.partition or QUEUE.account"));
    if (!check_ability(config, ABLE_TO_QUEUE, error) || !text_check_name(queue, error) ||
        !parse_names(text, &names, error))
        return false;
    struct route *route = rules_add_route(config->rules, queue);
    if (charges ? route->account != NULL : route->partitions != NULL)
        return fail(error, ERR_INVALID_INPUT, _("it is already set"));
    if (charges) {
        route->account = g_steal_pointer(&names);
        return !strchr(route->account, ',') ||
               fail(error, ERR_INVALID_INPUT, _("only one account can be charged"));
    }
    route->partitions = g_strsplit(names, ",", -1);
    return check_allowed(config, route->partitions, error);
}

static bool add_counter(struct config *config, const char *key, const char *text, GError **error)
{
    return stock_add_counter(&config->rules->stock, key, text, text, error);
}

static bool add_storage(struct config *config, const char *key, const char *text, GError **error)
{
    return storage_add_mount(&config->rules->places.storage, key, text, error);
}

static bool add_dataset(struct config *config, const char *key, const char *text, GError **error)
{
    return places_add_dataset(&config->rules->places, key, text, error);
}

static bool add_variable(struct config *config, const char *key, const char *text, GError **error)
{
    g_autofree char *variable = g_strconcat(key, "=", text, NULL);

    return config_add_variable(config, variable, error);
}

/* The key is only a label. */
static bool add_setup(struct config *config, G_GNUC_UNUSED const char *key, const char *text,
                      GError **error)
{
    const guint count = g_strv_length(config->setup);

    config->setup = g_renew(char *, config->setup, count + 2);
    config->setup[count] = g_strdup(text);
    config->setup[count + 1] = NULL;
    return check_plain(text, error);
}

static bool add_application(struct config *config, const char *key, const char *text,
                            GError **error)
{
    return installed_add(config->rules->installed, key, text, error);
}

static bool check_application(struct config *config, const char *key,
                              G_GNUC_UNUSED const char *text, GError **error)
{
    return installed_check_key(config->rules->installed, key, error);
}

static bool read_section(struct config *config, const char *section,
                         bool (*add)(struct config *, const char *, const char *, GError **),
                         GError **error)
{
    g_auto(GStrv) lines = settings_section(config->file, section);

    for (char **line = lines; *line; line++) {
        g_auto(GStrv) parts = g_strsplit(*line, "=", 2);
        g_autofree char *name = g_strconcat(section, ".", parts[0], NULL);
        if (!add(config, parts[0], parts[1], error)) {
            settings_blame(config->file, name, error);
            return false;
        }
    }
    return true;
}

/* Any other empty setting has its default, which for these would let everyone in. */
static bool check_not_empty(G_GNUC_UNUSED struct config *config, const char *key, const char *text,
                            GError **error)
{
    return *text || !names_have((char *[]){"users", "accounts", "schemes", "hosts", NULL}, key) ||
           fail(error, ERR_INVALID_INPUT, _("it names no one; to let all in, remove the line"));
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
    return read_section(config, "rules", check_not_empty, error) &&
           read_section(config, "transfers", check_not_empty, error) &&
           read_section(config, "queues", add_route, error) &&
           read_section(config, "counters", add_counter, error) &&
           read_section(config, "applications", add_application, error) &&
           read_section(config, "applications", check_application, error) &&
           read_section(config, "setup", add_setup, error) &&
           read_section(config, "storage", add_storage, error) &&
           read_section(config, "datasets", add_dataset, error) &&
           read_section(config, "environment", add_variable, error);
}

struct config *config_load(const char *dir, GError **error)
{
    static const char *const others[] = {MEMBERSHIP_SETTINGS, "queues.*",  "counters.*",
                                         "applications.*",    "storage.*", "datasets.*",
                                         "environment.*",     "setup.*",   NULL};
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

GStrv config_differences(const struct config *running, const struct config *read)
{
    static const char *const membership[] = {MEMBERSHIP_SETTINGS};
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    for (size_t i = 0; i < G_N_ELEMENTS(table) + G_N_ELEMENTS(membership); i++) {
        const bool own = i < G_N_ELEMENTS(table);
        const char *name = own ? table[i].name : membership[i - G_N_ELEMENTS(table)];
        if (!(own && table[i].place.live) &&
            g_strcmp0(settings_text(running->file, name), settings_text(read->file, name)) != 0)
            g_strv_builder_add(names, name);
    }
    if (!g_strv_equal((const char *const *)running->environment,
                      (const char *const *)read->environment))
        g_strv_builder_add(names, "[environment]");
    if (!g_strv_equal((const char *const *)running->setup, (const char *const *)read->setup))
        g_strv_builder_add(names, "[setup]");
    return g_strv_builder_end(names);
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
    places_template(&config->rules->places, text);
    g_string_append(text, "\n[applications]\n"
                          "# Which of `grid app list` are installed here, and what differs.\n"
                          "#calculix = yes\n#calculix.program.ccx = /opt/calculix/ccx_2.20\n"
                          "#openfoam/1912 = yes\n#openfoam.setup = module load openfoam\n");
    g_string_append(text, "\n[counters]\n"
                          "# Fixed amounts of what jobs use up, and ask for with --counter.\n"
                          "#matlab = 10\n#scratch = 2T\n");
    if (config->adapter->abilities & ABLE_TO_QUEUE)
        g_string_append(text,
                        "\n[queues]\n"
                        "# Where the jobs of one of the grid's queues go, and what is charged.\n"
                        "#scavenger.partition = spare\n#scavenger.account = grid-spare\n");
    g_string_append(text,
                    "\n[setup]\n"
                    "# Lines that bash runs before every job, in this order, under any labels.\n"
                    "#compilers = module load gcc/12\n");
    g_string_append(text, "\n[environment]\n"
                          "# Variables for the manager's commands. Jobs inherit them.\n");
    for (char **variable = config->environment; *variable; variable++)
        g_string_append_printf(text, "%s\n", *variable);
    return g_string_free(text, FALSE);
}
