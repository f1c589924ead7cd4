/* grid-metasched: the centre's commands. */
#include "common/command.h"
#include "common/log.h"
#include "common/tree.h"
#include "metasched/api/routes.h"
#include "metasched/api/server.h"
#include "metasched/scheduler/scheduler.h"
#include "metasched/setup.h"
#include "metasched/sim/sim.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>

enum { RETRY_MS = 250 };

#define TEXT_OPTION(name, target, description, argument)                                           \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_FILENAME, target, description, argument                           \
    }
#define SETUP_OPTIONS(setup)                                                                       \
    TEXT_OPTION("config", &(setup).config, N_("The centre's settings file"), "FILE"),              \
        TEXT_OPTION("database", &(setup).database, N_("The PostgreSQL database"), "URL")

static int print_invitation(json_t *made, bool json)
{
    g_autoptr(json_t) invitation = made;

    if (!invitation)
        return COMMAND_FAILED;
    if (json) {
        print_json(invitation);
        return EXIT_DONE;
    }
    printf("%s\n", json_get_text(invitation, "invitation"));
    print_note(_("This invitation is for \"%s\", and is good once. While the API runs, give it to "
                 "\"grid login\"."),
               json_get_text(invitation, "name"));
    return EXIT_DONE;
}

static int run_init(const struct command *command, int argc, char **argv, GError **error)
{
    auto_setup setup = {0};
    g_autofree char *url = NULL;
    g_autofree char *name = NULL;
    bool json;
    const GOptionEntry options[] = {
        SETUP_OPTIONS(setup),
        TEXT_OPTION("url", &url, N_("Where users and sites will reach the API"), "URL"),
        TEXT_OPTION("operator", &name, N_("The first operator's name (admin)"), "NAME"),
        {NULL},
    };
    g_auto(GStrv) arguments =
        command_parse(command, argc, argv, &(struct command_syntax){options, .json = &json}, error);

    if (arguments && (!setup.database || !url))
        error_set(error, ERR_USAGE, _("\"%s\" needs --database and --url"), g_get_prgname());
    if (*error)
        return COMMAND_FAILED;
    json_t *invitation = setup_init(&setup, url, name ? name : "admin", error);

    if (invitation && !json)
        print_note(_("Made the federation. Its settings are in \"%s\"."), setup.config);
    return print_invitation(invitation, json);
}

static int run_invite(const struct command *command, int argc, char **argv, GError **error)
{
    auto_setup setup = {0};
    bool json;
    const GOptionEntry options[] = {SETUP_OPTIONS(setup), {NULL}};
    g_auto(GStrv) arguments = command_parse(
        command, argc, argv, &(struct command_syntax){options, 1, 1, .json = &json}, error);

    if (!arguments || !setup_load(&setup, error))
        return COMMAND_FAILED;
    return print_invitation(setup_invite(&setup, arguments[0], error), json);
}

/* A descriptor that becomes readable at SIGTERM or SIGINT. Call it before any thread starts. */
static int open_stop(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

/* Waits for a database that is away. Returns false without an error if told to stop. */
static bool await_federation(struct store *store, struct federation *federation, int stop,
                             GError **error)
{
    for (bool first = true; first || poll(&(struct pollfd){stop, POLLIN}, 1, RETRY_MS) <= 0;
         first = false) {
        if (store_connect(store, error) && federation_open(store, federation, error))
            return true;
        if (!error_is_transient(*error))
            return false;
        g_autofree char *cause = error_summary(*error);

        if (first)
            log_warning(NULL, NULL, "waiting: %s", cause);
        g_clear_error(error);
    }
    return false;
}

enum service_kind { SERVICE_API, SERVICE_SCHEDULER };

static int run_service(enum service_kind kind, const struct command *command, int argc, char **argv,
                       GError **error)
{
    auto_setup setup = {0};
    auto_federation federation = {0};
    auto_fd stop = open_stop();
    const GOptionEntry own[] = {
        [SERVICE_API] = TEXT_OPTION("listen", &setup.listen, N_("Where to listen"), "HOST:PORT"),
        [SERVICE_SCHEDULER] =
            TEXT_OPTION("plugins", &setup.plugins, N_("The folder of the plugins"), "DIR"),
    };
    const GOptionEntry options[] = {
        SETUP_OPTIONS(setup),
        own[kind],
        {NULL},
    };
    g_auto(GStrv) arguments =
        command_parse(command, argc, argv, &(struct command_syntax){options}, error);
    owned(store) store =
        arguments && setup_load(&setup, error) ? store_new(setup.database, error) : NULL;

    if (store && await_federation(store, &federation, stop, error)) {
        store_disconnect(store);
        if (kind == SERVICE_API)
            server_run(setup.database, &federation, setup.listen, stop, error);
        else
            scheduler_run(store, setup.plugins, stop, error);
    }
    return *error ? COMMAND_FAILED : EXIT_DONE;
}

static int run_api(const struct command *command, int argc, char **argv, GError **error)
{
    return run_service(SERVICE_API, command, argc, argv, error);
}

static int run_scheduler(const struct command *command, int argc, char **argv, GError **error)
{
    return run_service(SERVICE_SCHEDULER, command, argc, argv, error);
}

static int run_routes(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(GStrv) arguments =
        command_parse(command, argc, argv, &(struct command_syntax){0}, error);
    g_autoptr(json_t) routes = routes_describe();

    if (arguments)
        print_json(routes);
    return arguments ? EXIT_DONE : COMMAND_FAILED;
}

static const struct command commands[] = {
    {"init", "--database URL --url URL", N_("Make a federation in an empty database"),
     "grid-metasched init --database postgresql:///grid --url https://grid.example.org:8443",
     run_init},
    {"api", "", N_("Serve users and sites, in the foreground"),
     "grid-metasched api --listen 0.0.0.0:8443", run_api},
    {"scheduler", "", N_("Place jobs on sites, in the foreground"), "grid-metasched scheduler",
     run_scheduler},
    {"sim", "--site TRACE:CPUS...",
     N_("Replay job traces through the scheduler, on a virtual clock"),
     "grid-metasched sim --site north.swf:100 --site south.swf.gz:240 --svg policies.svg\n"
     "grid-metasched sim --site north.swf:100 --set fairshare.half_life=1d --json",
     sim_run},
    {"invite", "USER", N_("Print an invitation, for an operator who is locked out"),
     "grid-metasched invite admin", run_invite},
    {"routes", "", N_("Print the API's routes and who may call them, as JSON"), NULL, run_routes},
    {NULL},
};

int main(int argc, char **argv)
{
    const struct command program = {.name = "grid-metasched",
                                    .summary = N_("The centre of a Gridspan federation"),
                                    .children = commands};

    return command_main(&program, argc, argv);
}
