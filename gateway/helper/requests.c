/* The gateway is not trusted: each request is checked for its form, and for being about an
 * attempt's folder or a process of this account. The kernel checks the rest, since root is gone. */
#include "gateway/helper/requests.h"

#include "adapters/helper_wire.h"
#include "adapters/own_commands.h"
#include "adapters/own_files.h"
#include "adapters/process.h"
#include "common/manifest.h"
#include "common/protocol.h"
#include "common/text.h"
#include "common/tree.h"
#include "gateway/runner/layout.h"

#include <errno.h>
#include <unistd.h>

enum { MAX_DEADLINE_S = 3600 };

struct errand {
    struct spool_root spool;
    const char *path; /* for a request that begins with one */
    GVariant *arguments;
    int file; /* goes with the answer; or -1 */
};

static GVariant *nothing_if(bool done)
{
    return done ? g_variant_new("()") : NULL;
}

static bool require(bool sound, const char *fault, GError **error)
{
    if (!sound)
        errno = EPERM;
    return sound || fail(error, ERR_FORBIDDEN, _("the account helper refuses %s"), fault);
}

static GVariant *open_file(struct errand *errand, GError **error)
{
    guint32 access;

    g_variant_get_child(errand->arguments, 1, "u", &access);
    if (require(access <= ACCESS_WRITE_PROGRAM && strchr(errand->path, '/'), _("to open that"),
                error))
        errand->file = own_open(&errand->spool, errand->path, access, error);
    return nothing_if(errand->file >= 0);
}

static GVariant *set_modified(struct errand *errand, GError **error)
{
    gint64 seconds;

    g_variant_get_child(errand->arguments, 1, "x", &seconds);
    return nothing_if(own_set_modified(&errand->spool, errand->path, seconds, error));
}

/* Only the gateway's group may add to the top of the spool, or take from it. */
static bool with_right_to_top(const struct errand *errand,
                              bool (*act)(const struct spool_root *, const char *, GError **),
                              GError **error)
{
    const gid_t own = getegid();

    if (!strchr(errand->path, '/') && setegid(getgid()) != 0)
        return fail_errno(error, _("could not take the gateway's group"));
    const bool done = act(&errand->spool, errand->path, error);
    if (setegid(own) != 0)
        _exit(EXIT_REFUSED);
    return done;
}

static GVariant *make_folder(struct errand *errand, GError **error)
{
    return nothing_if(
        with_right_to_top(errand, own_make_folder, error) &&
        (strchr(errand->path, '/') || own_let_watch(&errand->spool, errand->path, error)));
}

static GVariant *remove_tree(struct errand *errand, GError **error)
{
    return nothing_if(with_right_to_top(errand, own_remove, error));
}

static GVariant *publish(struct errand *errand, GError **error)
{
    const char *name;
    const char *text;

    g_variant_get(errand->arguments, "(^&ay^&ay^&ay)", NULL, &name, &text);
    return nothing_if(require(g_str_equal(name, SPOOL_CLAIM) || g_str_equal(name, SPOOL_RESULT),
                              _("to publish anything but a claim or a result"), error) &&
                      own_publish(&errand->spool, errand->path, name, text, error));
}

static GVariant *bytes_of(const void *data, size_t size)
{
    return g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, data, size, 1);
}

static GVariant *list(struct errand *errand, GError **error)
{
    GVariantBuilder answer;
    guint64 limit;

    g_variant_get_child(errand->arguments, 1, "t", &limit);
    g_autoptr(GArray) entries = own_list(&errand->spool, errand->path, limit, error);
    if (!entries)
        return NULL;
    g_variant_builder_init(&answer, G_VARIANT_TYPE(helper_forms[HELPER_LIST].answer));
    for (unsigned i = 0; i < entries->len; i++) {
        const struct folder_entry *entry = &g_array_index(entries, struct folder_entry, i);
        g_variant_builder_add(&answer, "(^ay@ay)", entry->name,
                              bytes_of(&entry->info, sizeof entry->info));
    }
    return g_variant_builder_end(&answer);
}

static bool is_runner_of_folder(const struct errand *errand, char *const *argv)
{
    g_autofree char *token = g_strndup(errand->path, TOKEN_LENGTH);
    g_autofree char *folder = g_build_filename(errand->spool.path, token, NULL);
    g_autofree char *runner = g_build_filename(errand->spool.path, SPOOL_RUNNER_PREFIX, NULL);

    return argv[0] && g_str_has_prefix(argv[0], runner) && !strchr(argv[0] + strlen(runner), '/') &&
           g_strcmp0(argv[1], folder) == 0;
}

static GVariant *start(struct errand *errand, GError **error)
{
    g_auto(GStrv) argv = NULL;
    g_auto(GStrv) environment = NULL;
    pid_t pid;

    g_variant_get(errand->arguments, "(^&ay^aay^aay)", NULL, &argv, &environment);
    if (!require(is_runner_of_folder(errand, argv), _("to start anything but a runner"), error))
        return NULL;
    auto_fd log = own_open(&errand->spool, errand->path, ACCESS_WRITE, error);
    return log >= 0 && own_start((const char *const *)argv, environment, (int[]){-1, log, log},
                                 &pid, error)
               ? g_variant_new_int32(pid)
               : NULL;
}

static GVariant *run(struct errand *errand, GError **error)
{
    g_auto(GStrv) argv = NULL;
    g_auto(GStrv) environment = NULL;
    const char *input;
    int deadline_s;
    gboolean any_status;

    g_variant_get(errand->arguments, "(^aay^aay^&ayib)", &argv, &environment, &input, &deadline_s,
                  &any_status);
    if (!require(argv[0] && deadline_s > 0 && deadline_s <= MAX_DEADLINE_S,
                 _("a command without a name or a deadline"), error))
        return NULL;
    g_autoptr(GString) output =
        own_run(&(struct own_command){(const char *const *)argv, environment, input, deadline_s,
                                      any_status},
                error);
    return output ? bytes_of(output->str, output->len) : NULL;
}

static GVariant *send_signal(struct errand *errand, GError **error)
{
    pid_t pid;
    int number;

    g_variant_get(errand->arguments, "(ii)", &pid, &number);
    const uid_t user = process_user(pid);
    if (!require(pid > 0 && (user == geteuid() || user == ANY_USER),
                 _("to signal another account's process"), error))
        return NULL;
    if (user != ANY_USER)
        kill(pid, number);
    return nothing_if(true);
}

static GVariant *read_variable(struct errand *errand, GError **error)
{
    const char *name;
    pid_t pid;

    g_variant_get(errand->arguments, "(i^&ay)", &pid, &name);
    if (!require(g_str_has_prefix(name, "GRID_"), _("to read that variable"), error))
        return NULL;
    g_autofree char *value = process_variable(pid, name);
    return g_variant_new_bytestring(value);
}

static GVariant *(*const handlers[HELPER_REQUESTS])(struct errand *, GError **) = {
    [HELPER_OPEN] = open_file,
    [HELPER_SET_MODIFIED] = set_modified,
    [HELPER_MAKE_FOLDER] = make_folder,
    [HELPER_PUBLISH] = publish,
    [HELPER_REMOVE] = remove_tree,
    [HELPER_LIST] = list,
    [HELPER_START] = start,
    [HELPER_RUN] = run,
    [HELPER_SIGNAL] = send_signal,
    [HELPER_VARIABLE] = read_variable,
};

static bool check_path(const struct errand *errand, GError **error)
{
    g_autofree char *top = g_strndup(errand->path, strcspn(errand->path, "/"));
    g_autofree char *token = g_strndup(top, TOKEN_LENGTH);
    uid_t owner = geteuid();

    errno = EINVAL;
    return manifest_check_path(errand->path, error) &&
           require(text_is_hex(token, TOKEN_LENGTH) &&
                       (!top[TOKEN_LENGTH] || g_str_equal(top + TOKEN_LENGTH, SPOOL_GONE_SUFFIX)),
                   _("a path outside the attempts' folders"), error) &&
           own_find_owner(&errand->spool, top, &owner, error) &&
           require(owner == geteuid(), _("another account's folder"), error);
}

static GVariant *answer_request(guint32 which, struct errand *errand, GError **error)
{
    if (!require(which < HELPER_REQUESTS &&
                     g_variant_is_of_type(errand->arguments,
                                          G_VARIANT_TYPE(helper_forms[which].arguments)),
                 _("a request that it does not know"), error))
        return NULL;
    if (which <= HELPER_START) {
        g_variant_get_child(errand->arguments, 0, "^&ay", &errand->path);
        if (!check_path(errand, error))
            return NULL;
    }
    return handlers[which](errand, error);
}

static bool serve_one(int socket, const char *spool)
{
    g_autoptr(GVariant) request = helper_receive(socket, HELPER_REQUEST_TYPE, NULL);
    g_autoptr(GVariant) arguments = NULL;
    g_autoptr(GError) error = NULL;
    const char *mark;
    guint32 which;

    if (!request)
        return false;
    g_variant_get(request, "(u^&ayv)", &which, &mark, &arguments);
    struct errand errand = {{spool, *mark ? mark : NULL}, .arguments = arguments, .file = -1};
    GVariant *answer = answer_request(which, &errand, &error);
    auto_fd file = errand.file;
    return helper_send_reply(socket, answer, file, error);
}

void requests_serve(int socket, const char *spool)
{
    while (serve_one(socket, spool))
        continue;
}
