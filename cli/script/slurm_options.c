/* The table of sbatch's options: each is honoured, passed over with a note, or refused. An option
 * is passed over only if the job computes the same without it. */
#include "cli/script/slurm_readers.h"

static const char why_home[] = N_("it belongs to the script's home cluster");
static const char why_queue[] =
    N_("it belongs to the script's home cluster; `grid submit --queue` chooses a queue here");
static const char why_account[] =
    N_("it belongs to the script's home cluster; `grid submit --account` chooses one here");
static const char why_mail[] = N_("Gridspan sends no mail");
static const char why_layout[] = N_("each site lays out tasks in its own way");
static const char why_tuning[] = N_("each site has its own setting");
static const char why_records[] = N_("Gridspan keeps no such record");
static const char why_chatter[] = N_("it changes nothing here");
static const char why_login[] = N_("every job gets its site's login environment");
static const char why_fresh[] = N_("output always goes to a new file");
static const char why_full_time[] = N_("the job gets its whole time limit");
static const char why_arrays[] = N_("arrays are not supported");
static const char why_dependencies[] = N_("dependencies are not supported");
static const char why_reservations[] =
    N_("it belongs to the script's home cluster; `grid submit --reservation` names one here");
static const char why_times[] = N_("start times and deadlines are not supported");
static const char why_features[] =
    N_("ask for a site's features with `grid submit --feature` instead");
static const char why_resources[] =
    N_("ask for a site's own counters with `grid submit --counter` instead");
static const char why_containers[] = N_("containers are not supported; start one in the script");
static const char why_variables[] = N_("give variables with --export or --env");
static const char why_identity[] = N_("the site chooses the account that runs a job");
static const char why_shape[] =
    N_("state the size with --nodes, --ntasks, --cpus-per-task and --gpus");
static const char why_input[] = N_("a job has no standard input; redirect it in the script");
static const char why_command[] = N_("it is for the command line of sbatch");

const struct slurm_option slurm_options[] = {
    {"account", 'A', VALUE_REQUIRED, PASSED_OVER, why_account},
    {"acctg-freq", 0, VALUE_REQUIRED, PASSED_OVER, why_tuning},
    {"array", 'a', VALUE_REQUIRED, REFUSED, why_arrays, sbatch_array},
    {"batch", 0, VALUE_REQUIRED, REFUSED, why_features},
    {"bb", 0, VALUE_REQUIRED, REFUSED, why_resources},
    {"bbf", 0, VALUE_REQUIRED, REFUSED, why_resources},
    {"begin", 'b', VALUE_REQUIRED, REFUSED, why_times},
    {"chdir", 'D', VALUE_REQUIRED, HONOURED, NULL, sbatch_chdir},
    {"cluster", 0, VALUE_REQUIRED, PASSED_OVER, why_home},
    {"cluster-constraint", 0, VALUE_REQUIRED, PASSED_OVER, why_home},
    {"clusters", 'M', VALUE_REQUIRED, PASSED_OVER, why_home},
    {"comment", 0, VALUE_REQUIRED, PASSED_OVER, why_records},
    {"constraint", 'C', VALUE_REQUIRED, REFUSED, why_features},
    {"container", 0, VALUE_REQUIRED, REFUSED, why_containers},
    {"container-id", 0, VALUE_REQUIRED, REFUSED, why_containers},
    {"contiguous", 0, VALUE_NONE, PASSED_OVER, why_layout},
    {"core-spec", 'S', VALUE_REQUIRED, PASSED_OVER, why_layout},
    {"cores-per-socket", 0, VALUE_REQUIRED, PASSED_OVER, why_layout},
    {"cpu-freq", 0, VALUE_REQUIRED, PASSED_OVER, why_tuning},
    {"cpus-per-gpu", 0, VALUE_REQUIRED, HONOURED, NULL, sbatch_cpus_per_gpu},
    {"cpus-per-task", 'c', VALUE_REQUIRED, HONOURED, NULL, sbatch_cpus_per_task},
    {"deadline", 0, VALUE_REQUIRED, REFUSED, why_times},
    {"delay-boot", 0, VALUE_REQUIRED, PASSED_OVER, why_tuning},
    {"dependency", 'd', VALUE_REQUIRED, REFUSED, why_dependencies, sbatch_dependency},
    {"distribution", 'm', VALUE_REQUIRED, PASSED_OVER, why_layout},
    {"error", 'e', VALUE_REQUIRED, HONOURED, NULL, sbatch_error},
    {"exclude", 'x', VALUE_REQUIRED, PASSED_OVER, why_home},
    {"exclusive", 0, VALUE_OPTIONAL, HONOURED, NULL, sbatch_exclusive},
    {"export", 0, VALUE_REQUIRED, HONOURED, NULL, sbatch_export},
    {"export-file", 0, VALUE_REQUIRED, REFUSED, why_variables},
    {"extra", 0, VALUE_REQUIRED, PASSED_OVER, why_records},
    {"extra-node-info", 'B', VALUE_REQUIRED, PASSED_OVER, why_layout},
    {"get-user-env", 0, VALUE_OPTIONAL, PASSED_OVER, why_login},
    {"gid", 0, VALUE_REQUIRED, REFUSED, why_identity},
    {"gpu-bind", 0, VALUE_REQUIRED, PASSED_OVER, why_layout},
    {"gpu-freq", 0, VALUE_REQUIRED, PASSED_OVER, why_tuning},
    {"gpus", 'G', VALUE_REQUIRED, HONOURED, NULL, sbatch_gpus},
    {"gpus-per-node", 0, VALUE_REQUIRED, HONOURED, NULL, sbatch_gpus_per_node},
    {"gpus-per-socket", 0, VALUE_REQUIRED, REFUSED, why_shape},
    {"gpus-per-task", 0, VALUE_REQUIRED, HONOURED, NULL, sbatch_gpus_per_task},
    {"gres", 0, VALUE_REQUIRED, HONOURED, NULL, sbatch_gres},
    {"gres-flags", 0, VALUE_REQUIRED, PASSED_OVER, why_layout},
    {"help", 'h', VALUE_NONE, REFUSED, why_command},
    {"hint", 0, VALUE_REQUIRED, PASSED_OVER, why_layout},
    {"hold", 'H', VALUE_NONE, HONOURED, NULL, sbatch_hold},
    {"ignore-pbs", 0, VALUE_NONE, PASSED_OVER, why_chatter},
    {"input", 'i', VALUE_REQUIRED, REFUSED, why_input},
    {"job-name", 'J', VALUE_REQUIRED, HONOURED, NULL, sbatch_job_name},
    {"kill-on-invalid-dep", 0, VALUE_REQUIRED, PASSED_OVER, why_chatter},
    {"licenses", 'L', VALUE_REQUIRED, REFUSED, why_resources},
    {"mail-type", 0, VALUE_REQUIRED, PASSED_OVER, why_mail},
    {"mail-user", 0, VALUE_REQUIRED, PASSED_OVER, why_mail},
    {"mcs-label", 0, VALUE_REQUIRED, PASSED_OVER, why_home},
    {"mem", 0, VALUE_REQUIRED, HONOURED, NULL, sbatch_mem},
    {"mem-bind", 0, VALUE_REQUIRED, PASSED_OVER, why_layout},
    {"mem-per-cpu", 0, VALUE_REQUIRED, HONOURED, NULL, sbatch_mem_per_cpu},
    {"mem-per-gpu", 0, VALUE_REQUIRED, HONOURED, NULL, sbatch_mem_per_gpu},
    {"mincpus", 0, VALUE_REQUIRED, REFUSED, why_shape},
    {"network", 0, VALUE_REQUIRED, PASSED_OVER, why_tuning},
    {"nice", 0, VALUE_OPTIONAL, HONOURED, NULL, sbatch_nice},
    {"no-kill", 'k', VALUE_OPTIONAL, PASSED_OVER, why_tuning},
    {"no-requeue", 0, VALUE_NONE, HONOURED, NULL, sbatch_no_requeue},
    {"nodefile", 'F', VALUE_REQUIRED, PASSED_OVER, why_home},
    {"nodelist", 'w', VALUE_REQUIRED, PASSED_OVER, why_home},
    {"nodes", 'N', VALUE_REQUIRED, HONOURED, NULL, sbatch_nodes},
    {"ntasks", 'n', VALUE_REQUIRED, HONOURED, NULL, sbatch_ntasks},
    {"ntasks-per-core", 0, VALUE_REQUIRED, PASSED_OVER, why_layout},
    {"ntasks-per-gpu", 0, VALUE_REQUIRED, REFUSED, why_shape},
    {"ntasks-per-node", 0, VALUE_REQUIRED, HONOURED, NULL, sbatch_ntasks_per_node},
    {"ntasks-per-socket", 0, VALUE_REQUIRED, PASSED_OVER, why_layout},
    {"oom-kill-step", 0, VALUE_OPTIONAL, PASSED_OVER, why_tuning},
    {"open-mode", 0, VALUE_REQUIRED, PASSED_OVER, why_fresh, sbatch_open_mode},
    {"output", 'o', VALUE_REQUIRED, HONOURED, NULL, sbatch_output},
    {"overcommit", 'O', VALUE_NONE, REFUSED, why_shape},
    {"oversubscribe", 's', VALUE_NONE, PASSED_OVER, why_layout},
    {"parsable", 0, VALUE_NONE, PASSED_OVER, why_chatter},
    {"partition", 'p', VALUE_REQUIRED, PASSED_OVER, why_queue},
    {"power", 0, VALUE_REQUIRED, PASSED_OVER, why_tuning},
    {"prefer", 0, VALUE_REQUIRED, PASSED_OVER, why_home},
    {"priority", 0, VALUE_REQUIRED, PASSED_OVER, why_home},
    {"profile", 0, VALUE_REQUIRED, PASSED_OVER, why_tuning},
    {"propagate", 0, VALUE_OPTIONAL, PASSED_OVER, why_tuning},
    {"qos", 'q', VALUE_REQUIRED, PASSED_OVER, why_queue},
    {"quiet", 'Q', VALUE_NONE, PASSED_OVER, why_chatter},
    {"reboot", 0, VALUE_NONE, PASSED_OVER, why_tuning},
    {"requeue", 0, VALUE_NONE, HONOURED, NULL, sbatch_requeue},
    {"reservation", 0, VALUE_REQUIRED, PASSED_OVER, why_reservations},
    {"resv-ports", 0, VALUE_OPTIONAL, REFUSED, why_resources},
    {"segment", 0, VALUE_REQUIRED, PASSED_OVER, why_layout},
    {"signal", 0, VALUE_REQUIRED, HONOURED, NULL, sbatch_signal},
    {"sockets-per-node", 0, VALUE_REQUIRED, PASSED_OVER, why_layout},
    {"spread-job", 0, VALUE_NONE, PASSED_OVER, why_layout},
    {"stepmgr", 0, VALUE_NONE, PASSED_OVER, why_tuning},
    {"switches", 0, VALUE_REQUIRED, PASSED_OVER, why_layout},
    {"tasks-per-node", 0, VALUE_REQUIRED, HONOURED, NULL, sbatch_ntasks_per_node},
    {"test-only", 0, VALUE_NONE, REFUSED, why_command},
    {"thread-spec", 0, VALUE_REQUIRED, PASSED_OVER, why_layout},
    {"threads-per-core", 0, VALUE_REQUIRED, PASSED_OVER, why_layout},
    {"time", 't', VALUE_REQUIRED, HONOURED, NULL, sbatch_time},
    {"time-min", 0, VALUE_REQUIRED, PASSED_OVER, why_full_time},
    {"tmp", 0, VALUE_REQUIRED, REFUSED, why_resources},
    {"tres-bind", 0, VALUE_REQUIRED, PASSED_OVER, why_layout},
    {"tres-per-task", 0, VALUE_REQUIRED, REFUSED, why_shape},
    {"uid", 0, VALUE_REQUIRED, REFUSED, why_identity},
    {"usage", 0, VALUE_NONE, REFUSED, why_command},
    {"use-min-nodes", 0, VALUE_NONE, PASSED_OVER, why_layout},
    {"verbose", 'v', VALUE_NONE, PASSED_OVER, why_chatter},
    {"version", 'V', VALUE_NONE, REFUSED, why_command},
    {"wait", 'W', VALUE_NONE, REFUSED, why_command},
    {"wait-all-nodes", 0, VALUE_REQUIRED, PASSED_OVER, why_tuning},
    {"wckey", 0, VALUE_REQUIRED, PASSED_OVER, why_home},
    {"workdir", 0, VALUE_REQUIRED, HONOURED, NULL, sbatch_chdir},
    {"wrap", 0, VALUE_REQUIRED, REFUSED, why_command},
    {NULL},
};
