/* grid-gateway: joins a site to a federation and runs its jobs. */
#include "gateway/commands.h"

static const struct command commands[] = {
    {"join", "INVITATION", N_("Join a federation, and write commented settings"),
     "grid-gateway join INVITATION --partition batch --spool /scratch/grid\n"
     "grid-gateway join INVITATION --adapter local --cpus 8",
     command_join},
    {"check", NULL, N_("Test the site with a probe job, and say how to mend what fails"),
     "grid-gateway check\ngrid-gateway check --timeout 30m", command_check},
    {"run", NULL, N_("Run the gateway in the foreground. Stopping it leaves jobs running"),
     "grid-gateway run 2>>gateway.log", command_run},
    {"start", NULL, N_("Start the gateway in the background, unless it runs here or elsewhere"),
     "*/5 * * * * $HOME/bin/grid-gateway start", command_start},
    {"stop", NULL, N_("Stop the gateway, on whichever machine it runs. Jobs go on"), NULL,
     command_stop},
    {"status", NULL, N_("Show whether the gateway runs and the site takes jobs"), NULL,
     command_status},
    {"jobs", NULL, N_("List the grid's jobs at this site"), NULL, command_jobs},
    {"drain", NULL, N_("Take no new jobs, and let those that are here finish"), NULL,
     command_drain},
    {"evict", NULL, N_("End the grid's jobs here at once, and take no more of them until resume"),
     "grid-gateway evict\ngrid-gateway evict --user eve", command_evict},
    {"resume", NULL, N_("Take jobs again, after drain or evict"), NULL, command_resume},
    {"reload", NULL, N_("Put the settings file in force, or say which line is at fault"), NULL,
     command_reload},
    {"app", "NAME[/VERSION]...", N_("Say that an application is installed here"),
     "grid-gateway app calculix openfoam/1912", command_app},
    {"window", .summary = N_("Declare times at which the grid keeps off some nodes, or all"),
     .children = window_commands},
    {"leave", NULL, N_("Leave the federation, once no job is here"),
     "grid-gateway drain; grid-gateway jobs; grid-gateway leave", command_leave},
    {NULL},
};

int main(int argc, char **argv)
{
    static const struct command program = {
        .name = "grid-gateway",
        .summary = N_("Connect a cluster or a machine to a Gridspan federation"),
        .children = commands,
    };

    return command_main(&program, argc, argv);
}
