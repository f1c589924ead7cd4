/* Plans which files to write, then streams their chunks into them. */
#include "cli/files/delivery.h"

#include "cli/files/output_name.h"
#include "cli/files/target.h"
#include "cli/notes.h"
#include "cli/paths.h"
#include "cli/progress.h"
#include "common/command.h"
#include "common/transfer.h"
#include "common/tree.h"
#include "common/units.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/statvfs.h>

enum withholding { HIDDEN, NOT_SENT, CHANGED, OBSTRUCTED };
static const char *const withholding_names[] = {"dotfile", "exists", "changed", "obstructed", NULL};
static const char *const withholding_texts[] = {
    N_("its path has a part that begins with a dot (--dotfiles fetches it)"),
    N_("a file that the job was not sent has that name"),
    N_("it has changed here since the job was sent it"),
    N_("a folder, a symlink or another file is in its way"),
};

struct delivery {
    const struct delivery_rules *rules;
    const struct manifest *outputs;
    const struct manifest *inputs; /* or NULL */
    int root;
    json_t *report;
    GHashTable *paths; /* all that were considered */
    GArray *targets;   /* of struct target: those to write */
    int64_t bytes;

    guint next; /* the target that `draft` is for, or the one to begin */
    struct draft *draft;
    int64_t draft_bytes;
    int64_t done_bytes;
    struct progress progress;
};

static void record(const struct delivery *delivery, const char *list, json_t *item)
{
    json_array_append_new(json_object_get(delivery->report, list), item);
}

static void withhold(const struct delivery *delivery, const char *path, enum withholding reason)
{
    record(delivery, "withheld",
           json_pack("{so ss}", "path", json_from_text(path), "reason", withholding_names[reason]));
}

static void consider(struct delivery *delivery, const char *path, struct target target)
{
    const struct manifest *inputs = delivery->inputs;

    if (g_hash_table_contains(delivery->paths, path)) {
        withhold(delivery, path, OBSTRUCTED);
        return;
    }
    target.path = g_strdup(path);
    g_hash_table_add(delivery->paths, target.path);
    if (path_is_hidden(path) && !delivery->rules->dotfiles) {
        withhold(delivery, path, HIDDEN);
        return;
    }

    enum verdict verdict =
        target_judge(&target, delivery->root, inputs ? manifest_find(inputs, path) : NULL);
    if (verdict == VERDICT_PRESENT) {
        if (!target.is_folder)
            record(delivery, "unchanged", json_from_text(path));
    } else if (verdict == VERDICT_OBSTRUCTED) {
        withhold(delivery, path, OBSTRUCTED);
    } else if (verdict != VERDICT_WRITE && !target.is_ours && !delivery->rules->overwrite) {
        withhold(delivery, path, verdict == VERDICT_CHANGED ? CHANGED : NOT_SENT);
    } else {
        g_array_append_val(delivery->targets, target);
        delivery->bytes += target_size(&target);
    }
}

static void add_stream(struct target *target, const struct manifest *outputs, enum file_kind kind)
{
    for (size_t i = 0; i < manifest_count(outputs); i++) {
        if (manifest_at(outputs, i)->kind == kind && target->part_count < TARGET_MAX_PARTS) {
            target->parts[target->part_count++] = manifest_at(outputs, i);
            return;
        }
    }
}

static void consider_named(struct delivery *delivery, const char *name, struct target target)
{
    if (!name || g_str_equal(name, "/dev/null"))
        return;
    if (manifest_check_path(name, NULL) && !g_hash_table_contains(delivery->paths, name))
        consider(delivery, name, target);
    else
        print_note(_("the script's output is not copied to %s: that name is taken or unusable"),
                   name);
}

/* As in Slurm, stderr goes to the file of stdout unless it has one of its own. */
static void plan_named_streams(struct delivery *delivery, const json_t *job)
{
    const json_t *spec = json_object_get(job, "spec");
    const char *out_pattern = json_get_text(spec, "stdout_name");
    const char *err_pattern = json_get_text(spec, "stderr_name");
    g_autofree char *out_name = out_pattern ? output_name_expand(out_pattern, job) : NULL;
    g_autofree char *err_name = err_pattern ? output_name_expand(err_pattern, job) : NULL;
    bool merged = !err_name || g_strcmp0(out_name, err_name) == 0;
    struct target out = {0};
    struct target err = {0};

    add_stream(&out, delivery->outputs, FILE_STDOUT);
    add_stream(merged ? &out : &err, delivery->outputs, FILE_STDERR);
    consider_named(delivery, out_name, out);
    consider_named(delivery, merged ? NULL : err_name, err);
}

static void plan_stream(struct delivery *delivery, const json_t *job, enum file_kind kind)
{
    g_autofree char *name = g_strdup_printf("grid-%s.%s", json_get_text(job, "id"),
                                            kind == FILE_STDOUT ? "out" : "err");
    struct stat found;
    struct target target = {.is_ours =
                                fstatat(delivery->root, name, &found, AT_SYMLINK_NOFOLLOW) == 0 &&
                                S_ISREG(found.st_mode)};

    add_stream(&target, delivery->outputs, kind);
    consider(delivery, name, target);
}

/* There a new file, such as bin/ls, can be run without anyone meaning to. */
static bool is_home_or_above(const char *folder)
{
    g_autofree char *real = realpath(folder, NULL);
    g_autofree char *home = realpath(g_get_home_dir(), NULL);
    g_autofree char *below = real ? path_below(real, home ? home : "/") : NULL;

    return below != NULL;
}

static void plan(struct delivery *delivery, const json_t *job, const char *folder)
{
    bool apart = !delivery->rules->named && is_home_or_above(folder);
    g_autofree char *prefix =
        apart ? g_strdup_printf("grid-%s/", json_get_text(job, "id")) : g_strdup("");
    size_t files = 0;

    plan_stream(delivery, job, FILE_STDOUT);
    plan_stream(delivery, job, FILE_STDERR);
    for (size_t i = 0; i < manifest_count(delivery->outputs); i++) {
        const struct manifest_file *file = manifest_at(delivery->outputs, i);

        if (file->kind != FILE_FOLDER && file->kind != FILE_REGULAR)
            continue;

        g_autofree char *path = g_strconcat(prefix, file->path, NULL);
        const struct target empty = {.is_folder = true}, whole = {.parts = {file}, .part_count = 1};

        consider(delivery, path, file->kind == FILE_FOLDER ? empty : whole);
        files++;
    }
    if (apart && files > 0)
        print_note(_("the job's files go under %s, since a site must not choose names in %s; "
                     "`grid fetch --to DIR` puts them straight into DIR"),
                   prefix, folder);
    plan_named_streams(delivery, job);
}

static bool check_room(const struct delivery *delivery, const char *folder, GError **error)
{
    struct statvfs disk;

    /* Some network file systems report no size at all. */
    if (fstatvfs(delivery->root, &disk) != 0 || disk.f_blocks == 0 ||
        (uint64_t)delivery->bytes / disk.f_frsize <= disk.f_bfree)
        return true;

    g_autofree char *needed = format_bytes(delivery->bytes);
    g_autofree char *available = format_bytes((int64_t)(disk.f_bavail * disk.f_frsize));
    error_set(error, ERR_DISK_FULL, _("not enough space in %s"), folder);
    error_detail(error, _("The job's files need %s, and %s is free."), needed, available);
    return false;
}

/* Finishes targets until one needs more data. */
static bool advance(struct delivery *delivery, GError **error)
{
    for (; delivery->next < delivery->targets->len; delivery->next++) {
        const struct target *target =
            &g_array_index(delivery->targets, struct target, delivery->next);

        if (target->is_folder) {
            auto_fd folder = tree_open_folder(delivery->root, target->path, TREE_CREATE, error);
            if (folder < 0)
                return false;
            continue;
        }
        if (!delivery->draft)
            delivery->draft = draft_begin(target, delivery->root, error);
        if (!delivery->draft)
            return false;
        if (delivery->draft_bytes < target_size(target))
            return true;
        if (!draft_commit(delivery->draft, error))
            return false;
        g_clear_pointer(&delivery->draft, draft_free);
        delivery->draft_bytes = 0;
        record(delivery, "written", json_from_text(target->path));
    }
    return true;
}

static bool receive(G_GNUC_UNUSED struct chunk_ref chunk, GBytes *data, void *context,
                    GError **error)
{
    struct delivery *delivery = context;

    if (!draft_append(delivery->draft, data, error))
        return false;
    delivery->draft_bytes += (int64_t)g_bytes_get_size(data);
    delivery->done_bytes += (int64_t)g_bytes_get_size(data);
    progress_update(delivery->done_bytes, delivery->bytes, &delivery->progress);
    return advance(delivery, error);
}

static bool download(struct delivery *delivery, struct http *http, const char *file_set,
                     GError **error)
{
    g_autoptr(GArray) chunks = g_array_new(false, false, sizeof(struct chunk_ref));

    for (guint i = 0; i < delivery->targets->len; i++) {
        const struct target *target = &g_array_index(delivery->targets, struct target, i);

        for (size_t part = 0; part < target->part_count; part++) {
            for (struct chunk_ref chunk = {target->parts[part]}; chunk.file->chunks[chunk.index];
                 chunk.index++)
                g_array_append_val(chunks, chunk);
        }
    }
    delivery->progress = progress_begin(_("fetching"));

    bool done = advance(delivery, error) &&
                transfer_download(http, file_set, chunks, receive, delivery, error);
    progress_end(&delivery->progress);
    g_clear_pointer(&delivery->draft, draft_free);
    return done;
}

static int open_folder(const char *folder, GError **error)
{
    int fd = g_mkdir_with_parents(folder, 0777) == 0
                 ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                 : -1;

    if (fd < 0)
        error_set_errno(error, _("cannot use the folder %s"), folder);
    return fd;
}

json_t *deliver(struct client *client, const json_t *job, const char *folder,
                const struct delivery_rules *rules, GError **error)
{
    struct http *http = client_http(client);
    const char *id = json_get_text(job, "id");
    const char *output_set = json_get_text(job, "outputs");
    const char *input_set =
        rules->own_job ? json_get_text(json_object_get(job, "spec"), "inputs") : NULL;
    owned(manifest) outputs = transfer_get_manifest(http, output_set, error);
    owned(manifest) inputs =
        outputs && input_set ? transfer_get_manifest(http, input_set, error) : NULL;
    auto_fd root = outputs && (inputs || !input_set) ? open_folder(folder, error) : -1;

    if (root < 0)
        return NULL;

    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) targets = g_array_new(false, false, sizeof(struct target));
    g_autoptr(json_t) report =
        json_pack("{ss so s[] s[] s[]}", "id", id, "folder", json_from_text(folder), "written",
                  "unchanged", "withheld");
    struct delivery delivery = {rules, outputs, inputs, root, report, paths, targets};

    plan(&delivery, job, folder);
    json_object_set_new(report, "bytes", json_integer(delivery.bytes));
    if (check_room(&delivery, folder, error) && download(&delivery, http, output_set, error))
        return g_steal_pointer(&report);
    if (error && error_code(*error) == ERR_DISK_FULL)
        error_hint(error,
                   _("Make room and run `grid fetch %s` again, or fetch elsewhere with --to."), id);
    return NULL;
}

static int note_withheld(const json_t *report)
{
    owned(notes) notes = notes_new();
    const json_t *item;
    size_t index;
    int due = 0;

    json_array_foreach (json_object_get(report, "withheld"), index, item) {
        int reason = enum_from_name(withholding_names, json_get_text(item, "reason"));

        notes_say(notes, _("%s is not fetched: %s"), json_get_text(item, "path"),
                  _(withholding_texts[reason]));
        due += reason != HIDDEN;
    }
    return due;
}

bool delivery_conclude(const json_t *report, GError **error)
{
    int written = (int)json_array_size(json_object_get(report, "written"));
    int unchanged = (int)json_array_size(json_object_get(report, "unchanged"));
    g_autofree char *size = format_bytes(json_get_int(report, "bytes"));

    print_note(ngettext("fetched %d file (%s) into %s", "fetched %d files (%s) into %s", written),
               written, size, json_get_text(report, "folder"));
    if (unchanged)
        print_note(ngettext("%d file was there already", "%d files were there already", unchanged),
                   unchanged);

    int due = note_withheld(report);
    if (due == 0)
        return true;
    error_set(error, ERR_ALREADY_EXISTS,
              ngettext("%d of the job's files was not fetched",
                       "%d of the job's files were not fetched", due),
              due);
    error_hint(error, _("Run `grid fetch %s` with --to DIR, or with --overwrite to replace yours."),
               json_get_text(report, "id"));
    return false;
}
