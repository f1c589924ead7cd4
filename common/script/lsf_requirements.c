/* Only what is joined by "and" can be honoured, since a request has no alternatives. */
#include "common/script/lsf_requirements.h"

enum { MAX_TERMS = 1000, MAX_TEXT_BYTES = 16 * 1024 };

bool lsf_read_size(const char *text, int64_t *bytes, GError **error)
{
    g_auto(GStrv) size = directive_groups("^([0-9]+(?:\\.[0-9]+)?) ?(?:([kmgtp])b?)?$", text);

    if (size)
        return directive_read_bytes(size[1], directive_unit(*size[2] ? size[2] : "M", 1024), bytes,
                                    error);
    error_set(error, ERR_INVALID_INPUT, _("\"%s\" is not a size as LSF writes it"), text);
    error_hint(error, _("Write a number of MB, or one with KB, MB, GB or TB, such as 4GB."));
    return false;
}

/* Cuts /job, /host or /task off the amount. */
static char *split_scope(const char *text, enum lsf_scope *scope)
{
    g_auto(GStrv) parts = directive_groups("^(.*?)(?:/(job|host|task))?$", text);

    if (*parts[2])
        *scope = directive_matches("job", parts[2])    ? LSF_PER_JOB
                 : directive_matches("host", parts[2]) ? LSF_PER_HOST
                                                       : LSF_PER_TASK;
    return g_strdup(parts[1]);
}

bool lsf_read_gpus(struct lsf_requirements *needs, const char *text, GError **error)
{
    needs->gpus = 0;
    needs->gpus_per = LSF_PER_HOST;

    g_autofree char *count = split_scope(text, &needs->gpus_per);
    return g_str_equal(count, "0") ||
           directive_read_count(count, REQUEST_MAX_GPUS, &needs->gpus, error);
}

static bool read_usage(struct lsf_requirements *needs, struct reading *reading, const char *term,
                       GError **error)
{
    g_auto(GStrv) halves = directive_groups("^([a-z]\\w*) *= *(.+)$", term);
    enum lsf_scope scope = LSF_PER_JOB;

    if (!halves)
        return fail(error, ERR_INVALID_INPUT, _("expected NAME=AMOUNT, not \"%s\""), term);

    g_autofree char *amount = split_scope(halves[2], &scope);
    if (directive_matches("^mem$", halves[1])) {
        needs->bytes_per = scope;
        return lsf_read_size(amount, &needs->bytes, error);
    }
    if (directive_matches("^ngpus(_\\w+)?$", halves[1]))
        return lsf_read_gpus(needs, halves[2], error);
    if (directive_matches("^(duration|decay|swp|swap|ut|pg|io|r15s|r1m|r15m)$", halves[1]))
        return reading_say(reading, term, PASSED_OVER, _(why_tuning));

    const bool is_room = directive_matches("^(tmp|scratch)=[0-9.]+$", term);
    g_autofree char *value = g_strconcat(amount, is_room ? "M" : "", NULL);
    return reading_need(reading, halves[1], value, error);
}

static bool read_span(struct lsf_requirements *needs, struct reading *reading, const char *term,
                      GError **error)
{
    g_auto(GStrv) tile = directive_groups("^ptile *= *([0-9]+)$", term);

    if (tile || directive_matches("^hosts *= *-?1$", term)) {
        needs->one_host = !tile && !strchr(term, '-');
        needs->tasks_per_host = 0;
        return !tile ||
               directive_read_count(tile[1], REQUEST_MAX_CPUS, &needs->tasks_per_host, error);
    }
    if (directive_matches(
            "^(ptile *= *('?!'?|\\w+:[0-9]+)|\\w+:[0-9]+|(block|gtile) *=.+|stripe.*)$", term))
        return reading_say(reading, term, PASSED_OVER, _(why_layout));
    return fail(error, ERR_INVALID_INPUT, _("expected hosts=1 or ptile=N, not \"%s\""), term);
}

static bool read_selection(G_GNUC_UNUSED struct lsf_requirements *needs, struct reading *reading,
                           const char *term, GError **error)
{
    g_auto(GStrv) parts = directive_groups(
        "^[( ]*(?:defined *\\( *)?([a-z]\\w*) *(?:(==?|!=|[<>]=?) *['\"]?([\\w.-]+)['\"]?)?[ )]*$",
        term);

    if (!parts)
        return reading_say(reading, term, REFUSED, _(why_expression));
    if (directive_matches("^(hname|type|mem|maxmem|swp|swap|maxswp|tmp|maxtmp|ncpus|ncores|ngpus|"
                          "cpuf|ut|r15s|r1m|r15m|pg|io|it|ls|status|server)$",
                          parts[1]))
        return reading_say(reading, term, PASSED_OVER, _(why_home));
    if (*parts[2] && (*parts[2] != '=' || g_ascii_isdigit(*parts[3])))
        return reading_say(reading, term, REFUSED, _(why_expression));
    return reading_need(reading, parts[1], *parts[2] ? parts[3] : NULL, error);
}

static bool read_section(struct lsf_requirements *needs, struct reading *reading, const char *name,
                         const char *body, GError **error)
{
    static const struct {
        const char *name;
        const char *separator;
        bool (*read)(struct lsf_requirements *, struct reading *, const char *, GError **);
    } sections[] = {
        {"select", "&&", read_selection},
        {"rusage", "[,:]", read_usage},
        {"span", ",", read_span},
    };
    g_autofree char *whole = g_strdup_printf("%s[%s]", name, body);

    if (directive_matches("^(order|same|cu|affinity)$", name))
        return reading_say(reading, whole, PASSED_OVER, _(why_layout));
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        if (g_ascii_strcasecmp(name, sections[i].name) != 0)
            continue;
        if (strstr(body, "||"))
            return reading_say(reading, whole, REFUSED, _(why_expression));

        g_auto(GStrv) terms = g_regex_split_simple(sections[i].separator, body, G_REGEX_RAW, 0);
        for (char **term = terms; *term; term++)
            if (*g_strstrip(*term) && !sections[i].read(needs, reading, *term, error))
                return false;
        return true;
    }
    return fail(error, ERR_INVALID_INPUT, _("a requirement has no section \"%s\""), name);
}

static bool check_length(const char *text, GError **error)
{
    return strlen(text) <= MAX_TEXT_BYTES ||
           fail(error, ERR_TOO_LARGE, _("longer than %d bytes"), MAX_TEXT_BYTES);
}

/* What stands outside the sections is a selection. */
bool lsf_read_requirements(struct lsf_requirements *needs, struct reading *reading,
                           const char *text, GError **error)
{
    if (!check_length(text, error))
        return false;
    if (strchr(text, '{'))
        return reading_say(reading, NULL, REFUSED, _("all of a job's nodes have one requirement"));
    for (;;) {
        g_auto(GStrv) next =
            directive_groups("^([^][]*?)(?:\\b([a-z]+) *\\[([^][]*)\\][ ,]*|$)", text);

        if (!next)
            return fail(error, ERR_INVALID_INPUT, _("its brackets do not match"));
        if (!read_section(needs, reading, "select", next[1], error))
            return false;
        if (!*next[2])
            return true;
        if (!read_section(needs, reading, next[2], next[3], error))
            return false;
        text += strlen(next[0]);
    }
}

static bool read_condition(struct reading *reading, const char *term, GError **error)
{
    static const char *const types[][2] = {
        {"^(|done|post_done|numdone)$", "afterok"},
        {"^(ended|numended)$", "afterany"},
        {"^exit$", "afternotok"},
        {"^started$", "after"},
    };
    g_auto(GStrv) parts = directive_groups(
        "^[( ]*(?|([a-z_]+) *\\( *['\"]?([^(),'\"]+?)['\"]? *(?:, *([^()]+?) *)?\\)"
        "|()['\"]?([^(),'\" ]+)['\"]?)[ )]*$",
        term);

    if (!parts)
        return fail(error, ERR_INVALID_INPUT, _("\"%s\" is not a condition, such as done(42)"),
                    term);
    if (!directive_matches("^(|done|ended|exit|started|external|post_(done|err)|num[a-z]+)$",
                           parts[1]))
        return fail(error, ERR_INVALID_INPUT, _("LSF has no condition \"%s\""), parts[1]);

    const bool whole = g_str_equal(parts[3], g_ascii_tolower(*parts[1]) == 'n' ? "*" : "");
    for (size_t i = 0; whole && i < G_N_ELEMENTS(types); i++) {
        const bool pairs = g_str_has_suffix(parts[2], "[*]");

        if (directive_matches(types[i][0], parts[1]) && (!pairs || i == 0))
            return reading_say(
                reading, term, REFUSED,
                directive_depend(reading->script, pairs ? "aftercorr" : types[i][1], parts[2]));
    }
    return reading_say(reading, term, REFUSED,
                       _("a job can wait only for another to start, end, complete or fail"));
}

bool lsf_read_conditions(struct reading *reading, const char *value, GError **error)
{
    g_auto(GStrv) terms = g_strsplit(value, "&&", MAX_TERMS);

    g_array_set_size(reading->script->dependencies, 0);
    g_array_set_size(reading->script->spec->dependencies, 0);
    if (!check_length(value, error))
        return false;
    if (strstr(value, "||") || directive_matches("!(?!=)", value))
        return reading_say(reading, NULL, REFUSED, _("conditions can be joined only by &&"));
    for (char **term = terms; *term; term++)
        if (!read_condition(reading, g_strstrip(*term), error))
            return false;
    return true;
}
