/* The options that mean something else here than in a script given to `grid submit` are taken from
 * the reader, and settled once the centre can be asked. */
#include "cli/compat/sbatch_job.h"

#include "cli/compat/allocation.h"
#include "cli/compat/associations.h"
#include "cli/compat/job_values.h"
#include "cli/compat/notation.h"
#include "cli/compat/tool.h"
#include "cli/home.h"
#include "cli/paths.h"
#include "cli/query.h"
#include "cli/storage.h"
#include "cli/submit/overrides.h"
#include "cli/submit/singleton.h"
#include "cli/submit/submission.h"
#include "cli/view.h"
#include "common/script/slurm_readers.h"

#include <unistd.h>

struct sbatch_job {
    const struct command_line *line;
    struct script *script;
    json_t *taken; /* by the option's name: {value, line} */
};

static const char *const taken_anywhere[] = {
    "account",   "dependency", "error",     "export",  "open-mode", "output", "parsable",
    "partition", "quiet",      "test-only", "verbose", "wait",      NULL};

/* In a script, the first two name what its home cluster has. */
static const char *const taken_if_typed[] = {"clusters", "reservation", "wrap", NULL};

/* An empty value on the command line only takes back what the script says. */
static bool intercept(const struct slurm_setting *setting, void *context)
{
    const struct sbatch_job *job = context;
    const char *name = setting->option->name;

    if ((setting->line > 0 && command_line_overrides(job->line, setting->option)) ||
        (setting->line == LINE_OF_COMMAND && g_strcmp0(setting->value, "") == 0))
        return true;
    if (!g_strv_contains(taken_anywhere, name) &&
        !(setting->line == LINE_OF_COMMAND && g_strv_contains(taken_if_typed, name)))
        return false;
    json_object_set_new(job->taken, name,
                        json_pack("{so si}", "value",
                                  json_string_nocheck(setting->value ? setting->value : ""), "line",
                                  setting->line));
    return true;
}

static const char *value_of(const struct sbatch_job *job, const char *name)
{
    return json_get_text(json_object_get(job->taken, name), "value");
}

static int line_of(const struct sbatch_job *job, const char *name)
{
    return (int)json_get_int(json_object_get(job->taken, name), "line");
}

static void say(const struct sbatch_job *job, const char *name, enum treatment treatment,
                const char *text)
{
    g_autofree char *written = g_strdup_printf("--%s=%s", name, value_of(job, name));

    directive_say(job->script, line_of(job, name), written, treatment, text);
}

bool sbatch_job_has(const struct sbatch_job *job, const char *flag)
{
    return value_of(job, flag) != NULL;
}

struct spec *sbatch_job_spec(struct sbatch_job *job)
{
    return job->script->spec;
}

static void set_stream(char **field, const char *value)
{
    if (!value || !*value)
        return;
    g_free(*field);
    *field = g_strdup(g_ascii_strcasecmp(value, "none") == 0 ? "/dev/null" : value);
}

/* The site's own functions for modules must stay. */
static void export_functions(struct spec *spec)
{
    g_auto(GStrv) names = g_listenv();

    for (char **name = names; *name; name++)
        if (directive_matches("^BASH_FUNC_(?!.*module|(switch)?ml\\W)", *name) &&
            g_utf8_validate(g_getenv(*name), -1, NULL))
            spec->env = g_environ_setenv(spec->env, *name, g_getenv(*name), FALSE);
}

static void export_variables(const struct sbatch_job *job)
{
    const char *list = value_of(job, "export");
    g_auto(GStrv) items = tool_split(list ? list : "ALL");
    struct spec *spec = job->script->spec;

    for (char **item = items; *item; item++) {
        if (g_ascii_strcasecmp(*item, "ALL") == 0) {
            g_autofree char *settings = client_settings_path();
            g_autofree char *absolute = g_canonicalize_filename(settings, NULL);

            override_export(spec, (char *[]){"all", NULL}, NULL);
            export_functions(spec);
            /* Only its path: a job can submit as its user if its account can read the key. */
            spec->env = g_environ_setenv(spec->env, "GRID_CONFIG", absolute, FALSE);
        } else if (!directive_matches("^(NONE|NIL)$", *item)) {
            const char *remark = directive_set_variable(job->script, *item);

            if (remark)
                say(job, "export", HONOURED, remark);
        }
    }
}

static gboolean write_federation_id(const GMatchInfo *match, GString *text,
                                    G_GNUC_UNUSED void *unused)
{
    g_autofree char *id = g_match_info_fetch(match, 0);

    g_string_append(text, allocation_federation_id(id));
    return FALSE;
}

/* All but singleton, which takes a look at the queue. */
static bool read_dependencies(const struct sbatch_job *job, GError **error)
{
    g_auto(GStrv) items = tool_split(value_of(job, "dependency"));
    g_autoptr(GRegex) id = g_regex_new("\\b[0-9]+\\b", G_REGEX_RAW, 0, NULL);
    g_autoptr(GString) list = g_string_new(NULL);
    struct slurm_header header = {.script = job->script};

    for (char **item = items; item && *item; item++) {
        g_autofree char *ours =
            g_regex_replace_eval(id, *item, -1, 0, 0, write_federation_id, NULL, NULL);

        if (!g_str_equal(*item, "singleton"))
            g_string_append_printf(list, list->len ? ",%s" : "%s", ours);
    }
    if (list->len > 0 && !sbatch_dependency(&header, list->str, error)) {
        g_prefix_error(error, "Invalid --dependency specification: ");
        return false;
    }
    if (header.refusal)
        say(job, "dependency", REFUSED, header.refusal);
    return true;
}

static bool read_taken(const struct sbatch_job *job, GError **error)
{
    struct spec *spec = job->script->spec;
    const char *mode = value_of(job, "open-mode");
    char *sites = (char *)value_of(job, "clusters");
    char *reservation = (char *)value_of(job, "reservation");

    set_stream(&spec->stdout_name, value_of(job, "output"));
    set_stream(&spec->stderr_name, value_of(job, "error"));
    if (mode)
        spec->append_output = g_ascii_tolower(*mode) == 'a';
    export_variables(job);
    if (reservation && !override_reservation(spec, (char *[]){reservation, NULL}, error)) {
        g_prefix_error(error, "Invalid --reservation specification: ");
        return false;
    }
    return read_dependencies(job, error) && (!sites || g_str_equal(sites, "all") ||
                                             override_sites(spec, (char *[]){sites, NULL}, error));
}

static bool check_refusals(const struct script *script, GError **error)
{
    const GPtrArray *refusals = script->refusals;

    for (guint i = 0; i < refusals->len; i++)
        tool_complain("%s", (char *)refusals->pdata[i]);
    if (refusals->len > 0)
        return fail(error, ERR_UNSUPPORTED,
                    _("Gridspan cannot honour this, so nothing is submitted"));
    return !script->unlimited_time ||
           fail(error, ERR_UNSUPPORTED, _("every job needs a time limit; give one with --time"));
}

struct sbatch_job *sbatch_job_new(const struct command_line *line, const char *path,
                                  const GString *text, GError **error)
{
    owned(sbatch_job) job = g_new0(struct sbatch_job, 1);
    const struct slurm_caller caller = {line->settings, intercept, job};

    job->line = line;
    job->taken = json_object();
    job->script = script_parse_for(&caller, path, text, error);
    return job->script && read_taken(job, error) && check_refusals(job->script, error)
               ? g_steal_pointer(&job)
               : NULL;
}

void sbatch_job_free(struct sbatch_job *job)
{
    g_clear_pointer(&job->script, script_free);
    json_decref(job->taken);
    g_free(job);
}

/* As the keys of an object. */
static json_t *load_names(struct client *client, enum home_kind kind, GError **error)
{
    g_autoptr(json_t) list = kind == HOME_QUEUE ? collection_load(client, "queues", error)
                                                : associations_load(client, OF_CALLER, error);
    const json_t *queue;
    size_t index;

    if (!list || kind == HOME_ACCOUNT)
        return json_incref(json_object_get(json_array_get(list, 0), "accounts"));

    json_t *names = json_object();
    json_array_foreach (list, index, queue) {
        json_object_set_new(names, json_get_text(queue, "name"), json_true());
    }
    return names;
}

/* A name that is typed must be right. One in a script or a variable may be its home cluster's. */
static bool choose_name(const struct sbatch_job *job, struct client *client, enum home_kind kind,
                        GError **error)
{
    const char *option = kind == HOME_QUEUE ? "partition" : "account";
    char **field = kind == HOME_QUEUE ? &job->script->spec->queue : &job->script->spec->account;
    const char *given = value_of(job, option);
    g_auto(GStrv) names = tool_split(given);

    if (names_empty(names))
        return true;

    g_autoptr(json_t) known = load_names(client, kind, error);
    const char *chosen = NULL;
    if (!known)
        return false;
    for (char **name = names; *name && !chosen; name++)
        chosen = json_object_get(known, *name) ? *name : NULL;
    if (!chosen)
        chosen = home_map(client_settings(client), kind, given);
    if (chosen) {
        g_free(*field);
        *field = g_strdup(chosen);
    } else if (line_of(job, option) != LINE_OF_COMMAND) {
        say(job, option, PASSED_OVER,
            kind == HOME_QUEUE ? _("the federation has no such queue; sinfo lists those it has")
                               : _("you have no such account in the federation"));
    } else if (kind == HOME_QUEUE) {
        tool_complain("invalid partition specified: %s", given);
        return fail(error, ERR_NOT_FOUND, "Invalid partition name specified");
    } else {
        return fail(error, ERR_NOT_FOUND,
                    "Invalid account or account/partition combination specified");
    }
    return true;
}

static bool wait_for_namesakes(const struct sbatch_job *job, struct client *client, GError **error)
{
    g_auto(GStrv) items = tool_split(value_of(job, "dependency"));

    return !names_have(items, "singleton") ||
           singleton_resolve(client, job->script, job->script->spec->name, error);
}

static bool streams_are_merged(void)
{
    struct stat out, err;

    return !isatty(STDOUT_FILENO) && fstat(STDOUT_FILENO, &out) == 0 &&
           fstat(STDERR_FILENO, &err) == 0 && same_file(&out, &err);
}

/* A program that merges the streams of `sbatch --parsable` takes all that it reads for the id. */
static bool must_keep_notes(const struct sbatch_job *job)
{
    return sbatch_job_has(job, "parsable") && streams_are_merged();
}

static void tell_notes(const struct sbatch_job *job)
{
    const GPtrArray *notes = job->script->notes;
    struct spec *spec = job->script->spec;
    g_autoptr(GString) kept = g_string_new(NULL);

    for (guint i = 0; i < notes->len; i++) {
        g_autofree char *note = text_printable(notes->pdata[i]);

        if (must_keep_notes(job))
            g_string_append_printf(kept, i ? " %s" : "%s", note);
        else
            tool_say("%s", note);
    }
    if (kept->len > 0)
        spec->env = g_environ_setenv(spec->env, NOTES_VARIABLE, kept->str, TRUE);
}

static void tell_forecast(const struct spec *spec, const json_t *reply)
{
    const json_t *defaults = json_object_get(reply, "defaults");
    const json_t *forecast =
        json_object_get(json_array_get(json_object_get(reply, "jobs"), 0), "forecast");
    const char *site = json_get_text(forecast, "expected_site");
    g_autofree char *start = notation_time(view_read_time(forecast, "expected_start"), "Unknown");

    tool_say("Job 0 to start at %s using %ld processors on nodes %s in partition %s", start,
             (long)request_cpus(&spec->request), site ? site : "(null)",
             json_get_text(defaults, "queue"));
}

static json_t *submit(struct sbatch_job *job, struct client *client, GError **error)
{
    struct script *script = job->script;
    const struct spec_extras extras = {.states_cpus = script->states_cpus};
    const bool testing = sbatch_job_has(job, "test-only");
    owned(submission) submission = submission_new(client, NULL);

    home_map_script(client_settings(client), script);
    if (!storage_run_in(&script->spec->request, script->folder ? script->folder : ".", error) ||
        !choose_name(job, client, HOME_QUEUE, error) ||
        !choose_name(job, client, HOME_ACCOUNT, error) || !wait_for_namesakes(job, client, error))
        return NULL;
    tell_notes(job);

    g_autoptr(json_t) reply =
        submission_add_spec(submission, script->spec, &extras, error)
            ? submission_send(submission, testing ? SUBMIT_DRY_RUN : SUBMIT_FOR_REAL, error)
            : NULL;
    json_t *entry = json_array_get(json_object_get(reply, "jobs"), 0);
    if (json_get_text(entry, "note") && !must_keep_notes(job))
        tool_say("%s", json_get_text(entry, "note"));
    const json_t *notes = must_keep_notes(job) ? NULL : json_object_get(reply, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        tool_say("%s", json_string_value(json_array_get(notes, i)));
    if (entry && testing)
        tell_forecast(script->spec, reply);
    return json_incref(entry);
}

json_t *sbatch_job_send(struct sbatch_job *job, struct client *client, const char *failure,
                        GError **error)
{
    json_t *entry = submit(job, client, error);

    if (entry)
        return entry;
    if (error_is_transient(*error)) {
        tool_complain("%s: Unable to contact slurm controller (connect failure)", failure);
        error_hint(error, _("The job may have arrived: look with squeue before you try again."));
    } else if (error_code(*error) == ERR_UNPLACEABLE) {
        tool_complain("%s: Requested node configuration is not available", failure);
    } else {
        g_prefix_error(error, "%s: ", failure);
    }
    return NULL;
}

void sbatch_job_explain(struct client *client, const char *id)
{
    g_autoptr(json_t) job = query_job(client, id, NULL);
    const char *reason = json_get_text(job, "reason");

    if (reason && (job_last_message(job) || job_state_of(job) != JOB_FAILED ||
                   (!json_get_int(job, "exit_code") && !json_get_int(job, "signal"))))
        tool_complain("job %s: %s", id, reason);
}
