/* Starting, stopping and showing a site that has joined. They work while the centre is away. */
#include "gateway/commands.h"

#include "common/language.h"
#include "common/log.h"
#include "common/table.h"
#include "common/text.h"
#include "common/units.h"
#include "gateway/background.h"
#include "gateway/folder.h"
#include "gateway/gateway.h"
#include "gateway/lease.h"

#include <stdio.h>
#include <unistd.h>

enum { STOP_TRIES = 600, CONFIRM_WAIT_US = 50000 };

char *command_folder(const struct command *command, int argc, char **argv,
                     const GOptionEntry *option, bool *json, GError **error)
{
    g_autofree char *given = NULL;
    const GOptionEntry entries[] = {
        DIR_OPTION(&given), option ? *option : (GOptionEntry){NULL}, {NULL}};
    g_auto(GStrv) arguments =
        command_parse(command, argc, argv, &(struct command_syntax){entries, .json = json}, error);
    g_autofree char *dir = arguments ? folder_resolve(given) : NULL;

    return dir && folder_check_joined(dir, error) ? g_steal_pointer(&dir) : NULL;
}

static bool is_running(const char *dir)
{
    return lease_tenant(dir).tenancy != TENANCY_NONE;
}

bool command_await_end(const char *dir)
{
    for (int tries = 0; tries < STOP_TRIES && lease_tenant(dir).tenancy == TENANCY_LIVE; tries++)
        g_usleep(CONFIRM_WAIT_US);
    return !is_running(dir);
}

static bool run_in(const char *dir, GError **error)
{
    language_only_on_terminal();
    owned(config) config = config_load(dir, error);

    return config && gateway_run(config, GATEWAY_ONLINE, error);
}

int command_run(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *dir = command_folder(command, argc, argv, NULL, NULL, error);

    language_only_on_terminal();
    return dir && run_in(dir, error) ? EXIT_DONE : log_ending(error);
}

/* Only a terminal is told of success, since cron would mail it. */
int command_start(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *dir = command_folder(command, argc, argv, NULL, NULL, error);

    if (!dir || (!is_running(dir) && !background_start(dir, run_in, error)))
        return COMMAND_FAILED;
    const struct tenant tenant = lease_tenant(dir);
    if (isatty(STDERR_FILENO) && tenant.tenancy == TENANCY_LIVE)
        print_note(_("The gateway is process %d on %s."), (int)tenant.pid, tenant.host);
    else if (isatty(STDERR_FILENO) && tenant.tenancy == TENANCY_SILENT)
        print_note(_("The gateway on %s is silent. It can be replaced in %d s."), tenant.host,
                   (int)(LEASE_TIMEOUT_S - tenant.silent_s));
    return EXIT_DONE;
}

int command_stop(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *dir = command_folder(command, argc, argv, NULL, NULL, error);

    if (!dir || !folder_set_mark(dir, FOLDER_STOP, true, error))
        return COMMAND_FAILED;
    if (command_await_end(dir)) {
        print_note(_("The gateway is stopped. Jobs that are here go on."));
        return EXIT_DONE;
    }
    const struct tenant tenant = lease_tenant(dir);
    error_set(error, ERR_TIMED_OUT, _("the gateway, process %d on %s, does not answer"),
              (int)tenant.pid, tenant.host);
    error_detail(error, _("It will stop if it comes back."));
    return COMMAND_FAILED;
}

static json_t *describe_job(const char *token, const json_t *entry)
{
    const json_t *order = json_object_get(entry, "order");
    const json_t *spec = json_object_get(order, "spec");
    const json_t *request = json_object_get(spec, "request");
    const char *phase = json_get_text(entry, "phase");

    return json_pack(
        "{s:s?, s:I, s:s?, s:s?, s:s?, s:s, s:s?, s:I, s:o, s:s}", "id",
        json_get_text(order, "job"), "attempt", (json_int_t)json_get_int(order, "attempt"), "user",
        json_get_text(order, "user"), "local_account", json_get_text(entry, "local_account"),
        "name", json_get_text(spec, "name"), "phase", phase ? phase : phase_names[PHASE_PREPARING],
        "local_id", json_get_text(entry, "local_id"), "cpus",
        (json_int_t)json_get_int(request, "cpus"), "started_at",
        json_from_time(json_get_int(json_object_get(entry, "claim"), "started_at")), "token",
        token);
}

static json_t *read_jobs(const char *dir, GError **error)
{
    g_autofree char *journal_dir = g_build_filename(dir, FOLDER_JOURNAL, NULL);
    owned(journal) journal = journal_open(journal_dir, JOURNAL_READ, error);
    const char *token;
    json_t *entry;

    if (!journal)
        return NULL;
    json_t *jobs = json_array();
    json_object_foreach (journal_entries(journal), token, entry)
        if (!json_object_get(entry, "outcome"))
            json_array_append_new(jobs, describe_job(token, entry));
    return jobs;
}

static void print_jobs(const json_t *jobs)
{
    owned(table) table = table_new((const char *[]){_(">ID"), _("USER"), _("PHASE"), _("LOCAL ID"),
                                                    _(">CPUS"), _("STARTED"), _("NAME"), NULL});

    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        const char *started_at = json_get_text(job, "started_at");
        int64_t time;
        g_autofree char *started =
            started_at && parse_time(started_at, &time, NULL) ? format_local_time(time) : NULL;
        table_add(table, json_get_text(job, "id"));
        table_add(table, json_get_text(job, "user"));
        table_add_message(table, json_get_text(job, "phase"));
        table_add(table, json_get_text(job, "local_id"));
        table_add_printf(table, "%" G_GINT64_FORMAT, json_get_int(job, "cpus"));
        table_add(table, started);
        table_add(table, json_get_text(job, "name"));
    }
    table_print(table);
}

int command_jobs(const struct command *command, int argc, char **argv, GError **error)
{
    bool json = false;
    g_autofree char *dir = command_folder(command, argc, argv, NULL, &json, error);
    g_autoptr(json_t) jobs = dir ? read_jobs(dir, error) : NULL;

    if (!jobs)
        return COMMAND_FAILED;
    if (json)
        print_json(jobs);
    else
        print_jobs(jobs);
    if (json_array_size(jobs) > 0 && lease_tenant(dir).tenancy != TENANCY_LIVE)
        print_note(_("The gateway is not running, so this is what it last knew."));
    return EXIT_DONE;
}

static const char *site_state(const json_t *said, enum tenancy tenancy, bool draining)
{
    if (tenancy != TENANCY_LIVE)
        return tenancy == TENANCY_NONE ? "stopped" : "silent";
    if (!json_get_bool(said, "connected"))
        return "connecting";
    if (json_get_bool(said, "paused"))
        return "paused";
    if (json_get_bool(said, "quarantined"))
        return "quarantined";
    if (json_get_text(said, "problem"))
        return "unavailable";
    if (draining)
        return "draining";
    return json_get_text(said, "closed") ? "closed" : "up";
}

static void add_names(struct table *table, const json_t *names)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0; i < json_array_size(names); i++)
        g_string_append_printf(text, i ? ", %s" : "%s",
                               json_string_value(json_array_get(names, i)));
    table_add(table, text->str);
}

static void print_status(json_t *status)
{
    owned(table) table = table_new((const char *[]){"", "", NULL});
    const char *key;
    json_t *value;

    json_object_foreach (status, key, value) {
        if (json_is_null(value) || json_is_false(value) ||
            (json_is_array(value) && json_array_size(value) == 0))
            continue;
        g_autofree char *label = g_strdelimit(g_strdup(key), "_", ' ');
        table_add(table, translated(label));
        if (json_is_integer(value))
            table_add_printf(table, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        else if (json_is_array(value))
            add_names(table, value);
        else if (json_is_true(value))
            table_add_message(table, _("yes"));
        else if (g_str_equal(key, "state") || strchr(json_string_value(value), ' '))
            table_add_message(table, json_string_value(value));
        else
            table_add(table, json_string_value(value));
    }
    table_print(table);
}

/* What is amiss between the settings file and the gateway that said `now`; or NULL. */
static char *explain_settings(const char *dir, const json_t *now, const GError *fault)
{
    g_autofree char *digest = folder_settings_digest(dir);

    if (fault)
        return g_strdup_printf(now ? _("refused, and the earlier ones hold: %s") : _("refused: %s"),
                               fault->message);
    if (now && g_strcmp0(digest, json_get_text(now, "settings_digest")) != 0)
        return g_strdup(_("changed, and not in force until \"grid-gateway reload\""));
    if (json_get_text(now, "needs_restart"))
        return g_strdup_printf(_("only a restart changes %s"), json_get_text(now, "needs_restart"));
    return NULL;
}

static json_t *users_among(char *const *evicted)
{
    json_t *users = json_array();

    for (; *evicted; evicted++)
        if (!g_str_equal(*evicted, EVICTED_ALL))
            json_array_append_new(users, json_string(*evicted));
    return users;
}

int command_status(const struct command *command, int argc, char **argv, GError **error)
{
    bool json = false;
    g_autofree char *dir = command_folder(command, argc, argv, NULL, &json, error);
    g_autoptr(json_t) jobs = dir ? read_jobs(dir, error) : NULL;
    g_autoptr(GError) fault = NULL;

    if (!jobs)
        return COMMAND_FAILED;
    owned(config) config = config_load(dir, &fault);
    const struct tenant tenant = lease_tenant(dir);
    bool running = tenant.tenancy != TENANCY_NONE;
    bool draining = folder_has_mark(dir, FOLDER_DRAINING);
    g_auto(GStrv) evicted = folder_list_evicted(dir);
    g_autoptr(json_t) said = folder_read_status(dir);
    const json_t *now = tenant.tenancy == TENANCY_LIVE ? said : NULL;
    g_autofree char *settings = explain_settings(dir, now, fault);
    g_autoptr(json_t) status = json_pack(
        "{s:O?, s:s, s:O?, s:O?, s:b, s:b, s:o, s:o, s:O?, s:o, s:o, s:s?, s:s?, s:O?, s:O?,"
        " s:I, s:o, s:s?}",
        "site", json_object_get(said, "site"), "state", site_state(said, tenant.tenancy, draining),
        "problem", json_object_get(now, "problem"), "closed", json_object_get(now, "closed"),
        "draining", draining, "evicted_all", names_have(evicted, EVICTED_ALL), "evicted_users",
        users_among(evicted), "settings_problem", json_from_text(settings), "script_problem",
        json_object_get(now, "script_problem"), "host",
        json_from_text(running ? tenant.host : NULL), "pid",
        json_from_count(running ? tenant.pid : 0), "centre",
        config ? settings_text(config->file, "federation.url") : NULL, "adapter",
        config ? config->adapter->name : NULL, "cpus", json_object_get(now, "cpus"), "cpus_free",
        json_object_get(now, "cpus_free"), "jobs", (json_int_t)json_array_size(jobs), "spool",
        json_from_text(config ? config->spool : NULL), "limits",
        config ? config->adapter->limits : NULL);
    if (json)
        print_json(status);
    else
        print_status(status);
    return EXIT_DONE;
}
