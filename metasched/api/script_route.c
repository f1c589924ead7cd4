/* Reading a script's directives for a client that cannot, such as a browser. Nothing is stored. */
#include "common/manifest.h"
#include "common/script/dialect.h"
#include "common/text.h"
#include "metasched/api/handlers.h"
#include "metasched/store/jobs.h"

static struct script *read_script(const json_t *body, GError **error)
{
    struct reader in = reader_begin(body, error);
    const char *given = reader_text(&in, "file", MANIFEST_MAX_PATH);
    const char *file = given && *given ? given : "script";
    g_autoptr(GBytes) bytes = spec_read_script(&in);

    if (!bytes)
        reader_require(&in, "script");
    if (!reader_end(&in, UNKNOWN_REFUSED))
        return NULL;
    g_autoptr(GString) text =
        g_string_new_len(g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes));

    return text_accept(file, text, error) ? script_parse_uploaded(file, text, error) : NULL;
}

/* A singleton follows those of its name that are unfinished now. */
static bool await_namesakes(const struct call *call, struct script *script, GError **error)
{
    g_autofree char *file = g_path_get_basename(script->path);
    const struct job_filter filter = {.states = (1U << JOB_COMPLETED) - 1,
                                      .user = call->caller.name,
                                      .name = script->spec->name ? script->spec->name : file,
                                      .limit = CALL_MAX_IDS};
    g_autoptr(json_t) jobs = jobs_list(call->store, &call->caller, &filter, error);

    for (size_t i = 0; i < json_array_size(jobs); i++)
        directive_depend(script, "afterany", json_get_text(json_array_get(jobs, i), "id"));
    return jobs != NULL;
}

static void refuse_other_folder(struct script *script)
{
    if (script->folder && !directive_matches("^\\./*$", script->folder))
        g_ptr_array_add(script->refusals,
                        g_strdup_printf(_("The script asks to run in %s, but a job runs in a "
                                          "folder with the files that it is sent."),
                                        script->folder));
}

static json_t *spec_to_submit(struct script *script, GError **error)
{
    g_strfreev(script->spec->command);
    script->spec->command = g_strdupv((char *[]){script->path, NULL});
    return spec_check(script->spec, error) ? spec_to_submission(script->spec, script->states_cpus)
                                           : NULL;
}

bool inspect_script(struct call *call, GError **error)
{
    owned(script) script = read_script(call->json, error);

    if (!script || (script->singleton && !await_namesakes(call, script, error)))
        return false;
    refuse_other_folder(script);
    g_autoptr(json_t) summary = script_to_json(script);
    json_t *spec = script->refusals->len > 0 ? json_null() : spec_to_submit(script, error);

    return json_object_set_new(summary, "spec", spec) == 0 && reply(call, json_incref(summary));
}
