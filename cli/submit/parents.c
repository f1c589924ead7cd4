/* Slurm's syntax of dependencies. What it has besides is refused by name. */
#include "cli/submit/parents.h"

#include "common/text.h"

const char *parents_input(const char *value)
{
    return g_str_has_prefix(value, "job:") ? value + strlen("job:") : NULL;
}

bool parents_add(enum dependency_type type, const char *parent, GArray *list, GError **error)
{
    struct job_dependency item = JOB_DEPENDENCY_INIT;

    item.type = type;
    if (!*parent)
        return fail(error, ERR_INVALID_INPUT, _("a job id is missing"));
    if (parent[strspn(parent, G_CSET_DIGITS "_*+")]) {
        item.name = g_strdup(parent);
    } else if (strchr(parent, '+')) {
        return fail(error, ERR_UNSUPPORTED, _("%.100s: a delay is not supported"), parent);
    } else {
        /* Slurm writes a whole array as 42_*. */
        g_autofree char *id =
            g_strndup(parent, strlen(parent) - (g_str_has_suffix(parent, "_*") ? 2 : 0));

        if (!job_id_parse(id, &item.job, error))
            return false;
    }
    g_array_append_val(list, item);
    return true;
}

static bool refuse_type(const char *word, bool has_jobs, GError **error)
{
    g_autofree char *all = g_strjoinv(", ", (char **)dependency_type_names);
    const char *nearest = text_nearest(word, dependency_type_names);

    if (g_ascii_strcasecmp(word, "singleton") == 0) {
        error_set(error, ERR_UNSUPPORTED, _("singleton is not supported"));
        error_hint(error, _("afterany:NAME waits for your unfinished jobs of that name."));
    } else if (!has_jobs) {
        error_set(error, ERR_INVALID_INPUT, _("expected TYPE:JOB, not \"%.100s\""), word);
        error_hint(error, _("Write afterok:%1$.100s to start once job %1$.100s has completed."),
                   *word && !nearest ? word : "42");
    } else {
        error_set(error, ERR_INVALID_INPUT, _("\"%.100s\" is not a type of dependency"), word);
        error_detail(error, _("The types are %s."), all);
        if (nearest)
            error_hint(error, _("Did you mean %s?"), nearest);
    }
    return false;
}

static bool parse_clause(const char *clause, GArray *list, GError **error)
{
    g_auto(GStrv) words = g_strsplit(clause, ":", -1);

    if (!words[0])
        return refuse_type("", false, error);

    g_autofree char *lower = g_ascii_strdown(g_strstrip(words[0]), -1);
    const int type = enum_from_name(dependency_type_names, lower);
    if (!words[1] && g_ascii_isdigit(*lower))
        return parents_add(DEPEND_AFTERANY, words[0], list, error);
    if (type < 0 || !words[1])
        return refuse_type(words[0], words[1] != NULL, error);
    for (char **parent = words + 1; *parent; parent++) {
        if (!parents_add((enum dependency_type)type, g_strstrip(*parent), list, error))
            return false;
    }
    return true;
}

bool parents_parse(const char *text, GArray *list, GError **error)
{
    g_auto(GStrv) clauses = g_strsplit(text, ",", -1);

    if (strchr(text, '?')) {
        error_set(error, ERR_UNSUPPORTED, _("a choice of dependencies with ? is not supported"));
        error_hint(error, _("With commas, the job waits for all of them."));
        return false;
    }
    for (char **clause = clauses; *clause; clause++) {
        if (!parse_clause(*clause, list, error))
            return false;
    }
    return true;
}
