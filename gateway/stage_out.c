/* Finds a job's outputs and stores them. One file that cannot be stored does not hold back the
 * others. Links and special files have no contents: they are passed over, with a note. */
#include "gateway/staging.h"

#include "common/text.h"
#include "common/tree.h"
#include "gateway/runner/layout.h"
#include "gateway/urls/haul.h"

#include <errno.h>
#include <fnmatch.h>

enum { WALK_MAX_ENTRIES = 10 * MANIFEST_MAX_FILES };

struct harvest {
    const struct staging *staging;
    struct outputs *outputs;
    struct manifest *manifest;
    const struct manifest *inputs; /* or NULL */
    struct timespec staged;        /* by the spool's clock */
    GQueue folders;                /* yet to be listed */
    size_t entries;
    size_t passed_over;
    char *first_passed_over;
    bool *matched; /* for each pattern */
    bool over_limit;
};

void outputs_clear(struct outputs *outputs)
{
    json_decref(outputs->stored);
    g_free(outputs->error);
    g_free(outputs->note);
    *outputs = (struct outputs){0};
}

bool stage_out_matches(const char *pattern, const char *path)
{
    g_autofree char *rooted = g_canonicalize_filename(pattern, "/");
    const char *plain = rooted + strspn(rooted, "/");
    const char *any_depth = strstr(plain, "**");

    if (!*plain || fnmatch(plain, path, FNM_LEADING_DIR | (any_depth ? 0 : FNM_PATHNAME)) == 0)
        return true;
    if (!any_depth || any_depth[2] != '/')
        return false;
    g_autofree char *no_depth =
        g_strdup_printf("%.*s%s", (int)(any_depth - plain), plain, any_depth + strlen("**/"));
    return fnmatch(no_depth, path, FNM_LEADING_DIR | FNM_PATHNAME) == 0;
}

static void note_failure(struct harvest *harvest, const GError *error)
{
    harvest->over_limit |= error_code(error) == ERR_TOO_LARGE;
    if (!harvest->outputs->error)
        harvest->outputs->error = error_summary(error);
}

static int open_source(const struct staging *staging, enum file_kind kind, const char *path,
                       GError **error)
{
    const char *name = kind == FILE_STDOUT ? SPOOL_STDOUT : SPOOL_STDERR;
    g_autofree char *full = path ? g_build_filename(staging->token, SPOOL_WORK, path, NULL)
                                 : g_build_filename(staging->token, name, NULL);

    return account_open(staging->account, full, ACCESS_READ, error);
}

static int open_listed(const struct manifest_file *file, void *context, GError **error)
{
    return open_source(context, file->kind, file->path, error);
}

static bool add_file(const struct staging *staging, struct manifest *manifest, enum file_kind kind,
                     const char *path, GError **error)
{
    g_autoptr(GError) cause = NULL;
    auto_fd fd = open_source(staging, kind, path, &cause);

    if (fd >= 0)
        return manifest_add_file(manifest, kind, path, fd, error);
    if (errno == ENOENT && !path)
        return true; /* the runner never got so far */
    return fail(error, ERR_FILE, _("cannot read \"%s\": %s"),
                path ? path : (kind == FILE_STDOUT ? SPOOL_STDOUT : SPOOL_STDERR),
                g_strerror(errno));
}

static void add_streams(struct harvest *harvest)
{
    for (enum file_kind kind = FILE_STDOUT; kind <= FILE_STDERR; kind++) {
        g_autoptr(GError) error = NULL;
        if (!add_file(harvest->staging, harvest->manifest, kind, NULL, &error))
            note_failure(harvest, error);
    }
}

/* A job can set a file's modification time, but not the time of its last change. */
static bool is_unchanged(const struct harvest *harvest, const char *path, const struct stat *info)
{
    const struct manifest_file *sent =
        harvest->inputs ? manifest_find(harvest->inputs, path) : NULL;

    if (!sent || S_ISDIR(info->st_mode))
        return sent && sent->kind == FILE_FOLDER;
    if (sent->kind != FILE_REGULAR || sent->size != info->st_size)
        return false;
    bool kept_its_time = info->st_mtim.tv_sec == sent->modified &&
                         !checkpointing_takes(&harvest->staging->spec->checkpoint, path);
    if (kept_its_time && (info->st_ctim.tv_sec != harvest->staged.tv_sec
                              ? info->st_ctim.tv_sec < harvest->staged.tv_sec
                              : info->st_ctim.tv_nsec < harvest->staged.tv_nsec))
        return true;
    owned(manifest) now = manifest_new();
    return add_file(harvest->staging, now, FILE_REGULAR, path, NULL) &&
           manifest_same_contents(manifest_at(now, 0), sent);
}

static bool is_wanted(struct harvest *harvest, const char *path, const struct stat *info)
{
    char *const *patterns = harvest->staging->spec->stage_out;
    const enum fate fate = haul_fate(harvest->staging->haul, path, info);
    bool wanted = false;

    if (!*patterns && fate == FATE_USUAL)
        return !is_unchanged(harvest, path, info);
    for (size_t i = 0; patterns[i]; i++)
        if (stage_out_matches(patterns[i], path))
            wanted = harvest->matched[i] = true;
    return fate == FATE_USUAL ? wanted : fate == FATE_GOES_HOME;
}

/* `info` is that of a file of any kind, or of an empty folder. */
static void take(struct harvest *harvest, const char *path, const struct stat *info)
{
    g_autoptr(GError) error = NULL;

    if (!is_wanted(harvest, path, info))
        return;
    if (S_ISDIR(info->st_mode))
        manifest_add_folder(harvest->manifest, path, &error);
    else if (!S_ISREG(info->st_mode) && harvest->passed_over++ == 0)
        harvest->first_passed_over = text_printable(path);
    else if (S_ISREG(info->st_mode) && manifest_check_path(path, &error))
        add_file(harvest->staging, harvest->manifest, FILE_REGULAR, path, &error);
    if (error)
        note_failure(harvest, error);
}

static void visit(struct harvest *harvest, const char *folder)
{
    static const struct stat empty_folder = {.st_mode = S_IFDIR};
    const struct staging *staging = harvest->staging;
    g_autofree char *full = g_build_filename(staging->token, SPOOL_WORK, folder, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) entries =
        account_list(staging->account, full, WALK_MAX_ENTRIES - harvest->entries, &error);

    if (!entries) {
        if (!*folder || !*staging->spec->stage_out || error_code(error) == ERR_TOO_LARGE ||
            is_wanted(harvest, folder, &empty_folder))
            note_failure(harvest, error);
        return;
    }
    harvest->entries += entries->len;
    if (entries->len == 0 && *folder)
        take(harvest, folder, &empty_folder);
    for (unsigned i = 0; i < entries->len && !harvest->over_limit; i++) {
        const struct folder_entry *entry = &g_array_index(entries, struct folder_entry, i);
        g_autofree char *path = g_build_filename(folder, entry->name, NULL);
        if (S_ISDIR(entry->info.st_mode))
            g_queue_push_tail(&harvest->folders, g_steal_pointer(&path));
        else
            take(harvest, path, &entry->info);
    }
}

static char *make_note(const struct harvest *harvest)
{
    char *const *patterns = harvest->staging->spec->stage_out;

    if (harvest->passed_over == 1)
        return g_strdup_printf(_("\"%s\" is a link or special file, and was not stored"),
                               harvest->first_passed_over);
    if (harvest->passed_over > 1)
        return g_strdup_printf(_("\"%s\" and %zu more are links or special files, and were not "
                                 "stored"),
                               harvest->first_passed_over, harvest->passed_over - 1);
    for (size_t i = 0; patterns[i]; i++)
        if (!harvest->matched[i])
            return g_strdup_printf(_("no file matches \"%s\""), patterns[i]);
    return NULL;
}

static void add_work_folder(struct harvest *harvest)
{
    const struct staging *staging = harvest->staging;
    g_autofree char *description = g_build_filename(staging->token, SPOOL_JOB, NULL);
    auto_fd fd = account_open(staging->account, description, ACCESS_READ, NULL);
    g_autofree bool *matched = g_new0(bool, g_strv_length(staging->spec->stage_out) + 1);
    struct stat info;

    /* The description is written after the last input. */
    if (fd >= 0 && fstat(fd, &info) == 0)
        harvest->staged = info.st_ctim;
    harvest->matched = matched;
    visit(harvest, "");
    while (!harvest->over_limit && harvest->folders.length > 0) {
        g_autofree char *folder = g_queue_pop_head(&harvest->folders);
        visit(harvest, folder);
    }
    harvest->outputs->note = make_note(harvest);
    harvest->matched = NULL;
    g_queue_clear_full(&harvest->folders, g_free);
    g_clear_pointer(&harvest->first_passed_over, g_free);
}

/* Storing writes nothing here, so a full disk is the centre's. The files wait until it has room. */
bool staging_may_recover(const GError *error)
{
    return error_is_transient(error) || error_code(error) == ERR_UNAUTHENTICATED ||
           error_code(error) == ERR_DISK_FULL;
}

/* Returns false only for a failure that is worth repeating. */
static bool store(struct harvest *harvest, GError **error)
{
    const struct transfer_source source = {.open = open_listed,
                                           .context = (void *)harvest->staging};
    g_autoptr(GError) cause = NULL;

    if (transfer_is_small(harvest->manifest)) {
        harvest->outputs->stored = transfer_inline(harvest->manifest, &source, &cause);
    } else {
        g_autofree char *id =
            transfer_upload(harvest->staging->http, harvest->manifest, &source, &cause);
        harvest->outputs->stored = id ? json_string(id) : NULL;
    }
    if (cause && staging_may_recover(cause)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (cause)
        note_failure(harvest, cause);
    return true;
}

bool stage_out(const struct staging *staging, struct outputs *outputs, GError **error)
{
    const struct spec *spec = staging->spec;
    bool compares = spec->inputs && !spec->request.in_place && !*spec->stage_out;
    g_autoptr(GError) cause = NULL;
    owned(manifest) inputs = compares ? staging_get_manifest(staging, spec->inputs, &cause) : NULL;
    owned(manifest) all = manifest_new();
    owned(manifest) streams = manifest_new();
    struct harvest harvest = {staging, outputs, all, inputs};
    struct disk_room room;

    /* A spool that is away must not look like a job without output. */
    if ((cause && staging_may_recover(cause)) ||
        (!cause && !account_measure(staging->account, &room, &cause))) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    add_streams(&harvest);
    if (!spec->request.in_place)
        add_work_folder(&harvest);
    if (!store(&harvest, error))
        return false;
    if (outputs->stored)
        return true;

    /* The streams alone may still tell the user what happened. */
    harvest.manifest = streams;
    add_streams(&harvest);
    return store(&harvest, error);
}
