/* A job's outputs, remote by remote and in the order of their names. A remote's note has the
 * `last` file that was stored, and in the end `done`, with the `error` that ended it early or the
 * mark `unmatched`. One remote that fails does not hold back the others. */
#include "common/text.h"
#include "common/tree.h"
#include "gateway/runner/layout.h"
#include "gateway/staging.h"
#include "gateway/urls/put.h"

enum { WALK_MAX_ENTRIES = 10 * MANIFEST_MAX_FILES, TIDY_DEADLINE_S = 5 };

static bool send_whole(const struct put *put, GError **error)
{
    const struct ask ask = {METHOD_PUT, put->suffix, .fd = put->fd, .length = put->size};
    auto_answer answer = {0};

    return link_ask(put->link, &ask, &answer, error);
}

static const struct put_ops *ops_for(const struct remote *remote)
{
    static const struct put_ops plain_put = {send_whole};

    return remote_is(remote, "s3") ? &s3_put : remote_is(remote, "sftp") ? &sftp_put : &plain_put;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static GPtrArray *find_files(const struct haul *haul, const char *glob, GError **error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    size_t allowed = WALK_MAX_ENTRIES;

    g_ptr_array_add(folders, g_strdup(""));
    for (unsigned next = 0; next < folders->len; next++) {
        const char *folder = folders->pdata[next];
        g_autofree char *full = g_build_filename(haul->order->token, SPOOL_WORK, folder, NULL);
        g_autoptr(GError) fault = NULL;
        g_autoptr(GArray) entries = account_list(haul->account, full, allowed, &fault);

        if (!entries &&
            (!*folder || error_code(fault) == ERR_TOO_LARGE || stage_out_matches(glob, folder))) {
            error_set(error, *folder ? FAULT_LASTING : FAULT_PASSING, "%s", fault->message);
            return NULL;
        }
        for (unsigned i = 0; entries && i < entries->len; i++, allowed--) {
            const struct folder_entry *entry = &g_array_index(entries, struct folder_entry, i);
            g_autofree char *path = g_build_filename(folder, entry->name, NULL);

            if (S_ISDIR(entry->info.st_mode))
                g_ptr_array_add(folders, g_steal_pointer(&path));
            else if (S_ISREG(entry->info.st_mode) && stage_out_matches(glob, path))
                g_ptr_array_add(files, g_steal_pointer(&path));
        }
    }
    g_ptr_array_sort(files, by_name);
    return g_steal_pointer(&files);
}

/* On a link of its own, which a stop does not end. */
static void tidy_up(struct put put)
{
    struct link_terms terms = put.haul->terms;

    terms.stop = NULL;
    terms.deadline_s = TIDY_DEADLINE_S;
    G_GNUC_UNUSED owned(link) link = put.link = link_new(&terms, put.remote);
    if (ops_for(put.remote)->abandon)
        ops_for(put.remote)->abandon(&put);
}

/* `again` says whether a failure is to be tried again. */
static bool send_file(struct put put, const char *path, bool *again, GError **error)
{
    struct haul *haul = put.haul;
    g_autofree char *full = g_build_filename(haul->order->token, SPOOL_WORK, path, NULL);
    g_autofree char *suffix = g_uri_escape_string(path, "/", FALSE);
    g_autofree char *shown = text_printable(path);
    auto_fd fd = put.fd = manifest_check_path(path, error)
                              ? account_open(haul->account, full, ACCESS_READ, error)
                              : -1;
    struct stat info;

    put.suffix = g_str_has_suffix(put.remote->url, "/") ? suffix : "";
    if (fd >= 0 && (fstat(fd, &info) == 0 || fail_errno(error, _("could not read the file")))) {
        put.size = info.st_size;
        if (ops_for(put.remote)->send(&put, error))
            return true;
    }
    g_prefix_error(error, _("could not send \"%.200s\" to %.500s: "), shown, put.remote->url);
    *again = haul_will_retry(haul, error);
    if (!*again)
        tidy_up(put);
    return false;
}

static bool check_count(const struct remote *remote, unsigned count, GError **error)
{
    if (count == 1 || g_str_has_suffix(remote->url, "/"))
        return true;
    if (count == 0)
        return fail(error, FAULT_LASTING, _("no file matches \"%.200s\", for %.500s"), remote->path,
                    remote->url);
    return fail(error, FAULT_LASTING,
                _("%u files match \"%.200s\", and %.500s names one; end a folder's URL with /"),
                count, remote->path, remote->url);
}

static bool send_files(struct haul *haul, const struct remote *remote, json_t *note, bool *again,
                       GError **error)
{
    g_autoptr(GPtrArray) files = find_files(haul, remote->path, error);
    owned(link) link = link_new(&haul->terms, remote);

    *again = !files && haul_will_retry(haul, error);
    if (!files || !check_count(remote, files->len, error) || !haul_check_credentials(remote, error))
        return false;
    json_object_set_new(note, "unmatched", json_boolean(files->len == 0));
    for (unsigned i = 0; i < files->len; i++) {
        const char *path = files->pdata[i];

        if (g_strcmp0(path, json_get_text(note, "last")) <= 0)
            continue;
        if (!send_file((struct put){haul, link, remote, .note = note}, path, again, error))
            return false;
        json_object_set_new(note, "last", json_string(path));
        json_object_del(note, "partial");
        haul_write_note(haul, note);
        haul_next_file(haul);
    }
    return true;
}

bool haul_upload(struct haul *haul, GError **error)
{
    for (; haul->at < haul->remotes->len; haul->at++, haul_next_file(haul)) {
        const struct remote *remote = haul->remotes->pdata[haul->at];
        g_autoptr(json_t) note = remote->direction == DIRECTION_OUT ? haul_note(haul) : NULL;
        g_autoptr(GError) fault = NULL;
        bool again = false;

        if (!note)
            continue;
        json_array_set(haul->sent, haul->at, note);
        if (json_get_bool(note, "done"))
            continue;
        if (!send_files(haul, remote, note, &again, &fault) && again) {
            g_propagate_error(error, g_steal_pointer(&fault));
            return false;
        }
        if (fault)
            json_object_set_new(
                note, "error",
                json_from_text(haul->stop ? _("a cancel stopped its upload") : fault->message));
        json_object_set_new(note, "done", json_true());
        haul_write_note(haul, note);
    }
    return true;
}
