/* Lists of datasets, and their JSON. */
#include "common/dataset.h"

#include "common/autoptr.h"
#include "common/manifest.h"
#include "common/text.h"
#include "common/units.h"

static void dataset_clear(void *data)
{
    struct dataset *dataset = data;

    g_free(dataset->name);
    g_free(dataset->folder);
}

GArray *dataset_array_new(void)
{
    return owning_array_new(sizeof(struct dataset), dataset_clear);
}

void datasets_add(GArray *datasets, const char *name, const char *folder, int64_t size_mib)
{
    const struct dataset dataset = {g_ascii_strdown(name, -1), g_strdup(folder), size_mib};

    g_array_append_val(datasets, dataset);
}

const struct dataset *datasets_find(const GArray *datasets, const char *name)
{
    for (size_t i = 0; datasets && i < datasets->len; i++)
        if (g_ascii_strcasecmp(g_array_index(datasets, struct dataset, i).name, name) == 0)
            return &g_array_index(datasets, struct dataset, i);
    return NULL;
}

char *dataset_variable(const char *name)
{
    g_autofree char *upper = g_ascii_strup(name, -1);

    return g_strconcat("GRID_DATASET_", g_strcanon(upper, G_CSET_A_2_Z G_CSET_DIGITS, '_'), NULL);
}

json_t *datasets_to_json(const GArray *datasets)
{
    json_t *list = json_array();

    for (size_t i = 0; datasets && i < datasets->len; i++) {
        const struct dataset *dataset = &g_array_index(datasets, struct dataset, i);

        json_array_append_new(list, json_pack("{s:s, s:o, s:o}", "name", dataset->name, "folder",
                                              json_from_text(dataset->folder), "size_mib",
                                              json_from_count(dataset->size_mib)));
    }
    return list;
}

bool datasets_from_json(const json_t *json, GArray *datasets, GError **error)
{
    for (size_t i = 0; i < json_array_size(json); i++) {
        struct reader in = reader_begin(json_array_get(json, i), error);

        reader_require(&in, "name");
        reader_require(&in, "folder");
        const char *name = reader_text(&in, "name", NAME_MAX_LENGTH);
        const char *folder = reader_text(&in, "folder", MANIFEST_MAX_PATH + 1);
        const int64_t size_mib = reader_int(&in, "size_mib", 0, SIZE_MAX_MIB, 0);

        if (!reader_end(&in, UNKNOWN_IGNORED) || !text_check_name(name, error))
            return false;
        datasets_add(datasets, name, folder, size_mib);
    }
    return true;
}
