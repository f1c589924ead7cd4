/* Keys of inputs, and tables of their sizes. */
#include "common/inputs.h"

#include "common/text.h"
#include "common/units.h"

uint32_t input_key_of_url(const char *user, const char *url)
{
    g_autofree char *both = g_strconcat(user, " ", url, NULL);
    g_autofree char *hash = text_sha256(both, strlen(both));

    return input_key_of_file_set(hash);
}

uint32_t input_key_of_file_set(const char *id)
{
    char digits[9];

    g_strlcpy(digits, id, sizeof digits);
    return (uint32_t)g_ascii_strtoull(digits, NULL, 16) | 1;
}

GHashTable *inputs_new(void)
{
    return g_hash_table_new(NULL, NULL);
}

void inputs_add(GHashTable *inputs, uint32_t key, int64_t size_mib)
{
    g_hash_table_insert(inputs, GUINT_TO_POINTER(key), GUINT_TO_POINTER(size_mib));
}

int64_t inputs_size_mib(GHashTable *inputs, uint32_t key)
{
    return inputs ? GPOINTER_TO_UINT(g_hash_table_lookup(inputs, GUINT_TO_POINTER(key))) : 0;
}

static int compare_keys(const void *a, const void *b)
{
    return (GPOINTER_TO_UINT(a) > GPOINTER_TO_UINT(b)) -
           (GPOINTER_TO_UINT(a) < GPOINTER_TO_UINT(b));
}

/* Sorted, since a status is sent again whenever it differs. */
json_t *inputs_to_json(GHashTable *inputs)
{
    g_autoptr(GList) keys =
        inputs ? g_list_sort(g_hash_table_get_keys(inputs), compare_keys) : NULL;
    json_t *list = json_array();

    for (const GList *item = keys; item; item = item->next) {
        const uint32_t key = GPOINTER_TO_UINT(item->data);

        json_array_append_new(
            list, json_pack("[I, I]", (json_int_t)key, (json_int_t)inputs_size_mib(inputs, key)));
    }
    return list;
}

GHashTable *inputs_from_json(struct reader *in, const char *field)
{
    const json_t *list = reader_array(in, field, INPUTS_PER_SITE);
    GHashTable *inputs = json_array_size(list) ? inputs_new() : NULL;

    for (size_t i = 0; i < json_array_size(list); i++) {
        json_int_t key, size_mib;

        if (json_unpack(json_array_get(list, i), "[I, I]", &key, &size_mib) == 0 && size_mib > 0 &&
            size_mib <= SIZE_MAX_MIB)
            inputs_add(inputs, (uint32_t)key, size_mib);
        else
            reader_reject(in, field, _("must have pairs of a key and a size in MiB"));
    }
    return inputs;
}
