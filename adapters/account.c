/* Who acts: this process for the gateway's own account, and the helper for a mapped one. */
#include "adapters/account.h"

#include "adapters/budget.h"
#include "adapters/helper_calls.h"
#include "adapters/own_commands.h"
#include "adapters/process.h"
#include "common/front_ends.h"
#include "common/tree.h"

#include <errno.h>
#include <pwd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PASSWD_BUFFER_BYTES = 16384 };

/* What the gateway's own account and the mapped ones have in common. */
struct household {
    struct spool_root spool;
    GStrv variables;
    struct budget *budget;
    struct helpers *helpers; /* or NULL */
    struct account *own;
    GMutex lock;
    GPtrArray *mapped; /* guarded by the lock */
};

struct account {
    struct household *household;
    uid_t uid;
    char *name;
    GStrv environment;
};

static GStrv with_variables(GStrv environment, const char *const *variables)
{
    for (; variables && *variables; variables++) {
        g_auto(GStrv) parts = g_strsplit(*variables, "=", 2);
        environment = parts[1] ? g_environ_setenv(environment, parts[0], parts[1], TRUE)
                               : g_environ_unsetenv(environment, parts[0]);
    }
    return environment;
}

/* `entry` may be NULL. */
static struct account *member_new(struct household *household, uid_t uid,
                                  const struct passwd *entry)
{
    struct account *account = g_new(struct account, 1);
    const char *path = g_getenv("PATH");
    const char *home = g_getenv("HOME");
    struct stat info;
    GStrv environment = g_environ_setenv(NULL, "PATH", path ? path : "/usr/bin:/bin", TRUE);

    if (entry) {
        environment = g_environ_setenv(environment, "HOME", entry->pw_dir, TRUE);
        environment = g_environ_setenv(environment, "USER", entry->pw_name, TRUE);
        environment = g_environ_setenv(environment, "LOGNAME", entry->pw_name, TRUE);
    }
    /* After `su` it may be another account's. */
    if (home && stat(home, &info) == 0 && info.st_uid == uid)
        environment = g_environ_setenv(environment, "HOME", home, TRUE);
    if (g_getenv("LANG")) {
        environment = g_environ_setenv(environment, "LANG", g_getenv("LANG"), TRUE);
        /* What the manager says is recognised by its English words. Jobs do not inherit it. */
        environment = g_environ_setenv(environment, "LC_MESSAGES", "C", TRUE);
    }
    environment = with_variables(environment, (const char *const *)household->variables);

    g_autofree char *safe = front_ends_demote(g_environ_getenv(environment, "PATH"));
    *account =
        (struct account){household, uid, g_strdup(entry ? entry->pw_name : g_get_user_name()),
                         g_environ_setenv(environment, "PATH", safe, TRUE)};
    return account;
}

static void member_free(void *data)
{
    struct account *account = data;

    g_free(account->name);
    g_strfreev(account->environment);
    g_free(account);
}

struct account *account_new(const char *spool, char *const *variables)
{
    struct household *household = g_new0(struct household, 1);

    household->spool.path = g_strdup(spool);
    household->variables = g_strdupv((char **)variables);
    household->budget = budget_new();
    household->mapped = g_ptr_array_new_with_free_func(member_free);
    g_mutex_init(&household->lock);
    household->own = member_new(household, geteuid(), getpwuid(geteuid()));
    return household->own;
}

void account_free(struct account *account)
{
    struct household *household = account->household;

    g_free((char *)household->spool.path);
    g_free((char *)household->spool.mark);
    g_strfreev(household->variables);
    budget_free(household->budget);
    g_clear_pointer(&household->helpers, helpers_free);
    g_ptr_array_unref(household->mapped);
    g_mutex_clear(&household->lock);
    g_free(household);
    member_free(account);
}

void account_expect_mark(struct account *account, const char *mark)
{
    g_free((char *)account->household->spool.mark);
    account->household->spool.mark = g_strdup(mark);
}

static const struct spool_root *root_of(const struct account *account)
{
    return &account->household->spool;
}

const char *account_spool_mark(const struct account *account)
{
    return root_of(account)->mark;
}

const char *account_spool(const struct account *account)
{
    return root_of(account)->path;
}

uid_t account_uid(const struct account *account)
{
    return account->uid;
}

char *const *account_environment(const struct account *account)
{
    return account->environment;
}

const char *account_name(const struct account *account)
{
    return account->name;
}

void account_set_budget(const struct account *account, int64_t calls_per_minute)
{
    budget_set(account->household->budget, calls_per_minute);
}

void account_use_helper(struct account *own, const char *program)
{
    own->household->helpers = helpers_new(program);
}

bool account_has_helper(const struct account *account)
{
    return account->household->helpers != NULL;
}

void account_retire_helpers(const struct account *account, int64_t age)
{
    if (account_has_helper(account))
        helpers_retire(account->household->helpers, age);
}

static bool is_mapped(const struct account *account)
{
    return account != account->household->own;
}

static struct deputy deputy_of(const struct account *account)
{
    return (struct deputy){account->household->helpers, account->name, root_of(account)->mark};
}

/* With an `entry`, it adds the account if it is new. */
static const struct account *find_mapped(struct household *household, uid_t uid,
                                         const struct passwd *entry)
{
    HOLD_LOCK(&household->lock);

    for (unsigned i = 0; i < household->mapped->len; i++)
        if (account_uid(household->mapped->pdata[i]) == uid)
            return household->mapped->pdata[i];
    struct account *account = entry ? member_new(household, uid, entry) : NULL;
    if (account)
        g_ptr_array_add(household->mapped, account);
    return account;
}

const struct account *account_assume(const struct account *account, const char *name,
                                     GError **error)
{
    const struct deputy deputy = {account->household->helpers, name};
    char buffer[PASSWD_BUFFER_BYTES];
    struct passwd entry;
    struct passwd *found = NULL;

    if (!helper_greet(deputy, error))
        return NULL;
    if (getpwnam_r(name, &entry, buffer, sizeof buffer, &found) == 0 && found)
        return find_mapped(account->household, entry.pw_uid, found);
    error_set(error, ERR_PROGRAM, _("could not look up the local account \"%s\""), name);
    return NULL;
}

const struct account *account_holding(const struct account *account, const char *path,
                                      GError **error)
{
    if (!account_has_helper(account) || is_mapped(account))
        return account;
    g_autofree char *top = g_strndup(path, strcspn(path, "/"));
    char buffer[PASSWD_BUFFER_BYTES];
    struct passwd entry;
    struct passwd *found = NULL;
    uid_t owner = account->uid;

    if (!own_find_owner(root_of(account), top, &owner, error))
        return NULL;
    const struct account *known =
        owner == account->uid ? account : find_mapped(account->household, owner, NULL);
    if (known)
        return known;
    if (getpwuid_r(owner, &entry, buffer, sizeof buffer, &found) == 0 && found)
        return find_mapped(account->household, owner, found);
    error_set(error, ERR_FILE, _("%s in the spool belongs to uid %u, which has no account"), top,
              (unsigned)owner);
    errno = EIO;
    return NULL;
}

GPtrArray *account_and_mapped(const struct account *account)
{
    GPtrArray *accounts = g_ptr_array_new();
    HOLD_LOCK(&account->household->lock);

    g_ptr_array_add(accounts, (void *)account);
    if (!is_mapped(account))
        g_ptr_array_extend(accounts, account->household->mapped, NULL, NULL);
    return accounts;
}

GString *account_run(const struct account *account, const struct invocation *invocation,
                     GError **error)
{
    g_auto(GStrv) environment =
        with_variables(g_strdupv(account->environment), invocation->variables);
    const struct own_command command = {invocation->argv, environment,
                                        invocation->input ? invocation->input : "",
                                        invocation->deadline_s, invocation->any_status};

    if (!invocation->unbudgeted)
        budget_spend(account->household->budget);
    return is_mapped(account) ? helper_run(deputy_of(account), &command, error)
                              : own_run(&command, error);
}

bool account_start(const struct account *account, const char *const *argv, char *const *environment,
                   const char *log, pid_t *pid, GError **error)
{
    if (is_mapped(account))
        return helper_start(deputy_of(account), log, argv, environment, pid, error);
    auto_fd output = own_open(root_of(account), log, ACCESS_WRITE, error);

    return output >= 0 && own_start_child(argv, environment, output, pid, error);
}

void account_reap(const struct account *account, pid_t pid)
{
    if (!is_mapped(account))
        waitpid(pid, NULL, WNOHANG);
}

void account_signal(const struct account *account, pid_t pid, int signal)
{
    if (is_mapped(account))
        helper_signal(deputy_of(account), pid, signal);
    else
        kill(pid, signal);
}

char *account_process_variable(const struct account *account, pid_t pid, const char *name,
                               GError **error)
{
    return is_mapped(account) ? helper_variable(deputy_of(account), pid, name, error)
                              : process_variable(pid, name);
}

int account_open(const struct account *account, const char *path, enum access access,
                 GError **error)
{
    const struct account *holder = account_holding(account, path, error);

    if (!holder)
        return -1;
    return is_mapped(holder) ? helper_open(deputy_of(holder), path, access, error)
                             : own_open(root_of(holder), path, access, error);
}

bool account_set_modified(const struct account *account, const char *path, int64_t seconds,
                          GError **error)
{
    const struct account *holder = account_holding(account, path, error);

    return holder &&
           (is_mapped(holder) ? helper_set_modified(deputy_of(holder), path, seconds, error)
                              : own_set_modified(root_of(holder), path, seconds, error));
}

bool account_make_folder(const struct account *account, const char *path, GError **error)
{
    const struct account *holder = account_holding(account, path, error);

    return holder && (is_mapped(holder) ? helper_make_folder(deputy_of(holder), path, error)
                                        : own_make_folder(root_of(holder), path, error));
}

bool account_publish(const struct account *account, const char *folder, const char *name,
                     const char *text, GError **error)
{
    const struct account *holder = account_holding(account, folder, error);

    return holder &&
           (is_mapped(holder) ? helper_publish(deputy_of(holder), folder, name, text, error)
                              : own_publish(root_of(holder), folder, name, text, error));
}

bool account_rename(const struct account *account, const char *from, const char *to, GError **error)
{
    return own_rename(root_of(account), from, to, error);
}

bool account_remove(const struct account *account, const char *path, GError **error)
{
    const struct account *holder = account_holding(account, path, error);

    return holder && (is_mapped(holder) ? helper_remove(deputy_of(holder), path, error)
                                        : own_remove(root_of(holder), path, error));
}

GArray *account_list(const struct account *account, const char *path, size_t limit, GError **error)
{
    const struct account *holder = account_holding(account, path, error);

    if (!holder)
        return NULL;
    return is_mapped(holder) ? helper_list(deputy_of(holder), path, limit, error)
                             : own_list(root_of(holder), path, limit, error);
}

bool account_measure(const struct account *account, struct disk_room *room, GError **error)
{
    return own_measure(root_of(account), room, error);
}
