/* Asking a login shell for its environment. */
#include "adapters/login.h"

#include "adapters/process.h"
#include "common/log.h"

#define LOGIN_MARK "GRID_LOGIN_ENVIRONMENT"

enum { LOGIN_DEADLINE_S = 20 };

static GStrv read_environment(const struct account *account, const char *flags, GError **error)
{
    /* Profiles print things, so the mark says where the variables begin. */
    static const char script[] = "printf '" LOGIN_MARK "\\0'; exec /usr/bin/env -0";
    const struct invocation shell = {.argv = (const char *[]){"/bin/bash", flags, script, NULL},
                                     .variables = (const char *[]){"LC_MESSAGES", NULL},
                                     .deadline_s = LOGIN_DEADLINE_S,
                                     .unbudgeted = true};
    g_autoptr(GString) output = account_run(account, &shell, error);

    if (!output)
        return NULL;
    const char *mark = memmem(output->str, output->len, LOGIN_MARK, sizeof LOGIN_MARK);
    if (!mark) {
        error_set(error, ERR_PROGRAM, _("the login shell ended early"));
        return NULL;
    }
    mark += sizeof LOGIN_MARK;
    return split_at_nul(mark, output->str + output->len - mark);
}

GStrv login_capture(const struct account *account, GError **error)
{
    g_autoptr(GError) cause = NULL;
    GStrv login = read_environment(account, "-lc", &cause);

    if (login)
        return login;
    log_warning(NULL, NULL, "jobs get no login environment: %s", cause->message);
    return read_environment(account, "-c", error);
}
