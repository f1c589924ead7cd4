/* Reads #SBATCH lines word by word, as getopt would. */
#include "common/script/slurm.h"

#include "common/script/slurm_options.h"
#include "common/script/slurm_request.h"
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
    g_hash_table_replace(header->written, option->read, directive_quote(cursor->line, written));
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
    return directive_refuse_stray(word, error);
}

static bool read_directive(struct slurm_header *header, const struct directive *directive,
                           GError **error)
{
    g_auto(GStrv) words = directive_split(directive, COMMENTS_ANYWHERE, error);
    g_autoptr(GString) written = g_string_new(NULL);

    if (!words)
        return false;
    for (struct cursor cursor = {directive->line, words, written}; *cursor.word; cursor.word++) {
        directive_begin_option(written, *cursor.word);
        if (!read_option(header, &cursor, error))
            return directive_blame(directive->line, written->str, error);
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

bool slurm_read(struct script *script, const GArray *directives, GError **error)
{
    g_autoptr(GHashTable) written = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct slurm_header header = {.script = script, .written = written};

    for (guint i = 0; i < directives->len; i++) {
        if (!read_directive(&header, &g_array_index(directives, struct directive, i), error))
            return false;
    }
    return (!script->caller || read_settings(&header, script->caller->settings, error)) &&
           slurm_settle(&header, error);
}
