/* sbatch. Its last words on stdout are the job's id, after any notes on stderr. */
#include "cli/compat/sbatch_job.h"
#include "cli/compat/selection.h"
#include "cli/compat/state.h"
#include "cli/compat/tool.h"
#include "cli/query.h"

#include <stdio.h>
#include <unistd.h>

static GString *wrap(const char *command, char *const *words, GError **error)
{
    if (*words) {
        error_set(error, ERR_USAGE, "Script arguments not permitted with --wrap option");
        return NULL;
    }

    GString *text = g_string_new(NULL);
    g_string_printf(text, "#!/bin/sh\n%s\n", command);
    return text;
}

static GString *load(const char *path, GError **error)
{
    if (path && access(path, R_OK) != 0) {
        error_set(error, ERR_FILE, "Unable to open file %s", path);
        return NULL;
    }

    g_autoptr(GString) text = text_read_file(path ? path : "-", SPEC_MAX_SCRIPT_BYTES, error);
    if (!text || g_str_has_prefix(text->str, "#!"))
        return g_steal_pointer(&text);
    if (!text->str[strspn(text->str, " \t\n")]) {
        error_set(error, ERR_INVALID_INPUT, "Batch script is empty!");
        return NULL;
    }
    error_set(error, ERR_INVALID_INPUT, "This does not look like a batch script.  The first");
    error_detail(error, "line must start with #! followed by the path to an interpreter.");
    error_hint(error, "For instance: #!/bin/sh");
    return NULL;
}

static void complete(struct spec *spec, char *const *words, const char *name)
{
    g_strfreev(spec->command);
    spec->command = g_strdupv(*words ? (char **)words : (char *[]){(char *)name, NULL});
    if (*words) {
        g_free(spec->command[0]);
        spec->command[0] = g_canonicalize_filename(words[0], NULL);
    }
    if (!spec->name)
        spec->name = g_path_get_basename(name);
    if (!spec->stdout_name)
        spec->stdout_name = g_strdup(spec->array ? "slurm-%A_%a.out" : "slurm-%j.out");
}

/* The highest exit status among the job or its elements. Any other bad end counts as 1. */
static int await(struct client *client, const char *id, GError **error)
{
    g_autoptr(json_t) ids = json_pack("[s]", id);
    const struct selection flawed = {.ids = ids, .states = STATES_ALL & ~(1U << STATE_COMPLETED)};
    g_autoptr(json_t) ended = query_await(client, ids, G_MAXINT64, error);
    g_autoptr(json_t) rows = ended ? selection_rows(client, &flawed, error) : NULL;
    int status = rows ? EXIT_SUCCESS : EXIT_FAILURE;
    const json_t *row;
    size_t index;

    json_array_foreach (rows, index, row) {
        const int code = state_of(row) == STATE_FAILED ? (int)json_get_int(row, "exit_code") : 0;

        status = MAX(status, CLAMP(code, 1, UINT8_MAX));
        if (index == 0)
            sbatch_job_explain(client, json_get_text(row, "id"));
    }
    return status;
}

static int submit(struct sbatch_job *job, GError **error)
{
    owned(client) client = client_open(error);
    g_autoptr(json_t) entry =
        client ? sbatch_job_send(job, client, "Batch job submission failed", error) : NULL;
    const char *id = json_get_text(entry, "id");

    if (!entry || sbatch_job_has(job, "test-only"))
        return entry ? EXIT_SUCCESS : EXIT_FAILURE;
    if (!sbatch_job_has(job, "quiet"))
        printf(sbatch_job_has(job, "parsable") ? "%s\n" : "Submitted batch job %s\n", id);
    fflush(stdout);
    return sbatch_job_has(job, "wait") ? await(client, id, error) : EXIT_SUCCESS;
}

int sbatch_main(int argc, char **argv, GError **error)
{
    auto_command_line line;

    if (!command_line_parse(SUBMITTER_SBATCH, argc, argv, &line, error))
        return EXIT_BAD_OPTION;

    const char *command = command_line_value(&line, "wrap");
    const char *name = command ? NAME_OF_WRAP : line.words[0] ? line.words[0] : "sbatch";
    g_autoptr(GString) text =
        command ? wrap(command, line.words, error) : load(line.words[0], error);
    if (!text)
        return EXIT_FAILURE;

    owned(sbatch_job) job = sbatch_job_new(&line, name, text, error);
    if (!job)
        return EXIT_BAD_OPTION;
    complete(sbatch_job_spec(job), line.words, name);
    return submit(job, error);
}
