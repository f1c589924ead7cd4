/* Reads #SBATCH lines word by word, as getopt would, and then works out the request. */
#include "cli/script/slurm.h"

#include "cli/script/slurm_options.h"
#include "common/text.h"

/* A place among the words of one directive. */
struct cursor {
    int line;
    char *const *word;
    GString *written; /* the option and its value, for messages */
};

static void refuse_unknown(const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (const struct slurm_option *option = slurm_options; option->name; option++)
        g_ptr_array_add(names, (char *)option->name);
    g_ptr_array_add(names, NULL);

    const char *nearest = text_nearest(name, (const char *const *)names->pdata);
    error_set(error, ERR_INVALID_INPUT, _("sbatch has no such option"));
    if (nearest)
        error_hint(error, _("Did you mean --%s?"), nearest);
}

static const struct slurm_option *find_long(const char *name, GError **error)
{
    const struct slurm_option *found = NULL;
    const struct slurm_option *rival = NULL;

    for (const struct slurm_option *option = slurm_options; option->name; option++) {
        if (g_str_equal(option->name, name))
            return option;
        if (*name && g_str_has_prefix(option->name, name)) {
            rival = found;
            found = option;
        }
    }
    if (!found)
        refuse_unknown(name, error);
    else if (rival)
        error_set(error, ERR_INVALID_INPUT, _("this could be --%s or --%s"), rival->name,
                  found->name);
    return rival ? NULL : found;
}

static const struct slurm_option *find_short(char letter, GError **error)
{
    for (const struct slurm_option *option = slurm_options; option->name; option++) {
        if (option->letter == letter)
            return option;
    }
    error_set(error, ERR_INVALID_INPUT, _("sbatch has no such option"));
    return NULL;
}

static bool apply(struct slurm_header *header, const struct slurm_option *option, const char *value,
                  struct cursor *cursor, GError **error)
{
    struct script *script = header->script;
    const char *written;

    if (!value && option->value == VALUE_REQUIRED && cursor->word[1]) {
        value = *++cursor->word;
        g_string_append_printf(cursor->written, " %s", value);
    }
    if (script->caller && (value || option->value != VALUE_REQUIRED) &&
        script->caller->intercept(&(struct slurm_setting){option, value, cursor->line},
                                  script->caller->context))
        return true;
    if (option->value == VALUE_REQUIRED && (!value || (!*value && option->read)))
        return fail(error, ERR_INVALID_INPUT, _("a value is missing"));
    if (option->value == VALUE_NONE && value)
        return fail(error, ERR_INVALID_INPUT, _("this option takes no value"));

    header->remark = NULL;
    header->refusal = option->treatment == REFUSED ? _(option->reason) : NULL;
    if (option->read && !option->read(header, value, error))
        return false;

    written = cursor->written->str;
    if (header->refusal)
        directive_say(script, cursor->line, written, REFUSED, header->refusal);
    else if (header->remark)
        directive_say(script, cursor->line, written, HONOURED, header->remark);
    else if (option->treatment == PASSED_OVER)
        directive_say(script, cursor->line, written, PASSED_OVER, _(option->reason));
    if (option->reason == why_queue || option->reason == why_account)
        directive_name_home(script, option->reason == why_queue ? HOME_QUEUE : HOME_ACCOUNT,
                            cursor->line, value);
    return true;
}

static bool read_long(struct slurm_header *header, struct cursor *cursor, GError **error)
{
    const char *text = *cursor->word + strlen("--");
    const char *equals = strchr(text, '=');
    g_autofree char *name = g_strndup(text, strcspn(text, "="));
    const struct slurm_option *option = find_long(name, error);

    return option && apply(header, option, equals ? equals + 1 : NULL, cursor, error);
}

/* Letters without a value may share a word, as in -Hn4. */
static bool read_short(struct slurm_header *header, struct cursor *cursor, GError **error)
{
    for (const char *letter = *cursor->word + 1; *letter; letter++) {
        const struct slurm_option *option = find_short(*letter, error);

        if (!option)
            return false;
        if (option->value != VALUE_NONE)
            return apply(header, option, letter[1] ? letter + 1 : NULL, cursor, error);
        if (strchr(letter + 1, *letter))
            continue;
        if (!apply(header, option, NULL, cursor, error))
            return false;
    }
    return true;
}

static bool read_option(struct slurm_header *header, struct cursor *cursor, GError **error)
{
    const char *word = *cursor->word;

    if (g_str_has_prefix(word, "--"))
        return read_long(header, cursor, error);
    if (word[0] == '-' && word[1])
        return read_short(header, cursor, error);
    if (g_ascii_strcasecmp(word, "hetjob") == 0 || g_ascii_strcasecmp(word, "packjob") == 0)
        return fail(error, ERR_UNSUPPORTED, _("heterogeneous jobs are not supported"));
    error_set(error, ERR_INVALID_INPUT, _("expected an option"));
    error_hint(error,
               _("Use plain hyphens and spaces, not a word processor's. Quote a value that has "
                 "spaces, and put none around \"=\"."));
    return false;
}

static bool read_directive(struct slurm_header *header, const struct directive *directive,
                           GError **error)
{
    g_auto(GStrv) words = directive_split(directive, COMMENTS_ANYWHERE, error);
    g_autoptr(GString) written = g_string_new(NULL);

    if (!words)
        return false;
    for (struct cursor cursor = {directive->line, words, written}; *cursor.word; cursor.word++) {
        g_string_assign(written, *cursor.word);
        if (!read_option(header, &cursor, error)) {
            g_prefix_error(error, _("line %d: %s: "), directive->line, written->str);
            return false;
        }
    }
    return true;
}

static bool read_settings(struct slurm_header *header, const GArray *settings, GError **error)
{
    g_autoptr(GString) written = g_string_new(NULL);

    for (guint i = 0; i < settings->len; i++) {
        const struct slurm_setting *setting = &g_array_index(settings, struct slurm_setting, i);
        struct cursor cursor = {setting->line, (char *[]){"", NULL}, written};

        g_string_printf(written, setting->value ? "--%s=%s" : "--%s", setting->option->name,
                        setting->value);
        if (!apply(header, setting->option, setting->value, &cursor, error)) {
            g_prefix_error(error, "Invalid --%s specification: ", setting->option->name);
            return false;
        }
    }
    return true;
}

/* A script in another dialect keeps its own shape, unless the command line gives one. */
static bool decides_shape(const struct slurm_header *header)
{
    return header->script->spec->dialect == DIALECT_SLURM || header->min_nodes || header->tasks ||
           header->tasks_per_node || header->cpus_per_task || header->cpus_per_gpu;
}

static void settle_tasks(const struct slurm_header *header, struct request *request)
{
    int job_gpus = header->gpus[GPUS_PER_JOB];

    request->nodes = header->min_nodes;
    request->tasks = header->tasks;
    request->tasks_per_node = header->tasks_per_node;
    if (!request->nodes && job_gpus && header->gpus[GPUS_PER_NODE])
        request->nodes = (int)divide_up(job_gpus, header->gpus[GPUS_PER_NODE]);
    if (!request->tasks && job_gpus && header->gpus[GPUS_PER_TASK])
        request->tasks = (int)divide_up(job_gpus, header->gpus[GPUS_PER_TASK]);
    if (!request->tasks)
        request->tasks = saturate((int64_t)MAX(request->nodes, 1) * MAX(header->tasks_per_node, 1));

    if (header->min_nodes && header->tasks_per_node) {
        int needed = (int)divide_up(request->tasks, header->tasks_per_node);
        request->nodes = CLAMP(needed, header->min_nodes, header->max_nodes);
    }
    if (request->nodes > request->tasks) {
        g_ptr_array_add(header->script->notes,
                        g_strdup_printf(_("--nodes=%d is lowered to --ntasks=%d, as in Slurm."),
                                        request->nodes, request->tasks));
        request->nodes = request->tasks;
    }
}

/* A request has one kind of GPU count. Of several, the one that gives the most meets them all. */
static void settle_gpus(const struct slurm_header *header, struct request *request)
{
    struct request trial = *request;

    for (int scope = 0; scope < GPU_SCOPES; scope++) {
        trial.gpus_per = scope;
        trial.gpus = MAX(header->gpus[scope], scope == GPUS_PER_NODE ? header->gres_gpus : 0);
        if (request_gpus(&trial) > request_gpus(request)) {
            request->gpus = trial.gpus;
            request->gpus_per = trial.gpus_per;
        }
    }
}

static bool settle_cpus(const struct slurm_header *header, struct request *request, GError **error)
{
    request->cpus_per_task = MAX(header->cpus_per_task, 1);
    header->script->states_cpus =
        header->tasks || header->tasks_per_node || header->cpus_per_task || header->cpus_per_gpu;
    if (!header->cpus_per_gpu)
        return true;
    if (header->cpus_per_task)
        return fail(error, ERR_INVALID_INPUT, _("%s and %s exclude each other"), "--cpus-per-task",
                    "--cpus-per-gpu");
    if (!request->gpus)
        return fail(error, ERR_INVALID_INPUT, _("%s is given, but no GPU"), "--cpus-per-gpu");

    int64_t cpus = (int64_t)saturate(request_gpus(request)) * header->cpus_per_gpu;
    request->cpus_per_task = saturate(divide_up(cpus, request->tasks));
    return true;
}

static bool settle_memory(const struct slurm_header *header, struct request *request,
                          GError **error)
{
    static const char *const names[MEMORY_SCOPES] = {"--mem", "--mem-per-cpu", "--mem-per-gpu"};
    const char *stated = NULL;

    for (int scope = 0; scope < MEMORY_SCOPES; scope++) {
        if (!header->memory_stated[scope])
            continue;
        if (stated)
            return fail(error, ERR_INVALID_INPUT, _("%s and %s exclude each other"), stated,
                        names[scope]);
        if (scope == MEMORY_PER_GPU && !request->gpus)
            return fail(error, ERR_INVALID_INPUT, _("%s is given, but no GPU"), names[scope]);
        stated = names[scope];
        request->memory_mib = divide_up(header->memory_kib[scope], 1024);
        request->memory_per = scope;
        request->exclusive = request->exclusive || request->memory_mib == 0;
    }
    return true;
}

static void add_up(const struct slurm_header *header, const struct request *request)
{
    const int64_t kib = header->memory_kib[request->memory_per];
    const int64_t units = kib ? request_memory_mib(request) / request->memory_mib : 0;

    header->script->totals = (struct totals){request->nodes, request_cpus(request),
                                             mib_of_all(kib * 1024, units), request_gpus(request)};
}

bool slurm_read(struct script *script, const GArray *directives, GError **error)
{
    struct slurm_header header = {.script = script};
    struct request *request = &script->spec->request;

    for (guint i = 0; i < directives->len; i++) {
        if (!read_directive(&header, &g_array_index(directives, struct directive, i), error))
            return false;
    }
    if (script->caller && !read_settings(&header, script->caller->settings, error))
        return false;
    if (decides_shape(&header))
        settle_tasks(&header, request);
    settle_gpus(&header, request);
    if ((decides_shape(&header) && !settle_cpus(&header, request, error)) ||
        !settle_memory(&header, request, error) || !request_check(request, error))
        return false;
    add_up(&header, request);
    return true;
}
