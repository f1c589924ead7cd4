/* grid-account-helper LOCAL-ACCOUNT: the one program that is setuid root. This file is all that it
 * does as root: it reads its caller's map, checks the account, and becomes that account for good.
 * Only then does it read a request.
 *
 * Its real and saved user ids stay the gateway's, so jobs can neither signal nor trace it. Its real
 * group does too, which lets it make a folder in the spool, as jobs cannot. */
#include "adapters/helper_wire.h"
#include "gateway/helper/requests.h"
#include "security/account_map.h"

#include <grp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

static void forget_caller(void)
{
    sigset_t none;

    clearenv();
    umask(S_IWGRP | S_IWOTH);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
}

static bool become(const struct local_account *account, GError **error)
{
    const uid_t gateway = getuid();
    const gid_t group = getgid();

    if (setgroups((size_t)account->group_count, account->groups) != 0 ||
        setresgid(group, account->gid, account->gid) != 0 ||
        setresuid(gateway, account->uid, gateway) != 0 || prctl(PR_SET_DUMPABLE, 0) != 0 ||
        chdir("/") != 0)
        return fail_errno(error, _("the account helper could not become uid %u"),
                          (unsigned)account->uid);
    return seteuid(0) != 0 || fail(error, ERR_INTERNAL, _("the account helper is still root"));
}

/* Returns the spool. */
static char *enter(const char *name, GError **error)
{
    struct local_account account = {0};

    if (geteuid() != 0) {
        error_set(error, ERR_INVALID_SETTINGS, _("the account helper did not start as root"));
        error_detail(error, _("It must belong to root and be setuid, on a file system without "
                              "nosuid, and the gateway must run without NoNewPrivileges."));
        return NULL;
    }
    owned(account_map) map = account_map_load(getuid(), error);
    const bool entered =
        map && account_map_admit(map, name, &account, error) && become(&account, error);

    g_free(account.groups);
    if (map && !entered && error_code(*error) == ERR_NOT_FOUND)
        error_recode(error, ERR_FORBIDDEN);
    return entered ? g_strdup(account_map_spool(map)) : NULL;
}

/* No handler runs at the exit: libraries' own were not written for a process with two users. */
int main(int argc, char **argv)
{
    GError *error = NULL;
    struct stat input;

    forget_caller();
    if (argc != 2 || fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
        g_printerr("%s\n", _("grid-account-helper is started by grid-gateway, and not by hand"));
        _exit(EXIT_USAGE);
    }
    const char *spool = enter(argv[1], &error);

    if (helper_send_reply(STDIN_FILENO, spool ? g_variant_new("()") : NULL, -1, error) && spool)
        requests_serve(STDIN_FILENO, spool);
    _exit(spool ? EXIT_DONE : EXIT_REFUSED);
}
