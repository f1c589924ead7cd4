/* Handing over to the programs of the job's site. */
#include "cli/compat/allocation.h"

#include "common/front_ends.h"

#include <unistd.h>

static bool is_own_number(const char *id)
{
    return id && g_strcmp0(id, g_getenv("SLURM_JOB_ID")) == 0;
}

const char *allocation_federation_id(const char *id)
{
    return is_own_number(id) && g_getenv("GRID_JOB_ID") ? g_getenv("GRID_JOB_ID") : id;
}

/* slurmstepd sets this one, and Gridspan does not imitate it. */
static bool is_under_slurm(void)
{
    return g_getenv("SLURM_TASK_PID");
}

void allocation_ask_site(const char *id, char **argv)
{
    g_autofree char *real =
        is_own_number(id) && is_under_slurm() ? front_ends_bypass(argv[0], g_getenv("PATH")) : NULL;

    if (real)
        execv(real, argv);
}

bool allocation_exists(void)
{
    return g_getenv("GRID_JOB_ID") || g_getenv("SLURM_JOB_ID");
}

void allocation_launch(char **argv, GError **error)
{
    g_autofree char *program = g_getenv("GRID_SRUN") ? g_strdup(g_getenv("GRID_SRUN"))
                                                     : front_ends_bypass("srun", g_getenv("PATH"));

    if (!program || front_end_is(program)) {
        error_set(error, ERR_NOT_FOUND, _("cannot find the srun of this job's site"));
        return;
    }
    execv(program, argv);
    error_set_errno(error, _("cannot run %s"), program);
}
