/* Finds a script's directives and hands them to the reader of their dialect. */
#include "cli/script/script.h"

#include "cli/script/slurm.h"
#include "common/text.h"

enum { SCRIPT_MAX_DIRECTIVES = 1000 };

struct script_dialect {
    const char *manager;
    const char *prefix;
    bool anywhere; /* its directives count after the first command too */
    enum dialect dialect;
    dialect_reader read; /* NULL: its scripts are refused */
};

/* A script that has several is read in the first. */
static const struct script_dialect dialects[] = {
    {"Slurm", "#SBATCH", false, DIALECT_SLURM, slurm_read},
    {"PBS", "#PBS", false},
    {"LSF", "#BSUB", false},
    {"Grid Engine", "#$", true},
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
    bool in_header = true;

    for (int i = 0; lines[i]; i++) {
        const char *start = skip_spaces(lines[i]);

        in_header = in_header && (!*start || *start == '#');
        if (!g_str_has_prefix(start, dialect->prefix))
            continue;

        struct directive directive = {i + 1, start + strlen(dialect->prefix)};
        /* "#$command" is a line of shell that someone commented out. */
        if (dialect->anywhere && *skip_spaces(directive.text) != '-')
            continue;
        if (start == lines[i] && (in_header || dialect->anywhere))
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

    if (found.first_idle && dialect->read)
        g_ptr_array_add(script->notes,
                        g_strdup_printf(_("line %d: %s has no effect when it is indented or "
                                          "follows a command, as in %s."),
                                        found.first_idle, dialect->prefix, dialect->manager));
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
    if (!dialect->read) {
        error_set(error, ERR_UNSUPPORTED, _("line %d: %s directives (%s) are not supported"), line,
                  dialect->manager, dialect->prefix);
        error_hint(error, _("Put #SBATCH lines in their place, or remove them and give options."));
        return false;
    }
    if (directives->len > SCRIPT_MAX_DIRECTIVES)
        return fail(error, ERR_TOO_LARGE, _("more than %d directives"), SCRIPT_MAX_DIRECTIVES);
    script->spec->dialect = dialect->dialect;
    return dialect->read(script, directives, error);
}

static bool check_text(const char *path, const GString *text, GError **error)
{
    if (strlen(text->str) != text->len) {
        error_set(error, ERR_INVALID_INPUT, _("%s is not a text file"), path);
        error_hint(error, _("To run a program, put -- before it: grid submit -- %s"), path);
        return false;
    }
    if (!text->str[strspn(text->str, " \t\r\n")])
        return fail(error, ERR_INVALID_INPUT, _("the script %s is empty"), path);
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

struct script *script_parse(const char *path, const GString *text, GError **error)
{
    if (!check_text(path, text, error))
        return NULL;

    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    owned(script) script = g_new0(struct script, 1);

    script->path = g_strdup(path);
    script->spec = spec_new();
    script->spec->script = g_bytes_new(text->str, text->len);
    script->dependencies = g_array_new(false, false, sizeof(struct dependency));
    g_array_set_clear_func(script->dependencies, dependency_clear);
    script->notes = g_ptr_array_new_with_free_func(g_free);
    script->refusals = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++) {
        if (!read_dialect(script, &dialects[i], lines, error)) {
            g_prefix_error(error, "%s: ", path);
            return NULL;
        }
    }
    return g_steal_pointer(&script);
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
    g_clear_pointer(&script->array_indices, g_array_unref);
    g_array_unref(script->dependencies);
    g_ptr_array_unref(script->notes);
    g_ptr_array_unref(script->refusals);
    g_free(script);
}

int64_t script_memory_mib(const struct script *script)
{
    const struct request *request = &script->spec->request;

    if (request->memory_mib == 0)
        return 0;

    /* Whole MiB and the rest apart, since the product in KiB could overflow. */
    int64_t units = request_memory_mib(request) / request->memory_mib;
    return units * (script->memory_kib / 1024) +
           (units * (script->memory_kib % 1024) + 1023) / 1024;
}

bool variable_is_reserved(const char *variable)
{
    static const char *const reserved[] = {
        "GRID_JOB_ID",   "GRID_SITE",        "GRID_ATTEMPT", "GRID_CPUS",
        "GRID_NODEFILE", "GRID_ARRAY_INDEX", "PWD",          NULL};
    g_autofree char *name = g_strndup(variable, strcspn(variable, "="));

    return g_strv_contains(reserved, name);
}
