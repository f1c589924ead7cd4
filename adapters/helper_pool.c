/* Starting helpers, lending them to threads, and ending them. One exits when its socket closes. */
#include "adapters/helper_pool.h"

#include "adapters/own_commands.h"
#include "common/autoptr.h"
#include "common/tree.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_IDLE = 256, START_PATIENCE_S = 45 };

struct helper {
    char *account;
    int socket;
    pid_t pid;
    int64_t started_at;
};

struct helpers {
    char *program;
    GMutex lock;
    GQueue idle; /* guarded by the lock; the last used comes first */
};

static void helper_free(struct helper *helper)
{
    fd_close(&helper->socket);
    g_free(helper->account);
    g_free(helper);
}
DEFINE_OWNED(helper, helper_free)

struct helpers *helpers_new(const char *program)
{
    struct helpers *helpers = g_new0(struct helpers, 1);

    helpers->program = g_strdup(program);
    g_mutex_init(&helpers->lock);
    return helpers;
}

void helpers_free(struct helpers *helpers)
{
    g_queue_clear_full(&helpers->idle, (GDestroyNotify)helper_free);
    g_mutex_clear(&helpers->lock);
    g_free(helpers->program);
    g_free(helpers);
}

void helpers_retire(struct helpers *helpers, int64_t age)
{
    HOLD_LOCK(&helpers->lock);
    const int64_t latest = g_get_monotonic_time() - age;

    for (unsigned left = helpers->idle.length; left > 0; left--) {
        struct helper *helper = g_queue_pop_head(&helpers->idle);
        if (helper->started_at <= latest)
            helper_free(helper);
        else
            g_queue_push_tail(&helpers->idle, helper);
    }
}

/* An idle helper says nothing, so a socket that can be read is that of one that was killed. */
static struct helper *take_idle(struct deputy deputy)
{
    HOLD_LOCK(&deputy.helpers->lock);
    char byte;

    for (GList *item = deputy.helpers->idle.head, *next; item; item = next) {
        struct helper *helper = item->data;

        next = item->next;
        if (!g_str_equal(helper->account, deputy.account))
            continue;
        g_queue_delete_link(&deputy.helpers->idle, item);
        if (recv(helper->socket, &byte, 1, MSG_DONTWAIT) < 0 && errno == EAGAIN)
            return helper;
        helper_free(helper);
    }
    return NULL;
}

static void give_back(struct helpers *helpers, struct helper *helper)
{
    HOLD_LOCK(&helpers->lock);

    g_queue_push_head(&helpers->idle, helper);
    if (helpers->idle.length > MAX_IDLE)
        helper_free(g_queue_pop_tail(&helpers->idle));
}

/* A job can stop a process that the helper has just forked, and so hold the helper up. */
static GVariant *await_reply(const struct helper *helper, int patience_s, int *file, GError **error)
{
    const struct timeval patience = {.tv_sec = patience_s};

    setsockopt(helper->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    GVariant *reply = helper_receive(helper->socket, HELPER_REPLY_TYPE, file);
    if (reply)
        return reply;
    if (errno != EAGAIN) {
        error_set_errno(error, _("lost the account helper for \"%s\""), helper->account);
        return NULL;
    }
    kill(helper->pid, SIGKILL);
    error_set(error, ERR_TIMED_OUT, _("the account helper for \"%s\" did not answer within %d s"),
              helper->account, patience_s);
    return NULL;
}

static GVariant *open_reply(GVariant *reply, const char *type, int *cause, GError **error)
{
    g_autoptr(GVariant) answer = NULL;
    const char *message;
    gboolean done;
    int code;

    g_variant_get(reply, "(bii^&ayv)", &done, &code, cause, &message, &answer);
    if (done && g_variant_is_of_type(answer, G_VARIANT_TYPE(type)))
        return g_steal_pointer(&answer);
    if (!done && code >= 0 && code < ERR_COUNT) {
        error_set(error, code, "%s", message);
        return NULL;
    }
    error_set(error, ERR_WRONG_VERSION, _("the account helper is of another release"));
    *cause = EIO;
    return NULL;
}

static bool launch(struct helper *helper, const char *program, GError **error)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(error, _("could not start the account helper"));
    auto_fd far_end = ends[1];
    helper->socket = ends[0];
    return own_start((const char *[]){program, helper->account, NULL}, (char *[]){NULL},
                     (int[]){far_end, -1, -1}, &helper->pid, error);
}

static struct helper *borrow(struct deputy deputy, GError **error)
{
    owned(helper) helper = take_idle(deputy);
    int cause;

    if (helper)
        return g_steal_pointer(&helper);
    helper = g_new(struct helper, 1);
    *helper = (struct helper){g_strdup(deputy.account), -1, .started_at = g_get_monotonic_time()};
    if (!launch(helper, deputy.helpers->program, error))
        return NULL;
    g_autoptr(GVariant) reply = await_reply(helper, START_PATIENCE_S, NULL, error);
    g_autoptr(GVariant) answer = reply ? open_reply(reply, "()", &cause, error) : NULL;
    return answer ? g_steal_pointer(&helper) : NULL;
}

bool helper_greet(struct deputy deputy, GError **error)
{
    struct helper *helper = borrow(deputy, error);

    if (helper)
        give_back(deputy.helpers, helper);
    return helper != NULL;
}

static GVariant *exchange(struct deputy deputy, struct helper_call call, int *cause, GError **error)
{
    g_autoptr(GVariant) request = g_variant_ref_sink(
        g_variant_new("(u^ayv)", call.request, deputy.mark ? deputy.mark : "", call.arguments));
    owned(helper) helper = borrow(deputy, error);

    if (!helper)
        return NULL;
    if (!helper_send(helper->socket, request, -1)) {
        error_set_errno(error, _("lost the account helper for \"%s\""), helper->account);
        return NULL;
    }
    g_autoptr(GVariant) reply = await_reply(helper, call.patience_s, call.file, error);
    if (!reply)
        return NULL;
    give_back(deputy.helpers, g_steal_pointer(&helper));
    return open_reply(reply, helper_forms[call.request].answer, cause, error);
}

GVariant *helper_call(struct deputy deputy, struct helper_call call, GError **error)
{
    int cause = EIO;
    GVariant *answer = exchange(deputy, call, &cause, error);

    errno = cause;
    return answer;
}
