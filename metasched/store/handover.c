/* The new set names the chunks of the old ones, so no contents are copied. To a site it is the
 * attempt's inputs, like any others.
 *
 * An array's results are laid out as `fetch` does. Parents whose files collide go under ID/ by the
 * same rule, and a parent's file takes the place of one that the child was sent. The file that a
 * script names for stdout lacks stderr, since two files' chunks cannot be joined. */
#include "metasched/store/handover.h"

#include "common/array_layout.h"
#include "common/output_name.h"
#include "metasched/store/files.h"
#include "metasched/store/sql.h"

/* Manifests are measured as they are stored. A page ends with the one that passes its size. */
enum { PAGE_RESULTS = 500, PAGE_BYTES = 1 << 20 };

struct handover {
    struct store *store;
    json_t *built; /* by child and parents: a set's id, or an error */
};

/* The outputs of a job or an element, or of a whole array once they are laid out. */
struct result {
    struct job_id id;
    struct manifest *files;
    struct manifest *named; /* streams under the names that the script gave, once laid out */
    char *nodes;            /* before that */
};

struct handover *handover_new(struct store *store)
{
    return g_memdup2(&(struct handover){store, json_object()}, sizeof(struct handover));
}

void handover_free(struct handover *handover)
{
    json_decref(handover->built);
    g_free(handover);
}

static void result_clear(void *data)
{
    struct result *result = data;

    manifest_free(result->files);
    manifest_free(result->named);
    g_free(result->nodes);
}

static GArray *results_new(void)
{
    GArray *results = g_array_new(FALSE, FALSE, sizeof(struct result));

    g_array_set_clear_func(results, result_clear);
    return results;
}

/* What has been read so far, to stop soon after a limit. */
struct bulk {
    size_t files;
    int64_t bytes;
};

static bool add_result(GArray *results, const json_t *row, struct bulk *bulk, GError **error)
{
    struct result result = {row_job_id(row),
                            manifest_from_json(json_object_get(row, "manifest"), error)};

    if (!result.files)
        return false;
    result.nodes = g_strdup(json_get_text(row, "nodes"));
    g_array_append_val(results, result);
    bulk->files += manifest_count(result.files);
    bulk->bytes += manifest_bytes(result.files);
    return manifest_check_size(bulk->files, bulk->bytes, error);
}

/* Of the parent itself, or of all its elements. */
static bool load_results(struct store *store, struct job_id parent, GArray *results,
                         struct bulk *bulk, GError **error)
{
    const int32_t last = parent.element == NO_ELEMENT ? INT32_MAX : parent.element;

    for (int32_t from = parent.element; from <= last;) {
        g_autoptr(json_t) rows = sql_rows(
            store, error,
            "SELECT * FROM (SELECT *, sum(bytes) OVER (ORDER BY element)"
            "  - bytes AS earlier FROM (SELECT job_id, element, f.* FROM elements e, LATERAL ("
            "   SELECT nodes, manifest, pg_column_size(manifest) AS bytes FROM attempts a"
            "   JOIN file_sets f ON f.id = outputs WHERE a.token = e.token OFFSET 0) f"
            "  WHERE job_id = $1 AND element BETWEEN $2 AND $3 ORDER BY element LIMIT $4) page)"
            " sized WHERE earlier < $5 ORDER BY element",
            "innnn", parent.number, from, last, PAGE_RESULTS, PAGE_BYTES);

        if (json_array_size(rows) == 0)
            return rows != NULL;
        for (size_t i = 0; i < json_array_size(rows); i++)
            if (!add_result(results, json_array_get(rows, i), bulk, error))
                return false;
        from = g_array_index(results, struct result, results->len - 1).id.element + 1;
    }
    return true;
}

/* A path that is there already stays as it is. */
static bool add_file(struct manifest *to, const struct manifest_file *file, const char *path,
                     GError **error)
{
    return manifest_find(to, path) || manifest_add_copy(to, file, path, error);
}

static bool add_files(struct manifest *to, const struct manifest *from, const char *prefix,
                      GError **error)
{
    for (size_t i = 0; i < manifest_count(from); i++) {
        const struct manifest_file *file = manifest_at(from, i);
        g_autofree char *path = file->path ? g_strconcat(prefix, file->path, NULL) : NULL;

        if (path && !add_file(to, file, path, error))
            return false;
    }
    return true;
}

/* A job that wrote nothing to a stream still has its file. */
static const struct manifest_file *stream_of(const struct result *result, enum file_kind kind)
{
    static char *const no_chunks[] = {NULL};
    static const struct manifest_file empty = {FILE_REGULAR, .chunks = (char **)no_chunks};

    for (size_t i = 0; i < manifest_count(result->files); i++)
        if (manifest_at(result->files, i)->kind == kind)
            return manifest_at(result->files, i);
    return &empty;
}

static bool add_streams(struct manifest *to, const struct result *result, GError **error)
{
    g_autofree char *out = result_stream_name(result->id, FILE_STDOUT);
    g_autofree char *err = result_stream_name(result->id, FILE_STDERR);

    return add_file(to, stream_of(result, FILE_STDOUT), out, error) &&
           add_file(to, stream_of(result, FILE_STDERR), err, error);
}

/* As in `fetch`, a name that is no usable path is passed over. */
static bool add_named_streams(struct manifest *to, const json_t *job, const struct result *result,
                              GError **error)
{
    g_autoptr(json_t) facts =
        json_pack("{s:s, s:s?}", "id", job_id_format(result->id).text, "nodes", result->nodes);
    auto_output_names names = output_names_of(job, facts);

    for (enum file_kind kind = FILE_STDOUT; kind <= FILE_STDERR; kind++) {
        const char *name = kind == FILE_STDOUT ? names.out : names.err;

        if (name && manifest_check_path(name, NULL) &&
            !add_file(to, stream_of(result, kind), name, error))
            return false;
    }
    return true;
}

/* What the names of its streams are made from. */
static json_t *load_naming(struct store *store, struct job_id id, GError **error)
{
    return sql_row(store, error,
                   "SELECT job_id_text(j.id, $2) AS id, j.name, m.name AS user, request,"
                   " (SELECT json_object_agg(field, spec->field) FROM unnest("
                   "  '{dialect,submit_dir,stdout_name,stderr_name}'::text[]) field) AS spec"
                   " FROM jobs j JOIN members m ON m.id = user_id WHERE j.id = $1",
                   "in", id.number, id.element);
}

/* Fills in `parent`, and puts its streams into `streams` under the grid's own names. */
static bool lay_out_parent(struct store *store, const struct result *parent,
                           struct manifest *streams, struct bulk *bulk, GError **error)
{
    g_autoptr(GArray) results = results_new();
    g_autoptr(json_t) job = load_naming(store, parent->id, error);
    owned(array_layout) layout = array_layout_new();

    if (!job || !load_results(store, parent->id, results, bulk, error))
        return false;
    for (guint i = 0; i < results->len; i++) {
        const struct result *result = &g_array_index(results, struct result, i);

        if (result->id.element != parent->id.element)
            array_layout_add(layout, result->id, result->files);
    }
    for (guint i = 0; i < results->len; i++) {
        const struct result *result = &g_array_index(results, struct result, i);
        g_autofree char *prefix = array_layout_prefix(layout, result->id);

        if (!add_streams(streams, result, error) ||
            !add_files(parent->files, result->files, prefix, error) ||
            !add_named_streams(parent->named, job, result, error))
            return false;
    }
    return true;
}

/* To the layout, the parents are the elements of an array that has no number. */
static struct job_id as_element(size_t position)
{
    return (struct job_id){-1, (int32_t)position};
}

/* The names of streams come last, and decide nothing about where other files go. */
static bool add_parents(struct store *store, struct manifest *to, const json_t *ids, GError **error)
{
    g_autoptr(GArray) parents = results_new();
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    owned(array_layout) layout = array_layout_new();
    struct bulk bulk = {0};

    for (size_t i = 0; i < json_array_size(ids); i++) {
        const struct result parent = {row_job_id(json_array_get(ids, i)), manifest_new(),
                                      manifest_new()};

        g_array_append_val(parents, parent);
        if (!lay_out_parent(store, &parent, to, &bulk, error))
            return false;
        array_layout_add(layout, as_element(i), parent.files);
    }
    for (guint i = 0; i < parents->len; i++) {
        const struct result *parent = &g_array_index(parents, struct result, i);
        g_autofree char *apart = array_layout_prefix(layout, as_element(i));

        g_ptr_array_add(folders, *apart ? g_strconcat(job_id_format(parent->id).text, "/", NULL)
                                        : g_strdup(""));
        if (!add_files(to, parent->files, folders->pdata[i], error))
            return false;
    }
    for (guint i = 0; i < parents->len; i++)
        if (!add_files(to, g_array_index(parents, struct result, i).named, folders->pdata[i],
                       error))
            return false;
    return true;
}

static bool add_own(struct store *store, struct manifest *to, const char *set, GError **error)
{
    g_autoptr(json_t) row = file_set_files(store, set, error);
    owned(manifest) own = row ? manifest_from_json(json_object_get(row, "files"), error) : NULL;

    return own && add_files(to, own, "", error);
}

static json_t *build(struct store *store, const json_t *plan, GError **error)
{
    owned(manifest) files = manifest_new();
    const char *own = json_get_text(plan, "inputs");

    if (!add_parents(store, files, json_object_get(plan, "parents"), error) ||
        (own && !add_own(store, files, own, error)))
        return NULL;
    return file_set_derive(store, json_get_int(plan, "user_id"), files, error);
}

bool handover_build(struct handover *handover, struct job_id child, char **inputs, GError **error)
{
    g_autoptr(json_t) plan = sql_row(
        handover->store, error,
        "SELECT user_id, inputs, (SELECT json_agg(parent) FROM ("
        "  SELECT DISTINCT parent_job AS job_id,"
        "  CASE type WHEN 'aftercorr' THEN $2 ELSE parent_element END AS element FROM dependencies"
        "  WHERE job_id = $1 AND hands_files ORDER BY 1, 2) parent) AS parents"
        " FROM jobs WHERE id = $1",
        "in", child.number, child.element);

    if (!plan)
        return false;
    g_autofree char *key = json_dumps(plan, JSON_COMPACT);

    if (!json_object_get(handover->built, key)) {
        g_autoptr(GError) failure = NULL;
        json_t *set = build(handover->store, plan, &failure);

        json_object_set_new(handover->built, key, set ? set : error_to_json(failure));
    }
    const json_t *outcome = json_object_get(handover->built, key);

    *inputs = g_strdup(json_get_text(outcome, "id"));
    if (!*inputs)
        error_from_json(error, outcome);
    return *inputs != NULL;
}
