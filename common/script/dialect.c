/* Pieces of syntax and meaning that the dialects have in common. */
#include "common/script/dialect.h"

#include "common/text.h"
#include "common/tree.h"
#include "common/units.h"

#include <math.h>

enum { MAX_WORDS = 200, QUOTE_MAX_BYTES = 200 };

/* A dot takes any byte. GLib would else take 0x85, which is part of many letters in UTF-8, for the
 * end of a line. */
#define PATTERN_FLAGS (G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_DOLLAR_ENDONLY)

const char why_home[] = N_("it belongs to the script's home cluster");
const char why_queue[] = N_("it belongs to the script's home cluster; map it under [queues] in "
                            "your settings, or give `grid submit --queue`");
const char why_account[] = N_("it belongs to the script's home cluster; map it under [accounts] "
                              "in your settings, or give `grid submit --account`");
const char why_reservations[] =
    N_("it belongs to the script's home cluster; `grid submit --reservation` names one here");
const char why_layout[] = N_("each site lays out tasks in its own way");
const char why_tuning[] = N_("each site has its own setting");
const char why_records[] = N_("Gridspan keeps no such record");
const char why_chatter[] = N_("it changes nothing here");
const char why_login[] = N_("every job gets its site's login environment");
const char why_environment[] = N_("your environment travels only with `grid submit --export all`");
const char why_full_time[] = N_("the job gets its whole time limit");
const char why_times[] = N_("start times and deadlines are not supported");
const char why_identity[] = N_("the site chooses the account that runs a job");
const char why_input[] = N_("a job has no standard input; redirect it in the script");
const char why_interactive[] = N_("jobs are not interactive");
const char why_command[] = N_("it is for the manager's command line");
const char why_staging[] = N_("name files with `grid submit --stage-in` and `--stage-out`");
const char why_scripts[] = N_("call it from the script, or give `grid submit --setup`");
const char why_expression[] = N_("a job can ask only for features that a site has all of; name "
                                 "one, or choose with `grid submit --site`");

static bool read_word(const char **cursor, enum comments comments, GString *word)
{
    const char *ends = comments == COMMENTS_ANYWHERE ? " \t\r\f\v#" : " \t\r\f\v";
    const char *at = *cursor;
    char quote = 0;

    for (; *at && (quote || !strchr(ends, *at)); at++) {
        if (*at == '\\' && at[1])
            g_string_append_c(word, *++at);
        else if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
        else
            g_string_append_c(word, *at);
    }
    *cursor = at;
    return !quote;
}

GStrv directive_split(const struct directive *directive, enum comments comments, GError **error)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    const char *text = directive->text;

    for (int count = 0; count <= MAX_WORDS; count++) {
        text += strspn(text, " \t\r\f\v");
        if (!*text || *text == '#')
            return g_strv_builder_end(words);

        g_autoptr(GString) word = g_string_new(NULL);
        if (!read_word(&text, comments, word)) {
            error_set(error, ERR_INVALID_INPUT, _("a quote is not closed"));
            directive_blame(directive->line, directive->text + strspn(directive->text, " \t"),
                            error);
            return NULL;
        }
        g_strv_builder_add(words, word->str);
    }
    error_set(error, ERR_TOO_LARGE, _("line %d: more than %d words"), directive->line, MAX_WORDS);
    return NULL;
}

void directive_begin_option(GString *written, const char *word)
{
    if (*word == '-')
        g_string_truncate(written, 0);
    g_string_append_printf(written, written->len ? " %s" : "%s", word);
}

bool directive_refuse_stray(const char *word, GError **error)
{
    error_set(error, ERR_INVALID_INPUT, _("\"%s\" is not an option"), word);
    error_hint(error, _("Use plain hyphens and spaces, not a word processor's. Quote a value "
                        "that has spaces, and put none around \"=\" or after a comma."));
    return false;
}

char *directive_quote(int line, const char *written)
{
    g_autofree char *shown = text_abridge(written, QUOTE_MAX_BYTES);

    return line > 0 ? g_strdup_printf(_("line %d: %s"), line, shown) : g_steal_pointer(&shown);
}

bool directive_blame(int line, const char *written, GError **error)
{
    g_autofree char *quoted = directive_quote(line, written);

    g_prefix_error(error, "%s: ", quoted);
    return false;
}

void directive_say(struct script *script, int line, const char *written, enum treatment treatment,
                   const char *text)
{
    g_autofree char *quoted = directive_quote(line, written);

    g_ptr_array_add(
        treatment == REFUSED ? script->refusals : script->notes,
        g_strdup_printf(treatment == PASSED_OVER ? _("%s is passed over: %s.") : "%s: %s.", quoted,
                        text));
}

void directive_name_home(struct script *script, enum home_kind kind, int line, const char *name)
{
    g_free(script->home[kind].name);
    script->home[kind] = (struct home_name){g_strdup(name), line, script->notes->len - 1};
}

bool directive_matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, PATTERN_FLAGS, 0);
}

GStrv directive_groups(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, PATTERN_FLAGS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    if (!g_regex_match(regex, text, 0, &match))
        return NULL;

    g_autoptr(GStrvBuilder) groups = g_strv_builder_new();
    for (int i = 0; i <= g_regex_get_capture_count(regex); i++) {
        g_autofree char *group =
            i < g_match_info_get_match_count(match) ? g_match_info_fetch(match, i) : g_strdup("");
        g_strv_builder_add(groups, group);
    }
    return g_strv_builder_end(groups);
}

bool directive_read_count(const char *text, int max, int *count, GError **error)
{
    int64_t number;

    if (!parse_integer(text, 1, max, &number, error))
        return false;
    *count = (int)number;
    return true;
}

bool directive_check_form(const char *pattern, const char *text, const char *expected,
                          GError **error)
{
    return directive_matches(pattern, text) ||
           fail(error, ERR_INVALID_INPUT, _("expected %s"), expected);
}

bool directive_read_bytes(const char *number, double unit, int64_t *bytes, GError **error)
{
    const double amount = ceil(g_ascii_strtod(number, NULL) * unit);

    if (amount > (double)SIZE_MAX_MIB * MIB)
        return fail(error, ERR_INVALID_INPUT, _("the size is too large"));
    *bytes = (int64_t)amount;
    return true;
}

double directive_unit(const char *prefix, int base)
{
    static const char prefixes[] = "KMGTP";

    return *prefix ? pow(base, (double)(strchr(prefixes, g_ascii_toupper(*prefix)) - prefixes + 1))
                   : 1;
}

bool directive_read_clock(const char *text, const int *units, int64_t *seconds, GError **error)
{
    g_auto(GStrv) parts = g_strsplit_set(text, "-:", -1);

    *seconds = 0;
    for (char **part = parts; *part; part++, units++) {
        int64_t number = 0;

        if (**part && !parse_integer(*part, 0, DURATION_MAX_S, &number, error))
            return false;
        *seconds += number * *units;
    }
    return *seconds <= DURATION_MAX_S ||
           fail(error, ERR_INVALID_INPUT, _("longer than %d days"), DURATION_MAX_S / (24 * 3600));
}

void directive_set_time(struct script *script, int64_t seconds)
{
    script->spec->request.time_s = seconds;
    script->unlimited_time = seconds == 0;
}

bool directive_read_array(struct script *script, const char *text, int lowest, GError **error)
{
    struct spec *spec = script->spec;

    indices_free(spec->array);
    spec->array = indices_parse_limited(text, &spec->array_limit, error);
    return spec->array && (indices_at(spec->array, 0) >= lowest ||
                           fail(error, ERR_INVALID_INPUT, _("indices begin at %d"), lowest));
}

bool directive_check_parents(const GArray *dependencies, size_t more, GError **error)
{
    return dependencies->len + more <= DEPENDENCIES_MAX ||
           fail(error, ERR_TOO_LARGE, _("a job can name at most %d parents"), DEPENDENCIES_MAX);
}

const char *directive_depend(struct script *script, const char *type, const char *job)
{
    /* 42, 42_7, 42_*, 42[7], 42[] and 42[*]; PBS adds its server. */
    g_auto(GStrv) id = directive_groups(
        "^([0-9]{1,18})(?|_([0-9]{1,7})|\\[([0-9]{1,7})\\]|_\\*|\\[\\*?\\])?([.@].*)?$",
        job ? job : "");
    const struct dependency written = {g_strdup(type), g_strdup(job)};
    struct job_dependency dependency = JOB_DEPENDENCY_INIT;

    g_array_append_val(script->dependencies, written);
    if (!job) {
        script->singleton = true;
        return NULL;
    }
    while (dependency_type_names[dependency.type] &&
           !g_str_equal(dependency_type_names[dependency.type], type))
        dependency.type++;
    if (!dependency_type_names[dependency.type])
        return _("a job can wait only for another to start, end, complete or fail");
    if (id && (!*id[3] || script->spec->dialect == DIALECT_PBS)) {
        dependency.job.number = g_ascii_strtoll(id[1], NULL, 10);
        if (*id[2])
            dependency.job.element = (int32_t)g_ascii_strtoll(id[2], NULL, 10);
        if (dependency.job.number == 0)
            return _("no job has the id 0");
    } else if (directive_matches("^[0-9_]+\\+[0-9]+$", job)) {
        return _("a delay after another job is not supported");
    } else {
        g_auto(GStrv) name = directive_groups("^([^*?[]+)(\\[\\*\\])?$", job);
        if (!name)
            return _("name a job in full, or by its id");
        dependency.name = g_strdup(name[1]);
    }
    g_array_append_val(script->spec->dependencies, dependency);
    return NULL;
}

const char *directive_set_variable(struct script *script, const char *variable)
{
    g_autofree char *name = g_strndup(variable, strcspn(variable, "="));
    const char *value = strchr(variable, '=') ? strchr(variable, '=') + 1
                        : script->uploaded    ? NULL
                                              : g_getenv(name);

    if (variable_is_reserved(name))
        return _("a variable that Gridspan sets for each job is passed over");
    if (!value || !*name)
        return _("a variable that is not set here is passed over");
    script->spec->env = g_environ_setenv(script->spec->env, name, value, true);
    return NULL;
}

const char *directive_mail_to(struct script *script, const char *list)
{
    g_auto(GStrv) items = g_strsplit_set(list, ", ", -1);
    const char *remark = NULL;

    g_clear_pointer(&script->spec->notify.addresses, g_strfreev);
    for (char **item = items; *item; item++) {
        g_autoptr(GError) fault = NULL;

        if (**item && !notify_add_address(&script->spec->notify, *item, &fault))
            remark = error_code(fault) == ERR_TOO_LARGE
                         ? _("the addresses after the tenth are passed over")
                         : _("what is no full mail address is passed over; a job without one "
                             "uses those of `grid notify list`");
    }
    return remark;
}

bool directive_need_feature(struct script *script, const char *feature)
{
    GStrv *features = &script->spec->request.features;
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    const size_t length = strcspn(feature, "=");

    if (!feature_check(feature, NULL) || strpbrk(feature, "|&!*?()[]"))
        return false;
    for (char **each = *features; each && *each; each++)
        if (strcspn(*each, "=") != length || strncmp(*each, feature, length) != 0)
            g_strv_builder_add(all, *each);
    g_strv_builder_add(all, feature);
    g_strfreev(*features);
    *features = g_strv_builder_end(all);
    return true;
}

const char *directive_remark_on_output(const struct script *script, const char *name)
{
    g_autofree char *here = script->uploaded ? g_strdup("/uploaded") : g_get_current_dir();
    g_autofree char *relative = path_below(here, name);

    return relative || g_str_equal(name, "/dev/null")
               ? NULL
               : _("unless the job runs in place, the file is fetched with the job's others, not "
                   "to that folder");
}

int64_t divide_up(int64_t amount, int64_t parts)
{
    return (amount + parts - 1) / parts;
}

int saturate(int64_t number)
{
    return (int)MIN(number, REQUEST_MAX_CPUS + 1);
}

/* Whole MiB and the rest apart, since the product in bytes could overflow. */
int64_t mib_of_all(int64_t bytes, int64_t count)
{
    return count * (bytes / MIB) + divide_up(count * (bytes % MIB), MIB);
}
