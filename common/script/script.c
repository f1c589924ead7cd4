/* Finds a script's directives and hands them to the reader of their dialect. */
#include "common/script/script.h"

#include "common/script/lsf.h"
#include "common/script/pbs.h"
#include "common/script/sge.h"
#include "common/script/slurm.h"
#include "common/text.h"

enum { SCRIPT_MAX_DIRECTIVES = 1000 };

struct script_dialect {
    const char *manager;
    const char *prefix;
    const char *sequel; /* a pattern for what follows, since "#$CC a.c" or "#PBS_X=1" is shell */
    const char *idle;   /* when a line only looks like a directive */
    enum dialect dialect;
    bool anywhere; /* its directives count after the first command too */
    bool indented; /* and after spaces */
    dialect_reader read;
};

/* A word processor's dashes are read, so as to be refused. */
#define DASH "(-|\xe2\x80[\x90-\x95])"

/* A script that has several is read in the first. */
static const struct script_dialect dialects[] = {
    {"Slurm", "#SBATCH", "", N_("is indented or follows a command"), DIALECT_SLURM,
     .read = slurm_read},
    {"PBS", "#PBS", "^(\\s|\xc2\xa0|" DASH ")", N_("follows a command"), DIALECT_PBS,
     .indented = true, .read = pbs_read},
    {"LSF", "#BSUB", "^(\\s|\xc2\xa0|" DASH ")", N_("follows a command"), DIALECT_LSF,
     .indented = true, .read = lsf_read},
    {"Grid Engine", "#$", "^(\\s|\xc2\xa0)*" DASH, N_("is indented"), DIALECT_SGE, .anywhere = true,
     .read = sge_read},
};

struct findings {
    GArray *directives;
    int first_idle; /* the first line that only looks like a directive; or 0 */
};

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\r\f\v");
}

static struct findings find_directives(const struct script_dialect *dialect, char *const *lines)
{
    struct findings found = {g_array_new(false, false, sizeof(struct directive))};
    g_autoptr(GRegex) sequel = g_regex_new(dialect->sequel, G_REGEX_RAW, 0, NULL);
    bool in_header = true;

    for (int i = 0; lines[i] && found.directives->len <= SCRIPT_MAX_DIRECTIVES; i++) {
        const char *start = skip_spaces(lines[i]);

        in_header = in_header && (!*start || *start == '#');
        if (!g_str_has_prefix(start, dialect->prefix))
            continue;

        struct directive directive = {i + 1, start + strlen(dialect->prefix)};
        if (!g_regex_match(sequel, directive.text, 0, NULL))
            continue;
        if ((start == lines[i] || dialect->indented) && (in_header || dialect->anywhere))
            g_array_append_val(found.directives, directive);
        else if (!found.first_idle)
            found.first_idle = directive.line;
    }
    return found;
}

static bool read_dialect(struct script *script, const struct script_dialect *dialect,
                         char *const *lines, GError **error)
{
    struct findings found = find_directives(dialect, lines);
    g_autoptr(GArray) directives = found.directives;

    if (found.first_idle)
        g_ptr_array_add(script->notes,
                        g_strdup_printf(_("line %d: %s has no effect when it %s, as in %s."),
                                        found.first_idle, dialect->prefix, _(dialect->idle),
                                        dialect->manager));
    if (directives->len == 0)
        return true;

    int line = g_array_index(directives, struct directive, 0).line;
    if (script->spec->dialect != DIALECT_NONE) {
        g_ptr_array_add(script->notes,
                        g_strdup_printf(_("line %d: the %s lines are passed over, since a script "
                                          "is read in one dialect."),
                                        line, dialect->prefix));
        return true;
    }
    if (directives->len > SCRIPT_MAX_DIRECTIVES)
        return fail(error, ERR_TOO_LARGE, _("more than %d directives"), SCRIPT_MAX_DIRECTIVES);
    script->spec->dialect = dialect->dialect;
    return dialect->read(script, directives, error) && request_check(&script->spec->request, error);
}

static bool check_text(const char *path, const GString *text, GError **error)
{
    if (strlen(text->str) != text->len) {
        error_set(error, ERR_INVALID_INPUT, _("%s is not a text file"), path);
        error_hint(error, _("To run a program, put -- before it: grid submit -- %s"), path);
        return false;
    }
    if (!text->str[strspn(text->str, " \t\r\n")])
        return fail(error, ERR_INVALID_INPUT, _("\"%s\" is empty"), path);
    if (!strchr(text->str, '\n') && strchr(text->str, '\r')) {
        error_set(error, ERR_INVALID_INPUT, _("the lines of %s end in CR alone"), path);
        error_hint(error, _("Save it with Unix or Windows line ends."));
        return false;
    }
    return true;
}

static void dependency_clear(void *item)
{
    struct dependency *dependency = item;

    g_free(dependency->type);
    g_free(dependency->job);
}

GArray *script_dependencies_new(void)
{
    GArray *dependencies = g_array_new(false, false, sizeof(struct dependency));

    g_array_set_clear_func(dependencies, dependency_clear);
    return dependencies;
}

static bool read_command_line(struct script *script, GError **error)
{
    g_autoptr(GArray) none = g_array_new(false, false, sizeof(struct directive));

    if (script->spec->dialect == DIALECT_SLURM)
        return true;
    if (script->spec->dialect == DIALECT_NONE)
        script->spec->dialect = DIALECT_SLURM;
    return slurm_read(script, none, error);
}

static struct script *parse(const struct slurm_caller *caller, bool uploaded, const char *path,
                            const GString *text, GError **error)
{
    if (!check_text(path, text, error))
        return NULL;

    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    owned(script) script = g_new0(struct script, 1);

    script->caller = caller;
    script->uploaded = uploaded;
    script->path = g_strdup(path);
    script->spec = spec_new();
    script->totals.cpus = 1;
    script->spec->script = g_bytes_new(text->str, text->len);
    script->dependencies = script_dependencies_new();
    script->notes = g_ptr_array_new_with_free_func(g_free);
    script->refusals = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++) {
        if (!read_dialect(script, &dialects[i], lines, error)) {
            if (!caller)
                g_prefix_error(error, "%s: ", path);
            return NULL;
        }
    }
    if (caller && !read_command_line(script, error))
        return NULL;
    script->caller = NULL;
    return g_steal_pointer(&script);
}

struct script *script_parse(const char *path, const GString *text, GError **error)
{
    return parse(NULL, false, path, text, error);
}

struct script *script_parse_for(const struct slurm_caller *caller, const char *path,
                                const GString *text, GError **error)
{
    return parse(caller, false, path, text, error);
}

struct script *script_parse_uploaded(const char *path, const GString *text, GError **error)
{
    return parse(NULL, true, path, text, error);
}

struct script *script_load(const char *path, GError **error)
{
    g_autoptr(GString) text = text_read_file(path, SPEC_MAX_SCRIPT_BYTES, error);

    return text ? script_parse(path, text, error) : NULL;
}

void script_free(struct script *script)
{
    g_free(script->path);
    g_clear_pointer(&script->spec, spec_free);
    g_free(script->folder);
    for (enum home_kind kind = 0; kind < HOME_KINDS; kind++)
        g_free(script->home[kind].name);
    g_array_unref(script->dependencies);
    g_ptr_array_unref(script->notes);
    g_ptr_array_unref(script->refusals);
    g_free(script);
}

bool variable_is_reserved(const char *variable)
{
    static const char *const reserved[] = {"GRID_JOB_ID",
                                           "GRID_SITE",
                                           "GRID_ATTEMPT",
                                           "GRID_CPUS",
                                           "GRID_NODEFILE",
                                           "GRID_ARRAY_INDEX",
                                           "GRID_SRUN",
                                           "GRID_RESUMED",
                                           "GRID_CHECKPOINT",
                                           "PWD",
                                           NULL};
    g_autofree char *name = g_strndup(variable, strcspn(variable, "="));

    return g_strv_contains(reserved, name);
}
