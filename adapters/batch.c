/* What the adapters of batch managers share. */
#include "adapters/batch.h"

#include "common/text.h"

#define NAME_PREFIX "grid-"

enum { QUOTE_MAX_BYTES = 200 };

char *batch_job_name(const char *token)
{
    return g_strconcat(NAME_PREFIX, token, NULL);
}

const char *batch_name_token(const char *name)
{
    if (!g_str_has_prefix(name, NAME_PREFIX))
        return NULL;
    name += strlen(NAME_PREFIX);
    return text_is_hex(name, TOKEN_LENGTH) ? name : NULL;
}

char *batch_file(const struct submission *submission, const struct batch_words *words)
{
    g_autofree char *runner = g_shell_quote(submission->runner);
    g_autofree char *folder = g_shell_quote(submission->folder);

    /* The command travels in the shell's own text, since profiles may change its arguments. */
    return g_strdup_printf("#!/bin/bash\n"
                           "printf -v start '%%q ' %s %s %s %s %s %s\n"
                           "exec /bin/bash -lc \"exec $start\"\n",
                           runner, folder, words->id, words->run, words->nodes, words->hosts);
}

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

GString *batch_run(const struct manager *manager, GPtrArray *command, const char *const *variables,
                   const char *input, GError **error)
{
    g_ptr_array_add(command, NULL);
    const struct invocation invocation = {(const char *const *)command->pdata, variables, input,
                                          BATCH_DEADLINE_S};
    return account_run(manager->account, &invocation, error);
}

char *batch_separator(void)
{
    g_autofree char *random = text_random_hex(6);

    return g_strconcat("|", random, "|", NULL);
}

static bool refuse_row(char *const *fields, GError **error)
{
    g_autofree char *row = g_strjoinv("|", (char **)fields);

    return fail(error, ERR_PROGRAM, _("could not understand the manager's line \"%.*s\""),
                QUOTE_MAX_BYTES, row);
}

bool batch_read_rows(char *text, const char *separator, size_t count, row_reader reader,
                     void *context, GError **error)
{
    g_autofree char **fields = g_new0(char *, count + 1);
    size_t length = strlen(separator);

    while (*text) {
        for (size_t i = 0; i < count; i++) {
            char *end = strstr(text, separator);
            fields[i] = text;
            fields[i + 1] = NULL;
            if (!end)
                return refuse_row(fields, error);
            *end = '\0';
            text = end + length;
        }
        if (*text++ != '\n' || !reader(fields, context))
            return refuse_row(fields, error);
    }
    return true;
}

bool batch_number(const char *text, int64_t *value)
{
    return g_ascii_string_to_signed(text, 10, 0, INT64_C(1) << 40, value, NULL);
}

bool batch_mentions(const char *text, const char *const *phrases)
{
    for (; *phrases; phrases++)
        if (strstr(text, *phrases))
            return true;
    return false;
}
