/* Stores the latest checkpoint that a job has made. Unlike outputs, it goes whole or not at all. */
#include "gateway/staging.h"

#include "common/tree.h"
#include "gateway/runner/hooks.h"
#include "gateway/runner/layout.h"

#include <unistd.h>

enum { LISTED_MAX = 10000 };

/* grid-checkpoint must refuse whatever could not be stored. */
G_STATIC_ASSERT((int)CHECKPOINT_MAX_ENTRIES <= (int)MANIFEST_MAX_FILES);
G_STATIC_ASSERT((int64_t)CHECKPOINT_MAX_GIB << 30 <= MANIFEST_MAX_BYTES);
G_STATIC_ASSERT(TOKEN_LENGTH + sizeof "/" SPOOL_CHECKPOINTS "/999999999/" + CHECKPOINT_MAX_PATH <=
                MANIFEST_MAX_PATH);

struct snapshot {
    const struct staging *staging;
    char *root; /* in the spool */
    struct manifest *manifest;
    GQueue folders; /* yet to be listed */
    size_t entries;
};

/* Also tells whether the number `known` is still there. */
static bool find_latest(const struct staging *staging, int known, int *latest, bool *present,
                        GError **error)
{
    g_autofree char *path = g_build_filename(staging->token, SPOOL_CHECKPOINTS, NULL);
    g_autoptr(GArray) entries = account_list(staging->account, path, LISTED_MAX, error);

    *latest = 0;
    *present = false;
    for (guint i = 0; entries && i < entries->len; i++) {
        const int number = checkpoint_number(g_array_index(entries, struct folder_entry, i).name);

        *latest = MAX(*latest, number);
        *present |= number == known;
    }
    return entries != NULL;
}

static int open_file(const struct snapshot *snapshot, const char *path, GError **error)
{
    g_autofree char *full = g_build_filename(snapshot->root, path, NULL);

    return account_open(snapshot->staging->account, full, ACCESS_READ, error);
}

static int open_listed(const struct manifest_file *file, void *context, GError **error)
{
    return open_file(context, file->path, error);
}

static bool add_file(const struct snapshot *snapshot, const char *path, GError **error)
{
    auto_fd fd = manifest_check_path(path, error) ? open_file(snapshot, path, error) : -1;

    return fd >= 0 && manifest_add_file(snapshot->manifest, FILE_REGULAR, path, fd, error);
}

static bool add_folder(struct snapshot *snapshot, const char *folder, GError **error)
{
    g_autofree char *full = g_build_filename(snapshot->root, folder, NULL);
    g_autoptr(GArray) entries = account_list(snapshot->staging->account, full,
                                             2 * MANIFEST_MAX_FILES - snapshot->entries, error);

    if (!entries)
        return false;
    snapshot->entries += entries->len;
    for (guint i = 0; i < entries->len; i++) {
        const struct folder_entry *entry = &g_array_index(entries, struct folder_entry, i);
        g_autofree char *path = g_build_filename(folder, entry->name, NULL);

        if (S_ISDIR(entry->info.st_mode))
            g_queue_push_tail(&snapshot->folders, g_steal_pointer(&path));
        else if (!add_file(snapshot, path, error))
            return false;
    }
    return entries->len > 0 || manifest_add_folder(snapshot->manifest, folder, error);
}

/* Of a fixed width, since a write keeps what it does not cover. */
static void mark_wanted(const struct staging *staging, int number)
{
    g_autofree char *path = g_build_filename(staging->token, SPOOL_CHECKPOINT_WANTED, NULL);
    g_autofree char *text = g_strdup_printf("%10d\n", number);
    auto_fd fd = account_open(staging->account, path, ACCESS_WRITE, NULL);

    if (fd >= 0)
        fd_write_all(fd, text, strlen(text));
}

static char *upload(const struct staging *staging, int number, GError **error)
{
    g_autofree char *root = g_strdup_printf("%s/" SPOOL_CHECKPOINTS "/%d", staging->token, number);
    owned(manifest) manifest = manifest_new();
    struct snapshot snapshot = {staging, root, manifest};
    const struct transfer_source source = {.open = open_listed, .context = &snapshot};
    bool listed = add_folder(&snapshot, "", error);

    while (listed && snapshot.folders.length > 0) {
        g_autofree char *folder = g_queue_pop_head(&snapshot.folders);

        listed = add_folder(&snapshot, folder, error);
    }
    g_queue_clear_full(&snapshot.folders, g_free);
    hook_pause("before-checkpoint-upload");
    return listed ? transfer_upload(staging->http, manifest, &source, error) : NULL;
}

/* A spool that is away must not look like a job without a checkpoint. */
static bool judge_failure(const struct staging *staging, const GError *cause,
                          struct checkpoint_news *news, GError **error)
{
    struct disk_room room;

    if (staging_may_recover(cause)) {
        g_propagate_error(error, g_error_copy(cause));
        return false;
    }
    if (!account_measure(staging->account, &room, error))
        return false;
    news->error = error_summary(cause);
    return true;
}

bool stage_checkpoint(const struct staging *staging, int after, struct checkpoint_news *news,
                      GError **error)
{
    g_autoptr(GError) cause = NULL;
    int number, latest;
    bool present;

    if (!find_latest(staging, 0, &number, &present, &cause))
        return judge_failure(staging, cause, news, error);
    if (number <= after)
        return true;
    mark_wanted(staging, number);
    g_autofree char *files = upload(staging, number, &cause);

    mark_wanted(staging, 0);
    /* One is renamed before it is emptied, so if it still has its number, all of it was seen. */
    if (!find_latest(staging, number, &latest, &present, error))
        return false;
    if (!present)
        return fail(error, ERR_UNAVAILABLE, _("the checkpoint was replaced by a later one"));
    news->stored.number = number;
    if (!files)
        return judge_failure(staging, cause, news, error);
    g_strlcpy(news->stored.files, files, sizeof news->stored.files);
    return true;
}
