/* The new set names the chunks of the old ones, so no contents are copied. To a site it is the
 * attempt's inputs, like any others.
 *
 * An array's results are laid out as `fetch` does. Parents whose files collide go under ID/ by the
 * same rule, and a parent's file takes the place of one that the child was sent. */
#include "metasched/store/handover.h"

#include "common/array_layout.h"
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

static void result_clear(void *result)
{
    manifest_free(((struct result *)result)->files);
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
    const struct result result = {row_job_id(row),
                                  manifest_from_json(json_object_get(row, "manifest"), error)};

    if (!result.files)
        return false;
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
            "SELECT job_id, element, manifest FROM (SELECT *, sum(bytes) OVER (ORDER BY element)"
            "  - bytes AS earlier FROM (SELECT job_id, element, f.* FROM elements e, LATERAL ("
            "   SELECT manifest, pg_column_size(manifest) AS bytes FROM attempts a"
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
static bool add_streams(struct manifest *to, const struct result *result, GError **error)
{
    for (enum file_kind kind = FILE_STDOUT; kind <= FILE_STDERR; kind++) {
        const struct manifest_file empty = {kind, .chunks = (char *[]){NULL}}, *stream = &empty;
        g_autofree char *name = result_stream_name(result->id, kind);

        for (size_t i = 0; i < manifest_count(result->files); i++)
            if (manifest_at(result->files, i)->kind == kind)
                stream = manifest_at(result->files, i);
        if (!add_file(to, stream, name, error))
            return false;
    }
    return true;
}

/* Puts the parent's streams into `streams`, and returns its other files. */
static struct manifest *lay_out_parent(struct store *store, struct job_id parent,
                                       struct manifest *streams, struct bulk *bulk, GError **error)
{
    g_autoptr(GArray) results = results_new();
    owned(array_layout) layout = array_layout_new();
    owned(manifest) files = manifest_new();

    if (!load_results(store, parent, results, bulk, error))
        return NULL;
    for (guint i = 0; i < results->len; i++) {
        const struct result *result = &g_array_index(results, struct result, i);

        if (result->id.element != parent.element)
            array_layout_add(layout, result->id, result->files);
    }
    for (guint i = 0; i < results->len; i++) {
        const struct result *result = &g_array_index(results, struct result, i);
        g_autofree char *prefix = array_layout_prefix(layout, result->id);

        if (!add_streams(streams, result, error) || !add_files(files, result->files, prefix, error))
            return NULL;
    }
    return g_steal_pointer(&files);
}

static bool add_parents(struct store *store, struct manifest *to, const json_t *ids, GError **error)
{
    g_autoptr(GArray) parents = results_new();
    owned(array_layout) layout = array_layout_new();
    struct bulk bulk = {0};

    /* To the layout, the parents are the elements of an array that has no number. */
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const struct job_id id = row_job_id(json_array_get(ids, i));
        const struct result parent = {id, lay_out_parent(store, id, to, &bulk, error)};

        if (!parent.files)
            return false;
        g_array_append_val(parents, parent);
        array_layout_add(layout, (struct job_id){-1, (int32_t)i}, parent.files);
    }
    for (guint i = 0; i < parents->len; i++) {
        const struct result *parent = &g_array_index(parents, struct result, i);
        g_autofree char *apart = array_layout_prefix(layout, (struct job_id){-1, (int32_t)i});
        g_autofree char *folder = g_strconcat(job_id_format(parent->id).text, "/", NULL);

        if (!add_files(to, parent->files, *apart ? folder : "", error))
            return false;
    }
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
        "SELECT user_id, inputs, (SELECT json_agg(parent) FROM (SELECT DISTINCT parent_job AS "
        "job_id,"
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
