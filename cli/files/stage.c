/* From what the user named to file sets at the centre. */
#include "cli/files/stage.h"

#include "cli/credentials.h"
#include "cli/files/last_set.h"
#include "cli/files/listing.h"
#include "cli/paths.h"
#include "cli/progress.h"
#include "common/transfer.h"
#include "common/tree.h"
#include "common/units.h"

#include <fcntl.h>

struct inputs {
    struct manifest *manifest;
    char *id;
};

struct stage {
    struct notes *notes;
    char *here;
    char *credentials;
    char *settings_folder;
    GHashTable *sets; /* from the paths, joined, to struct inputs */
    json_t *hashed;   /* from each path to a manifest of that file alone */
    int64_t bytes;
};

static void inputs_free(void *item)
{
    struct inputs *inputs = item;

    manifest_free(inputs->manifest);
    g_free(inputs->id);
    g_free(inputs);
}

struct stage *stage_new(const struct client *client, struct notes *notes)
{
    struct stage *stage = g_new0(struct stage, 1);
    g_autofree char *settings = client_settings_path();

    stage->notes = notes;
    stage->here = g_get_current_dir();
    stage->credentials = settings_path(client_settings(client), "federation.credentials");
    stage->settings_folder = g_path_get_dirname(settings);
    stage->hashed = json_object();
    stage->sets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, inputs_free);
    return stage;
}

void stage_free(struct stage *stage)
{
    g_free(stage->here);
    g_free(stage->credentials);
    g_free(stage->settings_folder);
    g_hash_table_unref(stage->sets);
    json_decref(stage->hashed);
    g_free(stage);
}

static int open_input(const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0)
        error_set_errno(error, _("cannot read %s"), path);
    return fd;
}

/* The jobs of a batch often share a large program, which is read only once. */
static json_t *hash_once(struct stage *stage, const char *path, GError **error)
{
    if (!json_object_get(stage->hashed, path)) {
        owned(manifest) alone = manifest_new();
        auto_fd fd = open_input(path, error);

        if (fd < 0 || !manifest_add_file(alone, FILE_REGULAR, path, fd, error))
            return NULL;
        json_object_set_new(stage->hashed, path, manifest_to_json(alone));
        stage->bytes += manifest_bytes(alone);
    }
    return json_object_get(stage->hashed, path);
}

static struct manifest *hash_files(struct stage *stage, const struct listing *listing,
                                   GError **error)
{
    g_autoptr(json_t) files = json_array();
    auto_progress progress = progress_begin(_("reading"));
    int64_t before = stage->bytes;

    for (guint i = 0; i < listing->files->len; i++) {
        json_t *alone = hash_once(stage, listing->files->pdata[i], error);

        if (!alone)
            return NULL;
        json_array_extend(files, alone);
        progress_update(stage->bytes - before, listing->bytes, &progress);
    }

    owned(manifest) manifest = manifest_from_json(files, error);
    for (guint i = 0; manifest && i < listing->folders->len; i++) {
        if (!manifest_add_folder(manifest, listing->folders->pdata[i], error))
            return NULL;
    }
    return g_steal_pointer(&manifest);
}

static const struct inputs *collect(struct stage *stage, char **paths, GError **error)
{
    /* No clean path has two slashes in a row, or one at its end. */
    g_autofree char *joined = g_strjoinv("//", paths);
    g_autofree char *key = g_strconcat(joined, *paths ? "/" : "", NULL);
    struct inputs *inputs = g_hash_table_lookup(stage->sets, key);

    if (inputs)
        return inputs;

    g_autofree char *for_urls = credentials_path();
    const struct secrets secrets = {stage->credentials, for_urls, stage->settings_folder};
    owned(listing) listing = listing_make(paths, &secrets, stage->notes, error);
    struct manifest *manifest = listing ? hash_files(stage, listing, error) : NULL;
    if (!manifest)
        return NULL;

    inputs = g_new0(struct inputs, 1);
    inputs->manifest = manifest;
    g_hash_table_insert(stage->sets, g_steal_pointer(&key), inputs);
    return inputs;
}

const struct inputs *stage_whole_folder(struct stage *stage, GError **error)
{
    char *paths[] = {"", NULL};

    if (path_is_same(".", "/"))
        error_set(error, ERR_INVALID_INPUT, _("cannot send the whole root folder"));
    else if (path_is_same(".", g_get_home_dir()))
        error_set(error, ERR_INVALID_INPUT, _("cannot send your whole home folder"));
    else
        return collect(stage, paths, error);
    error_detail(error, _("A script is sent with the current folder, which is %s."), stage->here);
    error_hint(error, _("Submit from a folder of the job's own, name its files with --stage-in, or "
                        "send nothing with --no-stage."));
    return NULL;
}

static bool add_named(const struct stage *stage, GStrvBuilder *paths, const char *name,
                      GError **error)
{
    g_autofree char *path = path_below(stage->here, name);

    if (!path) {
        error_set(error, ERR_INVALID_INPUT, _("cannot send %s: it is outside the current folder"),
                  name);
        error_hint(error, _("Make a symlink to it here, and name that."));
        return false;
    }
    g_strv_builder_add(paths, path);
    return true;
}

static void add_argument(const struct stage *stage, GStrvBuilder *paths, const char *argument)
{
    struct stat status;

    if (stat(argument, &status) != 0)
        return;

    /* The job would use an absolute path as it stands, and so never see the copy. */
    bool absolute = g_path_is_absolute(argument);
    g_autofree char *path = path_below(stage->here, argument);

    if (absolute && (!path || g_str_equal(stage->here, "/")))
        return;
    if (!path && S_ISREG(status.st_mode))
        notes_say(stage->notes, _("%s is not sent: it is outside the current folder"), argument);
    else if (path && *path && S_ISDIR(status.st_mode))
        notes_say(stage->notes, _("%s is not sent: it is a folder (--stage-in sends it)"), path);
    else if (path && S_ISREG(status.st_mode))
        g_strv_builder_add(paths, path);
    if (absolute && S_ISREG(status.st_mode))
        notes_say(stage->notes, _("at the site, the job's copy of %s is ./%s"), argument, path);
}

/* Whether `argument` is a folder that is sent because it is named, or lies in one that is. */
static bool is_named_folder(const struct stage *stage, char *const *named, const char *argument)
{
    for (; named && *named; named++) {
        g_autofree char *folder = g_canonicalize_filename(*named, stage->here);
        g_autofree char *full = g_canonicalize_filename(argument, stage->here);
        g_autofree char *rest = path_below(folder, full);

        if (rest && g_file_test(argument, G_FILE_TEST_IS_DIR))
            return true;
    }
    return false;
}

const struct inputs *stage_paths(struct stage *stage, char *const *named, char *const *arguments,
                                 GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    for (char *const *name = named; name && *name; name++) {
        if (!add_named(stage, builder, *name, error))
            return NULL;
    }
    for (; arguments && *arguments; arguments++) {
        const char *value = strchr(*arguments, '='); /* as in --input=data.txt */

        if (!is_named_folder(stage, named, *arguments))
            add_argument(stage, builder, *arguments);
        if (value && !is_named_folder(stage, named, value + 1))
            add_argument(stage, builder, value + 1);
    }

    g_auto(GStrv) paths = g_strv_builder_end(builder);
    return collect(stage, paths, error);
}

static int reopen(const struct manifest_file *file, G_GNUC_UNUSED void *context, GError **error)
{
    return open_input(file->path, error);
}

/* NULL unless there is just one set, and it has files. */
static struct inputs *sole_set(const struct stage *stage)
{
    g_autoptr(GList) sets = g_hash_table_get_values(stage->sets);
    struct inputs *inputs = sets && !sets->next ? sets->data : NULL;

    return inputs && manifest_count(inputs->manifest) > 0 ? inputs : NULL;
}

bool stage_recall(struct stage *stage)
{
    struct inputs *inputs = sole_set(stage);

    if (inputs)
        inputs->id = last_set_recall(inputs->manifest);
    return inputs && inputs->id;
}

bool stage_upload(struct stage *stage, struct client *client, GError **error)
{
    auto_progress progress = progress_begin(_("sending"));
    const struct transfer_source source = {reopen, progress_update, &progress};
    GHashTableIter sets;
    void *item;

    g_hash_table_iter_init(&sets, stage->sets);
    while (g_hash_table_iter_next(&sets, NULL, &item)) {
        struct inputs *inputs = item;

        if (manifest_count(inputs->manifest) == 0)
            continue;
        g_free(inputs->id);
        inputs->id = transfer_upload(client_http(client), inputs->manifest, &source, error);
        if (!inputs->id)
            return false;
    }

    const struct inputs *sole = sole_set(stage);
    if (sole)
        last_set_remember(sole->manifest, sole->id);
    return true;
}

const char *inputs_id(const struct inputs *inputs)
{
    return inputs->id;
}

char *stage_describe(const struct stage *stage)
{
    int files = (int)json_object_size(stage->hashed);

    if (files == 0)
        return NULL;

    g_autofree char *size = format_bytes(stage->bytes);
    return g_strdup_printf(ngettext("%d file (%s)", "%d files (%s)", files), files, size);
}
