/* The options of srun that a step can have where there is no Slurm. One that only tunes is passed
 * over, and any other that is not read here is refused. */
#include "gateway/runner/srun/srun.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

enum { TUNES = 256, GPUS, EXCLUSIVE, OVERLAP, EXPORT, MPI, OPEN_MODE, TASKS_PER_NODE };

static const char letters[] = "+A:B:c:C:D:e:G:i:J:k::K::lm:n:N:o:Op:q:Qr:st:uvw:W:x:";

static const struct option table[] = {
    {"account", required_argument, NULL, TUNES},
    {"chdir", required_argument, NULL, 'D'},
    {"comment", required_argument, NULL, TUNES},
    {"constraint", required_argument, NULL, TUNES},
    {"cores-per-socket", required_argument, NULL, TUNES},
    {"cpu-bind", required_argument, NULL, TUNES},
    {"cpu_bind", required_argument, NULL, TUNES},
    {"cpu-freq", required_argument, NULL, TUNES},
    {"cpus-per-task", required_argument, NULL, 'c'},
    {"distribution", required_argument, NULL, TUNES},
    {"error", required_argument, NULL, 'e'},
    {"exact", no_argument, NULL, EXCLUSIVE},
    {"exclude", required_argument, NULL, 'x'},
    {"exclusive", optional_argument, NULL, EXCLUSIVE},
    {"export", required_argument, NULL, EXPORT},
    {"external-launcher", no_argument, NULL, TUNES},
    {"extra-node-info", required_argument, NULL, TUNES},
    {"gpu-bind", required_argument, NULL, GPUS},
    {"gpus", required_argument, NULL, GPUS},
    {"gpus-per-node", required_argument, NULL, GPUS},
    {"gpus-per-task", required_argument, NULL, GPUS},
    {"gres", required_argument, NULL, GPUS},
    {"gres-flags", required_argument, NULL, TUNES},
    {"hint", required_argument, NULL, TUNES},
    {"input", required_argument, NULL, 'i'},
    {"job-name", required_argument, NULL, TUNES},
    {"kill-on-bad-exit", optional_argument, NULL, 'K'},
    {"label", no_argument, NULL, 'l'},
    {"mem", required_argument, NULL, TUNES},
    {"mem-bind", required_argument, NULL, TUNES},
    {"mem_bind", required_argument, NULL, TUNES},
    {"mem-per-cpu", required_argument, NULL, TUNES},
    {"mem-per-gpu", required_argument, NULL, TUNES},
    {"mpi", required_argument, NULL, MPI},
    {"network", required_argument, NULL, TUNES},
    {"no-kill", optional_argument, NULL, TUNES},
    {"nodelist", required_argument, NULL, 'w'},
    {"nodes", required_argument, NULL, 'N'},
    {"ntasks", required_argument, NULL, 'n'},
    {"ntasks-per-core", required_argument, NULL, TUNES},
    {"ntasks-per-node", required_argument, NULL, TASKS_PER_NODE},
    {"ntasks-per-socket", required_argument, NULL, TUNES},
    {"open-mode", required_argument, NULL, OPEN_MODE},
    {"output", required_argument, NULL, 'o'},
    {"overcommit", no_argument, NULL, 'O'},
    {"overlap", optional_argument, NULL, OVERLAP},
    {"oversubscribe", no_argument, NULL, TUNES},
    {"partition", required_argument, NULL, TUNES},
    {"propagate", optional_argument, NULL, TUNES},
    {"qos", required_argument, NULL, TUNES},
    {"quiet", no_argument, NULL, TUNES},
    {"relative", required_argument, NULL, 'r'},
    {"resv-ports", optional_argument, NULL, TUNES},
    {"sockets-per-node", required_argument, NULL, TUNES},
    {"tasks-per-node", required_argument, NULL, TASKS_PER_NODE},
    {"threads-per-core", required_argument, NULL, TUNES},
    {"time", required_argument, NULL, 't'},
    {"unbuffered", no_argument, NULL, TUNES},
    {"verbose", no_argument, NULL, TUNES},
    {"wait", required_argument, NULL, TUNES},
    {"whole", no_argument, NULL, TUNES},
    {NULL},
};

/* `ends` has the characters that may follow the number. */
static int read_number(const char *option, const char *text, int least, const char *ends)
{
    enum { MOST = 10000000 };
    char *end;
    long number = strtol(text, &end, 10);

    if (end == text || !strchr(ends, *end) || number < least || number > MOST)
        refuse("%s cannot be \"%s\"", option, text);
    return (int)number;
}

/* M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. */
static int read_time(const char *text)
{
    static const int units[] = {24 * 3600, 3600, 60, 1};
    size_t unit = strchr(text, '-') ? 0 : strchr(text, ':') != strrchr(text, ':') ? 1 : 2;
    int64_t seconds = 0;
    const char *at = strcasecmp(text, "unlimited") == 0 ? NULL : text;

    for (; at && unit < sizeof units / sizeof *units; unit++) {
        seconds += (int64_t)read_number("--time", at, 0, "-:") * units[unit];
        at = strpbrk(at, "-:");
        at += at != NULL;
    }
    if (at)
        refuse("--time cannot be \"%s\"", text);
    return seconds > INT32_MAX ? 0 : (int)seconds;
}

static const char *read_file(const char *text)
{
    return strcmp(text, "all") == 0 ? NULL : strcmp(text, "none") == 0 ? "/dev/null" : text;
}

static void read_shape(struct step_options *options, int option)
{
    if (option == 'n')
        options->tasks = read_number("--ntasks", optarg, 1, "");
    else if (option == 'N')
        options->nodes = read_number("--nodes", optarg, 1, "-");
    else if (option == 'c')
        options->cpus_per_task = read_number("--cpus-per-task", optarg, 1, "");
    else if (option == TASKS_PER_NODE)
        options->tasks_per_node = read_number("--ntasks-per-node", optarg, 1, "");
    else if (option == 'r')
        options->first_node = read_number("--relative", optarg, 0, "");
    else if (option == 'w')
        options->node_list = optarg;
    else if (option == 'x')
        options->excluded = optarg;
    else if (option == EXCLUSIVE || option == OVERLAP)
        options->exclusive = option == EXCLUSIVE;
    else if (option == 'O')
        options->overcommit = true;
    else if (option == GPUS || option == 'G')
        options->shares_gpus = true;
}

static void read_manner(struct step_options *options, int option)
{
    if (option == 'D')
        options->folder = optarg;
    else if (option == 'i')
        options->input = read_file(optarg);
    else if (option == 'o')
        options->output = read_file(optarg);
    else if (option == 'e')
        options->error = read_file(optarg);
    else if (option == OPEN_MODE)
        options->append = *optarg == 'a' || *optarg == 'A';
    else if (option == 'l')
        options->label = true;
    else if (option == 'K')
        options->kill_on_failure = !optarg || strcmp(optarg, "0") != 0;
    else if (option == 't')
        options->time_s = read_time(optarg);
    else if (option == EXPORT)
        options->export = optarg;
    else if (option == MPI)
        options->mpi = optarg;
}

void options_parse(struct step_options *options, int argc, char **argv)
{
    const char *cpus = getenv("SRUN_CPUS_PER_TASK");

    options->mpi = getenv("SLURM_MPI_TYPE");
    if (cpus && *cpus)
        options->cpus_per_task = read_number("SRUN_CPUS_PER_TASK", cpus, 1, "");
    opterr = 0;
    for (int word = optind, option; (option = getopt_long(argc, argv, letters, table, NULL)) >= 0;
         word = optind) {
        if (option == '?')
            refuse("%s is incomplete, or needs a real Slurm, which this site does not have",
                   argv[word]);
        read_shape(options, option);
        read_manner(options, option);
    }
    options->command = argv + optind;
    if (!*options->command)
        refuse("no command is given");
    for (char **word = options->command; *word; word++)
        if (strcmp(*word, ":") == 0)
            refuse("a step of several parts needs a real Slurm, which this site does not have");
}
