/* Adding, showing and removing application templates, and submitting the jobs that name one. */
#include "common/log.h"
#include "common/spec.h"
#include "metasched/api/handlers.h"
#include "metasched/api/template_jobs.h"
#include "metasched/store/applications.h"
#include "metasched/store/outlook.h"
#include "metasched/templates/template.h"

/* Says of each template in the list where it is installed. */
static bool add_sites(struct store *store, const json_t *templates, GError **error)
{
    const struct outlook *outlook = outlook_get(store, OUTLOOK_PLAIN, error);

    for (size_t i = 0; outlook && i < json_array_size(templates); i++)
        json_object_set_new(json_array_get(templates, i), "sites",
                            template_sites(json_array_get(templates, i), outlook->sites));
    return outlook != NULL;
}

static bool reply_template(struct call *call, const char *name, const char *version, GError **error)
{
    json_t *template = application_load(call->store, name, version, error);
    g_autoptr(json_t) list = template ? json_pack("[o]", template) : NULL;

    return list && add_sites(call->store, list, error) && reply(call, json_incref(template));
}

bool list_applications(struct call *call, GError **error)
{
    g_autoptr(json_t) list = applications_list(call->store, error);

    return list && add_sites(call->store, list, error) &&
           reply_field(call, "applications", json_incref(list));
}

bool show_application(struct call *call, GError **error)
{
    return reply_template(call, call->parameter, query_text(call, "version"), error);
}

bool add_application(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);

    reader_require(&in, "xml");
    const char *xml = reader_text(&in, "xml", SIZE_MAX);
    const bool make_default = reader_bool(&in, "default", false);
    g_autoptr(json_t) template =
        reader_end(&in, UNKNOWN_REFUSED) ? template_read(xml, error) : NULL;
    const char *name = json_get_text(template, "name");
    const char *version = json_get_text(template, "version");

    if (!template || !application_add(call->store, template, xml, make_default, error))
        return false;
    log_info(NULL, NULL, "%s added the application %s/%s", call->caller.name, name, version);
    return reply_template(call, name, version, error);
}

bool change_application(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);

    reader_require(&in, "default_version");
    const char *version = reader_text(&in, "default_version", NAME_MAX_LENGTH);

    if (!reader_end(&in, UNKNOWN_REFUSED) ||
        !application_set_default(call->store, call->parameter, version, error))
        return false;
    log_info(NULL, NULL, "%s made %s/%s the default", call->caller.name, call->parameter, version);
    return reply_template(call, call->parameter, version, error);
}

bool remove_application(struct call *call, GError **error)
{
    const char *version = query_text(call, "version");

    if (!application_remove(call->store, call->parameter, version, error))
        return false;
    log_info(NULL, NULL, "%s removed the application %s/%s", call->caller.name, call->parameter,
             version ? version : "*");
    return reply_done(call);
}

bool check_application(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);
    const char *version = reader_text(&in, "version", NAME_MAX_LENGTH);
    const json_t *parameters = reader_object(&in, "parameters");
    const json_t *request = reader_object(&in, "request"), *array = reader_any(&in, "array");
    g_autoptr(json_t) job =
        json_pack("{s:{s:s, s:s*, s:O*}, s:O*, s:O*}", "application", "name", call->parameter,
                  "version", version, "parameters", parameters, "request", request, "array", array);

    return reader_end(&in, UNKNOWN_REFUSED) && reply(call, template_job_preview(call, job, error));
}

/* A parked call runs again, so its own body is left as it came. */
bool expand_and_submit_jobs(struct call *call, GError **error)
{
    json_t *given = call->json;
    const json_t *jobs = json_object_get(given, "jobs");

    if (!json_is_array(jobs) || json_array_size(jobs) > BATCH_MAX_JOBS)
        return submit_jobs(call, error); /* which says what is wrong */
    g_autoptr(json_t) body = json_copy(given);
    json_t *expanded = template_jobs_expand(call, jobs, json_get_bool(given, "dry_run"), error);

    if (!expanded)
        return false;
    json_object_set_new(body, "jobs", expanded);
    call->json = body;
    const bool handled = submit_jobs(call, error);

    call->json = given;
    return handled;
}
