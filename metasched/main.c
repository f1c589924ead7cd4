/* grid-metasched: the centre's commands. */
#include "metasched/api/routes.h"
#include "metasched/commands.h"
#include "metasched/sim/sim.h"

static int run_routes(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(GStrv) arguments =
        command_parse(command, argc, argv, &(struct command_syntax){0}, error);
    g_autoptr(json_t) routes = routes_describe();

    if (arguments)
        print_json(routes);
    return arguments ? EXIT_DONE : COMMAND_FAILED;
}

static const struct command authority_commands[] = {
    {"list", "", N_("List the authorities, and who still depends on a replaced one"),
     "grid-metasched authority list", run_authority_list},
    {"replace", "", N_("Make a new authority, to which users and sites move by themselves"),
     "grid-metasched authority replace", run_authority_replace},
    {"retire", "", N_("Stop trusting the authorities that were replaced"),
     "grid-metasched authority retire", run_authority_retire},
    {NULL},
};

static const struct command commands[] = {
    {"init", "--database URL --url URL", N_("Make a federation in an empty database"),
     "grid-metasched init --database postgresql:///grid --url https://grid.example.org:8443",
     run_init},
    {"api", "", N_("Serve users and sites, in the foreground"),
     "grid-metasched api --listen 0.0.0.0:8443", run_api},
    {"scheduler", "", N_("Place jobs on sites, or stand by to, in the foreground"),
     "grid-metasched scheduler", run_scheduler},
    {"sim", "--site TRACE:CPUS...",
     N_("Replay job traces through the scheduler, on a virtual clock"),
     "grid-metasched sim --site north.swf:100 --site south.swf.gz:240 --svg policies.svg\n"
     "grid-metasched sim --site north.swf:100 --set fairshare.half_life=1d --json",
     sim_run},
    {"backup", "FILE", N_("Save all that the centre knows, while it runs"),
     "grid-metasched backup /srv/backups/grid.backup", run_backup},
    {"restore", "FILE", N_("Fill an empty database from a backup"),
     "grid-metasched restore grid.backup --database postgresql:///grid", run_restore},
    {"recover", "", N_("Compare with the sites, after the database was put back by other means"),
     "grid-metasched recover", run_recover},
    {"invite", "USER", N_("Print an invitation, for an operator who is locked out"),
     "grid-metasched invite admin", run_invite},
    {"url", "[URL]...", N_("Show or replace the URLs at which users and sites reach the API"),
     "grid-metasched url https://new.example.org:8443 https://old.example.org:8443", run_url},
    {"authority", NULL, N_("Replace the federation's certificate authority"),
     "grid-metasched authority replace", .children = authority_commands},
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
