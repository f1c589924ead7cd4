/* The options of bsub, and what becomes of each. */
#include "common/script/lsf.h"

#include "common/script/lsf_requirements.h"
#include "common/units.h"

/* 0 means "not stated". */
struct lsf_header {
    struct reading reading;
    struct lsf_requirements needs;
    int tasks;
    int nodes;
    int64_t limit_bytes;
    bool appends[STREAMS];
};

static struct lsf_header *header_of(struct reading *reading)
{
    return (struct lsf_header *)reading;
}

static bool read_tasks(struct reading *reading, const char *value, GError **error)
{
    g_auto(GStrv) range = g_strsplit(value, ",", 2);
    int *least = &header_of(reading)->tasks;
    int most;

    if (!directive_read_count(g_strstrip(range[0]), REQUEST_MAX_CPUS, least, error) ||
        !directive_read_count(g_strstrip(range[!!range[1]]), REQUEST_MAX_CPUS, &most, error))
        return false;
    if (most < *least)
        return fail(error, ERR_INVALID_INPUT, _("the range ends before it begins"));
    return reading_say(reading, NULL, HONOURED,
                       most > *least ? _("the job gets the fewest slots of that range") : NULL);
}

static bool read_nodes(struct reading *reading, const char *value, GError **error)
{
    return directive_read_count(value, REQUEST_MAX_NODES, &header_of(reading)->nodes, error) &&
           flag_exclusive(reading, NULL, error);
}

static bool read_minutes(struct reading *reading, const char *value, int64_t *seconds,
                         GError **error)
{
    static const int units[] = {3600, 60};
    g_auto(GStrv) time = directive_groups("^((?:[0-9]+:)?[0-9]+)(/[\\w.-]+)?$", value);

    if (!time) {
        error_set(error, ERR_INVALID_INPUT, _("not a time as LSF writes it"));
        error_hint(error, _("Write minutes or H:MM, without seconds, such as 2:00."));
        return false;
    }
    reading_say(reading, NULL, HONOURED,
                *time[2] ? _("the time is not scaled to that host") : NULL);
    return directive_read_clock(time[1], units + !strchr(time[1], ':'), seconds, error);
}

static bool read_time(struct reading *reading, const char *value, GError **error)
{
    int64_t seconds;

    if (!read_minutes(reading, value, &seconds, error))
        return false;
    directive_set_time(reading->script, seconds);
    return true;
}

static bool read_warning_time(struct reading *reading, const char *value, GError **error)
{
    return read_minutes(reading, value, &reading->script->spec->warning_s, error);
}

static bool read_warning(struct reading *reading, const char *value, GError **error)
{
    return parse_signal(value, &reading->script->spec->warning_signal, error);
}

static bool read_name(struct reading *reading, const char *value, GError **error)
{
    struct spec *spec = reading->script->spec;
    g_auto(GStrv) parts = directive_groups("^([^][]*)\\[([^]%[]+)\\](%.*)?$", value);

    g_clear_pointer(&spec->array, indices_free);
    spec->array_limit = 0;
    if (!parts && strpbrk(value, "[]"))
        return fail(error, ERR_INVALID_INPUT, _("expected NAME or NAME[INDICES]%%LIMIT"));
    if (!parts)
        return flag_name(reading, value, error);

    g_autofree char *indices = g_strconcat(parts[2], parts[3], NULL);
    return flag_name(reading, *parts[1] ? parts[1] : NULL, error) &&
           directive_read_array(reading->script, indices, 1, error);
}

static bool read_requirements(struct reading *reading, const char *value, GError **error)
{
    return lsf_read_requirements(&header_of(reading)->needs, reading, value, error);
}

static bool read_gpus(struct reading *reading, const char *value, GError **error)
{
    enum { MAX_ITEMS = 100 };
    struct lsf_requirements *needs = &header_of(reading)->needs;
    g_auto(GStrv) items = g_strsplit(g_str_equal(value, "-") ? "" : value, ":", MAX_ITEMS);

    lsf_read_gpus(needs, "1", NULL);
    for (char **item = items; *item; item++) {
        if (!directive_matches("^\\w+=.", g_strstrip(*item)))
            return fail(error, ERR_INVALID_INPUT, _("expected NAME=VALUE, not \"%s\""), *item);
        if (!g_str_has_prefix(*item, "num="))
            reading_say(reading, *item, PASSED_OVER, _("the job gets whole GPUs, of any model"));
        else if (!lsf_read_gpus(needs, *item + strlen("num="), error))
            return false;
    }
    return true;
}

static bool read_limit(struct reading *reading, const char *value, GError **error)
{
    g_autofree char *size = g_strndup(value, strcspn(value, "!"));

    return lsf_read_size(size, &header_of(reading)->limit_bytes, error) &&
           reading_say(reading, NULL, HONOURED,
                       _("it is the job's memory, in MB unless it has a unit, if no rusage[mem] is "
                         "given"));
}

static const char *const marks[] = {"%J", "%A", "%I", "%a", NULL};

/* The option itself says which stream, and its second letter that the file is replaced. */
static bool read_stream(struct reading *reading, const char *value, G_GNUC_UNUSED GError **error)
{
    const char *option = reading->written->str;
    const enum stream stream = option[1] == 'o' ? STREAM_OUT : STREAM_ERR;

    header_of(reading)->appends[stream] = !g_str_has_prefix(option + 2, "o ");
    return reading_name_stream(reading, stream, value,
                               stream == STREAM_OUT ? "%A%..out" : "%A%..err");
}

static bool read_rerun(struct reading *reading, G_GNUC_UNUSED const char *value, GError **error)
{
    return flag_rerun(reading, g_str_equal(*reading->word, "-rn") ? "n" : "y", error);
}

static bool read_variables(struct reading *reading, const char *value, GError **error)
{
    g_auto(GStrv) parts =
        directive_groups("^ *(?:(all|none) *(?:,(?: *~\\w+ *,?)*|$))?(.*)$", value);

    if (directive_matches("all", parts[1]))
        reading_say(reading, "-env all", PASSED_OVER, _(why_environment));
    return flag_variables(reading, parts[2], error);
}

static bool ask_mail(struct reading *reading, unsigned occasions)
{
    reading->script->spec->notify.occasions |= occasions;
    reading->mail_chosen |= occasions != OCCASION(BEGIN);
    return true;
}

static bool read_mail_at_begin(struct reading *reading, G_GNUC_UNUSED const char *value,
                               G_GNUC_UNUSED GError **error)
{
    return ask_mail(reading, OCCASION(BEGIN));
}

static bool read_mail_at_end(struct reading *reading, G_GNUC_UNUSED const char *value,
                             G_GNUC_UNUSED GError **error)
{
    return ask_mail(reading, OCCASION(END));
}

static bool read_mail_at_exit(struct reading *reading, G_GNUC_UNUSED const char *value,
                              G_GNUC_UNUSED GError **error)
{
    return ask_mail(reading, OCCASION(FAIL));
}

static bool read_notify(struct reading *reading, const char *value, GError **error)
{
    if (directive_matches("suspend", value))
        reading_say(reading, NULL, HONOURED, _("a suspension is not told of"));
    return directive_check_form("^ *((exit|done|start|suspend)\\b *)+$", value,
                                _("words among exit, done, start and suspend"), error) &&
           ask_mail(reading, (directive_matches("start", value) ? OCCASION(BEGIN) : 0) |
                                 (directive_matches("done", value) ? OCCASION(END) : 0) |
                                 (directive_matches("exit", value) ? OCCASION(FAIL) : 0));
}

static const char why_limits[] = N_("each site sets its own limits on processes");
static const char why_retries[] = N_("`grid submit --retries` runs a failed job again");
static const char why_shape[] = N_("state the size with -n and -R");

static const struct flag flags[] = {
    {"a", true, PASSED_OVER, why_home},
    {"alloc_flags", true, PASSED_OVER, why_tuning},
    {"app", true, PASSED_OVER, why_home},
    {"ar", false, PASSED_OVER, why_layout},
    {"b", true, REFUSED, why_times},
    {"B", false, HONOURED, NULL, read_mail_at_begin},
    {"c", true, PASSED_OVER, why_limits},
    {"clusters", true, PASSED_OVER, why_home},
    {"cn_cu", true, PASSED_OVER, why_layout},
    {"cn_mem", true, REFUSED, why_shape},
    {"core_isolation", true, PASSED_OVER, why_layout},
    {"csm", true, PASSED_OVER, why_home},
    {"cwd", true, HONOURED, NULL, flag_folder},
    {"C", true, PASSED_OVER, why_limits},
    {"data", true, REFUSED, why_staging},
    {"datachk", false, PASSED_OVER, why_chatter},
    {"datagrp", true, PASSED_OVER, why_home},
    {"D", true, PASSED_OVER, why_limits},
    {"e", true, HONOURED, NULL, read_stream},
    {"env", true, HONOURED, NULL, read_variables},
    {"eo", true, HONOURED, NULL, read_stream},
    {"eptl", true, PASSED_OVER, why_tuning},
    {"ext", true, PASSED_OVER, why_home},
    {"extsched", true, PASSED_OVER, why_home},
    {"E", true, REFUSED, why_scripts},
    {"Ep", true, REFUSED, why_scripts},
    {"f", true, REFUSED, why_staging},
    {"freq", true, PASSED_OVER, why_tuning},
    {"F", true, PASSED_OVER, why_limits},
    {"g", true, PASSED_OVER, why_home},
    {"gpu", true, HONOURED, NULL, read_gpus},
    {"G", true, PASSED_OVER, why_account},
    {"h", false, REFUSED, why_command},
    {"hl", false, PASSED_OVER, why_limits},
    {"hostfile", true, REFUSED, why_shape},
    {"H", false, HONOURED, NULL, flag_hold},
    {"i", true, REFUSED, why_input},
    {"is", true, REFUSED, why_input},
    {"I", false, REFUSED, why_interactive},
    {"Ip", false, REFUSED, why_interactive},
    {"Is", false, REFUSED, why_interactive},
    {"IS", false, REFUSED, why_interactive},
    {"ISp", false, REFUSED, why_interactive},
    {"ISs", false, REFUSED, why_interactive},
    {"IX", false, REFUSED, why_interactive},
    {"jobaff", true, PASSED_OVER, why_layout},
    {"jsdl", true, REFUSED, why_command},
    {"jsdl_strict", true, REFUSED, why_command},
    {"jsm", true, PASSED_OVER, why_home},
    {"json", true, REFUSED, why_command},
    {"J", true, HONOURED, NULL, read_name},
    {"Jd", true, PASSED_OVER, why_records},
    {"k", true, PASSED_OVER, why_tuning},
    {"K", false, REFUSED, why_command},
    {"ln_mem", true, REFUSED, why_shape},
    {"ln_slots", true, REFUSED, why_shape},
    {"L", true, PASSED_OVER, why_login},
    {"Lp", true, PASSED_OVER, why_home},
    {"m", true, PASSED_OVER, why_home},
    {"mig", true, PASSED_OVER, why_tuning},
    {"M", true, HONOURED, NULL, read_limit},
    {"n", true, HONOURED, NULL, read_tasks},
    {"network", true, PASSED_OVER, why_tuning},
    {"nnodes", true, HONOURED, NULL, read_nodes},
    {"notify", true, HONOURED, NULL, read_notify},
    {"N", false, HONOURED, NULL, read_mail_at_end},
    {"Ne", false, HONOURED, NULL, read_mail_at_exit},
    {"o", true, HONOURED, NULL, read_stream},
    {"oo", true, HONOURED, NULL, read_stream},
    {"outdir", true, PASSED_OVER, N_("a job's files are fetched from the folder in which it ran")},
    {"p", true, PASSED_OVER, why_limits},
    {"pack", true, REFUSED, why_command},
    {"ptl", true, PASSED_OVER, why_tuning},
    {"P", true, PASSED_OVER, why_account},
    {"q", true, PASSED_OVER, why_queue},
    {"Q", true, PASSED_OVER, why_retries},
    {"r", false, HONOURED, NULL, read_rerun},
    {"rcacct", true, PASSED_OVER, why_home},
    {"rn", false, HONOURED, NULL, read_rerun},
    {"rnc", true, PASSED_OVER, why_layout},
    {"R", true, HONOURED, NULL, read_requirements},
    {"s", true, PASSED_OVER, why_tuning},
    {"sla", true, PASSED_OVER, why_home},
    {"sp", true, HONOURED, NULL, flag_priority},
    {"stage", true, REFUSED, why_staging},
    {"step_cgroup", true, PASSED_OVER, why_tuning},
    {"S", true, PASSED_OVER, why_limits},
    {"t", true, REFUSED, why_times},
    {"ti", false, PASSED_OVER, why_chatter},
    {"tty", false, REFUSED, why_interactive},
    {"T", true, PASSED_OVER, why_limits},
    {"u", true, HONOURED, NULL, flag_mail_to},
    {"ul", false, PASSED_OVER, why_limits},
    {"U", true, PASSED_OVER, why_reservations},
    {"v", true, PASSED_OVER, why_limits},
    {"V", false, REFUSED, why_command},
    {"w", true, HONOURED, NULL, lsf_read_conditions},
    {"wa", true, HONOURED, NULL, read_warning},
    {"wt", true, HONOURED, NULL, read_warning_time},
    {"W", true, HONOURED, NULL, read_time},
    {"We", true, PASSED_OVER, why_full_time},
    {"x", false, HONOURED, NULL, flag_exclusive},
    {"XF", false, REFUSED, why_interactive},
    {"yaml", true, REFUSED, why_command},
    {"Zs", false, PASSED_OVER, why_chatter},
    {NULL},
};

static const char *const usual_resources[] = {"mem", NULL};

const struct flag_syntax lsf_syntax = {"bsub", flags, COMMENTS_ANYWHERE, marks, usual_resources};

static void settle_tasks(const struct lsf_header *header, struct request *request)
{
    const struct lsf_requirements *needs = &header->needs;

    request->tasks = MAX(MAX(header->tasks, header->nodes), 1);
    request->nodes = needs->one_host ? 1 : header->nodes;
    if (needs->tasks_per_host) {
        request->nodes = (int)divide_up(request->tasks, needs->tasks_per_host);
        request->tasks_per_node = MIN(needs->tasks_per_host, request->tasks);
    }
    request->gpus = needs->gpus;
    if (needs->gpus && needs->gpus_per != LSF_PER_HOST)
        request->gpus_per = needs->gpus_per == LSF_PER_TASK ? GPUS_PER_TASK : GPUS_PER_JOB;
}

/* The memory of a whole job is shared out among its nodes, or among tasks that may lie anywhere. */
static void settle_memory(const struct lsf_header *header, struct request *request)
{
    const int64_t bytes = header->needs.bytes ? header->needs.bytes : header->limit_bytes;
    const enum lsf_scope scope = header->needs.bytes_per;
    const bool loose = !request->nodes && request->tasks > 1;
    const int parts = scope != LSF_PER_JOB ? 1 : loose ? request->tasks : MAX(request->nodes, 1);

    request->memory_mib = divide_up(divide_up(bytes, parts), MIB);
    if (bytes && (scope == LSF_PER_TASK || (scope == LSF_PER_JOB && loose)))
        request->memory_per = MEMORY_PER_CPU;
}

static void settle(struct lsf_header *header, struct script *script)
{
    struct spec *spec = script->spec;
    struct request *request = &spec->request;

    settle_tasks(header, request);
    settle_memory(header, request);

    const int parts[] = {[LSF_PER_JOB] = 1,
                         [LSF_PER_HOST] = MAX(request->nodes, 1),
                         [LSF_PER_TASK] = request->tasks};
    script->totals = (struct totals){
        request->nodes, request->tasks,
        mib_of_all(header->needs.bytes, parts[header->needs.bytes_per]), request_gpus(request)};
    script->states_cpus = header->tasks > 0;
    spec->stdout_name = g_steal_pointer(&header->reading.streams[STREAM_OUT]);
    spec->stderr_name = g_steal_pointer(&header->reading.streams[STREAM_ERR]);
    /* LSF mails its report at the end unless that goes to a file. */
    if (header->reading.mail_addressed && !header->reading.mail_chosen && !spec->stdout_name)
        spec->notify.occasions |= OCCASION(END);
    spec->append_output = header->appends[STREAM_OUT] || header->appends[STREAM_ERR];
    if (spec->stdout_name && spec->stderr_name &&
        header->appends[STREAM_OUT] != header->appends[STREAM_ERR])
        g_ptr_array_add(script->notes,
                        g_strdup(_("a job in place adds to both files, unless both -oo and -eo are "
                                   "given.")));
    if (!spec->warning_signal != !spec->warning_s) {
        g_ptr_array_add(script->notes, g_strdup(_("-wa or -wt is passed over without the other.")));
        spec->warning_signal = 0;
    }
}

bool lsf_read(struct script *script, const GArray *directives, GError **error)
{
    struct lsf_header header = {{script}};
    const bool good = flags_read(&header.reading, &lsf_syntax, directives, error);

    settle(&header, script);
    reading_clear(&header.reading);
    return good;
}
