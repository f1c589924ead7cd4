/* Walks the words of directives through a table, and reads the values that dialects share. */
#include "common/script/flags.h"

#include "common/units.h"

enum { MAX_ITEMS = 1000 };

/* What PBS and Grid Engine call the files of streams that have no name. */
static const char *const usual_stream_names[STREAMS] = {"%x.o%A%.", "%x.e%A%."};

const char *reading_take(struct reading *reading)
{
    if (!reading->word[1])
        return NULL;
    g_string_append_printf(reading->written, " %s", *++reading->word);
    return *reading->word;
}

bool reading_say(struct reading *reading, const char *item, enum treatment treatment,
                 const char *text)
{
    if (text)
        directive_say(reading->script, reading->line, item ? item : reading->written->str,
                      treatment, text);
    return true;
}

/* A whole name comes first, and then a letter that its value touches. */
static const struct flag *find(const struct flag *flags, const char *name)
{
    const struct flag *letter = NULL;

    for (; flags->name; flags++) {
        if (g_str_equal(flags->name, name))
            return flags;
        if (flags->has_value && flags->name[0] == name[0] && !flags->name[1])
            letter = flags;
    }
    return letter;
}

static bool read_flag(struct reading *reading, GError **error)
{
    const struct flag_syntax *syntax = reading->syntax;
    const char *word = *reading->word;
    const struct flag *flag = *word == '-' ? find(syntax->flags, word + 1) : NULL;

    if (*word != '-')
        return directive_refuse_stray(word, error);
    if (!flag)
        return fail(error, ERR_INVALID_INPUT, _("%s has no such option"), syntax->program);

    const char *touching = word + 1 + strlen(flag->name);
    const char *value = !flag->has_value ? NULL : *touching ? touching : reading_take(reading);
    if (flag->has_value && (!value || (!*value && flag->read)))
        return fail(error, ERR_INVALID_INPUT, _("a value is missing"));
    if (flag->read && !flag->read(reading, value, error))
        return false;
    if (flag->treatment != HONOURED)
        reading_say(reading, NULL, flag->treatment, _(flag->reason));
    if (flag->reason == why_queue || flag->reason == why_account)
        directive_name_home(reading->script, flag->reason == why_queue ? HOME_QUEUE : HOME_ACCOUNT,
                            reading->line, value);
    return true;
}

bool flags_read(struct reading *reading, const struct flag_syntax *syntax, const GArray *directives,
                GError **error)
{
    reading->syntax = syntax;
    reading->written = g_string_new(NULL);
    for (guint i = 0; i < directives->len; i++) {
        const struct directive *directive = &g_array_index(directives, struct directive, i);
        g_auto(GStrv) words = directive_split(directive, syntax->comments, error);

        if (!words)
            return false;
        reading->line = directive->line;
        g_string_truncate(reading->written, 0);
        for (reading->word = words; *reading->word; reading->word++) {
            directive_begin_option(reading->written, *reading->word);
            if (!read_flag(reading, error))
                return directive_blame(reading->line, reading->written->str, error);
        }
    }
    return true;
}

void reading_clear(struct reading *reading)
{
    g_string_free(reading->written, true);
    for (enum stream stream = 0; stream < STREAMS; stream++)
        g_free(reading->streams[stream]);
}

/* A site may define any name, so one that is close to the manager's own is no error. */
static bool say_need(struct reading *reading, const char *item, const char *name, const char *text)
{
    const char *nearest = text_nearest(name, reading->syntax->resources);
    g_autofree char *doubt =
        nearest ? g_strdup_printf(_("%s, unless you meant %s"), text, nearest) : NULL;

    return reading_say(reading, item, HONOURED, doubt ? doubt : text);
}

static bool need_amount(struct reading *reading, const char *item, const char *name,
                        char *const *amount, GError **error)
{
    struct request *request = &reading->script->spec->request;
    int64_t bytes;
    int count;

    if (!text_check_name(name, error))
        return false;
    if (needs_count(request->licences) + needs_count(request->counters) >= REQUEST_MAX_NEEDS)
        return fail(error, ERR_TOO_LARGE, _("more than %d such resources"), REQUEST_MAX_NEEDS);
    if (*amount[2]) {
        if (!directive_read_bytes(amount[1], directive_unit(amount[2], 1024), &bytes, error))
            return false;
        request_set_counter(request, name, divide_up(bytes, MIB));
        return say_need(reading, item, name, _("the job needs a site with that counter"));
    }
    if (!directive_read_count(amount[1], LICENCE_MAX_COUNT, &count, error))
        return false;
    request_set_licence(request, name, count);
    return say_need(reading, item, name, _("it is taken for a licence of the federation"));
}

bool reading_need(struct reading *reading, const char *name, const char *value, GError **error)
{
    GStrv features = reading->script->spec->request.features;
    g_autofree char *item = g_strconcat(name, value ? "=" : NULL, value, NULL);
    g_auto(GStrv) amount =
        value ? directive_groups("^(?|([0-9]+)|([0-9]+(?:\\.[0-9]+)?)([kmgtp])b?)$", value) : NULL;

    if (value && directive_matches("^(false|0+)$", value))
        return reading_say(reading, item, PASSED_OVER, _(why_home));
    if (directive_matches("^(gpu_?(type|model[0-9]*)|accelerator_model)$", name))
        return reading_say(reading, item, PASSED_OVER, _("the job may get any GPU"));
    if (amount)
        return need_amount(reading, item, name, amount, error);
    if (features && g_strv_length(features) > REQUEST_MAX_NEEDS)
        return fail(error, ERR_TOO_LARGE, _("more than %d such resources"), REQUEST_MAX_NEEDS);
    if (!directive_need_feature(reading->script,
                                value && directive_matches("^true$", value) ? name : item))
        return reading_say(reading, item, REFUSED, _(why_expression));
    return say_need(reading, item, name, _("the job needs a site with that feature"));
}

static const char *const *mark_at(const char *text, const char *const *marks)
{
    for (; *marks; marks += 2)
        if (g_str_has_prefix(text, *marks))
            return marks;
    return NULL;
}

bool reading_name_stream(struct reading *reading, enum stream stream, const char *value,
                         const char *in_folder)
{
    g_auto(GStrv) parts =
        directive_groups(reading->script->spec->dialect == DIALECT_LSF
                             ? "^()(?:(~|\\$HOME)(?=/))?(.*)$"
                             : "^(?:([\\w.-]*):)?(?:(~|\\$HOME|\\$\\{HOME\\})(?=/|$))?(.*)$",
                         value);
    const bool uploaded = reading->script->uploaded;
    const char *home = uploaded ? "." : g_get_home_dir();
    g_autofree char *path = g_strconcat(*parts[2] ? home : "", parts[3], NULL);
    g_autofree char *seen = g_canonicalize_filename(
        path, reading->script->folder && g_path_is_absolute(reading->script->folder)
                  ? reading->script->folder
                  : NULL);
    GString *pattern = g_string_new(NULL);

    for (const char *at = path; *at;) {
        const char *const *mark = mark_at(at, reading->syntax->marks);

        if (mark || *at == '%')
            g_string_append(pattern, mark ? mark[1] : "%%");
        else
            g_string_append_c(pattern, *at);
        at += mark ? strlen(mark[0]) : 1;
    }
    if (pattern->len == 0 || g_str_has_suffix(path, "/"))
        g_string_append(pattern, in_folder);
    else if (!uploaded && g_file_test(seen, G_FILE_TEST_IS_DIR))
        g_string_append_printf(pattern, "/%s", in_folder);
    g_free(reading->streams[stream]);
    reading->streams[stream] = g_string_free(pattern, false);
    reading_say(reading, NULL, HONOURED, *parts[1] ? _("the host is passed over") : NULL);
    return reading_say(reading, NULL, HONOURED,
                       directive_remark_on_output(reading->script, reading->streams[stream]));
}

void reading_settle_streams(const struct reading *reading, enum stream joined)
{
    struct spec *spec = reading->script->spec;
    const char *names[STREAMS];

    for (enum stream stream = 0; stream < STREAMS; stream++)
        names[stream] =
            reading->streams[stream] ? reading->streams[stream] : usual_stream_names[stream];
    if (joined != STREAMS) {
        spec->stdout_name = g_strdup(names[joined]);
    } else if (reading->streams[STREAM_OUT] || reading->streams[STREAM_ERR]) {
        spec->stdout_name = g_strdup(names[STREAM_OUT]);
        spec->stderr_name = g_strdup(names[STREAM_ERR]);
    }
}

GStrv flag_items(const char *value)
{
    g_autoptr(GStrvBuilder) items = g_strv_builder_new();
    g_autoptr(GString) item = g_string_new(NULL);
    char quote = 0;

    for (const char *at = value;; at++) {
        if (*at && *at == quote) {
            quote = 0;
        } else if (!quote && (*at == '"' || *at == '\'') && strchr(at + 1, *at)) {
            quote = *at;
        } else if (*at && (quote || *at != ',')) {
            g_string_append_c(item, *at);
        } else {
            if (*g_strstrip(item->str))
                g_strv_builder_add(items, item->str);
            g_string_truncate(item, 0);
        }
        if (!*at)
            return g_strv_builder_end(items);
    }
}

bool flag_read_switch(const char *value, bool *on, GError **error)
{
    *on = directive_matches("^y(es)?$", value);
    return *on || directive_check_form("^no?$", value, _("y or n"), error);
}

static bool replace(char **field, char *value)
{
    g_free(*field);
    *field = value;
    return true;
}

bool flag_name(struct reading *reading, const char *value, G_GNUC_UNUSED GError **error)
{
    return replace(&reading->script->spec->name, g_strdup(value));
}

bool flag_stdout(struct reading *reading, const char *value, G_GNUC_UNUSED GError **error)
{
    return reading_name_stream(reading, STREAM_OUT, value, usual_stream_names[STREAM_OUT]);
}

bool flag_stderr(struct reading *reading, const char *value, G_GNUC_UNUSED GError **error)
{
    return reading_name_stream(reading, STREAM_ERR, value, usual_stream_names[STREAM_ERR]);
}

bool flag_folder(struct reading *reading, const char *value, G_GNUC_UNUSED GError **error)
{
    return replace(&reading->script->folder, g_strdup(value));
}

bool flag_hold(struct reading *reading, G_GNUC_UNUSED const char *value,
               G_GNUC_UNUSED GError **error)
{
    reading->script->spec->hold = true;
    return true;
}

bool flag_exclusive(struct reading *reading, G_GNUC_UNUSED const char *value,
                    G_GNUC_UNUSED GError **error)
{
    reading->script->spec->request.exclusive = true;
    return true;
}

bool flag_rerun(struct reading *reading, const char *value, GError **error)
{
    return flag_read_switch(value, &reading->script->spec->requeue, error);
}

/* The letters of PBS and of Grid Engine together. Grid Engine itself sends nothing for s. */
bool flag_mail(struct reading *reading, const char *value, GError **error)
{
    struct spec *spec = reading->script->spec;
    g_autofree char *letters = g_ascii_strdown(value, -1);

    if (!directive_check_form("^[abefjnps,]+$", value, _("letters such as a, b and e, or n"),
                              error))
        return false;
    reading->mail_chosen = true;
    spec->notify.occasions =
        (strchr(letters, 'b') ? OCCASION(BEGIN) : 0) | (strchr(letters, 'e') ? OCCASION(END) : 0) |
        (strpbrk(letters, "af") ? OCCASION(FAIL) : 0) |
        (strchr(letters, 'a') && spec->dialect == DIALECT_SGE ? OCCASION(REQUEUE) : 0);
    return reading_say(reading, NULL, HONOURED,
                       strchr(letters, 'j') ? _("an array is told of as a whole") : NULL);
}

bool flag_mail_to(struct reading *reading, const char *value, G_GNUC_UNUSED GError **error)
{
    reading->mail_addressed = true;
    return reading_say(reading, NULL, HONOURED, directive_mail_to(reading->script, value));
}

bool flag_priority(struct reading *reading, const char *value, GError **error)
{
    int64_t priority;

    if (!parse_integer(value + (*value == '+'), -SPEC_MAX_PRIORITY, SPEC_MAX_PRIORITY, &priority,
                       error))
        return false;
    reading->script->spec->priority = (int)priority;
    return true;
}

bool flag_variables(struct reading *reading, const char *value, GError **error)
{
    g_auto(GStrv) items = flag_items(value);

    if (g_strv_length(items) + g_strv_length(reading->script->spec->env) > MAX_ITEMS)
        return fail(error, ERR_TOO_LARGE, _("more than %d variables"), MAX_ITEMS);
    for (char **item = items; *item; item++) {
        if (!directive_matches("^[a-z_]\\w*(=|$)", *item))
            return fail(error, ERR_INVALID_INPUT, _("\"%s\" is not NAME or NAME=VALUE"), *item);
        reading_say(reading, *item, HONOURED, directive_set_variable(reading->script, *item));
    }
    return true;
}

/* PBS has a shell start the script, so its first line comes first. Grid Engine gives the script to
 * the shell; but the home cluster's /bin/sh may have been bash, so the first line outranks that. */
bool flag_shell(struct reading *reading, const char *value, GError **error)
{
    struct spec *spec = reading->script->spec;
    g_auto(GStrv) shell = directive_groups("^(?:[\\w.-]*:)?([^@,]+)", value);
    gsize size;
    const char *text = g_bytes_get_data(spec->script, &size);
    g_autofree char *start = g_strndup(text, MIN(size, PATH_MAX));
    g_auto(GStrv) first = directive_groups("^#! *(?:\\S*/env +)?(?:\\S*/)?(\\S+)", start);

    if (!shell)
        return fail(error, ERR_INVALID_INPUT, _("expected the path of a shell"));

    g_autofree char *name = g_path_get_basename(shell[1]);
    const bool same = first && g_str_equal(first[1], name);
    const bool yields = first && (same || spec->dialect == DIALECT_PBS || g_str_equal(name, "sh"));
    if (yields && !same)
        reading_say(reading, NULL, PASSED_OVER, _("the script's first line names its interpreter"));
    return replace(&spec->shell, yields || g_str_equal(name, "sh") ? NULL : g_strdup(shell[1]));
}

void reading_limit_array(const struct reading *reading, int limit)
{
    struct script *script = reading->script;

    if (limit && script->spec->array)
        script->spec->array_limit = limit;
    else if (limit)
        g_ptr_array_add(script->notes, g_strdup(_("the limit on running elements is passed over: "
                                                  "the script is no array.")));
}
