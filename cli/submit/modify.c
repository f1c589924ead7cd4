/* `grid modify`. All the changes are worked out before the first is sent. */
#include "cli/commands.h"
#include "cli/query.h"
#include "cli/submit/options.h"

static json_t *changes_for(struct client *client, const char *id, const struct options *options,
                           GError **error)
{
    g_autoptr(json_t) job = query_job(client, id, error);
    owned(spec) spec =
        job ? spec_from_json(json_object_get(job, "spec"), UNKNOWN_IGNORED, error) : NULL;

    if (!spec)
        return NULL;
    if (options_value(options, OPT_ARRAY_LIMIT) && !job_check_array(job, error))
        return NULL;
    if (!job_is_array(job) && job_state_of(job) != JOB_PENDING && job_state_of(job) != JOB_HELD) {
        error_set(error, ERR_WRONG_STATE, _("cannot modify job %s: it is %s"), id,
                  json_get_text(job, "state"));
        if (job_state_is_final(job_state_of(job)))
            error_hint(error, _("`grid requeue --hold %s` makes it wait again."), id);
        else
            error_hint(error, _("Only pending and held jobs can be modified."));
        return NULL;
    }
    request_clear(&spec->request);
    if (!request_from_json(json_object_get(job, "request"), UNKNOWN_IGNORED, &spec->request,
                           error) ||
        !options_apply(options, spec, error) || !spec_check(spec, error))
        return NULL;

    json_t *changes = json_object();
    g_autoptr(json_t) request = request_to_json(&spec->request);
    if (options_value(options, OPT_NAME))
        json_object_set_new(changes, "name", json_string(spec->name));
    if (options_value(options, OPT_QUEUE))
        json_object_set_new(changes, "queue", json_string(spec->queue));
    if (options_value(options, OPT_ACCOUNT))
        json_object_set_new(changes, "account", json_string(spec->account));
    if (options_value(options, OPT_PRIORITY))
        json_object_set_new(changes, "priority", json_integer(spec->priority));
    if (options_value(options, OPT_ARRAY_LIMIT))
        json_object_set_new(changes, "array_limit", json_integer(spec->array_limit));
    if (!json_equal(request, json_object_get(job, "request")))
        json_object_set(changes, "request", request);
    return changes;
}

static json_t *modify(struct client *client, const json_t *ids, const struct options *options,
                      bool quiet, GError **error)
{
    g_autoptr(json_t) plan = json_object();
    g_autoptr(json_t) jobs = json_array();
    const char *id;
    json_t *item;
    size_t index;

    json_array_foreach (ids, index, item) {
        json_t *changes = changes_for(client, json_string_value(item), options, error);

        if (!changes)
            return NULL;
        json_object_set_new(plan, json_string_value(item), changes);
    }
    json_object_foreach (plan, id, item) {
        g_autofree char *path = route("jobs", id, NULL);
        json_t *job = client_send(client, "PATCH", path, json_incref(item), REPEAT_SAFE, error);

        if (!job) {
            g_prefix_error(error, _("job %s: "), id);
            return NULL;
        }
        json_array_append_new(jobs, job);
        if (!quiet)
            print_note(_("job %s is modified"), id);
    }
    return g_steal_pointer(&jobs);
}

int modify_run(const struct command *command, int argc, char **argv, GError **error)
{
    auto_options options = {0};
    g_autoptr(GArray) entries = options_entries(&options, FOR_MODIFY, NULL);
    bool json;
    const struct command_syntax syntax = {(GOptionEntry *)entries->data, 1, -1, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    g_autoptr(json_t) ids = arguments ? query_ids(arguments, error) : NULL;

    if (!ids)
        return COMMAND_FAILED;
    if (!options_any(&options)) {
        error_set(error, ERR_USAGE, _("no option says what to change"));
        error_hint(error, _("See \"%s --help\"."), g_get_prgname());
        return COMMAND_FAILED;
    }

    owned(client) client = client_open(error);
    g_autoptr(json_t) jobs = client ? modify(client, ids, &options, json, error) : NULL;
    if (jobs && json)
        print_json(jobs);
    return jobs ? EXIT_DONE : COMMAND_FAILED;
}
