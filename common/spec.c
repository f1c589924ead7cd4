/* Checking and converting job specs. */
#include "common/spec.h"

#include "common/manifest.h"
#include "common/text.h"
#include "common/units.h"

const char *const dialect_names[] = {"none", "slurm", "pbs", "lsf", "sge", NULL};

struct spec *spec_new(void)
{
    struct spec *spec = g_new0(struct spec, 1);

    spec->request = REQUEST_INIT;
    spec->requeue = true;
    spec->dependencies = dependencies_new();
    spec->parent_inputs = dependencies_new();
    spec->command = g_new0(char *, 1);
    spec->env = g_new0(char *, 1);
    spec->setup = g_new0(char *, 1);
    spec->stage_out = g_new0(char *, 1);
    return spec;
}

void spec_free(struct spec *spec)
{
    if (!spec)
        return;
    g_free(spec->key);
    g_free(spec->name);
    g_free(spec->queue);
    g_free(spec->account);
    request_clear(&spec->request);
    checkpointing_clear(&spec->checkpoint);
    g_strfreev(spec->notify.addresses);
    indices_free(spec->array);
    g_array_unref(spec->dependencies);
    g_array_unref(spec->parent_inputs);
    g_strfreev(spec->command);
    g_bytes_unref(spec->script);
    json_decref(spec->application);
    g_strfreev(spec->env);
    g_free(spec->shell);
    g_strfreev(spec->setup);
    g_free(spec->inputs);
    g_strfreev(spec->stage_out);
    g_clear_pointer(&spec->remotes, g_ptr_array_unref);
    g_free(spec->submit_dir);
    g_free(spec->stdout_name);
    g_free(spec->stderr_name);
    g_free(spec);
}

static bool check_text(const char *what, const char *text, size_t max_bytes, GError **error)
{
    if (text && strlen(text) > max_bytes)
        return fail(error, ERR_TOO_LARGE, _("%s is longer than %zu bytes: \"%.40s...\""), what,
                    max_bytes, text);
    if (text && !g_utf8_validate(text, -1, NULL))
        return fail(error, ERR_INVALID_INPUT, _("%s is not UTF-8: \"%.100s\""), what, text);
    return true;
}

/* Adds the strings' size to `bytes`. */
static bool check_strings(const char *what, char *const *strings, size_t *bytes, GError **error)
{
    for (; *strings; strings++) {
        if (!check_text(what, *strings, SPEC_MAX_STRING_BYTES, error))
            return false;
        *bytes += strlen(*strings) + 1;
    }
    return true;
}

static bool check_command(const struct spec *spec, GError **error)
{
    size_t bytes = 0;

    if (!spec->application && (!spec->command[0] || !spec->command[0][0]))
        return fail(error, ERR_INVALID_INPUT, _("the job has no command"));
    if (g_strv_length(spec->command) > SPEC_MAX_ARGUMENTS)
        return fail(error, ERR_TOO_LARGE, _("a job can have at most %d arguments"),
                    SPEC_MAX_ARGUMENTS);
    if (g_strv_length(spec->env) > SPEC_MAX_VARIABLES)
        return fail(error, ERR_TOO_LARGE, _("a job can have at most %d variables"),
                    SPEC_MAX_VARIABLES);
    if (!check_strings(_("an argument"), spec->command, &bytes, error) ||
        !check_strings(_("a variable"), spec->env, &bytes, error))
        return false;
    if (bytes > SPEC_MAX_STRINGS_BYTES)
        return fail(error, ERR_TOO_LARGE, _("the job's arguments and variables are over %d MiB"),
                    SPEC_MAX_STRINGS_BYTES >> 20);
    if (spec->script && g_bytes_get_size(spec->script) > SPEC_MAX_SCRIPT_BYTES)
        return fail(error, ERR_TOO_LARGE, _("the script is over %d MiB"),
                    SPEC_MAX_SCRIPT_BYTES >> 20);
    return true;
}

/* Wider than a shell's names, since exported functions are called BASH_FUNC_name%%. */
static bool check_variables(char *const *env, GError **error)
{
    for (; *env; env++) {
        const size_t length = strcspn(*env, "= \t\r\n");

        if (length == 0 || (*env)[length] != '=')
            return fail(error, ERR_INVALID_INPUT, _("\"%.*s\" is not a variable's name"),
                        (int)MIN(strcspn(*env, "="), 100), *env);
    }
    return true;
}

static bool check_globs(char *const *globs, GError **error)
{
    if (g_strv_length((char **)globs) > SPEC_MAX_GLOBS)
        return fail(error, ERR_TOO_LARGE, _("a job can stage out at most %d patterns"),
                    SPEC_MAX_GLOBS);
    for (; *globs; globs++)
        if (!manifest_check_path(*globs, error))
            return false;
    return true;
}

const char *setup_line_for(const char *entry, const char *site)
{
    const char *whom = g_str_has_prefix(entry, "*:") ? "*" : site;

    return g_str_has_prefix(entry, whom) && entry[strlen(whom)] == ':' ? entry + strlen(whom) + 1
                                                                       : NULL;
}

static bool check_setup(char *const *entries, GError **error)
{
    if (g_strv_length((char **)entries) > SPEC_MAX_SETUP_LINES)
        return fail(error, ERR_TOO_LARGE, _("a job can have at most %d set-up lines"),
                    SPEC_MAX_SETUP_LINES);
    for (; *entries; entries++) {
        g_autofree char *site = g_strndup(*entries, strcspn(*entries, ":"));

        if (!check_text(_("a set-up line"), *entries, SPEC_MAX_SETUP_BYTES, error))
            return false;
        if (!strchr(*entries, ':') || (!g_str_equal(site, "*") && !text_check_name(site, NULL)))
            return fail(error, ERR_INVALID_INPUT, _("\"%.100s\" is not SITE:LINE"), *entries);
    }
    return true;
}

static bool check_flow(const struct spec *spec, GError **error)
{
    if (spec->retries < 0 || spec->retries > SPEC_MAX_RETRIES)
        return fail(error, ERR_INVALID_INPUT, _("the retries must be from 0 to %d"),
                    SPEC_MAX_RETRIES);
    if (spec->array_limit && !spec->array)
        return fail(error, ERR_INVALID_INPUT, _("only an array can have an array limit"));
    return dependencies_check(spec->dependencies, error) &&
           dependencies_check(spec->parent_inputs, error);
}

static bool check_restarts(const struct spec *spec, GError **error)
{
    if (!checkpointing_check(&spec->checkpoint, error))
        return false;
    if (!spec->requeue && (spec->checkpoint.files || spec->abandon_after_s))
        return fail(error, ERR_INVALID_INPUT, _("%s needs a restart, which --no-requeue rules out"),
                    spec->checkpoint.files ? "--checkpoint" : "--abandon-after");
    if (spec->checkpoint.files && spec->request.in_place)
        return fail(error, ERR_INVALID_INPUT,
                    _("a job that runs in place cannot have checkpoint files"));
    for (guint i = 0; spec->remotes && i < spec->remotes->len; i++) {
        const struct remote *remote = spec->remotes->pdata[i];

        if (remote->direction != DIRECTION_IN ||
            !checkpointing_takes(&spec->checkpoint, remote->path))
            continue;
        error_set(error, ERR_INVALID_INPUT,
                  _("the download \"%.100s\" would replace a file of the checkpoint"),
                  remote->path);
        error_hint(error, _("Give it another name, and copy it unless GRID_RESUMED is 1."));
        return false;
    }
    return true;
}

bool spec_check(const struct spec *spec, GError **error)
{
    if (spec->name && !spec->name[0])
        return fail(error, ERR_INVALID_INPUT, _("the job's name is empty"));
    if (spec->key && !spec->key[0])
        return fail(error, ERR_INVALID_INPUT, _("the job's key is empty"));
    if (spec->priority < -SPEC_MAX_PRIORITY || spec->priority > SPEC_MAX_PRIORITY)
        return fail(error, ERR_INVALID_INPUT, _("the priority must be from %d to %d"),
                    -SPEC_MAX_PRIORITY, SPEC_MAX_PRIORITY);
    if ((spec->queue && !text_check_name(spec->queue, error)) ||
        (spec->account && !text_check_name(spec->account, error)))
        return false;
    if (spec->inputs && !text_is_hex(spec->inputs, HASH_LENGTH))
        return fail(error, ERR_INVALID_INPUT, _("\"inputs\" is not a file set's id"));
    if (spec->remotes && spec->request.in_place)
        return fail(error, ERR_INVALID_INPUT, _("a job that runs in place cannot stage URLs"));
    return check_text(_("the name"), spec->name, SPEC_MAX_NAME_BYTES, error) &&
           check_text(_("the key"), spec->key, SPEC_MAX_KEY_BYTES, error) &&
           check_text(_("the submit folder"), spec->submit_dir, MANIFEST_MAX_PATH, error) &&
           check_text(_("the name for stdout"), spec->stdout_name, MANIFEST_MAX_PATH, error) &&
           check_text(_("the name for stderr"), spec->stderr_name, MANIFEST_MAX_PATH, error) &&
           check_text(_("the shell"), spec->shell, MANIFEST_MAX_PATH, error) &&
           check_setup(spec->setup, error) && check_command(spec, error) &&
           check_variables(spec->env, error) && check_globs(spec->stage_out, error) &&
           remotes_check(spec->remotes, spec->array, error) && check_flow(spec, error) &&
           check_restarts(spec, error) && request_check(&spec->request, error);
}

static json_t *env_to_json(char *const *env)
{
    json_t *object = json_object();

    for (; *env; env++) {
        g_auto(GStrv) parts = g_strsplit(*env, "=", 2);

        json_object_set_new(object, parts[0], json_from_text(parts[1]));
    }
    return object;
}

static void add_script(json_t *json, GBytes *script)
{
    gsize size;
    const char *data = g_bytes_get_data(script, &size);

    if (g_utf8_validate_len(data, size, NULL))
        json_object_set_new(json, "script", json_stringn(size ? data : "", size));
    else
        json_object_set_new(json, "script_base64", json_from_data(data, size));
}

static void add_flow(json_t *json, const struct spec *spec)
{
    g_autofree char *indices = spec->array ? indices_format(spec->array) : NULL;

    if (indices)
        json_object_set_new(json, "array", json_string(indices));
    if (spec->array_limit)
        json_object_set_new(json, "array_limit", json_integer(spec->array_limit));
    if (spec->retries)
        json_object_set_new(json, "retries", json_integer(spec->retries));
    if (spec->abandon_after_s)
        json_object_set_new(json, "abandon_after_s", json_integer(spec->abandon_after_s));
    checkpointing_write(&spec->checkpoint, json);
    dependencies_write(json, LIST_DEPENDENCIES, spec->dependencies);
    dependencies_write(json, LIST_PARENT_INPUTS, spec->parent_inputs);
}

static void add_manner(json_t *json, const struct spec *spec)
{
    if (spec->shell)
        json_object_set_new(json, "shell", json_string(spec->shell));
    if (*spec->setup)
        json_object_set_new(json, "setup", json_from_strings(spec->setup));
    if (spec->ranks_per_node)
        json_object_set_new(json, "ranks_per_node", json_integer(spec->ranks_per_node));
    if (spec->append_output)
        json_object_set_new(json, "append_output", json_true());
}

json_t *spec_fixed_to_json(const struct spec *spec)
{
    json_t *json = json_pack(
        "{s:s*, s:b, s:b, s:o, s:s, s:o, s:s*, s:o, s:s*, s:s*, s:s*}", "key", spec->key, "hold",
        spec->hold, "requeue", spec->requeue, "command", json_from_strings(spec->command),
        "dialect", dialect_names[spec->dialect], "env", env_to_json(spec->env), "inputs",
        spec->inputs, "stage_out", json_from_strings(spec->stage_out), "submit_dir",
        spec->submit_dir, "stdout_name", spec->stdout_name, "stderr_name", spec->stderr_name);

    add_flow(json, spec);
    remotes_to_json(spec->remotes, json);
    add_manner(json, spec);
    notify_write(&spec->notify, json);
    if (spec->application)
        json_object_set(json, "application", spec->application);
    if (spec->script)
        add_script(json, spec->script);
    if (spec->warning_signal) {
        json_object_set_new(json, "warning_signal", json_string(signal_name(spec->warning_signal)));
        json_object_set_new(json, "warning_s", json_integer(spec->warning_s));
    }
    return json;
}

json_t *spec_to_json(const struct spec *spec)
{
    json_t *json = json_pack("{s:s*, s:s*, s:s*, s:i, s:o}", "name", spec->name, "queue",
                             spec->queue, "account", spec->account, "priority", spec->priority,
                             "request", request_to_json(&spec->request));

    json_object_update_new(json, spec_fixed_to_json(spec));
    return json;
}

json_t *spec_to_submission(const struct spec *spec, bool states_cpus)
{
    json_t *json = spec_to_json(spec);

    if (!states_cpus) {
        json_object_del(json_object_get(json, "request"), "cpus_per_task");
        json_object_del(json_object_get(json, "request"), "cpus");
    }
    return json;
}

static GStrv read_env(struct reader *in)
{
    json_t *object = reader_object(in, "env"), *value;
    GStrv env = g_new0(char *, json_object_size(object) + 1);
    const char *name;
    size_t count = 0;

    json_object_foreach (object, name, value) {
        if (!json_is_string(value) || strchr(name, '='))
            reader_reject(in, "env", _("must map names without \"=\" to strings"));
        else
            env[count++] = g_strconcat(name, "=", json_string_value(value), NULL);
    }
    return env;
}

GBytes *spec_read_script(struct reader *in)
{
    const char *text = reader_text(in, "script", SPEC_MAX_SCRIPT_BYTES);
    GBytes *bytes = reader_bytes(in, "script_base64", SPEC_MAX_SCRIPT_BYTES);

    if (text && bytes)
        reader_reject(in, "script", _("cannot be given with \"script_base64\""));
    return bytes || !text ? bytes : g_bytes_new(text, strlen(text));
}

static void read_flow(struct reader *in, enum unknown_fields unknown, struct spec *spec)
{
    const char *indices = reader_text(in, "array", INDICES_MAX_TEXT);
    g_autoptr(GError) fault = NULL;

    spec->array = indices ? indices_parse(indices, &fault) : NULL;
    if (fault)
        reader_reject(in, "array", _("is no list of indices: %s"), fault->message);
    spec->array_limit = (int)reader_int(in, "array_limit", 0, G_MAXINT, 0);
    spec->retries = (int)reader_int(in, "retries", 0, SPEC_MAX_RETRIES, 0);
    spec->abandon_after_s = reader_int(in, "abandon_after_s", 1, DURATION_MAX_S, 0);
    spec->checkpoint = checkpointing_read(in, unknown);
    spec->dependencies = dependencies_read(in, LIST_DEPENDENCIES, unknown);
    spec->parent_inputs = dependencies_read(in, LIST_PARENT_INPUTS, unknown);
}

struct spec *spec_from_json(const json_t *json, enum unknown_fields unknown, GError **error)
{
    owned(spec) spec = g_new0(struct spec, 1);
    struct reader in = reader_begin(json, error);
    const json_t *request = reader_object(&in, "request");

    spec->key = g_strdup(reader_text(&in, "key", SPEC_MAX_KEY_BYTES));
    spec->name = g_strdup(reader_text(&in, "name", SPEC_MAX_NAME_BYTES));
    spec->queue = g_strdup(reader_text(&in, "queue", NAME_MAX_LENGTH));
    spec->account = g_strdup(reader_text(&in, "account", NAME_MAX_LENGTH));
    spec->priority = (int)reader_int(&in, "priority", -SPEC_MAX_PRIORITY, SPEC_MAX_PRIORITY, 0);
    spec->hold = reader_bool(&in, "hold", false);
    spec->requeue = reader_bool(&in, "requeue", true);
    spec->command = reader_strings(&in, "command", SPEC_MAX_ARGUMENTS, SPEC_MAX_STRING_BYTES);
    read_flow(&in, unknown, spec);
    spec->notify = notify_read(&in, unknown);
    spec->application = json_incref(reader_object(&in, "application"));
    spec->script = spec_read_script(&in);
    spec->dialect = reader_enum(&in, "dialect", dialect_names, DIALECT_NONE);
    spec->shell = g_strdup(reader_text(&in, "shell", MANIFEST_MAX_PATH));
    spec->setup = reader_strings(&in, "setup", SPEC_MAX_SETUP_LINES, SPEC_MAX_SETUP_BYTES);
    spec->ranks_per_node = (int)reader_int(&in, "ranks_per_node", 0, REQUEST_MAX_NODES, 0);
    spec->append_output = reader_bool(&in, "append_output", false);
    spec->env = read_env(&in);
    spec->warning_signal = reader_signal(&in, "warning_signal");
    spec->warning_s = reader_int(&in, "warning_s", 0, DURATION_MAX_S, 0);
    spec->inputs = g_strdup(reader_text(&in, "inputs", HASH_LENGTH));
    spec->stage_out = reader_strings(&in, "stage_out", SPEC_MAX_GLOBS, MANIFEST_MAX_PATH);
    spec->remotes = remotes_read(&in, unknown);
    spec->submit_dir = g_strdup(reader_text(&in, "submit_dir", MANIFEST_MAX_PATH));
    spec->stdout_name = g_strdup(reader_text(&in, "stdout_name", MANIFEST_MAX_PATH));
    spec->stderr_name = g_strdup(reader_text(&in, "stderr_name", MANIFEST_MAX_PATH));
    if (!reader_end(&in, unknown) || !request_from_json(request, unknown, &spec->request, error) ||
        !spec_check(spec, error))
        return NULL;
    g_strfreev(spec->request.origins);
    spec->request.origins = remotes_origins(spec->remotes);
    return g_steal_pointer(&spec);
}
