/* `grid-gateway check`: the harmless part of what a site must do, each failure with its remedy. It
 * needs no running gateway and disturbs none. Every check is reported, if only as skipped. */
#include "gateway/commands.h"

#include "common/units.h"
#include "gateway/binding.h"
#include "gateway/check_job.h"
#include "gateway/check_report.h"
#include "gateway/folder.h"
#include "gateway/inventory.h"
#include "gateway/mapping.h"
#include "security/membership.h"

#include <unistd.h>

enum { DEFAULT_PATIENCE_S = 120 };

struct check {
    struct check_report report;
    int64_t patience_s;
    const struct config *config;
    struct account *account;
    struct manager *manager; /* NULL unless it works, like the spool */
    struct spool *spool;
    struct capacity capacity;

    /* How far other clocks are ahead of this machine's, in ms. */
    bool centre_known;
    int64_t centre_ahead;
    int64_t node_ahead;
};

#define pass(check, name, ...) check_note(&(check)->report, name, CHECK_OK, NULL, __VA_ARGS__)
#define skip(check, name, why) check_note(&(check)->report, name, CHECK_SKIPPED, NULL, "%s", why)

static void check_account(struct check *check)
{
    if (geteuid() != 0)
        pass(check, "account", _("this is %s"), g_get_user_name());
    else
        check_note(&check->report, "account", CHECK_WARNING,
                   _("Give the gateway an account of its own, and check as that one."),
                   _("this is root, and so would the grid's jobs be"));
}

/* A map loads although accounts are missing, and with none left the helper is not even tried. */
static bool admits_all(const struct account_map *map, GError **error)
{
    bool admitted = true;

    for (char **name = account_map_locals(map); *name && admitted; name++) {
        struct local_account account;

        admitted = account_map_admit(map, *name, &account, error);
        g_free(account.groups);
    }
    return admitted;
}

static void check_map(struct check *check)
{
    g_autoptr(GError) error = NULL;
    owned(account_map) map = mapping_load(check->config, &error);
    const char *hint = _("Have root correct it, or remove `account_helper` from [site].");

    if (!map)
        check_fail(&check->report, "map", error, hint);
    else if (!admits_all(map, &error))
        check_note(&check->report, "map", CHECK_WARNING, hint, "%s", error->message);
    else
        pass(check, "map", _("%s is in order, and the helper works"), account_map_path(map));
}

static void check_centre(struct check *check)
{
    g_autoptr(GError) error = NULL;
    owned(http) http = membership_connect(check->config->file, &error);
    g_autoptr(json_t) caller =
        http ? http_json(http, "GET", "/v1/whoami", NULL, REPEAT_SAFE, &error) : NULL;

    if (!caller) {
        check_fail(&check->report, "centre", error,
                   error_is_transient(error)
                       ? _("Allow outgoing HTTPS to it, or set `proxy` or `via` in [federation].")
                       : _("Ask an operator for \"grid admin site invite\", and join again."));
        return;
    }
    struct reader in = reader_begin(caller, NULL);
    int64_t time = reader_time(&in, "time");
    check->centre_known = time != 0;
    check->centre_ahead = time - time_now();
    pass(check, "centre", _("%s knows the site as \"%s\""), json_get_text(caller, "url"),
         json_get_text(caller, "name"));
}

/* A gateway that has never run has yet to mark its spool. */
static bool find_spool(const struct check *check, GError **error)
{
    return folder_has_mark(check->config->dir, FOLDER_SPOOL_ID)
               ? binding_recall(check->account, check->config->dir, error)
               : spool_make(check->account, error);
}

static void check_spool(struct check *check)
{
    g_autoptr(GError) error = NULL;
    owned(spool) spool = find_spool(check, &error)
                             ? spool_open(check->account, check->config->runner, &error)
                             : NULL;

    if (!spool || !spool_check(spool, &error) || !spool_check_links(spool, &error)) {
        check_fail(&check->report, "spool", error,
                   _("Mount it or make room in it, or set `spool` in [site] to another folder that "
                     "this account can write."));
        return;
    }
    pass(check, "spool", _("%s has room and hard links"), check->config->spool);
    check->spool = g_steal_pointer(&spool);
}

static void check_datasets(struct check *check)
{
    const GArray *datasets = check->config->rules->places.datasets;

    for (size_t i = 0; datasets && i < datasets->len; i++) {
        const struct dataset *dataset = &g_array_index(datasets, struct dataset, i);
        g_autoptr(GError) error = NULL;

        if (inventory_check(dataset, &error))
            pass(check, "dataset", _("\"%s\" lies in %s"), dataset->name, dataset->folder);
        else
            check_fail(&check->report, "dataset", error,
                       _("Mount it, or correct its line in [datasets]."));
    }
}

/* Only the nodes need it, so it is offered all the same. */
static void check_storage(struct check *check)
{
    for (char **mount = check->config->rules->places.storage; mount && *mount; mount++) {
        const char *folder = strchr(*mount, '=') + 1;

        if (g_file_test(folder, G_FILE_TEST_IS_DIR))
            pass(check, "storage", _("%s is there"), folder);
        else
            check_note(&check->report, "storage", CHECK_WARNING,
                       _("If the nodes lack it too, correct its line in [storage]."),
                       _("this machine has no folder %s"), folder);
    }
}

static bool ask_everything(struct manager *manager, struct capacity *capacity, GError **error)
{
    const struct adapter *adapter = manager->adapter;
    g_autoptr(GArray) jobs = local_job_array_new();
    g_autoptr(GArray) reservations = site_reservation_array_new();

    return adapter->poll(manager, jobs, error) && adapter->nodes(manager, capacity, error) &&
           (!adapter->queue || adapter->queue(manager, &(struct local_queue){0}, error)) &&
           (!adapter->reservations || adapter->reservations(manager, reservations, error));
}

static void check_commands(struct check *check)
{
    const struct config *config = check->config;
    g_autoptr(GError) error = NULL;
    owned(manager) manager =
        manager_open(config->adapter, &config->manager, check->account, &error);

    if (!manager || !ask_everything(manager, &check->capacity, &error)) {
        check_fail(&check->report, "commands", error,
                   error_code(error) == ERR_INVALID_SETTINGS
                       ? _("Correct the section [manager] of the settings.")
                       : _("See that the manager is up. Its commands get only the variables in "
                           "[environment], so put PATH and whatever else they need there."));
        return;
    }
    pass(check, "commands", _("the adapter %s understands its manager"), config->adapter->name);
    check->manager = g_steal_pointer(&manager);
}

static void check_nodes(struct check *check)
{
    const GArray *nodes = check->capacity.nodes;
    unsigned up = 0;
    int64_t cpus = 0;

    for (unsigned i = 0; i < nodes->len; i++) {
        const struct node *node = &g_array_index(nodes, struct node, i);
        bool serves = node->state == NODE_UP || node->state == NODE_RESERVED;
        up += serves;
        cpus += serves ? node->total.cpus : 0;
    }
    check_note(&check->report, "nodes", up ? CHECK_OK : CHECK_FAILED,
               up ? NULL : _("Put them in service, or set another `partition` in [manager]."),
               _("%u of %u in service, with %ld CPUs"), up, nodes->len, (long)cpus);
}

static void check_reserving(struct check *check)
{
    const struct config *config = check->config;
    g_autoptr(GError) error = NULL;
    bool may;

    if (!config->adapter->may_reserve)
        skip(check, "reserve", _("the manager has no reservations"));
    else if (!config->native_reservations || !config->rules->reservations)
        skip(check, "reserve", _("the settings rule it out"));
    else if (!config->adapter->may_reserve(check->manager, &may, &error))
        check_fail(&check->report, "reserve", error,
                   _("Set `native_reservations = no` in [manager] to do without."));
    else if (may)
        pass(check, "reserve", _("this account may make reservations"));
    else
        check_note(&check->report, "reserve", CHECK_WARNING,
                   _("Make it an operator of the manager, or set `native_reservations = no` in "
                     "[manager]."),
                   _("this account may not reserve, so local jobs can take what the grid books"));
}

static const char *remedy(const struct check_job *job)
{
    const struct attempt *attempt = job->attempt;
    const char *log = job->log ? job->log : "";

    if (attempt->evidence.result.ending == ENDING_EXITED && attempt->status.exit_code > 0)
        return _("Mend the node. Jobs need /bin/bash, the usual commands on the PATH, room in "
                 "$TMPDIR, and whatever `probe` in [site] tests.");
    if (attempt->status.started_at)
        return _("Look for the job in the logs of the manager and the node.");
    if (attempt->sighting.presence == PRESENCE_HELD || attempt->sighting.presence == PRESENCE_STUCK)
        return _("Look at the manager's prolog and limits, and at the section [manager].");
    if (strstr(log, "write to the spool"))
        return _("Nodes must be able to write to the spool and make hard links there. Mount it "
                 "so, or set another `spool` in [site].");
    if (strstr(log, "cannot execute binary") || strstr(log, "Exec format"))
        return _("The nodes have another kind of processor. Set `runner` in [site] to a build for "
                 "it.");
    if (strstr(log, "Permission denied"))
        return _("Nodes must be able to run programs from the spool. Mount it without noexec.");
    return _("Most likely the nodes do not see the spool under this path. Set `spool` in [site] to "
             "a shared folder. Otherwise the login profile or the manager's prolog ends jobs.");
}

static struct check_job job_for(const struct check *check)
{
    return (struct check_job){check->config, check->manager, check->spool, &check->capacity};
}

static bool run_job(struct check *check, const char *name, struct check_job *job,
                    char *const *command, enum phase phase)
{
    g_autoptr(GError) error = NULL;

    if (!check_job_submit(job, command, &error))
        return check_fail(&check->report, name, error,
                          _("Correct `partition`, `account` and `options` in [manager], or let "
                            "this account submit."));
    if (check_job_await(job, phase, check->patience_s, &error))
        return true;
    return check_fail(&check->report, name, error,
                      _("If the site is busy, try again with a longer --timeout."));
}

static bool check_job(struct check *check)
{
    __attribute__((cleanup(check_job_end))) struct check_job job = job_for(check);

    if (!run_job(check, "job", &job, check->config->rules->probe, PHASE_ENDED))
        return false;
    const struct attempt_status *status = &job.attempt->status;
    g_autofree char *failure = probe_failure(status);
    if (failure) {
        check_note(&check->report, "job", CHECK_FAILED, remedy(&job), "%s", failure);
        return false;
    }
    check->node_ahead =
        status->started_at - CLAMP(status->started_at, job.submitted_at, job.seen_running_at);
    pass(check, "job", _("a probe job ran on %s, which sees the spool and makes hard links in it"),
         status->nodes ? status->nodes : "?");
    return true;
}

static void check_suspending(struct check *check)
{
    __attribute__((cleanup(check_job_end))) struct check_job job = job_for(check);
    g_autoptr(GError) error = NULL;

    if (!run_job(check, "suspend", &job, (char *[]){"sleep", "30", NULL}, PHASE_RUNNING))
        return;
    const struct adapter *adapter = check->manager->adapter;
    const char *token = job.attempt->order->token;
    if (adapter->suspend(check->manager, token, &error) &&
        adapter->resume(check->manager, token, &error))
        pass(check, "suspend", _("this account may suspend its jobs"));
    else
        check_fail(&check->report, "suspend", error,
                   _("Make it an operator of the manager, or set `suspend = no` in [manager]."));
}

static void describe_clock(GString *text, const char *whose, int64_t ahead)
{
    g_autofree char *length = format_duration((ABS(ahead) + 500) / 1000);

    if (ABS(ahead) <= CLOCK_TOLERANCE_MS)
        return;
    if (text->len)
        g_string_append(text, "; ");
    g_string_append_printf(text,
                           ahead > 0 ? _("%s clock is %s ahead of this machine's")
                                     : _("%s clock is %s behind this machine's"),
                           whose, length);
}

static void check_clocks(struct check *check)
{
    g_autoptr(GString) off = g_string_new(NULL);

    describe_clock(off, _("the centre's"), check->centre_known ? check->centre_ahead : 0);
    describe_clock(off, _("the manager's"), check->capacity.clock_ahead);
    describe_clock(off, _("the node's"), check->node_ahead);
    if (off->len)
        check_note(&check->report, "clock", CHECK_WARNING,
                   _("Run NTP on each machine. Reservations open on time all the same."), "%s",
                   off->str);
    else if (check->centre_known)
        pass(check, "clock", _("it agrees with the centre's"));
    else
        skip(check, "clock", _("the centre's time is not known"));
}

static void check_site(struct check *check)
{
    check_account(check);
    if (check->config->account_helper)
        check_map(check);
    check_centre(check);
    check_spool(check);
    check_storage(check);
    check_datasets(check);
    check_commands(check);
    if (check->manager) {
        check_nodes(check);
        check_reserving(check);
    } else {
        skip(check, "nodes", _("it needs the commands"));
        skip(check, "reserve", _("it needs the commands"));
    }
    bool runs_jobs = check->manager && check->spool && check_job(check);
    if (!check->manager || !check->spool)
        skip(check, "job", _("it needs the commands and the spool"));
    if (!check->config->manager.may_suspend)
        skip(check, "suspend", _("the settings do not ask the manager for it"));
    else if (runs_jobs)
        check_suspending(check);
    else
        skip(check, "suspend", _("it needs a job that runs"));
    check_clocks(check);
}

static void check_folder(struct check *check, const char *dir)
{
    g_autoptr(GError) error = NULL;
    owned(config) config = config_load(dir, &error);

    if (!config) {
        check_fail(&check->report, "settings", error, _("Correct it, and check again."));
        return;
    }
    pass(check, "settings", _("%s/%s is in order"), dir, FOLDER_SETTINGS);
    owned(account) account = account_new(config->spool, config->environment);
    g_autoptr(GArray) nodes = node_array_new();
    g_autoptr(GArray) partitions = partition_array_new();

    check->config = config;
    check->account = account;
    check->capacity = (struct capacity){nodes, .partitions = partitions};
    check_site(check);
    g_clear_pointer(&check->manager, manager_close);
    g_clear_pointer(&check->spool, spool_free);
}

int command_check(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *timeout = NULL;
    const GOptionEntry option = {
        "timeout", 0,
        0,         G_OPTION_ARG_FILENAME,
        &timeout,  N_("How long the probe job may wait for its start (default: 2m)"),
        "DURATION"};
    bool json = false;
    g_autofree char *dir = command_folder(command, argc, argv, &option, &json, error);
    g_autoptr(json_t) findings = json ? json_array() : NULL;
    struct check check = {{findings}, DEFAULT_PATIENCE_S};

    if (!dir || (timeout && !parse_duration(timeout, &check.patience_s, error)))
        return COMMAND_FAILED;
    check_folder(&check, dir);
    if (json)
        print_json(findings);
    return check.report.failed ? EXIT_REFUSED : EXIT_DONE;
}
