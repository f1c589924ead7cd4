/* getopt reads the words, from the same table as the directives. */
#include "cli/compat/sbatch_options.h"

#include "cli/compat/arguments.h"
#include "common/script/slurm_options.h"

#include <stdio.h>

enum { FIRST_LONG = 256 };

/* Each follows SBATCH_ or, for srun, SLURM_. */
static const struct {
    const char *variable;
    const char *option;
} variables[] = {
    {"ACCOUNT", "account"},
    {"ARRAY_INX", "array"},
    {"CLUSTERS", "clusters"},
    {"CONSTRAINT", "constraint"},
    {"CPUS_PER_GPU", "cpus-per-gpu"},
    {"DISTRIBUTION", "distribution"},
    {"ERROR", "error"},
    {"EXCLUSIVE", "exclusive"},
    {"EXPORT", "export"},
    {"GPUS", "gpus"},
    {"GPUS_PER_NODE", "gpus-per-node"},
    {"GPUS_PER_TASK", "gpus-per-task"},
    {"GRES", "gres"},
    {"HINT", "hint"},
    {"INPUT", "input"},
    {"JOB_NAME", "job-name"},
    {"MEM_PER_CPU", "mem-per-cpu"},
    {"MEM_PER_GPU", "mem-per-gpu"},
    {"MEM_PER_NODE", "mem"},
    {"NO_REQUEUE", "no-requeue"},
    {"OPEN_MODE", "open-mode"},
    {"OUTPUT", "output"},
    {"OVERCOMMIT", "overcommit"},
    {"PARTITION", "partition"},
    {"QOS", "qos"},
    {"REQUEUE", "requeue"},
    {"RESERVATION", "reservation"},
    {"SIGNAL", "signal"},
    {"TIMELIMIT", "time"},
    {"WAIT", "wait"},
    {"WCKEY", "wckey"},
};

/* What srun has and sbatch has not. Those that are honoured go to the srun inside the job. */
static const struct slurm_option step_options[] = {
    {"cpu-bind", 0, VALUE_REQUIRED},
    {"exact", 0, VALUE_NONE},
    {"kill-on-bad-exit", 'K', VALUE_OPTIONAL},
    {"label", 'l', VALUE_NONE},
    {"mpi", 0, VALUE_REQUIRED},
    {"unbuffered", 'u', VALUE_NONE},
    {"immediate", 'I', VALUE_OPTIONAL, REFUSED},
    {"jobid", 0, VALUE_REQUIRED, REFUSED},
    {"multi-prog", 0, VALUE_NONE, REFUSED},
    {"pty", 0, VALUE_NONE, REFUSED},
    {"wait", 'W', VALUE_REQUIRED, REFUSED},
    {"x11", 0, VALUE_OPTIONAL, REFUSED},
    {NULL},
};

static const char *const not_in_srun[] = {"array", "parsable", "wait", "wrap", NULL};

static bool are_rivals(const struct slurm_option *a, const struct slurm_option *b)
{
    static const char *const memories[] = {"mem", "mem-per-cpu", "mem-per-gpu", NULL};

    return a == b || (g_strv_contains(memories, a->name) && g_strv_contains(memories, b->name));
}

static const struct slurm_setting *setting_at(const struct command_line *line, guint index)
{
    return &g_array_index(line->settings, struct slurm_setting, index);
}

bool command_line_overrides(const struct command_line *line, const struct slurm_option *option)
{
    for (guint i = 0; i < line->settings->len; i++)
        if (are_rivals(setting_at(line, i)->option, option))
            return true;
    return false;
}

const char *command_line_value(const struct command_line *line, const char *name)
{
    for (guint i = 0; i < line->settings->len; i++)
        if (g_str_equal(setting_at(line, i)->option->name, name))
            return setting_at(line, i)->value ? setting_at(line, i)->value : "";
    return NULL;
}

/* Two kinds of memory on the command line both stay, for the reader to refuse. */
static void add_setting(struct command_line *line, struct slurm_setting setting)
{
    for (guint i = line->settings->len; i-- > 0;) {
        const struct slurm_setting *old = setting_at(line, i);

        if (old->line == setting.line ? old->option == setting.option
                                      : are_rivals(old->option, setting.option))
            g_array_remove_index(line->settings, i);
    }
    g_array_append_val(line->settings, setting);
}

static void read_variables(struct command_line *line, const GPtrArray *options, const char *prefix)
{
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        g_autofree char *name = g_strconcat(prefix, variables[i].variable, NULL);
        const char *value = g_getenv(name);

        for (guint k = 0; value && k < options->len; k++) {
            const struct slurm_option *option = options->pdata[k];
            const bool valued = option->value == VALUE_REQUIRED;

            if (g_str_equal(option->name, variables[i].option) &&
                (valued ? *value != '\0' : !g_str_equal(value, "0")))
                add_setting(
                    line, (struct slurm_setting){option, valued ? value : NULL, LINE_OF_VARIABLE});
        }
    }
}

static void print_help(const GPtrArray *options, enum submitter submitter)
{
    printf("Usage: %s [OPTIONS] %s [ARG]...\n", g_get_prgname(),
           submitter == SUBMITTER_SRUN ? "COMMAND" : "SCRIPT");
    for (guint i = 0; i < options->len; i++) {
        const struct slurm_option *option = options->pdata[i];

        if (option->treatment == HONOURED || option->reason == why_command ||
            option->reason == why_queue || option->reason == why_account ||
            g_str_equal(option->name, "parsable"))
            arguments_print_option(option->letter, option->name, option->value == VALUE_REQUIRED);
    }
    arguments_print_help_end();
}

static bool is_step_option(const struct slurm_option *option)
{
    for (const struct slurm_option *it = step_options; it->name; it++)
        if (it == option)
            return true;
    return false;
}

static bool take(struct command_line *line, const struct slurm_option *option, GError **error)
{
    if (!is_step_option(option))
        add_setting(line, (struct slurm_setting){option, optarg, LINE_OF_COMMAND});
    else if (option->treatment == REFUSED)
        return fail(error, ERR_UNSUPPORTED, _("--%s is not supported by Gridspan"), option->name);
    else
        g_ptr_array_add(line->step_options,
                        g_strconcat("--", option->name, optarg ? "=" : NULL, optarg, NULL));
    return true;
}

static bool read_words(struct command_line *line, const GPtrArray *options, int argc, char **argv,
                       GError **error)
{
    static const int arguments[] = {[VALUE_NONE] = no_argument,
                                    [VALUE_REQUIRED] = required_argument,
                                    [VALUE_OPTIONAL] = optional_argument};
    g_autofree struct option *longs = g_new0(struct option, options->len + 1);
    g_autoptr(GString) letters = g_string_new("+");

    for (guint i = 0; i < options->len; i++) {
        const struct slurm_option *option = options->pdata[i];

        longs[i] = (struct option){option->name, arguments[option->value], NULL,
                                   option->letter ? option->letter : FIRST_LONG + (int)i};
        if (option->letter)
            g_string_append_printf(letters, "%c%.*s", option->letter, longs[i].has_arg, "::");
    }
    for (int code; (code = arguments_next(argc, argv, letters->str, longs)) != -1;) {
        guint found = 0;

        while (found < options->len && longs[found].val != code)
            found++;
        if (found == options->len || !take(line, options->pdata[found], error))
            return false;
    }
    line->words = argv + optind;
    return true;
}

bool command_line_parse(enum submitter submitter, int argc, char **argv, struct command_line *line,
                        GError **error)
{
    const bool srun = submitter == SUBMITTER_SRUN;
    g_autoptr(GPtrArray) options = g_ptr_array_new();

    line->settings = g_array_new(FALSE, FALSE, sizeof(struct slurm_setting));
    line->step_options = g_ptr_array_new_with_free_func(g_free);
    for (const struct slurm_option *option = slurm_options; option->name; option++)
        if (!srun || !g_strv_contains(not_in_srun, option->name))
            g_ptr_array_add(options, (void *)option);
    read_variables(line, options, srun ? "SLURM_" : "SBATCH_");
    for (const struct slurm_option *option = step_options; srun && option->name; option++)
        g_ptr_array_add(options, (void *)option);
    if (!read_words(line, options, argc, argv, error))
        return false;
    if (command_line_value(line, "help") || command_line_value(line, "usage"))
        print_help(options, submitter);
    else if (command_line_value(line, "version"))
        arguments_print_version();
    else
        return true;
    exit(EXIT_SUCCESS);
}

void command_line_clear(struct command_line *line)
{
    g_array_unref(line->settings);
    g_ptr_array_unref(line->step_options);
}
