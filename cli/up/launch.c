/* Starting programs as another account. The caller has one thread, so a child may call anything
 * between fork and exec. */
#include "cli/up/launch.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXPLAINED_LINES = 4 };

static const char *const inherited[] = {
    "PATH=*",
    "LANG=*",
    "LC_*",
    "TZ=*",
    "LD_LIBRARY_PATH=*",
    "SLURM_CONF=*",
    "CONDOR_CONFIG=*",
    "SGE_*",
    "PBS_*",
    "LSF_*",
    "GRID_LOG=*",
    "GRID_LOG_FORMAT=*",
    "GRIDSPAN_*",
    "G_*",
    "ASAN_OPTIONS=*",
    "UBSAN_OPTIONS=*",
};

static GStrv build_environment(const struct launch *launch)
{
    g_auto(GStrv) own = g_get_environ();
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();

    g_strv_builder_add(kept, "LANGUAGE=en"); /* what the parts print goes to logs */
    for (char **variable = own; *variable; variable++) {
        for (size_t i = 0; i < G_N_ELEMENTS(inherited); i++) {
            if (g_pattern_match_simple(inherited[i], *variable))
                g_strv_builder_add(kept, *variable);
        }
    }

    GStrv environment = g_strv_builder_end(kept);
    environment = g_environ_setenv(environment, "USER", launch->account->name, true);
    environment = g_environ_setenv(environment, "LOGNAME", launch->account->name, true);
    return launch->home ? g_environ_setenv(environment, "HOME", launch->home, true) : environment;
}

/* What nohup or a shell's & ignores would otherwise stay ignored, down to the users' scripts. */
static void enter(const struct account *account)
{
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    account_become(account);
}

static void set_up_command(void *data)
{
    const struct launch *launch = data;

    if (launch->input)
        dup2(launch->input, STDIN_FILENO);
    enter(launch->account);
    prctl(PR_SET_PDEATHSIG, SIGTERM); /* so that it cannot overlap the next `grid up` */
}

struct daemon_setup {
    const struct account *account;
    const char *lock;
};

/* The descriptor stays open across exec. It is read-only, since the program is less trusted. */
static void set_up_daemon(void *data)
{
    const struct daemon_setup *setup = data;
    const struct flock whole = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    int lock = open(setup->lock, O_RDONLY | O_CREAT, 0600);

    if (lock < 0 || fcntl(lock, F_SETLK, &whole) < 0) {
        perror(setup->lock);
        _exit(LAUNCH_FAILED);
    }
    setsid();
    enter(setup->account);
}

void launch_explain(GError **error, const char *output)
{
    g_autofree char *text = g_strstrip(g_strdup(output));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    unsigned count = g_strv_length(lines);
    g_autofree char *last = g_strjoinv(" | ", lines + count - MIN(count, EXPLAINED_LINES));

    if (count > 0)
        error_detail(error, _("It said: %s"), last);
}

bool launch_run(const struct launch *launch, char **output, GError **error)
{
    g_auto(GStrv) environment = build_environment(launch);
    g_autofree char *name = g_path_get_basename(launch->argv[0]);
    g_autofree char *out = NULL;
    g_autofree char *err = NULL;
    int status;

    if (!g_spawn_sync(launch->folder, (char **)launch->argv, environment, G_SPAWN_DEFAULT,
                      set_up_command, (void *)launch, &out, &err, &status, error))
        return false;
    if (!WIFEXITED(status) || WEXITSTATUS(status) != 0) {
        error_set(error, ERR_PROGRAM, _("%s failed"), name);
        launch_explain(error, err);
        return false;
    }
    if (output)
        *output = g_strdup(g_strstrip(out));
    return true;
}

bool launch_daemon(const struct launch *launch, int log, const char *lock, GError **error)
{
    g_auto(GStrv) environment = build_environment(launch);
    struct daemon_setup setup = {launch->account, lock};

    return g_spawn_async_with_fds(launch->folder, (char **)launch->argv, environment,
                                  G_SPAWN_DEFAULT, set_up_daemon, &setup, NULL, -1, log, log,
                                  error);
}
