/* The options of qsub in PBS Pro, OpenPBS and Torque, and what becomes of each. */
#include "common/script/pbs.h"

#include "common/script/pbs_resources.h"

struct pbs_header {
    struct reading reading;
    struct pbs_resources resources;
    enum stream joined;
    bool torque_array;
    int most_running;
};

static struct pbs_header *header_of(struct reading *reading)
{
    return (struct pbs_header *)reading;
}

static bool read_resources(struct reading *reading, const char *value, GError **error)
{
    return pbs_resources_read(&header_of(reading)->resources, reading, value, error);
}

/* clang-format off */
static const char *const marks[] = {
    "^array_index^", "%a",
    "$PBS_ARRAY_INDEX", "%a", "${PBS_ARRAY_INDEX}", "%a",
    "$PBS_ARRAYID", "%a", "${PBS_ARRAYID}", "%a",
    "$PBS_JOBID", "%j", "${PBS_JOBID}", "%j",
    "$PBS_JOBNAME", "%x", "${PBS_JOBNAME}", "%x",
    "$PBS_O_WORKDIR", ".", "${PBS_O_WORKDIR}", ".",
    NULL};
/* clang-format on */

static bool read_join(struct reading *reading, const char *value, GError **error)
{
    header_of(reading)->joined = *value == 'o' ? STREAM_OUT : *value == 'e' ? STREAM_ERR : STREAMS;
    return directive_check_form("^(oe|eo|n)$", value, _("oe, eo or n"), error);
}

static bool read_pro_array(struct reading *reading, const char *value, GError **error)
{
    header_of(reading)->torque_array = false;
    return directive_check_form("^[0-9]+-[0-9]+(:[0-9]+)?(%[0-9]+)?$", value,
                                _("FIRST-LAST[:STEP][%LIMIT]"), error) &&
           directive_read_array(reading->script, value, 0, error);
}

static bool read_torque_array(struct reading *reading, const char *value, GError **error)
{
    header_of(reading)->torque_array = true;
    return directive_read_array(reading->script, value, 0, error);
}

/* TYPE:JOB[:JOB]..., where Torque has further types for arrays. */
static bool read_dependency(struct reading *reading, const char *text, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", DEPENDENCIES_MAX + 2);
    g_auto(GStrv) kind = directive_groups("^(after(?:ok|any|notok)?)(?:array|startarray)?:", text);

    if (!kind && directive_matches("^(before\\w*|on|sync\\w+|runone):.", text))
        return reading_say(reading, text, REFUSED,
                           _("a job can name only those that come before it"));
    if (kind &&
        !directive_check_parents(reading->script->dependencies, g_strv_length(parts) - 1, error))
        return false;
    for (char **job = parts + 1; kind && *job; job++) {
        g_autofree char *type = g_ascii_strdown(kind[1], -1);

        if (!directive_matches("^[0-9]+(\\[[0-9]*\\]){0,2}([.@][\\w.@-]+)?$", *job))
            return fail(error, ERR_INVALID_INPUT, _("\"%s\" is not a job's id"), *job);
        reading_say(reading, text, REFUSED, directive_depend(reading->script, type, *job));
    }
    if (kind)
        return true;
    error_set(error, ERR_INVALID_INPUT, _("not a dependency as PBS writes it"));
    error_hint(error, _("Write a type and job numbers, such as depend=afterok:41:42."));
    return false;
}

static bool read_attribute(struct reading *reading, const char *item, const char *name,
                           const char *value, GError **error)
{
    if (g_str_equal(name, "depend"))
        return read_dependency(reading, value, error);
    if (g_str_equal(name, "max_run_subjobs"))
        return directive_read_count(value, G_MAXINT, &header_of(reading)->most_running, error);
    if (directive_matches("^x=naccesspolicy[:=]single(job|task)$", item))
        return flag_exclusive(reading, NULL, error);
    if (directive_matches("^x=gres:", item))
        return reading_say(reading, item, REFUSED, _("ask for it with -l gres"));
    if (directive_matches("^stage(in|out)$", name))
        return reading_say(reading, item, REFUSED, _(why_staging));
    if (directive_matches("^(block|interactive|pwd)$", name))
        return reading_say(reading, item, REFUSED, _(why_command));
    if (directive_matches("^(group_list|x|project|cred|create_resv_from_job)$", name))
        return reading_say(reading, item, PASSED_OVER, _(why_home));
    if (directive_matches("^(umask|sandbox|run_count|suppress_email|tolerate_node_failures|"
                          "release_nodes_on_stageout)$",
                          name))
        return reading_say(reading, item, PASSED_OVER, _(why_tuning));
    return fail(error, ERR_INVALID_INPUT, _("a job has no attribute \"%s\""), name);
}

/* An item without a name goes on with the list of the one before. */
static bool read_attributes(struct reading *reading, const char *list, GError **error)
{
    g_auto(GStrv) items = flag_items(list);
    g_autofree char *name = NULL;

    for (char **item = items; *item; item++) {
        const char *equals = strchr(*item, '=');

        if (equals) {
            g_free(name);
            name = g_ascii_strdown(*item, equals - *item);
        }
        if (!name)
            return fail(error, ERR_INVALID_INPUT, _("expected NAME=VALUE, not \"%s\""), *item);
        if (!read_attribute(reading, *item, name, equals ? equals + 1 : *item, error))
            return false;
    }
    return true;
}

static const char why_kept[] = N_("output is kept with the job's results");

static const struct flag flags[] = {
    {"a", true, REFUSED, why_times},
    {"A", true, PASSED_OVER, why_account},
    {"b", true, PASSED_OVER, why_chatter},
    {"c", true, PASSED_OVER, why_tuning},
    {"C", true, REFUSED, why_command},
    {"d", true, HONOURED, NULL, flag_folder},
    {"D", true, REFUSED, N_("a job cannot change its root folder")},
    {"e", true, HONOURED, NULL, flag_stderr},
    {"f", false, PASSED_OVER, why_chatter},
    {"F", true, REFUSED, N_("give the script's arguments after its name")},
    {"G", false, REFUSED, why_interactive},
    {"h", false, HONOURED, NULL, flag_hold},
    {"I", false, REFUSED, why_interactive},
    {"j", true, HONOURED, NULL, read_join},
    {"J", true, HONOURED, NULL, read_pro_array},
    {"k", true, PASSED_OVER, why_kept},
    {"K", true, PASSED_OVER, why_tuning},
    {"l", true, HONOURED, NULL, read_resources},
    {"L", true, REFUSED, N_("state the size with -l select or -l nodes")},
    {"m", true, HONOURED, NULL, flag_mail},
    {"M", true, HONOURED, NULL, flag_mail_to},
    {"n", false, HONOURED, NULL, flag_exclusive},
    {"N", true, HONOURED, NULL, flag_name},
    {"o", true, HONOURED, NULL, flag_stdout},
    {"p", true, HONOURED, NULL, flag_priority},
    {"P", true, PASSED_OVER, why_account},
    {"q", true, PASSED_OVER, why_queue},
    {"r", true, HONOURED, NULL, flag_rerun},
    {"R", true, PASSED_OVER, why_kept},
    {"S", true, HONOURED, NULL, flag_shell},
    {"t", true, HONOURED, NULL, read_torque_array},
    {"T", true, REFUSED, why_scripts},
    {"u", true, PASSED_OVER, why_identity},
    {"v", true, HONOURED, NULL, flag_variables},
    {"V", false, PASSED_OVER, why_environment},
    {"w", true, HONOURED, NULL, flag_folder},
    {"W", true, HONOURED, NULL, read_attributes},
    {"x", false, REFUSED, why_interactive},
    {"X", false, REFUSED, why_interactive},
    {"z", false, PASSED_OVER, why_chatter},
    {NULL},
};

static const char *const usual_resources[] = {"walltime", "select", "nodes", "ncpus",
                                              "ngpus",    "mem",    "pmem",  "ppn",
                                              "mpiprocs", "place",  NULL};

const struct flag_syntax pbs_syntax = {"qsub", flags, COMMENTS_BETWEEN_WORDS, marks,
                                       usual_resources};

/* Torque ends each name with a hyphen and the index. */
static void name_elements(char **name)
{
    g_autofree char *given = *name;

    *name = !given || g_str_equal(given, "/dev/null")
                ? g_strdup(given)
                : g_strdup_printf("%.*s%%-",
                                  (int)strlen(given) - (g_str_has_suffix(given, "%A%.") ? 2 : 0),
                                  given);
}

bool pbs_read(struct script *script, const GArray *directives, GError **error)
{
    struct pbs_header header = {{script}, .joined = STREAMS};
    struct spec *spec = script->spec;
    const bool good = flags_read(&header.reading, &pbs_syntax, directives, error) &&
                      pbs_resources_settle(&header.resources, script, error);

    reading_settle_streams(&header.reading, header.joined);
    /* PBS mails of an abort unless it is told otherwise. */
    if (header.reading.mail_addressed && !header.reading.mail_chosen)
        spec->notify.occasions = OCCASION(FAIL);
    if (header.torque_array) {
        name_elements(&spec->stdout_name);
        name_elements(&spec->stderr_name);
    }
    reading_limit_array(&header.reading, header.most_running);
    reading_clear(&header.reading);
    g_free(header.resources.of_whole_job);
    return good;
}
