/* srun. Inside a job it is the site's. Outside, it submits the command, shows its output, and ends
 * as it does; an interrupt cancels the job. */
#include "cli/compat/allocation.h"
#include "cli/compat/control.h"
#include "cli/compat/job_values.h"
#include "cli/compat/sbatch_job.h"
#include "cli/compat/tool.h"
#include "cli/output.h"
#include "cli/query.h"

#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* Several tasks, or options for a step, take an srun inside the job. */
static void set_command(struct spec *spec, const struct command_line *line)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *cpus = g_strdup_printf("--cpus-per-task=%d", spec->request.cpus_per_task);

    if (spec->request.tasks > 1 || line->step_options->len > 0) {
        g_strv_builder_add(words, "srun");
        g_strv_builder_add(words, cpus);
    }
    for (guint i = 0; i < line->step_options->len; i++)
        g_strv_builder_add(words, line->step_options->pdata[i]);
    for (char **word = line->words; *word; word++)
        g_strv_builder_add(words, *word);
    g_strfreev(spec->command);
    spec->command = g_strv_builder_end(words);
    g_clear_pointer(&spec->script, g_bytes_unref);
    spec->requeue = false; /* its output has been shown */
    if (!spec->name)
        spec->name = g_path_get_basename(line->words[0]);
}

/* A pipe has none only once it is closed and empty. */
static bool may_have_input(void)
{
    struct pollfd pipe = {STDIN_FILENO, POLLIN};
    struct stat input;

    if (fstat(STDIN_FILENO, &input) != 0)
        return false;
    if (S_ISFIFO(input.st_mode))
        return poll(&pipe, 1, 0) != 1 || pipe.revents != POLLHUP;
    return S_ISREG(input.st_mode) && input.st_size > 0;
}

/* What goes to a file is not shown. */
static bool show(const char *id, enum file_kind stream, GBytes *data, void *context, GError **error)
{
    const struct spec *spec = context;
    struct output_files files = {stdout, stderr};

    return spec->stdout_name || (stream == FILE_STDERR && spec->stderr_name) ||
           output_write_files(id, stream, data, &files, error);
}

static int conclude(struct client *client, const json_t *job)
{
    const int code = (int)json_get_int(job, "exit_code");
    const int signal = (int)json_get_int(job, "signal");
    g_autofree char *node = job_first_node(job);

    if (job_state_of(job) == JOB_COMPLETED)
        return EXIT_SUCCESS;
    sbatch_job_explain(client, json_get_text(job, "id"));
    if (node && signal)
        tool_complain("%s: task 0: %s", node, g_strsignal(signal));
    else if (node && code && job_requested(job, "tasks") == 1)
        tool_complain("%s: task 0: Exited with exit code %d", node, code);
    return signal ? EXIT_SIGNALLED + signal : CLAMP(code, 1, UINT8_MAX);
}

/* An interrupted client sends nothing more, so this takes another. */
static void cancel(const char *id, GError **error)
{
    g_autoptr(json_t) ids = json_pack("[s]", id);
    owned(client) client = client_open(error);
    g_autoptr(json_t) refused = client ? control_act(client, "cancel", ids, 0, error) : NULL;

    if (refused)
        tool_say("Force Terminated job %s", id);
}

static int follow(struct client *client, struct sbatch_job *job, const char *id, GError **error)
{
    const struct output_sink sink = {show, sbatch_job_spec(job)};

    /* A reader that leaves must not leave the job running. */
    signal(SIGPIPE, SIG_IGN);
    client_catch_interrupts(client);
    if (!sbatch_job_has(job, "quiet"))
        tool_say("job %s queued and waiting for resources", id);

    g_autoptr(json_t) ended = output_read(client, id, OUTPUT_TO_THE_END, &sink, error)
                                  ? query_job(client, id, error)
                                  : NULL;
    if (ended) {
        job_take_last_attempt(ended, ended);
        return conclude(client, ended);
    }
    if (!client_interrupted(client))
        tool_report(*error);
    g_clear_error(error);
    cancel(id, error);
    return client_interrupted(client) ? EXIT_SIGNALLED + client_interrupted(client) : EXIT_FAILURE;
}

int srun_main(int argc, char **argv, GError **error)
{
    if (allocation_exists()) {
        allocation_launch(argv, error);
        return EXIT_FAILURE;
    }

    auto_command_line line;
    if (!command_line_parse(SUBMITTER_SRUN, argc, argv, &line, error))
        return EXIT_BAD_OPTION;
    if (!line.words[0]) {
        tool_say("fatal: No command given to execute.");
        return EXIT_FAILURE;
    }

    g_autoptr(GString) no_directives = g_string_new("#!/bin/sh\n");
    owned(sbatch_job) job = sbatch_job_new(&line, "srun", no_directives, error);
    if (!job)
        return EXIT_BAD_OPTION;
    set_command(sbatch_job_spec(job), &line);
    if (may_have_input())
        tool_say(_("stdin does not reach the command, which reads /dev/null"));

    owned(client) client = client_open(error);
    g_autoptr(json_t) entry =
        client ? sbatch_job_send(job, client, "Unable to allocate resources", error) : NULL;
    if (!entry || sbatch_job_has(job, "test-only"))
        return entry ? EXIT_SUCCESS : EXIT_FAILURE;
    return follow(client, job, json_get_text(entry, "id"), error);
}
