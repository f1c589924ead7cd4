/* From a script or a command and its options to specs, and from those to the centre. */
#include "cli/submit/submission.h"

#include "cli/credentials.h"
#include "cli/files/stage.h"
#include "cli/home.h"
#include "cli/paths.h"
#include "cli/storage.h"
#include "cli/submit/app_job.h"
#include "cli/submit/graph.h"
#include "cli/submit/overrides.h"
#include "cli/submit/singleton.h"
#include "common/command.h"
#include "common/text.h"
#include "common/units.h"

#include <unistd.h>

/* What a job's JSON may still grow by: the id of its file set. */
enum { INPUTS_FIELD_BYTES = 80 };

struct entry {
    const struct inputs *inputs; /* or NULL */
    int line;
    bool states_cpus;
};

struct submission {
    struct client *client;
    struct notes *notes;
    struct stage *stage;
    struct credentials *credentials;
    char *here;
    char *key;
    json_t *jobs;
    GArray *entries; /* of struct entry, one for each job */
    size_t bytes;
    enum graph_kind kind;

    /* The centre tells the defaults of the first job's queue, so these count that queue's jobs. */
    bool default_cpus;
    bool default_time;
    bool default_memory;
    bool other_queues;
};

struct submission *submission_new(struct client *client, const char *key)
{
    struct submission *submission = g_new0(struct submission, 1);

    submission->client = client;
    submission->notes = notes_new();
    submission->stage = stage_new(client, submission->notes);
    submission->credentials = credentials_new();
    submission->here = g_get_current_dir();
    submission->key = key ? g_strdup(key) : text_random_hex(12);
    submission->jobs = json_array();
    submission->entries = g_array_new(false, false, sizeof(struct entry));
    return submission;
}

void submission_free(struct submission *submission)
{
    stage_free(submission->stage);
    credentials_free(submission->credentials);
    notes_free(submission->notes);
    g_free(submission->here);
    g_free(submission->key);
    json_decref(submission->jobs);
    g_array_unref(submission->entries);
    g_free(submission);
}

void submission_as_graph(struct submission *submission)
{
    submission->kind = GRAPH_TASKS;
}

static bool check_directives(const struct script *script, const struct options *options,
                             GError **error)
{
    if (script->refusals->len > 0) {
        g_autoptr(GString) all = g_string_new(NULL);

        for (guint i = 0; i < script->refusals->len; i++)
            g_string_append_printf(all, i ? " %s" : "%s", (char *)script->refusals->pdata[i]);
        error_set(error, ERR_UNSUPPORTED, _("cannot honour the directives of %s"), script->path);
        error_detail(error, "%s", all->str);
        error_hint(error, _("If the job can do without one, begin its line with ##."));
        return false;
    }
    if (script->unlimited_time && !options_value(options, OPT_TIME)) {
        error_set(error, ERR_UNSUPPORTED, _("%s asks for no time limit, but every job needs one"),
                  script->path);
        error_hint(error, _("Give one with --time."));
        return false;
    }
    return true;
}

static bool enter_folder(const struct script *script, struct request *request, GError **error)
{
    if (!script->folder || path_is_same(script->folder, "."))
        return true;
    if (!request->in_place) {
        error_set(error, ERR_UNSUPPORTED, _("%s asks to run in %s"), script->path, script->folder);
        error_detail(error, _("A job runs in a copy of the folder that it is submitted from."));
        error_hint(error, _("Submit it from that folder, or with --in-place if sites share it."));
        return false;
    }
    return storage_run_in(request, script->folder, error);
}

static bool await_namesakes(const struct submission *submission, struct script *script,
                            const struct options *options, GError **error)
{
    g_autofree char *file = g_path_get_basename(script->path);

    if (!script->singleton || options_value(options, OPT_DEPENDENCY))
        return true;
    if (submission->entries->len > 0)
        return fail(error, ERR_UNSUPPORTED,
                    _("%s is a singleton, so it cannot follow other jobs in a batch"),
                    script->path);
    return singleton_resolve(submission->client, script,
                             script->spec->name ? script->spec->name : file, error);
}

static struct spec *spec_of_script(struct submission *submission, const char *path,
                                   const struct options *options, struct entry *entry,
                                   GError **error)
{
    owned(script) script = script_load(path, error);

    if (!script && access(path, F_OK) != 0)
        error_hint(error,
                   entry->line ? _("To run a program, write \"command\": [\"%s\"].")
                               : _("To run a program, put -- before it: grid submit -- %s"),
                   path);
    if (script)
        home_map_script(client_settings(submission->client), script);
    if (!script || !check_directives(script, options, error) ||
        !options_apply(options, script->spec, error) ||
        !await_namesakes(submission, script, options, error) ||
        !enter_folder(script, &script->spec->request, error))
        return NULL;
    for (guint i = 0; i < script->notes->len; i++)
        notes_say(submission->notes, "%s: %s", path, (char *)script->notes->pdata[i]);
    entry->states_cpus |= script->states_cpus;
    return g_steal_pointer(&script->spec);
}

static struct spec *spec_of_command(const struct options *options, GError **error)
{
    owned(spec) spec = spec_new();

    return options_apply(options, spec, error) ? g_steal_pointer(&spec) : NULL;
}

static char *key_of(const struct submission *submission, const struct work *work,
                    const struct options *options, const char *name)
{
    if (options_value(options, OPT_KEY))
        return g_strdup(options_value(options, OPT_KEY));
    if (!work->line)
        return g_strdup(submission->key);
    if (submission->kind == GRAPH_TASKS && name && text_check_name(name, NULL))
        return g_strconcat(submission->key, "/", name, NULL);
    return g_strdup_printf("%s/%u", submission->key, submission->entries->len + 1);
}

static GStrv local_paths(char *const *values)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();

    for (; *values; values++) {
        if (stage_in_is_local(*values))
            g_strv_builder_add(paths, *values);
    }
    return g_strv_builder_end(paths);
}

static bool choose_inputs(struct stage *stage, const struct work *work,
                          const struct options *options, struct entry *entry, GError **error)
{
    char *const *values = options->values[OPT_STAGE_IN];
    g_auto(GStrv) named = values ? local_paths(values) : NULL;

    if (options->flags[OPT_NO_STAGE] || options->flags[OPT_IN_PLACE])
        return true;
    if (work->kind == WORK_SCRIPT && !named)
        entry->inputs = stage_whole_folder(stage, error);
    else
        entry->inputs =
            stage_paths(stage, named, work->kind == WORK_COMMAND ? work->words : NULL, error);
    return entry->inputs;
}

static void count_defaults(struct submission *submission, const struct spec *spec, bool states_cpus)
{
    const bool cpus = !states_cpus && spec->request.tasks == 1;
    const bool time = spec->request.time_s == 0;
    const bool memory = spec->request.memory_mib == 0;

    if (g_strcmp0(spec->queue, json_get_text(json_array_get(submission->jobs, 0), "queue")) != 0) {
        submission->other_queues |= cpus || time || memory;
        return;
    }
    submission->default_cpus |= cpus;
    submission->default_time |= time;
    submission->default_memory |= memory;
}

static bool append(struct submission *submission, const struct spec *spec, struct entry entry,
                   GError **error)
{
    json_t *job = spec_to_submission(spec, entry.states_cpus);

    json_array_append_new(submission->jobs, job);
    count_defaults(submission, spec, entry.states_cpus);
    g_array_append_val(submission->entries, entry);
    submission->bytes += json_dumpb(job, NULL, 0, JSON_COMPACT) + INPUTS_FIELD_BYTES;
    if (submission->bytes <= HTTP_MAX_BODY)
        return true;
    error_set(error, ERR_TOO_LARGE, _("the jobs so far, with their scripts, take more than %d MiB"),
              HTTP_MAX_BODY >> 20);
    error_hint(error, _("Split the batch."));
    return false;
}

static bool complete(const struct submission *submission, struct spec *spec, GError **error)
{
    if (!home_check(client_settings(submission->client), error))
        return false;
    home_add_setup(client_settings(submission->client), spec);
    if (!spec->submit_dir && g_utf8_validate(submission->here, -1, NULL))
        spec->submit_dir = g_strdup(submission->here);
    for (guint i = 0; spec->remotes && i < spec->remotes->len; i++)
        if (!credentials_apply(submission->credentials, spec->remotes->pdata[i], error))
            return false;
    return spec_check(spec, error);
}

static bool add_application(struct submission *submission, const struct work *work,
                            const struct options *options, GError **error)
{
    owned(app_job) job = app_job_new(submission->client, work->words, options, error);

    if (!job)
        return false;
    const struct spec_extras extras = {job->paths, .states_cpus = job->states_cpus,
                                       .line = work->line};

    job->spec->key = key_of(submission, work, options, job->spec->name);
    return submission_add_spec(submission, job->spec, &extras, error);
}

bool submission_add(struct submission *submission, const struct work *work,
                    const struct options *options, GError **error)
{
    if (work->kind == WORK_APPLICATION)
        return add_application(submission, work, options, error);
    struct entry entry = {.line = work->line, .states_cpus = options_value(options, OPT_CPUS)};
    owned(spec) spec = work->kind == WORK_SCRIPT
                           ? spec_of_script(submission, work->words[0], options, &entry, error)
                           : spec_of_command(options, error);

    if (!spec)
        return false;
    g_strfreev(spec->command);
    spec->command = g_strdupv((char **)work->words);
    spec->key = key_of(submission, work, options, spec->name);
    return complete(submission, spec, error) &&
           choose_inputs(submission->stage, work, options, &entry, error) &&
           append(submission, spec, entry, error);
}

bool submission_add_spec(struct submission *submission, struct spec *spec,
                         const struct spec_extras *extras, GError **error)
{
    struct entry entry = {.line = extras->line, .states_cpus = extras->states_cpus};

    if (!spec->key)
        spec->key = g_strdup(submission->key);
    if (!complete(submission, spec, error))
        return false;
    if (extras->whole_folder || extras->paths) {
        entry.inputs = extras->whole_folder
                           ? stage_whole_folder(submission->stage, error)
                           : stage_paths(submission->stage, extras->paths, NULL, error);
        if (!entry.inputs)
            return false;
    }
    return append(submission, spec, entry, error);
}

static void attach_inputs(struct submission *submission)
{
    for (guint i = 0; i < submission->entries->len; i++) {
        const struct inputs *inputs = g_array_index(submission->entries, struct entry, i).inputs;

        if (inputs && inputs_id(inputs))
            json_object_set_new(json_array_get(submission->jobs, i), "inputs",
                                json_string(inputs_id(inputs)));
    }
}

static GArray *link_jobs(const struct submission *submission, GError **error)
{
    g_autofree int *lines = g_new(int, submission->entries->len);

    for (guint i = 0; i < submission->entries->len; i++)
        lines[i] = submission_line(submission, i);
    return graph_link(submission->jobs, lines, submission->kind, error);
}

/* Puts the reply's entries, or the place of its error, back in the order of adding. */
static void restore_order(const struct submission *submission, const GArray *order, json_t *reply,
                          GError **error)
{
    json_t *entries = json_object_get(reply, "jobs");
    g_autoptr(json_t) as_sent = json_copy(entries);
    const long fault = !reply && error ? error_index(*error) : -1;

    if (fault >= 0 && fault < order->len)
        error_set_index(error, g_array_index(order, guint, fault));
    for (size_t i = 0; i < MIN(json_array_size(as_sent), order->len); i++) {
        const guint index = g_array_index(order, guint, i);
        json_t *entry = json_array_get(as_sent, i);

        if (submission->kind == GRAPH_TASKS)
            json_object_set(entry, "name",
                            json_object_get(json_array_get(submission->jobs, index), "name"));
        json_array_set(entries, index, entry);
    }
}

static json_t *send_jobs(struct submission *submission, const GArray *order, bool dry,
                         GError **error)
{
    json_t *jobs = json_array();

    attach_inputs(submission);
    for (guint i = 0; i < order->len; i++)
        json_array_append(jobs, json_array_get(submission->jobs, g_array_index(order, guint, i)));

    json_t *reply =
        client_send(submission->client, "POST", "/v1/jobs",
                    json_pack("{so sb}", "jobs", jobs, "dry_run", dry), REPEAT_SAFE, error);
    restore_order(submission, order, reply, error);
    if (!reply && !dry && error && error_is_transient(*error)) {
        g_autofree char *key = g_shell_quote(submission->key);
        error_hint(error, _("Try again with --key %s: if this one did arrive, it is not doubled."),
                   key);
    }
    return reply;
}

json_t *submission_send(struct submission *submission, enum submission_mode mode, GError **error)
{
    const bool dry = mode == SUBMIT_DRY_RUN;
    g_autoptr(GArray) order = link_jobs(submission, error);

    if (!order)
        return NULL;
    if (!dry && stage_recall(submission->stage)) {
        json_t *reply = send_jobs(submission, order, dry, error);

        if (reply || error_code(*error) != ERR_NOT_FOUND)
            return reply;
        g_clear_error(error);
    }
    return dry || stage_upload(submission->stage, submission->client, error)
               ? send_jobs(submission, order, dry, error)
               : NULL;
}

int submission_line(const struct submission *submission, long position)
{
    return position >= 0 && position < submission->entries->len
               ? g_array_index(submission->entries, struct entry, position).line
               : 0;
}

static void explain_defaults(const struct submission *submission, const json_t *defaults)
{
    const long cpus = json_get_int(defaults, "cpus");
    const int64_t mib = json_get_int(defaults, "memory_mib_per_cpu");
    g_autofree char *time = format_duration(json_get_int(defaults, "time_s"));
    g_autofree char *memory = mib ? format_size(mib) : g_strdup(_("the site's memory"));
    g_autoptr(GString) text = g_string_new(NULL);

    if (submission->default_cpus)
        g_string_append_printf(text, ngettext(", %ld CPU (--cpus)", ", %ld CPUs (--cpus)", cpus),
                               cpus);
    if (submission->default_time)
        g_string_append_printf(text, ", %s (--time)", time);
    if (submission->default_memory)
        g_string_append_printf(text, _(", %s for each CPU (--mem)"), memory);
    if (text->len > 0)
        print_note(_("defaults of queue %s: %s"), json_get_text(defaults, "queue"),
                   text->str + strlen(", "));
    if (submission->other_queues)
        print_note(_("the other jobs get their own queues' defaults, which `grid queues` lists"));
}

static void explain_flow(const struct submission *submission, enum submission_mode mode)
{
    bool arrays = false;
    bool parents = false;
    const json_t *job;
    size_t index;

    json_array_foreach (submission->jobs, index, job) {
        arrays |= json_object_get(job, "array") != NULL;
        parents |= json_object_get(job, "dependencies") || json_object_get(job, "parent_inputs");
    }

    const char *text = json_get_text(json_array_get(submission->jobs, 0), "array");
    owned(indices) indices = text && index == 1 ? indices_parse(text, NULL) : NULL;
    if (indices)
        print_note(ngettext("an array of %d element, which finds its index in GRID_ARRAY_INDEX",
                            "an array of %d elements, which find their index in GRID_ARRAY_INDEX",
                            indices_count(indices)),
                   indices_count(indices));
    if (mode == SUBMIT_DRY_RUN && arrays)
        print_note(_("an array's forecast is that of its first element"));
    if (mode == SUBMIT_DRY_RUN && parents)
        print_note(_("a forecast leaves out the wait for the job's parents"));
}

void submission_explain(const struct submission *submission, enum submission_mode mode,
                        const json_t *reply)
{
    g_autofree char *files = stage_describe(submission->stage);
    const json_t *notes = json_object_get(reply, "notes");

    explain_defaults(submission, json_object_get(reply, "defaults"));
    explain_flow(submission, mode);
    for (size_t i = 0; i < json_array_size(notes); i++)
        print_note("%s", json_string_value(json_array_get(notes, i)));
    if (mode == SUBMIT_DRY_RUN)
        print_note(_("would send %s"), files ? files : _("no files"));
    else
        print_note(_("sent %s"), files ? files : _("no files"));
}
