/* What each option of sbatch does to the header. A repeat replaces the earlier value. */
#include "common/script/slurm_readers.h"

#include "common/script/slurm_values.h"
#include "common/units.h"

enum { DEFAULT_NICE = 100, DEFAULT_WARNING_S = 60, MAX_WARNING_S = 65535 };

static bool replace(char **field, char *value)
{
    g_free(*field);
    *field = value;
    return true;
}

bool sbatch_nodes(struct slurm_header *header, const char *value, GError **error)
{
    const char *dash = strchr(value + 1, '-');
    g_autofree char *min = dash ? g_strndup(value, dash - value) : g_strdup(value);

    if (!directive_read_count(min, REQUEST_MAX_NODES, &header->min_nodes, error) ||
        !directive_read_count(dash ? dash + 1 : min, REQUEST_MAX_NODES, &header->max_nodes, error))
        return false;
    if (header->max_nodes < header->min_nodes)
        return fail(error, ERR_INVALID_INPUT, _("the range ends before it begins"));
    if (header->max_nodes > header->min_nodes)
        header->remark = _("the job gets the fewest nodes of that range");
    return true;
}

bool sbatch_ntasks(struct slurm_header *header, const char *value, GError **error)
{
    return directive_read_count(value, REQUEST_MAX_CPUS, &header->tasks, error);
}

bool sbatch_ntasks_per_node(struct slurm_header *header, const char *value, GError **error)
{
    return directive_read_count(value, REQUEST_MAX_CPUS, &header->tasks_per_node, error);
}

bool sbatch_ntasks_per_gpu(struct slurm_header *header, const char *value, GError **error)
{
    return directive_read_count(value, REQUEST_MAX_CPUS, &header->tasks_per_gpu, error);
}

bool sbatch_cpus_per_task(struct slurm_header *header, const char *value, GError **error)
{
    return directive_read_count(value, REQUEST_MAX_CPUS, &header->cpus_per_task, error);
}

bool sbatch_cpus_per_gpu(struct slurm_header *header, const char *value, GError **error)
{
    return directive_read_count(value, REQUEST_MAX_CPUS, &header->cpus_per_gpu, error);
}

static bool read_memory(struct slurm_header *header, enum memory_scope scope, const char *value,
                        GError **error)
{
    if (!slurm_parse_memory(value, &header->memory_kib[scope], error))
        return false;
    header->memory_stated[scope] = true;
    if (header->memory_kib[scope] == 0)
        header->remark = _("the job takes its nodes whole, in order to have their memory");
    return true;
}

bool sbatch_mem(struct slurm_header *header, const char *value, GError **error)
{
    return read_memory(header, MEMORY_PER_NODE, value, error);
}

bool sbatch_mem_per_cpu(struct slurm_header *header, const char *value, GError **error)
{
    return read_memory(header, MEMORY_PER_CPU, value, error);
}

bool sbatch_mem_per_gpu(struct slurm_header *header, const char *value, GError **error)
{
    return read_memory(header, MEMORY_PER_GPU, value, error);
}

static int take_gpus(struct slurm_header *header, const struct slurm_gpus *gpus)
{
    if (gpus->typed)
        header->remark = _("the model is passed over, so the job may get any GPU");
    if (gpus->others)
        header->refusal = _("GPUs are the only generic resource that sites report");
    return gpus->count;
}

static bool read_gpus(struct slurm_header *header, enum gpu_scope scope, const char *value,
                      GError **error)
{
    struct slurm_gpus gpus;

    if (!slurm_parse_gpus(value, &gpus, error))
        return false;
    header->gpus[scope] = take_gpus(header, &gpus);
    return true;
}

bool sbatch_gpus(struct slurm_header *header, const char *value, GError **error)
{
    return read_gpus(header, GPUS_PER_JOB, value, error);
}

bool sbatch_gpus_per_node(struct slurm_header *header, const char *value, GError **error)
{
    return read_gpus(header, GPUS_PER_NODE, value, error);
}

bool sbatch_gpus_per_task(struct slurm_header *header, const char *value, GError **error)
{
    return read_gpus(header, GPUS_PER_TASK, value, error);
}

bool sbatch_gres(struct slurm_header *header, const char *value, GError **error)
{
    struct slurm_gpus gpus;

    if (!slurm_parse_gres(value, &gpus, error))
        return false;
    header->gres_gpus = take_gpus(header, &gpus);
    return true;
}

bool sbatch_time(struct slurm_header *header, const char *value, GError **error)
{
    int64_t seconds;

    if (!slurm_parse_time(value, &seconds, error))
        return false;
    directive_set_time(header->script, seconds);
    return true;
}

bool sbatch_exclusive(struct slurm_header *header, const char *value, GError **error)
{
    static const char *const scopes[] = {"user", "mcs", "topo", NULL};

    if (value && !g_strv_contains(scopes, value))
        return fail(error, ERR_INVALID_INPUT, _("expected user, mcs or topo"));
    header->script->spec->request.exclusive = true;
    return true;
}

bool sbatch_job_name(struct slurm_header *header, const char *value, G_GNUC_UNUSED GError **error)
{
    return replace(&header->script->spec->name, g_strdup(value));
}

bool sbatch_chdir(struct slurm_header *header, const char *value, G_GNUC_UNUSED GError **error)
{
    return replace(&header->script->folder, g_strdup(value));
}

static bool read_output(struct slurm_header *header, char **field, const char *value)
{
    header->remark = directive_remark_on_output(header->script, value);
    return replace(field, g_strdup(value));
}

bool sbatch_output(struct slurm_header *header, const char *value, G_GNUC_UNUSED GError **error)
{
    return read_output(header, &header->script->spec->stdout_name, value);
}

bool sbatch_error(struct slurm_header *header, const char *value, G_GNUC_UNUSED GError **error)
{
    return read_output(header, &header->script->spec->stderr_name, value);
}

/* Slurm reads only the first letter. */
bool sbatch_open_mode(struct slurm_header *header, const char *value, G_GNUC_UNUSED GError **error)
{
    header->script->spec->append_output = g_ascii_tolower(*value) == 'a';
    if (header->script->spec->append_output)
        header->remark = _("only a job in place adds to the file; `grid fetch` does not");
    return true;
}

bool sbatch_hold(struct slurm_header *header, G_GNUC_UNUSED const char *value,
                 G_GNUC_UNUSED GError **error)
{
    header->script->spec->hold = true;
    return true;
}

bool sbatch_requeue(struct slurm_header *header, G_GNUC_UNUSED const char *value,
                    G_GNUC_UNUSED GError **error)
{
    header->script->spec->requeue = true;
    return true;
}

bool sbatch_no_requeue(struct slurm_header *header, G_GNUC_UNUSED const char *value,
                       G_GNUC_UNUSED GError **error)
{
    header->script->spec->requeue = false;
    return true;
}

bool sbatch_nice(struct slurm_header *header, const char *value, GError **error)
{
    int64_t nice = DEFAULT_NICE;

    if (value && !parse_integer(value, -G_MAXINT, G_MAXINT, &nice, error))
        return false;
    header->script->spec->priority = (int)CLAMP(-nice, -SPEC_MAX_PRIORITY, SPEC_MAX_PRIORITY);
    return true;
}

bool sbatch_signal(struct slurm_header *header, const char *value, GError **error)
{
    struct spec *spec = header->script->spec;
    size_t flags = strspn(value, "BRbr");
    bool flagged = value[flags] == ':';
    g_autofree char *name = g_strdup(flagged ? value + flags + 1 : value);
    char *seconds = strchr(name, '@');

    if (seconds)
        *seconds++ = '\0';
    spec->warning_s = DEFAULT_WARNING_S;
    if (!parse_signal(name, &spec->warning_signal, error) ||
        (seconds && !parse_integer(seconds, 0, MAX_WARNING_S, &spec->warning_s, error)))
        return false;
    /* Without B: it is for srun's tasks, and would kill a script that does not expect it. */
    if (!flagged || strcspn(value, "Bb") >= flags) {
        header->remark = _("passed over, since only a signal to the script (B:) can be sent");
        spec->warning_signal = 0;
    }
    return true;
}

/* ALL is Slurm's default, so its author did not choose to send secrets to other people's sites. */
bool sbatch_export(struct slurm_header *header, const char *value, GError **error)
{
    g_auto(GStrv) items = g_strsplit(value, ",", SPEC_MAX_VARIABLES + 1);

    if (g_strv_length(items) > SPEC_MAX_VARIABLES)
        return fail(error, ERR_TOO_LARGE, _("more than %d variables"), SPEC_MAX_VARIABLES);
    g_strfreev(header->script->spec->env);
    header->script->spec->env = g_new0(char *, 1);
    for (char **item = items; *item; item++) {
        const char *remark = NULL;

        if (g_ascii_strcasecmp(*item, "ALL") == 0)
            remark = _("ALL is passed over; your environment travels only with "
                       "`grid submit --export all`");
        else if (!directive_matches("^(NONE|NIL)$", *item))
            remark = directive_set_variable(header->script, *item);
        if (remark)
            header->remark = remark;
    }
    return true;
}

/* Every job may begin now. */
bool sbatch_begin(struct slurm_header *header, const char *value, G_GNUC_UNUSED GError **error)
{
    if (directive_matches("^now(\\+0+[a-z]*)?$", value))
        header->refusal = NULL;
    return true;
}

/* Every job reads /dev/null. */
bool sbatch_input(struct slurm_header *header, const char *value, G_GNUC_UNUSED GError **error)
{
    if (directive_matches("^(/dev/null|none)$", value))
        header->refusal = NULL;
    return true;
}

/* Slurm is content with one event that it knows. */
bool sbatch_mail_type(struct slurm_header *header, const char *value, GError **error)
{
    static const struct {
        const char *pattern;
        unsigned occasions;
    } events[] = {
        {"\\b(BEGIN|ALL)\\b", OCCASION(BEGIN)},
        {"\\b(END|ALL)\\b", OCCASION(END)},
        {"\\b(FAIL|INVALID_DEPEND|ALL)\\b", OCCASION(FAIL)},
        {"\\bTIME_LIMIT\\b", OCCASION(TIMEOUT)},
        {"\\b(REQUEUE|ALL)\\b", OCCASION(REQUEUE)},
    };
    unsigned *occasions = &header->script->spec->notify.occasions;

    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        *occasions |= directive_matches(events[i].pattern, value) ? events[i].occasions : 0;
    if (directive_matches("\\bNONE\\b", value))
        *occasions = 0;
    if (directive_matches("ARRAY_TASKS", value))
        header->remark = _("an array is told of as a whole");
    if (directive_matches("TIME_LIMIT_|STAGE_OUT", value))
        header->remark = _("neither a part of the time limit nor a stage-out is told of");
    return directive_check_form("(^|,)(NONE|BEGIN|END|FAIL|REQUEUE|ALL|INVALID_DEPEND|STAGE_OUT|"
                                "TIME_LIMIT(_[589]0)?|ARRAY_TASKS)(,|$)",
                                value, _("events such as BEGIN, END and FAIL"), error);
}

bool sbatch_mail_user(struct slurm_header *header, const char *value, G_GNUC_UNUSED GError **error)
{
    header->remark = directive_mail_to(header->script, value);
    return true;
}

/* Slurm also takes the indices in brackets, as squeue prints them. */
bool sbatch_array(struct slurm_header *header, const char *value, GError **error)
{
    g_auto(GStrv) parts = directive_groups("^\\[([^]]*)\\](%.*)?$", value);
    g_autofree char *bare = parts ? g_strconcat(parts[1], parts[2], NULL) : g_strdup(value);

    return directive_read_array(header->script, bare, 0, error);
}

bool sbatch_dependency(struct slurm_header *header, const char *value, GError **error)
{
    struct script *script = header->script;
    g_autoptr(GArray) written = script_dependencies_new();

    script->singleton = false;
    g_array_set_size(script->dependencies, 0);
    g_array_set_size(script->spec->dependencies, 0);
    if (!slurm_parse_dependencies(value, written, error))
        return false;
    for (guint i = 0; i < written->len; i++) {
        const struct dependency *each = &g_array_index(written, struct dependency, i);
        const char *refusal = directive_depend(script, each->type, each->job);

        if (refusal)
            header->refusal = refusal;
    }
    if (strchr(value, '?'))
        header->refusal = _("a job waits for all of its dependencies, not for any one");
    return true;
}

bool sbatch_constraint(struct slurm_header *header, const char *value, G_GNUC_UNUSED GError **error)
{
    g_auto(GStrv) features = g_strsplit_set(value, "&,", REQUEST_MAX_NEEDS + 1);

    g_clear_pointer(&header->script->spec->request.features, g_strfreev);
    for (char **feature = features; *feature; feature++)
        if (!directive_need_feature(header->script, *feature))
            header->refusal = _(why_expression);
    return true;
}

bool sbatch_licenses(struct slurm_header *header, const char *value, GError **error)
{
    struct request *request = &header->script->spec->request;

    g_clear_pointer(&request->licences, g_array_unref);
    if (!strchr(value, '|'))
        return request_add_licences(request, value, error);
    header->refusal = _("a job holds all of its licences, not any one");
    return true;
}
