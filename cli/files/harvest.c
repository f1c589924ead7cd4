/* Paging through a job's results, and listing the chunks to download. */
#include "cli/files/harvest.h"

#include <inttypes.h>

struct basket {
    GArray *chunks;  /* of struct chunk_ref */
    GPtrArray *sets; /* the file set of each */
};

static void crop_free(void *data)
{
    struct crop *crop = data;

    json_decref(crop->facts);
    g_clear_pointer(&crop->files, manifest_free);
    g_free(crop);
}

static bool add_crop(GPtrArray *crops, json_t *result, GError **error)
{
    struct crop *crop = g_new0(struct crop, 1);

    g_ptr_array_add(crops, crop);
    crop->facts = json_incref(result);
    crop->files = manifest_from_json(json_object_get(result, "files"), error);
    json_object_del(result, "files");
    return crop->files && job_id_parse(json_get_text(result, "id"), &crop->id, error);
}

GPtrArray *harvest_page(struct client *client, struct harvest_range *range, GError **error)
{
    g_autoptr(GPtrArray) crops = g_ptr_array_new_with_free_func(crop_free);

    if (range->from > range->to)
        return g_steal_pointer(&crops);

    g_autofree char *base = route("jobs", range->id, "results");
    g_autofree char *path =
        g_strdup_printf("%s?from=%" PRId64 "&to=%" PRId64 "%s%s", base, range->from, range->to,
                        range->states ? "&state=" : "", range->states ? range->states : "");
    g_autoptr(json_t) reply = client_get(client, path, error);
    json_t *result;
    size_t index;

    if (!reply)
        return NULL;
    json_array_foreach (json_object_get(reply, "results"), index, result) {
        if (!add_crop(crops, result, error))
            return NULL;
    }

    const struct crop *last = crops->len ? crops->pdata[crops->len - 1] : NULL;
    const bool more = last && !g_str_equal(json_get_text(last->facts, "id"), range->id);
    range->from = (more ? last->id.element : range->to) + 1;
    return g_steal_pointer(&crops);
}

GPtrArray *harvest_all(struct client *client, struct harvest_range range, GError **error)
{
    g_autoptr(GPtrArray) crops = g_ptr_array_new_with_free_func(crop_free);

    while (range.from <= range.to) {
        GPtrArray *page = harvest_page(client, &range, error);

        if (!page)
            return NULL;
        g_ptr_array_extend_and_steal(crops, page);
    }
    return g_steal_pointer(&crops);
}

const struct manifest_file *crop_stream(const struct crop *crop, enum file_kind kind)
{
    for (size_t i = 0; i < manifest_count(crop->files); i++) {
        if (manifest_at(crop->files, i)->kind == kind)
            return manifest_at(crop->files, i);
    }
    return NULL;
}

struct basket *basket_new(void)
{
    struct basket *basket = g_new(struct basket, 1);

    basket->chunks = g_array_new(false, false, sizeof(struct chunk_ref));
    basket->sets = g_ptr_array_new();
    return basket;
}

void basket_free(struct basket *basket)
{
    g_array_unref(basket->chunks);
    g_ptr_array_unref(basket->sets);
    g_free(basket);
}

void basket_add(struct basket *basket, const struct crop *crop, const struct manifest_file *file)
{
    for (struct chunk_ref chunk = {file}; file->chunks[chunk.index]; chunk.index++) {
        g_array_append_val(basket->chunks, chunk);
        g_ptr_array_add(basket->sets, (char *)json_get_text(crop->facts, "outputs"));
    }
}

bool basket_download(const struct basket *basket, struct client *client, const char *id,
                     chunk_sink sink, void *context, GError **error)
{
    g_autofree char *path = route("jobs", id, "chunks");
    const struct chunk_source source = {path, basket->sets};

    return transfer_download_from(client_http(client), &source, basket->chunks, sink, context,
                                  error);
}
