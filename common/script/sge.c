/* The options of Grid Engine's qsub, and what becomes of each. */
#include "common/script/sge.h"

#include "common/units.h"

enum { MAX_RESOURCES = 1000 };

/* 0 means "not stated". */
struct sge_header {
    struct reading reading;
    bool soft; /* resources are wishes, until -hard */
    bool joined;
    bool spreads; /* the slots may lie on several hosts */
    int slots;
    int gpus;
    int most_running;
    int64_t slot_bytes;
    int64_t other_slot_bytes; /* by the names that sites have besides h_vmem */
    int64_t soft_time_s;
    int first_line;
};

static struct sge_header *header_of(struct reading *reading)
{
    return (struct sge_header *)reading;
}

static bool read_time(const char *text, int64_t *seconds, GError **error)
{
    static const int units[] = {3600, 60, 1};

    *seconds = 0;
    if (directive_matches("^infinity$", text))
        return true;
    if (directive_matches("^([0-9]+|[0-9]*:[0-9]*:[0-9]*)$", text))
        return directive_read_clock(text, strchr(text, ':') ? units : units + 2, seconds, error);
    error_set(error, ERR_INVALID_INPUT, _("not a time as Grid Engine writes it"));
    error_hint(error, _("Write seconds or H:MM:SS, such as 2:00:00."));
    return false;
}

static bool read_size(const char *text, int64_t *bytes, GError **error)
{
    g_auto(GStrv) size = directive_groups("^([0-9]+\\.?[0-9]*|\\.[0-9]+)([kmgt]?)$", text);

    *bytes = 0;
    if (directive_matches("^infinity$", text))
        return true;
    if (size)
        return directive_read_bytes(
            size[1], directive_unit(size[2], g_ascii_isupper(*size[2]) ? 1024 : 1000), bytes,
            error);
    error_set(error, ERR_INVALID_INPUT, _("\"%s\" is not a size as Grid Engine writes it"), text);
    error_hint(error, _("Write a number with K, M or G, such as 4G."));
    return false;
}

static bool read_resource(struct sge_header *header, const char *item, const char *name,
                          const char *value, GError **error)
{
    struct reading *reading = &header->reading;
    const char *text = value ? value : "";
    int64_t seconds;

    if (g_str_equal(name, "h_rt")) {
        if (!read_time(text, &seconds, error))
            return false;
        directive_set_time(reading->script, seconds);
        return true;
    }
    if (g_str_equal(name, "h_vmem"))
        return read_size(text, &header->slot_bytes, error);
    if (g_str_equal(name, "s_rt"))
        return read_time(text, &header->soft_time_s, error) &&
               reading_say(reading, item, HONOURED,
                           _("it is the time limit if there is no h_rt, and sends no signal"));
    if (directive_matches("^(mem|[rt]mem|memory|m?f|vf|m_mem_free|mem_free|mem_req|mem_per_core|"
                          "ram_free|virtual_free|s_vmem|[hs]_rss|[hs]_data)$",
                          name))
        return read_size(text, &header->other_slot_bytes, error) &&
               reading_say(reading, item, HONOURED,
                           _("it is the memory of each slot, if there is no h_vmem"));
    if (directive_matches("^(n?gpus?|gpu_card|num_gpus?)$", name)) {
        header->gpus = !directive_matches("^(0|false)$", text);
        return !header->gpus || !value || directive_matches("^true$", text) ||
               directive_read_count(text, REQUEST_MAX_GPUS, &header->gpus, error);
    }
    if (directive_matches("^excl(usive)?$", name)) {
        reading->script->spec->request.exclusive = !directive_matches("^(0|false)$", text);
        return true;
    }
    if (directive_matches("^(h|hostname|q|qname|a|arch|num_proc|mem_total|slots)$", name))
        return reading_say(reading, item, PASSED_OVER, _(why_home));
    if (directive_matches("^[hs]_(cpu|core|stack|fsize)$", name))
        return reading_say(reading, item, PASSED_OVER, _(why_tuning));
    return reading_need(reading, name, value, error);
}

static bool read_resources(struct reading *reading, const char *list, GError **error)
{
    g_auto(GStrv) items = flag_items(list);

    if (header_of(reading)->soft)
        return reading_say(reading, NULL, PASSED_OVER, _("after -soft it is only a wish"));
    if (g_strv_length(items) > MAX_RESOURCES)
        return fail(error, ERR_TOO_LARGE, _("more than %d resources"), MAX_RESOURCES);
    for (char **item = items; *item; item++) {
        g_auto(GStrv) halves = directive_groups("^([a-z][\\w.-]*)(?:=(.+))?$", *item);

        if (!halves)
            return fail(error, ERR_INVALID_INPUT, _("expected NAME=VALUE, not \"%s\""), *item);
        if (!read_resource(header_of(reading), *item, halves[1], *halves[2] ? halves[2] : NULL,
                           error))
            return false;
    }
    return true;
}

/* How an environment spreads is known only at home. Threads that were spread would run wrongly in
 * silence, so the slots stay together unless its name speaks of MPI. */
static bool read_environment(struct reading *reading, const char *name, GError **error)
{
    struct sge_header *header = header_of(reading);
    const char *slots = reading_take(reading);
    g_auto(GStrv) range =
        slots ? directive_groups("^(?=-?[0-9])([0-9]*)(?:(-)([0-9]*))?(,[0-9,-]+)?$", slots) : NULL;
    int most = REQUEST_MAX_CPUS;

    if (!range)
        return fail(error, ERR_INVALID_INPUT, _("expected a name and a number of slots"));
    if (!directive_read_count(*range[1] ? range[1] : "1", REQUEST_MAX_CPUS, &header->slots,
                              error) ||
        (*range[3] && !directive_read_count(range[3], REQUEST_MAX_CPUS, &most, error)))
        return false;
    if (most < header->slots)
        return fail(error, ERR_INVALID_INPUT, _("the range ends before it begins"));
    if (*range[2] || *range[4])
        reading_say(reading, NULL, HONOURED, _("the job gets the fewest slots of that range"));
    header->spreads = directive_matches("mpi|orte|mvapich|dist|dmp|fill|round|^(dc|rr)", name);
    if (!header->spreads && header->slots > 1 &&
        !directive_matches("smp|omp|openmp|thread|sh(are|m)", name))
        reading_say(reading, NULL, HONOURED,
                    _("the slots are kept on one node; `grid submit --nodes` spreads them"));
    return true;
}

static bool read_tasks(struct reading *reading, const char *value, GError **error)
{
    return directive_check_form("^[0-9]+(-[0-9]+(:[0-9]+)?)?$", value, _("FIRST[-LAST[:STEP]]"),
                                error) &&
           directive_read_array(reading->script, value, 1, error);
}

static bool read_task_limit(struct reading *reading, const char *value, GError **error)
{
    header_of(reading)->most_running = 0;
    return g_str_equal(value, "0") ||
           directive_read_count(value, G_MAXINT, &header_of(reading)->most_running, error);
}

static bool depend_on_all(struct reading *reading, const char *type, const char *list,
                          GError **error)
{
    g_auto(GStrv) jobs = flag_items(list);

    if (!directive_check_parents(reading->script->dependencies, g_strv_length(jobs), error))
        return false;
    for (char **job = jobs; *job; job++)
        reading_say(reading, NULL, REFUSED, directive_depend(reading->script, type, *job));
    return true;
}

static bool read_hold(struct reading *reading, const char *value, GError **error)
{
    return depend_on_all(reading, "afterany", value, error);
}

static bool read_task_hold(struct reading *reading, const char *value, GError **error)
{
    return depend_on_all(reading, "aftercorr", value, error) &&
           reading_say(reading, NULL, HONOURED,
                       _("an element runs only if the one that it waits for completes"));
}

/* clang-format off */
static const char *const marks[] = {
    "$JOB_ID", "%A", "${JOB_ID}", "%A",
    "$JOB_NAME", "%x", "${JOB_NAME}", "%x",
    "$TASK_ID", "%a", "${TASK_ID}", "%a",
    "$HOSTNAME", "%N", "${HOSTNAME}", "%N",
    "$USER", "%u", "${USER}", "%u",
    NULL};
/* clang-format on */

static bool read_join(struct reading *reading, const char *value, GError **error)
{
    return flag_read_switch(value, &header_of(reading)->joined, error);
}

static bool read_cwd(struct reading *reading, G_GNUC_UNUSED const char *value, GError **error)
{
    return flag_folder(reading, NULL, error);
}

/* The option itself says which. */
static bool read_firmness(struct reading *reading, G_GNUC_UNUSED const char *value,
                          G_GNUC_UNUSED GError **error)
{
    header_of(reading)->soft = g_str_equal(*reading->word, "-soft");
    return true;
}

/* Where it comes first, it clears only the home cluster's defaults. */
static bool read_clear(struct reading *reading, G_GNUC_UNUSED const char *value,
                       G_GNUC_UNUSED GError **error)
{
    return reading->line == header_of(reading)->first_line
               ? reading_say(reading, NULL, PASSED_OVER, _(why_chatter))
               : reading_say(reading, NULL, REFUSED, _("remove the directives before it instead"));
}

static bool read_binding(struct reading *reading, const char *value, GError **error)
{
    return !directive_matches("^(env|pe|set)$", value) || reading_take(reading) ||
           fail(error, ERR_INVALID_INPUT, _("a value is missing"));
}

/* For what a job is anyway with "n", and cannot be with "y". */
static bool read_no(struct reading *reading, const char *value, GError **error)
{
    bool on;

    return flag_read_switch(value, &on, error) &&
           reading_say(reading, NULL, on ? REFUSED : PASSED_OVER,
                       _(on ? why_command : why_chatter));
}

static const struct flag flags[] = {
    {"@", true, REFUSED, N_("copy that file's options into the script")},
    {"a", true, REFUSED, why_times},
    {"ac", true, PASSED_OVER, why_records},
    {"ar", true, PASSED_OVER, why_reservations},
    {"A", true, PASSED_OVER, why_account},
    {"b", true, HONOURED, NULL, read_no},
    {"binding", true, PASSED_OVER, why_layout, read_binding},
    {"c", true, PASSED_OVER, why_tuning},
    {"ckpt", true, PASSED_OVER, why_home},
    {"clear", false, HONOURED, NULL, read_clear},
    {"cwd", false, HONOURED, NULL, read_cwd},
    {"C", true, REFUSED, why_command},
    {"dc", true, PASSED_OVER, why_records},
    {"display", true, REFUSED, why_interactive},
    {"dl", true, REFUSED, why_times},
    {"e", true, HONOURED, NULL, flag_stderr},
    {"h", false, HONOURED, NULL, flag_hold},
    {"hard", false, HONOURED, NULL, read_firmness},
    {"help", false, REFUSED, why_command},
    {"hold_jid", true, HONOURED, NULL, read_hold},
    {"hold_jid_ad", true, HONOURED, NULL, read_task_hold},
    {"i", true, REFUSED, why_input},
    {"inherit", false, REFUSED, why_interactive},
    {"j", true, HONOURED, NULL, read_join},
    {"jc", true, PASSED_OVER, why_home},
    {"js", true, PASSED_OVER, why_home},
    {"jsv", true, PASSED_OVER, why_home},
    {"l", true, HONOURED, NULL, read_resources},
    {"m", true, HONOURED, NULL, flag_mail},
    {"masterl", true, PASSED_OVER, why_layout},
    {"masterq", true, PASSED_OVER, why_home},
    {"M", true, HONOURED, NULL, flag_mail_to},
    {"noshell", false, REFUSED, why_interactive},
    {"nostdin", false, PASSED_OVER, why_chatter},
    {"notify", false, PASSED_OVER, N_("a job gets SIGTERM before it is killed")},
    {"now", true, HONOURED, NULL, read_no},
    {"N", true, HONOURED, NULL, flag_name},
    {"o", true, HONOURED, NULL, flag_stdout},
    {"ot", true, PASSED_OVER, why_home},
    {"p", true, HONOURED, NULL, flag_priority},
    {"pe", true, HONOURED, NULL, read_environment},
    {"pty", true, HONOURED, NULL, read_no},
    {"P", true, PASSED_OVER, why_account},
    {"q", true, PASSED_OVER, why_queue},
    {"r", true, HONOURED, NULL, flag_rerun},
    {"R", true, PASSED_OVER, why_tuning},
    {"sc", true, PASSED_OVER, why_records},
    {"shell", true, PASSED_OVER, why_chatter},
    {"soft", false, HONOURED, NULL, read_firmness},
    {"sync", true, HONOURED, NULL, read_no},
    {"S", true, HONOURED, NULL, flag_shell},
    {"t", true, HONOURED, NULL, read_tasks},
    {"tc", true, HONOURED, NULL, read_task_limit},
    {"terse", false, PASSED_OVER, why_chatter},
    {"u", true, REFUSED, why_identity},
    {"v", true, HONOURED, NULL, flag_variables},
    {"verbose", false, PASSED_OVER, why_chatter},
    {"verify", false, REFUSED, why_command},
    {"V", false, PASSED_OVER, why_environment},
    {"w", true, PASSED_OVER, why_chatter},
    {"wd", true, HONOURED, NULL, flag_folder},
    {NULL},
};

static const char *const usual_resources[] = {"h_rt", "h_vmem", "mem_free", "exclusive", NULL};

const struct flag_syntax sge_syntax = {"qsub", flags, COMMENTS_ANYWHERE, marks, usual_resources};

static void settle(const struct sge_header *header, struct script *script)
{
    struct request *request = &script->spec->request;
    const int slots = MAX(header->slots, 1);

    request->tasks = slots;
    request->nodes = slots > 1 && !header->spreads;
    request->gpus = header->gpus;
    request->gpus_per = header->spreads && header->gpus ? GPUS_PER_JOB : GPUS_PER_NODE;
    request->memory_mib =
        divide_up(header->slot_bytes ? header->slot_bytes : header->other_slot_bytes, MIB);
    request->memory_per = request->memory_mib ? MEMORY_PER_CPU : MEMORY_PER_NODE;
    if (!request->time_s && header->soft_time_s)
        directive_set_time(script, header->soft_time_s);
    script->states_cpus = header->slots > 0;
    script->spec->append_output = true;
    script->totals = (struct totals){0, slots, mib_of_all(header->slot_bytes, slots), header->gpus};
}

bool sge_read(struct script *script, const GArray *directives, GError **error)
{
    struct sge_header header = {{script},
                                .first_line = g_array_index(directives, struct directive, 0).line};
    const bool good = flags_read(&header.reading, &sge_syntax, directives, error);

    settle(&header, script);
    reading_settle_streams(&header.reading, header.joined ? STREAM_OUT : STREAMS);
    reading_limit_array(&header.reading, header.most_running);
    reading_clear(&header.reading);
    return good;
}
