/* The commands by which an admin steers a site: drain, evict, resume and reload. Each leaves a mark
 * in the gateway's folder, and waits until the gateway's status shows that it was obeyed. */
#include "gateway/commands.h"

#include "common/text.h"
#include "gateway/gateway.h"
#include "gateway/lease.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WAIT_STEP_US = 50000 };
#define CENTRE_PATIENCE (5 * G_TIME_SPAN_SECOND)
#define RELOAD_PATIENCE (30 * G_TIME_SPAN_SECOND)
#define EVICT_PATIENCE (2 * G_TIME_SPAN_MINUTE)

/* `user` is NULL for a command without --user. */
static char *parse(const struct command *command, int argc, char **argv, char **user,
                   GError **error)
{
    const GOptionEntry option = {
        "user", 0, 0, G_OPTION_ARG_FILENAME, user, N_("Only this user of the grid"), "NAME"};
    g_autofree char *dir = command_folder(command, argc, argv, user ? &option : NULL, NULL, error);

    if (dir && user && *user && !text_check_name(*user, error)) {
        error_recode(error, ERR_USAGE);
        return NULL;
    }
    return dir && folder_become_owner(dir, error) ? g_steal_pointer(&dir) : NULL;
}

static bool is_live(const char *dir)
{
    return lease_tenant(dir).tenancy == TENANCY_LIVE;
}

/* Pauses, and returns whether there is time left. */
static bool wait_until(int64_t deadline)
{
    g_usleep(WAIT_STEP_US);
    return g_get_monotonic_time() < deadline;
}

static void await_centre(const char *dir, bool draining)
{
    const int64_t deadline = g_get_monotonic_time() + CENTRE_PATIENCE;

    while (is_live(dir) && wait_until(deadline)) {
        g_autoptr(json_t) said = folder_read_status(dir);
        if (json_get_bool(said, "connected") && json_get_bool(said, "told_draining") == draining)
            return;
    }
    print_note(_("The centre will hear of it when the gateway next reaches it."));
}

int command_drain(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *dir = parse(command, argc, argv, NULL, error);

    if (!dir || !folder_set_mark(dir, FOLDER_DRAINING, true, error))
        return COMMAND_FAILED;
    print_note(_("The site takes no new jobs. Those that are here go on."));
    await_centre(dir, true);
    return EXIT_DONE;
}

static bool resume_user(const char *dir, const char *user, GError **error)
{
    g_auto(GStrv) evicted = folder_list_evicted(dir);

    if (!names_have(evicted, user))
        return fail(error, ERR_NOT_FOUND, _("\"%s\" was not evicted by name"), user);
    if (!folder_set_evicted(dir, user, false, error))
        return false;
    print_note(_("The jobs of \"%s\" are no longer evicted."), user);
    return true;
}

int command_resume(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *user = NULL;
    g_autofree char *dir = parse(command, argc, argv, &user, error);

    if (dir && user)
        return resume_user(dir, user, error) ? EXIT_DONE : COMMAND_FAILED;
    if (!dir || !folder_reopen(dir, error))
        return COMMAND_FAILED;
    print_note(_("The site takes jobs again."));
    await_centre(dir, false);
    return EXIT_DONE;
}

/* A gateway that calls no centre, and ends with this process. */
static pid_t start_stand_in(const char *dir)
{
    const pid_t child = fork();

    if (child != 0)
        return child;
    g_autoptr(GError) error = NULL;
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    struct config *config = config_load(dir, &error);
    if (!config || !gateway_run(config, GATEWAY_OFFLINE, &error))
        error_print(error);
    _exit(EXIT_DONE);
}

static bool has_seen(const json_t *said, const char *user)
{
    const json_t *users = json_object_get(said, "evicted");

    for (size_t i = 0; i < json_array_size(users); i++)
        if (g_strcmp0(json_string_value(json_array_get(users, i)), user) == 0)
            return true;
    return false;
}

static bool await_eviction(const char *dir, const char *user, pid_t *stand_in, GError **error)
{
    const int64_t deadline = g_get_monotonic_time() + EVICT_PATIENCE;

    for (;;) {
        g_autoptr(json_t) said = folder_read_status(dir);
        const bool seen = has_seen(said, user);

        if (seen && json_get_int(said, "evicting") == 0)
            return true;
        if (*stand_in > 0 && waitpid(*stand_in, NULL, WNOHANG) != 0)
            *stand_in = 0;
        if (*stand_in <= 0 && lease_tenant(dir).tenancy == TENANCY_NONE)
            return fail(error, ERR_WRONG_STATE, _("could not evict, since no gateway runs"));
        if (wait_until(deadline))
            continue;
        return seen ? fail(error, ERR_TIMED_OUT, _("%ld jobs have yet to leave"),
                           (long)json_get_int(said, "evicting"))
                    : fail(error, ERR_TIMED_OUT, _("the gateway does not answer"));
    }
}

int command_evict(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *user = NULL;
    g_autofree char *dir = parse(command, argc, argv, &user, error);
    const char *mark = user ? user : EVICTED_ALL;

    if (!dir || (!user && !folder_set_mark(dir, FOLDER_DRAINING, true, error)) ||
        !folder_set_evicted(dir, mark, true, error))
        return COMMAND_FAILED;
    pid_t stand_in = lease_tenant(dir).tenancy == TENANCY_NONE ? start_stand_in(dir) : 0;
    const bool done = await_eviction(dir, mark, &stand_in, error);

    if (stand_in > 0) {
        kill(stand_in, SIGTERM);
        waitpid(stand_in, NULL, 0);
    }
    if (!done) {
        error_detail(error, _("The eviction stands, and goes on whenever a gateway runs."));
        return COMMAND_FAILED;
    }
    if (user)
        print_note(_("No job of \"%s\" is left, and none is taken until \"grid-gateway resume "
                     "--user %s\"."),
                   user, user);
    else
        print_note(_("No grid job is left, and none is taken until \"grid-gateway resume\"."));
    return EXIT_DONE;
}

static bool await_reload(const char *dir, GError **error)
{
    const int64_t deadline = g_get_monotonic_time() + RELOAD_PATIENCE;

    if (!folder_set_mark(dir, FOLDER_RELOAD, true, error))
        return false;
    while (folder_has_mark(dir, FOLDER_RELOAD))
        if (!wait_until(deadline))
            return fail(error, ERR_TIMED_OUT, _("the gateway does not answer"));
    return true;
}

static bool check_map(const struct config *config, GError **error)
{
    owned(account_map) map = config->account_helper ? mapping_load(config, error) : NULL;

    return map || !config->account_helper;
}

int command_reload(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *dir = parse(command, argc, argv, NULL, error);

    if (!dir)
        return COMMAND_FAILED;
    const bool running = lease_tenant(dir).tenancy != TENANCY_NONE;
    owned(config) config = config_load(dir, error);
    const bool good = config && check_map(config, error);
    if (!good && running)
        g_prefix_error(error, _("the gateway keeps its old settings: "));
    if (!good || (running && !await_reload(dir, error)))
        return COMMAND_FAILED;

    g_autoptr(json_t) said = folder_read_status(dir);
    if (running && json_get_text(said, "settings_fault")) {
        error_set(error, ERR_INVALID_SETTINGS, "%s", json_get_text(said, "settings_fault"));
        return COMMAND_FAILED;
    }
    if (!running)
        print_note(_("The settings are good. No gateway runs."));
    else if (json_get_text(said, "needs_restart"))
        print_note(_("The settings are in force, but only a restart changes %s."),
                   json_get_text(said, "needs_restart"));
    else
        print_note(_("The settings are in force."));
    return EXIT_DONE;
}
