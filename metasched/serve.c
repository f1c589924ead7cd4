/* `api` and `scheduler`: the life of a service, from waiting for the database to a signal. */
#include "common/language.h"
#include "common/log.h"
#include "common/text.h"
#include "common/tree.h"
#include "metasched/api/server.h"
#include "metasched/commands.h"
#include "metasched/notifications/courier.h"
#include "metasched/pulse.h"
#include "metasched/scheduler/scheduler.h"
#include "metasched/setup.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

enum { RETRY_MS = 250 };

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

/* Waits for a database that is away. Returns NULL without an error if told to stop. */
static struct centre *await_centre(struct store *store, int stop, GError **error)
{
    for (bool first = true; !fd_await(stop, first ? 0 : RETRY_MS); first = false) {
        struct centre *centre = store_connect(store, error) ? centre_load(store, error) : NULL;

        store_disconnect(store);
        if (centre || !error_is_transient(*error))
            return centre;
        g_autofree char *cause = error_summary(*error);

        if (first)
            log_warning(NULL, NULL, "waiting: %s", cause);
        g_clear_error(error);
    }
    return NULL;
}

/* The server begins anew whenever the federation's URLs or authorities change. */
static void serve_api(struct store *store, const struct setup *setup, const struct centre *first,
                      int stop, GError **error)
{
    auto_fd listener = server_listen(first->urls[0], setup->listen, error);
    owned(pulse) pulse =
        listener >= 0 ? pulse_start(setup->database, SERVICE_API, setup->name, first->revision)
                      : NULL;
    G_GNUC_UNUSED owned(courier) courier =
        pulse ? courier_start(setup->database, &setup->outlets, first->urls[0]) : NULL;
    owned(centre) later = NULL;
    const struct public_files files = {setup->portal_certificate, setup->portal_key};
    eventfd_t changes;

    for (const struct centre *centre = first;
         pulse && centre &&
         server_run(setup->database, centre, files, listener, stop, pulse_changes(pulse), error);
         centre = later) {
        eventfd_read(pulse_changes(pulse), &changes);
        g_clear_pointer(&later, centre_free);
        later = await_centre(store, stop, error);
    }
}

static void serve_scheduler(struct store *store, const struct setup *setup, int stop,
                            GError **error)
{
    owned(pulse) pulse = pulse_start(setup->database, SERVICE_SCHEDULER, setup->name, 0);

    scheduler_run(store, setup->plugins, stop,
                  &(struct watchdog){pulse_note_progress, pulse, pulse_publish}, error);
    store_disconnect(store);
}

static int run_service(enum service_kind kind, const struct command *command, int argc, char **argv,
                       GError **error)
{
    auto_setup setup = {.sends = kind == SERVICE_API};
    auto_fd stop = open_stop();
    const GOptionEntry own[] = {
        [SERVICE_API] = TEXT_OPTION("listen", &setup.listen, N_("Where to listen"), "HOST:PORT"),
        [SERVICE_SCHEDULER] =
            TEXT_OPTION("plugins", &setup.plugins, N_("The folder of the plugins"), "DIR"),
    };
    const GOptionEntry options[] = {
        SETUP_OPTIONS(setup),
        own[kind],
        TEXT_OPTION("name", &setup.name, N_("For `grid admin status` (default: SERVICE@HOST)"),
                    "NAME"),
        {NULL},
    };
    g_auto(GStrv) arguments =
        command_parse(command, argc, argv, &(struct command_syntax){options}, error);

    language_only_on_terminal();
    if (!arguments || (setup.name && !text_check_name(setup.name, error)) ||
        !setup_load(&setup, error))
        return log_ending(error);
    if (!setup.name)
        setup.name = g_strconcat(command->name, "@", g_get_host_name(), NULL);
    owned(store) store = store_new(setup.database, error);
    owned(centre) centre = store ? await_centre(store, stop, error) : NULL;

    if (centre && kind == SERVICE_API)
        serve_api(store, &setup, centre, stop, error);
    else if (centre)
        serve_scheduler(store, &setup, stop, error);
    return log_ending(error);
}

int run_api(const struct command *command, int argc, char **argv, GError **error)
{
    return run_service(SERVICE_API, command, argc, argv, error);
}

int run_scheduler(const struct command *command, int argc, char **argv, GError **error)
{
    return run_service(SERVICE_SCHEDULER, command, argc, argv, error);
}
