/* A job's inputs, one after another: from the cache if it has the present version, and else from
 * the server straight into the job's folder, from where they are checked and cached. So a file
 * that is larger than the cache takes no other path. */
#include "common/text.h"
#include "common/tree.h"
#include "gateway/runner/layout.h"
#include "gateway/urls/fetch.h"
#include "gateway/urls/pump.h"

#include <unistd.h>

/* The elements of one array share whatever version the first of them found. */
static bool is_current(struct fetch *fetch, const json_t *label)
{
    const struct order *order = fetch->haul->order;
    auto_answer answer = {0};

    if (fetch->remote->sha256 ||
        (order->attempt == 1 && json_get_int(label, "job") == order->job.number))
        return true;
    return json_get_bool(label, "certain") &&
           link_ask(fetch->link, &(struct ask){METHOD_HEAD}, &answer, NULL) &&
           fetch_is_same(label, &answer);
}

/* `copied` stays false after a miss. */
static bool copy_cached(struct fetch *fetch, const char *key, bool *copied, GError **error)
{
    struct haul *haul = fetch->haul;
    auto_fd cached = -1;
    g_autoptr(json_t) label = shelf_open(haul->shelf, key, &cached);
    const struct pump pump = {cached, SHELF_LABEL_BYTES, json_get_int(label, "length"), fetch->fd,
                              &haul->stop};

    if (!label || !is_current(fetch, label))
        return true;
    shelf_release(haul->shelf, haul->order->token);
    if (!fetch_discard(fetch, error) || !fetch_reserve(fetch, pump.length, error))
        return false;
    haul_write_note(haul, fetch->note);
    g_autofree char *hash = pump_run(&pump, NULL);
    *copied = hash && g_strcmp0(hash, json_get_text(label, "sha256")) == 0;
    if (!*copied && !haul->stop)
        shelf_remove(haul->shelf, key);
    return *copied || fetch_discard(fetch, error);
}

static bool check_hash(const struct remote *remote, const char *hash, GError **error)
{
    return !remote->sha256 || g_str_equal(hash, remote->sha256) ||
           fail(error, FAULT_LASTING, _("its SHA-256 is %s, not %s"), hash, remote->sha256);
}

static bool check_and_cache(struct fetch *fetch, const char *path, const char *key, GError **error)
{
    struct haul *haul = fetch->haul;
    auto_fd copy = account_open(haul->account, path, ACCESS_READ, error);
    auto_fd cached = copy >= 0 ? shelf_create(haul->shelf, key, fetch->length) : -1;
    struct pump pump = {copy, 0, fetch->length, cached, &haul->stop};
    g_autofree char *hash = cached >= 0 ? pump_run(&pump, NULL) : NULL;

    if (hash && check_hash(fetch->remote, hash, NULL)) {
        g_autoptr(json_t) label =
            json_pack("{s:s, s:I, s:I}", "sha256", hash, "length", (json_int_t)fetch->length, "job",
                      (json_int_t)haul->order->job.number);
        json_object_update(label, fetch->note);
        shelf_label(cached, label);
        return true;
    }
    shelf_remove(haul->shelf, key);
    if (copy < 0 || !fetch->remote->sha256)
        return copy >= 0;
    pump.to = -1;
    if (!hash)
        hash = pump_run(&pump, error);
    return hash && check_hash(fetch->remote, hash, error);
}

static bool obtain(struct fetch *fetch, const char *path, GError **error)
{
    struct haul *haul = fetch->haul;
    g_autofree char *key = shelf_key(haul->order->user, fetch->remote);
    bool copied = false;

    if (!copy_cached(fetch, key, &copied, error) || copied)
        return copied;
    if (!shelf_claim(haul->shelf, key, haul->order->token))
        return fail(error, FAULT_WAITING, _("another job is fetching it"));
    if (!copy_cached(fetch, key, &copied, error) || copied)
        return copied;
    const bool resumes = fetch->length > 0;
    if (!fetch_rest(fetch, error))
        return false;
    if (check_and_cache(fetch, path, key, error))
        return true;

    /* Its two parts may be of different versions. */
    if (resumes && error_code(*error) == FAULT_LASTING && fetch_discard(fetch, NULL))
        error_recode(error, FAULT_PASSING);
    return false;
}

/* Nothing is flushed while it arrives, so a copy does not outlast the machine's crash. */
static char *read_boot_id(void)
{
    char *id = NULL;

    return g_file_get_contents("/proc/sys/kernel/random/boot_id", &id, NULL, NULL)
               ? id
               : text_random_hex(16);
}

/* A file that was there first came with the job, and each start of the gateway writes it again. */
static json_t *recall(const struct haul *haul, int64_t length)
{
    g_autoptr(json_t) note = haul_note(haul);
    const bool displaces = json_object_size(note) ? json_get_bool(note, "displaces") : length > 0;
    g_autofree char *boot = read_boot_id();
    g_autofree char *era = g_strdup_printf("%s%ld", boot, displaces ? (long)haul->born : 0);

    if (g_strcmp0(json_get_text(note, "era"), era) == 0)
        return g_steal_pointer(&note);
    json_t *fresh = json_pack("{s:s, s:b}", "era", era, "displaces", displaces);
    if (displaces)
        haul_write_note(haul, fresh);
    return fresh;
}

static bool download(struct haul *haul, const struct remote *remote, GError **error)
{
    g_autofree char *path = g_build_filename(haul->order->token, SPOOL_WORK, remote->path, NULL);
    auto_fd fd = account_open(haul->account, path, ACCESS_WRITE, error);

    if (fd < 0)
        return false;
    const int64_t length = lseek(fd, 0, SEEK_END);
    g_autoptr(json_t) note = recall(haul, length);
    owned(link) link = link_new(&haul->terms, remote);
    struct fetch fetch = {haul, remote, link, fd, note, length};

    if (json_object_get(note, "whole") && json_get_int(note, "whole") == length)
        return fetch_reserve(&fetch, length, error);
    json_object_del(note, "whole");
    const bool done = haul_check_credentials(remote, error) && obtain(&fetch, path, error);

    /* The others wait for one that has a part to go on from. */
    if (done || !haul->furthest)
        shelf_release(haul->shelf, haul->order->token);
    if (!done)
        return false;
    json_object_set_new(note, "whole", json_integer(lseek(fd, 0, SEEK_END)));
    holdings_note(haul->holdings, HELD_DOWNLOAD, input_key_of_url(haul->order->user, remote->url),
                  json_get_int(note, "whole"));
    const int closed = close(fd);
    fd = -1;
    if (closed != 0)
        return fail_errno(error, _("could not write the file"));
    haul_write_note(haul, note);
    return true;
}

bool haul_download(struct haul *haul, GError **error)
{
    for (; haul->at < haul->remotes->len; haul->at++, haul_next_file(haul)) {
        const struct remote *remote = haul->remotes->pdata[haul->at];

        if (remote->direction == DIRECTION_IN && !download(haul, remote, error)) {
            g_prefix_error(error, _("could not fetch %.500s: "), remote->url);
            return false;
        }
    }
    if (!haul_mark_inputs(haul, error))
        return false;
    haul->at = 0;
    return true;
}
