/* `grid up`: starts whatever part of a private federation is down, making what does not exist. */
#include "cli/up/up.h"

#include "cli/up/apps.h"
#include "cli/up/centre.h"
#include "cli/up/part.h"
#include "cli/up/postgres.h"
#include "cli/up/restore.h"
#include "cli/up/sites.h"
#include "common/tree.h"

#include <signal.h>
#include <stdio.h>

static bool start_parts(const struct layout *layout, struct plan *plan, char *const *apps,
                        int backup, GError **error)
{
    if (backup >= 0 ? !restore_database(layout, plan, backup, error)
                    : !postgres_start(layout, error))
        return false;

    owned(http) http = centre_start(layout, plan, error);
    if (!http || !sites_start(layout, plan, http, backup >= 0, error))
        return false;
    for (; apps && *apps; apps++)
        if (!apps_install(layout, plan, http, *apps, error))
            return false;
    return true;
}

static bool stop_apis(const struct layout *layout, GError **error)
{
    owned(part) first = part_new(layout, api_names[PAIR_FIRST]);
    owned(part) standby = part_new(layout, api_names[PAIR_STANDBY]);

    return part_stop(first, SIGTERM, error) && part_stop(standby, SIGTERM, error);
}

static bool check_ports(const struct layout *layout, const struct plan *plan, GError **error)
{
    for (enum pair pair = PAIR_FIRST; pair <= plan_last_pair(plan); pair++) {
        owned(part) api = part_new(layout, api_names[pair]);

        if (!part_is_running(api) && !plan_check_port(plan, pair, error))
            return false;
    }
    return true;
}

/* The ports are checked before the plan is saved, so that a first choice can be corrected. */
static bool bring_up(struct layout *layout, struct plan *plan, char *const *apps, int backup,
                     GError **error)
{
    owned(part) postgres = part_new(layout, "postgres");
    g_autofree char *down = layout_down_command(layout);

    if (!check_ports(layout, plan, error) || !plan_save(plan, layout, error) ||
        !layout_prepare(layout, error))
        return false;
    if (start_parts(layout, plan, apps, backup, error))
        return true;
    if (part_is_running(postgres))
        print_note(_("The parts that did start are still running. To stop them: %s"), down);
    return false;
}

static void report(const struct layout *layout, const struct plan *plan, bool json)
{
    g_autofree char *url = plan_url(plan, PAIR_FIRST);
    g_autofree char *down = layout_down_command(layout);
    g_autofree char *config = g_shell_quote(layout->client_config);
    g_autoptr(json_t) result = json_pack("{so ss so}", "dir", json_from_text(layout->dir), "url",
                                         url, "config", json_from_text(layout->client_config));

    print_note(_("The federation is running at %s. To stop it: %s"), url, down);
    if (plan->standby)
        print_note(_("Its standby is on port %d. `grid admin status` says who leads."),
                   (int)plan->port + PAIR_STANDBY);
    if (plan->sites->len == 0)
        print_note(_("It has no site of its own. Add one with --site NAME:ADAPTER."));
    if (json)
        print_json(result);
    else
        printf("export GRID_CONFIG=%s\n", config);
}

int up_run(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *dir = NULL;
    g_autofree char *port = NULL;
    g_autofree char *listen = NULL;
    g_autofree char *restore = NULL;
    g_auto(GStrv) sites = NULL;
    g_auto(GStrv) site_env = NULL;
    g_auto(GStrv) apps = NULL;
    gboolean standby = false;
    bool json = false;
    const GOptionEntry options[] = {
        {"dir", 0, 0, G_OPTION_ARG_FILENAME, &dir,
         N_("Where it is kept (default: gridspan/up under XDG_DATA_HOME)"), "DIR"},
        {"port", 0, 0, G_OPTION_ARG_FILENAME, &port, N_("The API's port (default: a free one)"),
         "N"},
        {"listen", 0, 0, G_OPTION_ARG_FILENAME, &listen,
         N_("all lets other machines dial the API (default: as before, or loopback)"),
         "loopback|all"},
        {"site", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &sites,
         N_("Add a site: local, slurm, htcondor, gridengine, pbs or lsf (default: local:local)"),
         "NAME:ADAPTER[:CPUS]"},
        {"site-env", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &site_env,
         N_("Set a variable for the commands of a site's batch manager"), "NAME:KEY=VALUE"},
        {"app", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &apps,
         N_("Offer calculix, openfoam, mpi or a template's application, at one site or all"),
         "[SITE:]NAME|FILE"},
        {"standby", 0, 0, G_OPTION_ARG_NONE, &standby,
         N_("Add a second scheduler, and a second API on the next port"), NULL},
        {"restore", 0, 0, G_OPTION_ARG_FILENAME, &restore,
         N_("Start from a backup, in place of the present database"), "FILE"},
        {NULL},
    };
    const struct command_syntax syntax = {.options = options, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    auto_fd backup = arguments && restore ? restore_open(restore, error) : -1;

    if (!arguments || (restore && backup < 0))
        return COMMAND_FAILED;

    owned(plan) asked = plan_parse(port, listen, sites, site_env, error);
    owned(layout) layout = asked ? layout_open(dir, LAYOUT_CREATE, error) : NULL;
    owned(plan) plan = layout ? plan_load(layout, error) : NULL;
    const enum listening before = plan ? plan->listening : LISTEN_UNSAID;
    if (asked)
        asked->standby = standby;
    if (!plan || (restore && !restore_check_down(layout, error)) ||
        !plan_merge(plan, asked, error) ||
        (plan->listening != before && !stop_apis(layout, error)) ||
        !bring_up(layout, plan, apps, backup, error))
        return COMMAND_FAILED;
    if (restore)
        print_note(_("Work goes on when every site has told what it ran since the backup. "
                     "`grid admin recovery` shows it."));
    report(layout, plan, json);
    return EXIT_DONE;
}
