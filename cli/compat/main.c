/* The Slurm front ends: one program, which acts by the name that it is called by. */
#include "cli/compat/tool.h"
#include "common/language.h"

#include <stdio.h>

static const struct {
    const char *name;
    tool_main *run;
} tools[] = {
    {"sacct", sacct_main},     {"sacctmgr", sacctmgr_main}, {"sbatch", sbatch_main},
    {"scancel", scancel_main}, {"scontrol", scontrol_main}, {"sinfo", sinfo_main},
    {"squeue", squeue_main},   {"srun", srun_main},
};

static int run(int argc, char **argv, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++) {
        if (g_str_equal(tools[i].name, g_get_prgname())) {
            argv[0] = (char *)tools[i].name; /* getopt's messages begin with it */
            return tools[i].run(argc, argv, error);
        }
    }
    error_set(error, ERR_USAGE, _("call this program by the name of a Slurm command"));
    error_hint(error, _("The links beside it, such as sbatch, do so."));
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *name = g_path_get_basename(argc > 0 ? argv[0] : "");

    language_begin();
    language_only_on_terminal();
    g_set_prgname(name);

    int status = run(argc, argv, &error);
    if (!error && (fflush(stdout) != 0 || ferror(stdout))) {
        error_set_errno(&error, _("could not write the output"));
        status = EXIT_FAILURE;
    }
    if (error)
        tool_report(error);
    return status;
}
