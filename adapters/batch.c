/* Running a batch manager's commands. */
#include "adapters/batch.h"

GPtrArray *batch_command(const char *program)
{
    GPtrArray *command = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(command, g_strdup(program));
    return command;
}

void batch_add(GPtrArray *command, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_ptr_array_add(command, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void batch_add_all(GPtrArray *command, const char *const *words)
{
    for (; words && *words; words++)
        g_ptr_array_add(command, g_strdup(*words));
}

void batch_add_time(GPtrArray *command, const char *option, const char *format, int64_t time)
{
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(time / 1000);

    g_ptr_array_add(command, g_strdup(option));
    g_ptr_array_add(command, g_date_time_format(utc, format));
}

static GString *run_as(const struct account *account, GPtrArray *command,
                       const char *const *variables, const char *input, GError **error)
{
    g_ptr_array_add(command, NULL);
    const struct invocation invocation = {(const char *const *)command->pdata, variables, input,
                                          BATCH_DEADLINE_S};
    return account_run(account, &invocation, error);
}

GString *batch_run(const struct manager *manager, GPtrArray *command, const char *const *variables,
                   const char *input, GError **error)
{
    return run_as(manager->account, command, variables, input, error);
}

GString *batch_hear(const struct manager *manager, GPtrArray *command, const char *const *variables,
                    GError **error)
{
    g_ptr_array_add(command, NULL);
    const struct invocation invocation = {(const char *const *)command->pdata, variables,
                                          .deadline_s = BATCH_DEADLINE_S, .any_status = true};
    return account_run(manager->account, &invocation, error);
}

GString *batch_ask(const struct manager *manager, const char *const *words, GError **error)
{
    g_autoptr(GPtrArray) command = batch_command(words[0]);

    batch_add_all(command, words + 1);
    return batch_run(manager, command, NULL, NULL, error);
}

char *batch_owners(const struct manager *manager, enum owner_form form)
{
    g_autoptr(GPtrArray) accounts = account_and_mapped(manager->account);
    GString *owners = g_string_new(NULL);

    for (unsigned i = 0; i < accounts->len; i++) {
        if (i > 0)
            g_string_append_c(owners, ',');
        if (form == OWNER_NAMES)
            g_string_append(owners, account_name(accounts->pdata[i]));
        else
            g_string_append_printf(owners, "%u", (unsigned)account_uid(accounts->pdata[i]));
    }
    return g_string_free(owners, FALSE);
}

/* A letter's value may follow it at once. */
static bool is_option(const char *word, const char *name)
{
    size_t length = strlen(name);

    return g_str_has_prefix(word, name) &&
           (length == 2 || word[length] == '\0' || word[length] == '=');
}

bool batch_check_options(const struct manager *manager, const char *program,
                         const char *const *reserved, GError **error)
{
    for (char **word = manager->settings->options; word && *word; word++) {
        for (const char *const *name = reserved; *name; name++) {
            if (!is_option(*word, *name))
                continue;
            error_set(error, ERR_INVALID_SETTINGS, _("cannot pass %s to %s"), *word, program);
            error_hint(error, _("Remove it from the options. The partition has its own setting."));
            return false;
        }
    }
    return true;
}

char *batch_file(const struct submission *submission, const struct batch_words *words)
{
    g_autofree char *runner = g_shell_quote(submission->runner);
    g_autofree char *folder = g_shell_quote(submission->folder);

    /* The command travels in the shell's own text, since profiles may change its arguments.
     * LC_MESSAGES was for the submit command. The one that is not exported keeps bash's complaint
     * in English if the runner cannot start, and leaves the job whatever the profiles have set. */
    return g_strdup_printf(
        "#!/bin/bash\n"
        "unset LC_MESSAGES\n"
        "printf -v start '%%q ' %s %s %s %s %s %s\n"
        "exec /bin/bash -lc \"grid_start() { local +x LC_MESSAGES=C; exec $start; }; "
        "grid_start\"\n",
        runner, folder, words->id, words->run, words->nodes, words->hosts);
}

char *batch_logging_file(const struct submission *submission, const char *id, const char *run,
                         const char *hosts)
{
    const struct batch_words words = {id, run, "\"$(IFS=,; echo \"${hosts[*]}\")\"",
                                      "\"${hosts[@]}\""};
    g_autofree char *log = g_build_filename(submission->folder, submission->log, NULL);
    g_autofree char *quoted = g_shell_quote(log);
    g_autofree char *start = batch_file(submission, &words);

    return g_strdup_printf("#!/bin/bash\nexec >>%s 2>&1\nhosts=($(%s))\n%s", quoted, hosts,
                           strchr(start, '\n') + 1);
}

GStrv batch_partitions(const struct manager *manager, const struct submission *submission)
{
    const char *allowed = manager->settings->partition;

    return submission->partitions ? g_strdupv((char **)submission->partitions)
                                  : g_strsplit(allowed ? allowed : "", ",", -1);
}

const char *batch_account(const struct manager *manager, const struct submission *submission)
{
    return submission->account ? submission->account : manager->settings->account;
}

enum submit_result batch_submit(const struct manager *manager, const struct submission *submission,
                                GPtrArray *command, const char *input,
                                const struct submit_replies *replies, char **local_id,
                                GError **error)
{
    const struct account *account = submission->as ? submission->as : manager->account;
    g_autoptr(GError) cause = NULL;
    g_autoptr(GString) output = run_as(account, command, replies->variables, input, &cause);

    if (output) {
        *local_id = batch_find(replies->id, output->str);
        return SUBMIT_ACCEPTED;
    }
    enum submit_result result = batch_judge(replies, cause->message);
    g_propagate_error(error, g_steal_pointer(&cause));
    return result;
}

static bool act_on(const struct manager *manager, const struct local_job *job,
                   const struct batch_action *action, GError **error)
{
    g_autoptr(GPtrArray) command = batch_command(action->words[0]);
    g_autoptr(GError) cause = NULL;

    batch_add_all(command, action->words + 1);
    batch_add_all(command, WORDS(job->id));
    g_autoptr(GString) output = batch_run(manager, command, NULL, NULL, &cause);
    if (output || batch_mentions(cause->message, action->harmless))
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

bool batch_act(struct manager *manager, const char *token, const struct batch_action *action,
               GError **error)
{
    const struct account *holder = account_holding(manager->account, token, error);
    g_autoptr(GArray) jobs = local_job_array_new();

    if (!holder || !manager->adapter->poll(manager, jobs, error))
        return false;
    for (unsigned i = 0; i < jobs->len; i++) {
        const struct local_job *job = &g_array_index(jobs, struct local_job, i);
        if (g_str_equal(job->token, token) && (action->states & IN_STATE(job->state)) &&
            local_job_is_of(job, holder) && !act_on(manager, job, action, error))
            return false;
    }
    return true;
}
