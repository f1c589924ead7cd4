/* The centre judges the parameters before any file is sent, and says which files the job needs. */
#include "cli/submit/app_job.h"

#include "cli/catalogue.h"
#include "cli/paths.h"
#include "cli/submit/overrides.h"

static bool names_path(const json_t *template, const char *name)
{
    const json_t *parameter;
    size_t index;

    json_array_foreach (json_object_get(template, "parameters"), index, parameter)
        if (g_strcmp0(json_get_text(parameter, "name"), name) == 0)
            return names_have((char *[]){"file", "folder", NULL}, json_get_text(parameter, "type"));
    return false;
}

/* The job has its files under the names that they have from the current folder. */
static char *path_for_job(const char *name, const char *path, GError **error)
{
    g_autofree char *here = g_get_current_dir();
    g_autofree char *below = path_below(here, path);

    if (below)
        return g_strdup(*below || !*path ? below : ".");
    error_set(error, ERR_INVALID_INPUT, _("parameter \"%s\": %s is outside the current folder"),
              name, path);
    error_hint(error, _("Run the command in a folder above it, or make a symlink to it here."));
    return NULL;
}

static bool add_parameter(const json_t *template, json_t *parameters, const char *word,
                          GError **error)
{
    g_auto(GStrv) halves = g_strsplit(word, "=", 2);

    if (!g_utf8_validate(word, -1, NULL))
        return fail(error, ERR_INVALID_INPUT, _("a parameter is not UTF-8: \"%.100s\""), word);
    if (g_strv_length(halves) < 2)
        return fail(error, ERR_USAGE, _("expected PARAMETER=VALUE, not \"%.100s\""), word);
    g_autofree char *value = names_path(template, halves[0])
                                 ? path_for_job(halves[0], halves[1], error)
                                 : g_strdup(halves[1]);
    json_t *earlier = json_object_get(parameters, halves[0]);

    if (!value)
        return false;
    if (json_is_array(earlier))
        json_array_append_new(earlier, json_string(value));
    else
        json_object_set_new(parameters, halves[0],
                            earlier ? json_pack("[O, s]", earlier, value) : json_string(value));
    return true;
}

/* What no option says is left out, for the template to fill in. */
static json_t *stated_request(const struct spec *spec, const struct options *options)
{
    json_t *request = request_to_json(&spec->request);

    if (!options_value(options, OPT_CPUS)) {
        json_object_del(request, "cpus");
        json_object_del(request, "cpus_per_task");
    }
    if (!options_value(options, OPT_GPUS))
        json_object_del(request, "gpus");
    return request;
}

static void point_to_parameters(const char *label, GError **error)
{
    g_autoptr(json_t) body = error_to_json(*error);

    if ((error_code(*error) == ERR_INVALID_INPUT || error_code(*error) == ERR_USAGE) &&
        !json_get_text(json_object_get(body, "error"), "hint"))
        error_hint(error, _("\"grid app show %s\" lists its parameters."), label);
}

/* Gives the spec its application, and returns what the centre would make of that. */
static json_t *preview(struct client *client, char *const *words, const struct options *options,
                       struct spec *spec, GError **error)
{
    g_autoptr(json_t) template = catalogue_get(client, words[0], error);
    g_autoptr(json_t) parameters = json_object();

    if (!template)
        return NULL;
    for (char *const *word = words + 1; *word; word++)
        if (!add_parameter(template, parameters, *word, error))
            return NULL;
    const char *name = json_get_text(template, "name");
    const char *version = json_get_text(template, "version");
    g_autofree char *path = route("applications", name, "check");
    g_autofree char *indices = spec->array ? indices_format(spec->array) : NULL;

    if (!spec->name)
        spec->name = g_strdup(name);
    spec->application =
        json_pack("{s:s, s:s, s:O}", "name", name, "version", version, "parameters", parameters);
    return client_send(client, "POST", path,
                       json_pack("{s:s, s:O, s:o, s:s*}", "version", version, "parameters",
                                 parameters, "request", stated_request(spec, options), "array",
                                 indices),
                       REPEAT_SAFE, error);
}

static bool check_input(const json_t *input, bool may_come_later, GError **error)
{
    const char *path = json_get_text(input, "path"), *type = json_get_text(input, "type");
    const bool wants_folder = g_strcmp0(type, "folder") == 0;

    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return may_come_later || json_get_bool(input, "optional") ||
               fail(error, ERR_NOT_FOUND,
                    wants_folder ? _("there is no folder %s") : _("there is no file %s"), path);
    return !type || wants_folder == (bool)g_file_test(path, G_FILE_TEST_IS_DIR) ||
           fail(error, ERR_INVALID_INPUT,
                wants_folder ? _("%s is not a folder") : _("%s is a folder, not a file"), path);
}

/* The template's inputs that are here, and what --stage-in names. */
static GStrv choose_files(const json_t *inputs, const struct spec *spec,
                          const struct options *options, GError **error)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    bool may_come_later = false;
    const json_t *input;
    size_t index;

    for (char **value = options->values[OPT_STAGE_IN]; value && *value; value++) {
        if (stage_in_is_local(*value))
            g_strv_builder_add(paths, *value);
        else
            may_come_later = true;
    }
    /* An earlier job in the same folder may yet write them. */
    may_come_later |= spec->request.in_place && spec->dependencies->len > 0;
    json_array_foreach (inputs, index, input) {
        if (!check_input(input, may_come_later, error))
            return NULL;
        if (g_file_test(json_get_text(input, "path"), G_FILE_TEST_EXISTS))
            g_strv_builder_add(paths, json_get_text(input, "path"));
    }
    return g_strv_builder_end(paths);
}

void app_job_free(struct app_job *job)
{
    spec_free(job->spec);
    g_strfreev(job->paths);
    json_decref(job->recipe);
    g_free(job);
}

struct app_job *app_job_new(struct client *client, char *const *words,
                            const struct options *options, GError **error)
{
    owned(app_job) job = g_new0(struct app_job, 1);
    struct spec *spec = job->spec = spec_new();

    if (!options_apply(options, spec, error))
        return NULL;
    g_autoptr(json_t) seen = preview(client, words, options, spec, error);
    const json_t *request = json_object_get(seen, "request");

    if (!seen) {
        point_to_parameters(words[0], error);
        return NULL;
    }
    job->recipe = json_incref(json_object_get(seen, "application"));
    job->states_cpus = json_get_int(request, "cpus") > 0;
    job->paths = choose_files(json_object_get(seen, "inputs"), spec, options, error);
    request_clear(&spec->request);
    if (!job->paths || !request_from_json(request, UNKNOWN_IGNORED, &spec->request, error))
        return NULL;
    if (options->flags[OPT_NO_STAGE] || spec->request.in_place)
        g_clear_pointer(&job->paths, g_strfreev);
    return g_steal_pointer(&job);
}
