/* Parsers for Slurm's times, sizes, GPU lists and dependencies. */
#include "common/script/slurm_values.h"

#include "common/script/dialect.h"
#include "common/units.h"

bool slurm_parse_time(const char *text, int64_t *seconds, GError **error)
{
    static const int units[] = {24 * 3600, 3600, 60, 1};
    int64_t total = 0;

    if (directive_matches("^(infinite|unlimited|-1)$", text)) {
        *seconds = 0;
        return true;
    }
    if (!directive_matches("^([0-9]+-)?[0-9]+(:[0-9]+){0,2}$", text)) {
        error_set(error, ERR_INVALID_INPUT, _("not a time as Slurm writes it"));
        error_hint(error, _("Write minutes, H:MM:SS or D-H:MM:SS, such as 2:00:00."));
        return false;
    }

    const size_t first = strchr(text, '-') ? 0 : strchr(text, ':') != strrchr(text, ':') ? 1 : 2;
    if (!directive_read_clock(text, units + first, &total, error))
        return false;
    *seconds = (total + 59) / 60 * 60;
    return true;
}

bool slurm_parse_memory(const char *text, int64_t *kib, GError **error)
{
    static const char units[] = "KMGT";

    if (!directive_matches("^[0-9]+([KMGT]B?)?$", text)) {
        error_set(error, ERR_INVALID_INPUT, _("not a size as Slurm writes it"));
        error_hint(error, _("Write a whole number of MiB, or one with K, M, G or T, such as 4G."));
        return false;
    }

    size_t length = strspn(text, "0123456789");
    g_autofree char *digits = g_strndup(text, length);
    long power = text[length] ? strchr(units, g_ascii_toupper(text[length])) - units : 1;
    int64_t unit = INT64_C(1) << (10 * power);

    if (!parse_integer(digits, 0, SIZE_MAX_MIB * 1024 / unit, kib, error))
        return false;
    *kib *= unit;
    return true;
}

/* "count", "type" or "type:count". A type may begin with digits, as 2080ti does. */
static bool add_gpus(const char *text, struct slurm_gpus *gpus, GError **error)
{
    const char *colon = strchr(text, ':');
    bool only_type = !colon && directive_matches("^([a-z]|[0-9]+[a-z_][\\w.-])", text);
    int64_t count = 1;

    if (!only_type && !parse_integer(colon ? colon + 1 : text, 0, REQUEST_MAX_GPUS, &count, error))
        return false;
    gpus->typed = gpus->typed || colon || only_type;
    gpus->count += (int)count;
    if (gpus->count > REQUEST_MAX_GPUS)
        return fail(error, ERR_INVALID_INPUT, _("more than %d GPUs"), REQUEST_MAX_GPUS);
    return true;
}

static bool add_gres(const char *text, struct slurm_gpus *gpus, GError **error)
{
    if (g_str_has_prefix(text, "gres:") || g_str_has_prefix(text, "gres/"))
        text += strlen("gres:");
    if (g_str_equal(text, "gpu"))
        return add_gpus("1", gpus, error);
    if (g_str_has_prefix(text, "gpu:"))
        return add_gpus(text + strlen("gpu:"), gpus, error);
    gpus->others = gpus->others || g_ascii_strcasecmp(text, "none") != 0;
    return true;
}

static bool add_each(const char *text, bool (*add)(const char *, struct slurm_gpus *, GError **),
                     struct slurm_gpus *gpus, GError **error)
{
    g_auto(GStrv) items = g_strsplit(text, ",", -1);

    *gpus = (struct slurm_gpus){0};
    for (char **item = items; *item; item++) {
        if (!add(*item, gpus, error))
            return false;
    }
    return true;
}

bool slurm_parse_gpus(const char *text, struct slurm_gpus *gpus, GError **error)
{
    return add_each(text, add_gpus, gpus, error);
}

bool slurm_parse_gres(const char *text, struct slurm_gpus *gpus, GError **error)
{
    return add_each(text, add_gres, gpus, error);
}

static void add_dependency(GArray *dependencies, const char *type, const char *job)
{
    struct dependency dependency = {g_ascii_strdown(type, -1), g_strdup(job)};

    g_array_append_val(dependencies, dependency);
}

#define JOB_PATTERN "[0-9]+(_([0-9]+|\\*))?(\\+[0-9]+)?"

bool slurm_parse_dependencies(const char *text, GArray *dependencies, GError **error)
{
    g_auto(GStrv) items = g_strsplit_set(text, ",?", -1);

    for (char **item = items; *item; item++) {
        g_auto(GStrv) parts = g_strsplit(*item, ":", DEPENDENCIES_MAX + 2);

        if (!directive_check_parents(dependencies, MAX(g_strv_length(parts), 2) - 1, error))
            return false;
        if (directive_matches("^singleton$", *item)) {
            add_dependency(dependencies, *item, NULL);
        } else if (directive_matches("^" JOB_PATTERN "$", *item)) {
            add_dependency(dependencies, "afterany", *item);
        } else if (directive_matches("^after(ok|any|notok|corr|burstbuffer)?(:" JOB_PATTERN ")+$",
                                     *item)) {
            for (char **job = parts + 1; *job; job++)
                add_dependency(dependencies, parts[0], *job);
        } else {
            error_set(error, ERR_INVALID_INPUT, _("not a dependency as Slurm writes it"));
            error_hint(error, _("Write a type and job numbers, such as afterok:41:42."));
            return false;
        }
    }
    return true;
}
