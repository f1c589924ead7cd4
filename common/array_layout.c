/* Finds collisions between elements' paths, whatever the order in which they are added. */
#include "common/array_layout.h"

#include <inttypes.h>

/* The elements that have a path. Any number may have it as a folder. */
struct claim {
    bool as_file;     /* some element has a file there */
    GArray *elements; /* of int32_t: those that are not yet known to collide */
    int32_t latest;
    bool shared;
};

struct array_layout {
    GHashTable *claims; /* by path */
    GHashTable *apart;  /* a set of indices */
};

static void claim_free(void *data)
{
    struct claim *claim = data;

    g_array_unref(claim->elements);
    g_free(claim);
}

struct array_layout *array_layout_new(void)
{
    struct array_layout *layout = g_new(struct array_layout, 1);

    layout->claims = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, claim_free);
    layout->apart = g_hash_table_new(NULL, NULL);
    return layout;
}

void array_layout_free(struct array_layout *layout)
{
    if (!layout)
        return;
    g_hash_table_unref(layout->claims);
    g_hash_table_unref(layout->apart);
    g_free(layout);
}

static void claim_path(struct array_layout *layout, int32_t element, const char *path, bool as_file)
{
    struct claim *claim = g_hash_table_lookup(layout->claims, path);

    if (!claim) {
        claim = g_new0(struct claim, 1);
        claim->elements = g_array_new(false, false, sizeof(int32_t));
        g_hash_table_insert(layout->claims, g_strdup(path), claim);
    } else if (claim->latest == element) {
        return;
    } else {
        claim->shared = true;
    }
    claim->latest = element;
    claim->as_file |= as_file;
    g_array_append_val(claim->elements, element);
    if (!claim->shared || !claim->as_file)
        return;
    for (guint i = 0; i < claim->elements->len; i++)
        g_hash_table_add(layout->apart,
                         GINT_TO_POINTER(g_array_index(claim->elements, int32_t, i)));
    g_array_set_size(claim->elements, 0);
}

/* Whether a path begins with a name that the layout itself may give: 42_7 or grid-42_7.out. */
static bool is_reserved(int64_t array, const char *path)
{
    const bool stream = g_str_has_prefix(path, "grid-");
    const char *rest = stream ? path + strlen("grid-") : path;
    char start[JOB_ID_SIZE];
    const int length = g_snprintf(start, sizeof start, "%" PRId64 "_", array);

    if (!g_str_has_prefix(rest, start) || !g_ascii_isdigit(rest[length]))
        return false;
    rest += length + strspn(rest + length, G_CSET_DIGITS);
    if (stream && !g_str_has_prefix(rest, ".out") && !g_str_has_prefix(rest, ".err"))
        return false;
    rest += stream ? strlen(".out") : 0;
    return *rest == '\0' || *rest == '/';
}

void array_layout_add(struct array_layout *layout, struct job_id element,
                      const struct manifest *outputs)
{
    for (size_t i = 0; i < manifest_count(outputs); i++) {
        const struct manifest_file *file = manifest_at(outputs, i);
        g_autofree char *path = g_strdup(file->path);

        if (!path)
            continue;
        if (is_reserved(element.number, path))
            g_hash_table_add(layout->apart, GINT_TO_POINTER(element.element));
        claim_path(layout, element.element, path, file->kind == FILE_REGULAR);
        for (char *slash; (slash = strrchr(path, '/'));) {
            *slash = '\0';
            claim_path(layout, element.element, path, false);
        }
    }
}

char *array_layout_prefix(const struct array_layout *layout, struct job_id element)
{
    const bool apart = g_hash_table_contains(layout->apart, GINT_TO_POINTER(element.element));

    return apart ? g_strconcat(job_id_format(element).text, "/", NULL) : g_strdup("");
}

char *result_stream_name(struct job_id job, enum file_kind stream)
{
    return g_strdup_printf("grid-%s.%s", job_id_format(job).text,
                           stream == FILE_STDOUT ? "out" : "err");
}
