/* A copy is continued only if the server shows the same version, or a checksum will tell. The note
 * of a new version is written after the copy has been emptied, and before its first byte. */
#include "gateway/urls/fetch.h"

#include "common/tree.h"
#include "common/units.h"

#include <unistd.h>

enum { RESERVE_STEP = 1 << 20, RANGE_NOT_SATISFIABLE = 416 };

bool fetch_is_same(const json_t *described, const struct answer *answer)
{
    return g_strcmp0(json_get_text(described, "version"), answer->version) == 0 &&
           json_get_int(described, "size") == answer->size;
}

bool fetch_discard(struct fetch *fetch, GError **error)
{
    fetch->length = 0;
    json_object_del(fetch->note, "size");
    return (ftruncate(fetch->fd, 0) == 0 && lseek(fetch->fd, 0, SEEK_SET) == 0) ||
           fail_errno(error, _("could not empty the file"));
}

bool fetch_reserve(struct fetch *fetch, int64_t size, GError **error)
{
    struct haul *haul = fetch->haul;
    struct disk_room room;

    if (size <= haul->reserved)
        return true;
    if (!account_measure(haul->account, &room, error))
        return false;
    const int64_t total = haul->spool_bytes ? MIN(room.total, haul->spool_bytes) : room.total;
    g_autofree char *needed = format_bytes(size);
    g_autofree char *held = format_bytes(total);

    if (size >= total - quota_share(haul->quota, haul->order->token) + haul->reserved)
        return fail(error, ERR_TOO_LARGE, _("it takes %s, and the site's spool holds %s"), needed,
                    held);
    if (size - fetch->length > room.free ||
        !quota_reserve(haul->quota, haul->order->token,
                       quota_share(haul->quota, haul->order->token) + size - haul->reserved,
                       haul->spool_bytes))
        return fail(error, ERR_UNPLACEABLE, _("it takes %s, and the spool has less free"), needed);
    haul->reserved = size;
    return true;
}

static bool can_resume(const struct fetch *fetch)
{
    return json_get_int(fetch->note, "size") > 0 &&
           (json_get_bool(fetch->note, "certain") || fetch->remote->sha256);
}

static bool begin_anew(struct fetch *fetch, const struct answer *answer, GError **error)
{
    if (!fetch_discard(fetch, error))
        return false;
    json_object_update_new(fetch->note,
                           json_pack("{s:s?, s:b, s:I}", "version", answer->version, "certain",
                                     answer->certain, "size", (json_int_t)answer->size));
    haul_write_note(fetch->haul, fetch->note);
    return true;
}

static bool has_changed(struct fetch *fetch, GError **error)
{
    return fetch_discard(fetch, error) &&
           fail(error, FAULT_PASSING, _("the file changed while it was being fetched"));
}

/* The others need not wait for a file that they will not find in the cache. */
static bool expect_size(struct fetch *fetch, int64_t size, GError **error)
{
    if (!shelf_could_hold(fetch->haul->shelf, size))
        shelf_release(fetch->haul->shelf, fetch->haul->order->token);
    return fetch_reserve(fetch, size, error);
}

static bool refuse_folder(GError **error)
{
    return fail(error, FAULT_LASTING, _("it is a folder, and only files are fetched"));
}

static bool begin_body(struct fetch *fetch, const struct answer *answer, GError **error)
{
    fetch->receiving = true;
    if (answer->is_folder)
        return refuse_folder(error);
    if (answer->offset == 0 && !begin_anew(fetch, answer, error))
        return false;
    if (answer->offset != fetch->length || !fetch_is_same(fetch->note, answer))
        return has_changed(fetch, error);
    return expect_size(fetch, answer->size, error);
}

static bool receive(const struct answer *answer, const void *data, size_t size, void *context,
                    GError **error)
{
    struct fetch *fetch = context;

    if (!fetch->receiving && !begin_body(fetch, answer, error))
        return false;
    const int64_t end = fetch->length + (int64_t)size;
    if (end > fetch->haul->reserved && !expect_size(fetch, end + RESERVE_STEP, error))
        return false;
    if (!fd_write_all(fetch->fd, data, size))
        return fail_errno(error, _("could not write the file"));
    fetch->haul->progress.length = fetch->length = end;
    fetch->haul->progress.size = json_get_int(fetch->note, "size");
    fetch->haul->progress.path = fetch->remote->path;
    return true;
}

static bool get(struct fetch *fetch, struct answer *answer, GError **error)
{
    const int64_t before = fetch->length;
    g_autofree char *version = g_strdup(json_get_text(fetch->note, "version"));
    const struct ask ask = {METHOD_GET, .offset = before, .version = version, .receive = receive,
                            .context = fetch};
    const bool done = link_ask(fetch->link, &ask, answer, error);

    fetch->haul->progress.path = NULL;
    if (can_resume(fetch))
        haul_advance(fetch->haul, fetch->length);
    if (before && answer->status == RANGE_NOT_SATISFIABLE) {
        g_clear_error(error);
        return has_changed(fetch, error);
    }
    return done && (fetch->receiving || begin_body(fetch, answer, error));
}

static bool is_whole(const struct fetch *fetch)
{
    return fetch->length == json_get_int(fetch->note, "size");
}

/* A folder opens like a file, and its reading fails as a lost connection does. Returns false. */
static bool blame_folder(struct fetch *fetch, GError **error)
{
    auto_answer answer = {0};

    if (!fetch->length && remote_is(fetch->remote, "sftp") &&
        link_ask(fetch->link, &(struct ask){METHOD_HEAD, "/%2E"}, &answer, NULL)) {
        g_clear_error(error);
        refuse_folder(error);
    }
    return false;
}

/* SFTP and FTP send no version with the contents, so it is asked for before and after. */
static bool get_between_looks(struct fetch *fetch, struct answer *answer, GError **error)
{
    const struct ask look = {METHOD_HEAD};

    if (!link_ask(fetch->link, &look, answer, error) ||
        ((!fetch->length || !fetch_is_same(fetch->note, answer)) &&
         !begin_anew(fetch, answer, error)) ||
        !expect_size(fetch, answer->size, error))
        return false;
    fetch->receiving = true;
    return (is_whole(fetch) || get(fetch, answer, error) || blame_folder(fetch, error)) &&
           link_ask(fetch->link, &look, answer, error) &&
           (fetch_is_same(fetch->note, answer) || has_changed(fetch, error));
}

bool fetch_rest(struct fetch *fetch, GError **error)
{
    const struct remote *remote = fetch->remote;
    const bool http =
        remote_is(remote, "https") || remote_is(remote, "http") || remote_is(remote, "s3");
    auto_answer answer = {0};

    fetch->receiving = false;
    if ((!can_resume(fetch) || fetch->length > json_get_int(fetch->note, "size")) &&
        !fetch_discard(fetch, error))
        return false;
    if (http && fetch->length && is_whole(fetch))
        return true;
    if (!(http ? get : get_between_looks)(fetch, &answer, error))
        return false;
    return json_get_int(fetch->note, "size") < 0 || is_whole(fetch) ||
           fail(error, FAULT_PASSING, _("the server sent only part of the file"));
}
