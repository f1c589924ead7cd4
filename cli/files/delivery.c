/* Plans which files to write, then streams their chunks into them. */
#include "cli/files/delivery.h"

#include "cli/files/harvest.h"
#include "cli/files/target.h"
#include "cli/notes.h"
#include "cli/paths.h"
#include "cli/progress.h"
#include "cli/query.h"
#include "common/array_layout.h"
#include "common/command.h"
#include "common/output_name.h"
#include "common/tree.h"
#include "common/units.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/statvfs.h>

enum withholding { HIDDEN, NOT_SENT, CHANGED, OBSTRUCTED, APPENDS };
static const char *const withholding_names[] = {"dotfile",    "exists",  "changed",
                                                "obstructed", "appends", NULL};
static const char *const withholding_texts[] = {
    N_("its path has a part that begins with a dot (--dotfiles fetches it)"),
    N_("a file that the job was not sent has that name"),
    N_("it has changed here since the job was sent it"),
    N_("a folder, a symlink or another file is in its way"),
    N_("the script adds to that file, but only a job in place can; `grid logs` has the new text"),
};

struct delivery {
    const struct delivery_rules *rules;
    const json_t *job;
    const struct manifest *inputs; /* or NULL */
    int root;
    json_t *report;
    GHashTable *paths;     /* all that were considered, each with whether it is a folder */
    GArray *targets;       /* of struct target: those to write */
    struct basket *basket; /* their contents */
    struct notes *notes;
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

static void consider(struct delivery *delivery, const struct crop *crop, const char *path,
                     struct target target)
{
    const struct manifest *inputs = delivery->inputs;

    if (g_hash_table_contains(delivery->paths, path)) {
        if (!target.is_folder || !g_hash_table_lookup(delivery->paths, path))
            withhold(delivery, path, OBSTRUCTED);
        return;
    }
    target.path = g_strdup(path);
    g_hash_table_insert(delivery->paths, target.path, GINT_TO_POINTER(target.is_folder));
    if (path_is_hidden(path) && !delivery->rules->dotfiles) {
        withhold(delivery, path, HIDDEN);
        return;
    }

    const enum verdict verdict = target_judge(
        &target, delivery->root, inputs && !target.appends ? manifest_find(inputs, path) : NULL);
    if (verdict == VERDICT_PRESENT) {
        if (!target.is_folder)
            record(delivery, "unchanged", json_from_text(path));
    } else if (verdict == VERDICT_OBSTRUCTED) {
        withhold(delivery, path, OBSTRUCTED);
    } else if (verdict != VERDICT_WRITE && !target.is_ours && !delivery->rules->overwrite) {
        withhold(delivery, path,
                 target.appends               ? APPENDS
                 : verdict == VERDICT_CHANGED ? CHANGED
                                              : NOT_SENT);
    } else {
        g_array_append_val(delivery->targets, target);
        delivery->bytes += target_size(&target);
        for (size_t i = 0; i < target.part_count; i++)
            basket_add(delivery->basket, crop, target.parts[i]);
    }
}

static void add_stream(struct target *target, const struct crop *crop, enum file_kind kind)
{
    const struct manifest_file *stream = crop_stream(crop, kind);

    if (stream)
        target->parts[target->part_count++] = stream;
}

static void consider_named(struct delivery *delivery, const struct crop *crop, const char *name,
                           struct target target)
{
    if (!name)
        return;
    if (manifest_check_path(name, NULL) && !g_hash_table_contains(delivery->paths, name))
        consider(delivery, crop, name, target);
    else
        notes_say(delivery->notes,
                  _("the script's output is not copied to %s: that name is taken or unusable"),
                  name);
}

static void plan_named_streams(struct delivery *delivery, const struct crop *crop)
{
    auto_output_names names = output_names_of(delivery->job, crop->facts);
    struct target out = {
        .appends = json_get_bool(json_object_get(delivery->job, "spec"), "append_output")};
    struct target err = out;

    add_stream(&out, crop, FILE_STDOUT);
    add_stream(names.merged ? &out : &err, crop, FILE_STDERR);
    consider_named(delivery, crop, names.out, out);
    consider_named(delivery, crop, names.err, err);
}

static void plan_stream(struct delivery *delivery, const struct crop *crop, enum file_kind kind)
{
    g_autofree char *name = result_stream_name(crop->id, kind);
    struct stat found;
    struct target target = {.is_ours =
                                fstatat(delivery->root, name, &found, AT_SYMLINK_NOFOLLOW) == 0 &&
                                S_ISREG(found.st_mode)};

    add_stream(&target, crop, kind);
    consider(delivery, crop, name, target);
}

/* There a new file, such as bin/ls, can be run without anyone meaning to. */
static bool is_home_or_above(const char *folder)
{
    g_autofree char *real = realpath(folder, NULL);
    g_autofree char *home = realpath(g_get_home_dir(), NULL);
    g_autofree char *below = real ? path_below(real, home ? home : "/") : NULL;

    return below != NULL;
}

/* Returns their number. */
static size_t plan_files(struct delivery *delivery, const struct crop *crop, const char *prefix)
{
    size_t files = 0;

    for (size_t i = 0; i < manifest_count(crop->files); i++) {
        const struct manifest_file *file = manifest_at(crop->files, i);

        if (file->kind != FILE_FOLDER && file->kind != FILE_REGULAR)
            continue;

        g_autofree char *path = g_strconcat(prefix, file->path, NULL);
        const struct target empty = {.is_folder = true}, whole = {.parts = {file}, .part_count = 1};

        consider(delivery, crop, path, file->kind == FILE_FOLDER ? empty : whole);
        files++;
    }
    return files;
}

static void plan(struct delivery *delivery, const GPtrArray *crops, const char *folder)
{
    const char *id = json_get_text(delivery->job, "id");
    const bool guarded = !delivery->rules->named && is_home_or_above(folder);
    g_autofree char *top = guarded ? g_strdup_printf("grid-%s/", id) : g_strdup("");
    owned(array_layout) layout = array_layout_new();
    size_t files = 0;
    int apart = 0;

    for (guint i = 0; i < crops->len; i++) {
        const struct crop *crop = crops->pdata[i];

        if (job_is_array(delivery->job))
            array_layout_add(layout, crop->id, crop->files);
        plan_stream(delivery, crop, FILE_STDOUT);
        plan_stream(delivery, crop, FILE_STDERR);
    }
    for (guint i = 0; i < crops->len; i++) {
        const struct crop *crop = crops->pdata[i];
        g_autofree char *own = array_layout_prefix(layout, crop->id);
        g_autofree char *prefix = g_strconcat(top, own, NULL);

        files += plan_files(delivery, crop, prefix);
        apart += *own != '\0';
    }
    if (guarded && files > 0)
        print_note(_("the job's files go under %s, since a site must not choose names in %s; "
                     "`grid fetch --to DIR` puts them straight into DIR"),
                   top, folder);
    if (apart > 0)
        print_note(ngettext("the files of %d element go under %s_INDEX/, since names collide",
                            "the files of %d elements go under %s_INDEX/, since names collide",
                            apart),
                   apart, id);
    for (guint i = 0; i < crops->len; i++)
        plan_named_streams(delivery, crops->pdata[i]);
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

static bool download(struct delivery *delivery, struct client *client, GError **error)
{
    delivery->progress = progress_begin(_("fetching"));

    bool done = advance(delivery, error) &&
                basket_download(delivery->basket, client, json_get_text(delivery->job, "id"),
                                receive, delivery, error);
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

/* Sites remark on what they passed over. A lone job's remark is told with its ending. */
static void note_remarks(const GPtrArray *crops)
{
    g_autoptr(GHashTable) said = g_hash_table_new(g_str_hash, g_str_equal);
    owned(notes) notes = notes_new();

    for (guint i = 0; i < crops->len; i++) {
        const struct crop *crop = crops->pdata[i];
        const char *message = json_get_text(crop->facts, "message");

        if (message && g_hash_table_add(said, (char *)message))
            notes_say(notes, _("job %s: its site says: %s"), job_id_format(crop->id).text, message);
    }
}

static GPtrArray *gather(struct client *client, const json_t *job,
                         const struct delivery_rules *rules, GError **error)
{
    const char *states = rules->states;
    const char *id = json_get_text(job, "id");
    g_autoptr(GPtrArray) crops = harvest_all(client, HARVEST_ALL(id, states), error);

    if (crops && crops->len == 0 && !rules->may_be_empty) {
        if (states)
            error_set(error, ERR_NOT_FOUND, _("job %s has no files to fetch in the states %s"), id,
                      states);
        else
            error_set(error, ERR_NOT_FOUND, _("job %s has no files to fetch"), id);
        error_hint(error, _("`grid show %s` says how it ended."), id);
        return NULL;
    }
    if (crops && job_is_array(job))
        note_remarks(crops);
    return g_steal_pointer(&crops);
}

json_t *deliver(struct client *client, const json_t *job, const char *folder,
                const struct delivery_rules *rules, GError **error)
{
    const char *id = json_get_text(job, "id");
    const char *input_set =
        rules->own_job ? json_get_text(json_object_get(job, "spec"), "inputs") : NULL;
    g_autoptr(GPtrArray) crops = gather(client, job, rules, error);

    if (crops && crops->len == 0)
        return json_null();

    owned(manifest) inputs =
        crops && input_set ? transfer_get_manifest(client_http(client), input_set, error) : NULL;
    auto_fd root = crops && (inputs || !input_set) ? open_folder(folder, error) : -1;

    if (root < 0)
        return NULL;

    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) targets = g_array_new(false, false, sizeof(struct target));
    owned(basket) basket = basket_new();
    owned(notes) notes = notes_new();
    g_autoptr(json_t) report =
        json_pack("{ss so s[] s[] s[]}", "id", id, "folder", json_from_text(folder), "written",
                  "unchanged", "withheld");
    struct delivery delivery = {rules, job, inputs, root, report, paths, targets, basket, notes};

    plan(&delivery, crops, folder);
    json_object_set_new(report, "bytes", json_integer(delivery.bytes));
    if (job_is_array(job))
        json_object_set_new(report, "elements", json_integer(crops->len));
    if (check_room(&delivery, folder, error) && download(&delivery, client, error))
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
