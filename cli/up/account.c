/* Finding, making and becoming the accounts of a private federation. */
#include "cli/up/account.h"

#include "cli/up/launch.h"
#include "common/command.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const system_names[] = {
    [ACCOUNT_CENTRE] = "gridspan-centre",
    [ACCOUNT_JOBS] = "gridspan-jobs",
};

static bool add_system_account(const char *name, GError **error)
{
    const char *const argv[] = {"/usr/sbin/useradd",
                                "--system",
                                "--user-group",
                                "--no-create-home",
                                "--home-dir=/nonexistent",
                                "--shell=/usr/sbin/nologin",
                                name,
                                NULL};
    const struct account root = {.name = "root"};
    const struct launch launch = {.account = &root, .folder = "/", .argv = argv};
    g_autoptr(GError) failure = NULL;

    if (launch_run(&launch, NULL, &failure)) {
        print_note(_("Made the system account %s, so that nothing runs as root."), name);
    } else if (!getpwnam(name)) { /* another `grid up` may just have made it */
        g_propagate_error(error, g_steal_pointer(&failure));
        error_hint(error, _("Make the account %s, or run `grid up` as an ordinary user."), name);
        return false;
    }
    return true;
}

bool account_find(enum account_kind kind, struct account *account, GError **error)
{
    const char *name = system_names[kind];

    if (geteuid() != 0) {
        *account = (struct account){g_get_user_name(), geteuid(), getegid()};
        return true;
    }
    if (!getpwnam(name) && !add_system_account(name, error))
        return false;

    const struct passwd *entry = getpwnam(name);
    if (!entry || entry->pw_uid == 0 || entry->pw_gid == 0)
        return fail(error, ERR_INVALID_SETTINGS, _("%s is not an unprivileged account"), name);
    *account = (struct account){name, entry->pw_uid, entry->pw_gid};
    return true;
}

void account_become(const struct account *account)
{
    if (account->uid == geteuid())
        return;
    if (initgroups(account->name, account->gid) < 0 || setgid(account->gid) < 0 ||
        setuid(account->uid) < 0) {
        perror(account->name);
        _exit(LAUNCH_FAILED);
    }
}

bool account_make_folder(const struct account *account, const char *path, mode_t mode,
                         GError **error)
{
    if ((mkdir(path, mode) < 0 && errno != EEXIST) ||
        (account->uid != geteuid() && lchown(path, account->uid, account->gid) < 0))
        return fail_errno(error, _("cannot make the folder %s"), path);
    return true;
}
