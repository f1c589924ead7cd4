/* The centre expands every template itself, so no client can pass off a recipe of its own. */
#include "metasched/api/template_jobs.h"

#include "common/application.h"
#include "common/spec.h"
#include "metasched/store/applications.h"
#include "metasched/store/files.h"
#include "metasched/store/outlook.h"
#include "metasched/store/submit.h"
#include "metasched/templates/expand.h"

struct expansion {
    struct call *call;
    json_t *templates; /* by the name and version that were asked for */
    json_t *file_sets; /* by id: each path's type */
};

static void expansion_clear(struct expansion *expansion)
{
    json_decref(expansion->templates);
    json_decref(expansion->file_sets);
}

#define auto_expansion __attribute__((cleanup(expansion_clear))) struct expansion

json_t *template_sites(const json_t *template, const GPtrArray *sites)
{
    g_autofree char *label =
        g_strconcat(json_get_text(template, "name"), "/", json_get_text(template, "version"), NULL);
    json_t *names = json_array();

    for (unsigned i = 0; i < sites->len; i++) {
        const struct site *site = sites->pdata[i];

        if (application_is_among(site->status.offer.applications, label))
            json_array_append_new(names, json_string(site->name));
    }
    return names;
}

static bool check_installed(struct expansion *expansion, const json_t *template, GError **error)
{
    const char *name = json_get_text(template, "name");
    const struct outlook *outlook = outlook_get(expansion->call->store, OUTLOOK_PLAIN, error);
    g_autoptr(json_t) sites = outlook ? template_sites(template, outlook->sites) : NULL;

    if (!sites || json_array_size(sites) > 0)
        return sites != NULL;
    error_set(error, ERR_UNPLACEABLE, _("%s/%s is installed at no site"), name,
              json_get_text(template, "version"));
    error_hint(error,
               _("The admin of a site that has it runs \"grid-gateway app %1$s\"; in a private "
                 "federation, run \"grid up --app %1$s\". \"grid app list\" shows what is where."),
               name);
    return false;
}

/* Borrowed, as is what the next returns. */
static const json_t *find_template(struct expansion *expansion, const char *name,
                                   const char *version, GError **error)
{
    if (!application_check_name(name, error))
        return NULL;
    g_autofree char *key = g_strjoin("/", name, version, NULL);

    if (!json_object_get(expansion->templates, key)) {
        g_autoptr(json_t) template = application_load(expansion->call->store, name, version, error);

        if (template && check_installed(expansion, template, error))
            json_object_set(expansion->templates, key, template);
    }
    return json_object_get(expansion->templates, key);
}

static const json_t *find_files(struct expansion *expansion, const char *id, GError **error)
{
    const struct call *call = expansion->call;
    const char *key = id ? id : "";

    if (json_object_get(expansion->file_sets, key))
        return json_object_get(expansion->file_sets, key);
    g_autoptr(json_t) set = !id ? json_pack("{s:[]}", "files")
                            : file_set_check_owner(call->store, &call->caller, id, error)
                                ? file_set_files(call->store, id, error)
                                : NULL;
    owned(manifest) manifest =
        set ? manifest_from_json(json_object_get(set, "files"), error) : NULL;
    json_t *types = manifest ? json_pack("{s:s}", ".", "folder") : NULL;

    for (size_t i = 0; manifest && i < manifest_count(manifest); i++) {
        const struct manifest_file *file = manifest_at(manifest, i);
        g_autofree char *path = g_strdup(file->path ? file->path : "");

        json_object_set_new(types, path,
                            json_string(file->kind == FILE_FOLDER ? "folder" : "file"));
        for (char *slash; (slash = strrchr(path, '/'));) {
            *slash = '\0';
            json_object_set_new(types, path, json_string("folder"));
        }
    }
    json_object_set_new(expansion->file_sets, key, types);
    return types;
}

/* Files that come another way are looked for when the job starts. */
static bool check_inputs(struct expansion *expansion, const struct spec *spec, GError **error)
{
    if (spec->request.in_place || spec->parent_inputs->len || (spec->remotes && spec->remotes->len))
        return true;
    const json_t *types = find_files(expansion, spec->inputs, error), *input;
    g_autoptr(json_t) inputs =
        types ? recipe_list_inputs(spec->application, spec->array, error) : NULL;
    size_t index;

    json_array_foreach (inputs, index, input) {
        const char *path = json_get_text(input, "path"), *type = json_get_text(input, "type");
        const char *found = json_get_text(types, path);

        if (!json_get_bool(input, "optional") && (!found || (type && !g_str_equal(type, found))))
            return fail(error, ERR_INVALID_INPUT,
                        g_strcmp0(type, "folder") == 0 ? _("the job is sent no folder \"%s\"")
                                                       : _("the job is sent no file \"%s\""),
                        path);
    }
    return inputs != NULL;
}

static json_t *expand_choice(struct expansion *expansion, const json_t *job, GError **error)
{
    struct reader in = reader_begin(json_object_get(job, "application"), error);
    const char *indices = json_get_text(job, "array");

    reader_require(&in, "name");
    const char *name = reader_text(&in, "name", APPLICATION_MAX_LABEL);
    const char *version = reader_text(&in, "version", APPLICATION_MAX_LABEL);
    const json_t *parameters = reader_object(&in, "parameters");

    if (!reader_end(&in, UNKNOWN_REFUSED)) {
        g_prefix_error(error, "application: ");
        return NULL;
    }
    owned(indices) array = indices ? indices_parse(indices, error) : NULL;
    const json_t *template =
        !indices || array ? find_template(expansion, name, version, error) : NULL;
    const json_t *request = json_object_get(job, "request");

    return template ? template_expand(template, parameters, json_is_null(request) ? NULL : request,
                                      array, error)
                    : NULL;
}

static bool is_given(const json_t *job, const char *field)
{
    const json_t *value = json_object_get(job, field);

    return value && !json_is_null(value) && !(json_is_array(value) && json_array_size(value) == 0);
}

/* `spec` gets the same, to be freed by the caller. */
static json_t *expand_job(struct expansion *expansion, const json_t *job, struct spec **spec,
                          GError **error)
{
    if (is_given(job, "command") || is_given(job, "script") || is_given(job, "script_base64")) {
        error_set(error, ERR_INVALID_INPUT,
                  _("a job cannot have both an application and a command"));
        return NULL;
    }
    g_autoptr(json_t) decided = expand_choice(expansion, job, error);
    g_autoptr(json_t) whole = json_copy((json_t *)job);

    if (!decided)
        return NULL;
    if (is_given(job, "stage_out"))
        json_object_del(decided, "stage_out");
    if (!is_given(job, "name"))
        json_object_set(whole, "name",
                        json_object_get(json_object_get(decided, "application"), "name"));
    json_object_update(whole, decided);
    *spec = spec_from_json(whole, UNKNOWN_REFUSED, error);
    return *spec ? g_steal_pointer(&whole) : NULL;
}

/* A repeat returns its job even if the template has gone since. NULL if it is no repeat. */
static json_t *stand_in_for_repeat(const struct call *call, const char *key)
{
    struct spec keyed = {.key = (char *)key};
    g_autoptr(GPtrArray) specs = g_ptr_array_new();

    g_ptr_array_add(specs, &keyed);
    g_autoptr(json_t) known = key ? jobs_known_keys(call->store, &call->caller, specs, NULL) : NULL;

    return json_object_size(known) ? json_pack("{s:s, s:[s]}", "key", key, "command", "true")
                                   : NULL;
}

static json_t *admit_job(struct expansion *expansion, const json_t *job, bool dry_run,
                         GError **error)
{
    g_autoptr(GError) refusal = NULL;
    owned(spec) spec = NULL;
    g_autoptr(json_t) whole = expand_job(expansion, job, &spec, &refusal);

    if (whole && (dry_run || check_inputs(expansion, spec, &refusal)))
        return g_steal_pointer(&whole);
    json_t *repeat = stand_in_for_repeat(expansion->call, json_get_text(job, "key"));

    if (!repeat)
        g_propagate_error(error, g_steal_pointer(&refusal));
    return repeat;
}

json_t *template_jobs_expand(struct call *call, const json_t *jobs, bool dry_run, GError **error)
{
    auto_expansion expansion = {call, json_object(), json_object()};
    g_autoptr(json_t) expanded = json_array();
    json_t *job;
    size_t index;

    json_array_foreach (jobs, index, job) {
        const json_t *choice = json_object_get(job, "application");
        json_t *whole = choice && !json_is_null(choice) ? admit_job(&expansion, job, dry_run, error)
                                                        : json_incref(job);

        if (!whole && json_array_size(jobs) > 1 && error_http_status(*error) < 500)
            error_set_index(error, (long)index);
        if (!whole)
            return NULL;
        json_array_append_new(expanded, whole);
    }
    return g_steal_pointer(&expanded);
}

json_t *template_job_preview(struct call *call, const json_t *job, GError **error)
{
    auto_expansion expansion = {call, json_object(), json_object()};
    owned(spec) spec = NULL;
    g_autoptr(json_t) whole = expand_job(&expansion, job, &spec, error);
    json_t *inputs = whole ? recipe_list_inputs(spec->application, spec->array, error) : NULL;

    return inputs ? json_pack("{s:O, s:O, s:o}", "application", spec->application, "request",
                              json_object_get(whole, "request"), "inputs", inputs)
                  : NULL;
}
