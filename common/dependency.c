/* Checking and converting a spec's lists of parents. */
#include "common/dependency.h"

#include "common/spec.h"

const char *const dependency_type_names[] = {"afterok", "afterany",  "afternotok",
                                             "after",   "aftercorr", NULL};

static const char *const list_names[] = {"dependencies", "parent_inputs"};

static void dependency_clear(void *dependency)
{
    g_free(((struct job_dependency *)dependency)->name);
}

GArray *dependencies_new(void)
{
    return owning_array_new(sizeof(struct job_dependency), dependency_clear);
}

bool dependencies_check(const GArray *list, GError **error)
{
    if (list->len > DEPENDENCIES_MAX)
        return fail(error, ERR_TOO_LARGE, _("a job can name at most %d parents"), DEPENDENCIES_MAX);
    for (guint i = 0; i < list->len; i++) {
        const struct job_dependency *item = &g_array_index(list, struct job_dependency, i);

        if ((item->job.number != 0) + (item->name != NULL) + (item->position != NO_POSITION) != 1)
            return fail(error, ERR_INVALID_INPUT,
                        _("a parent is given by just one of \"job\", \"name\" and \"position\""));
        if (item->name && !g_utf8_validate(item->name, -1, NULL))
            return fail(error, ERR_INVALID_INPUT, _("a parent's name is not UTF-8"));
    }
    return true;
}

void dependencies_write(json_t *spec, enum dependency_list which, const GArray *list)
{
    g_autoptr(json_t) items = json_array();

    for (guint i = 0; i < list->len; i++) {
        const struct job_dependency *item = &g_array_index(list, struct job_dependency, i);
        const struct job_id_text id = job_id_format(item->job);

        json_array_append_new(
            items,
            json_pack("{s:s*, s:s*, s:s*, s:o*}", "type",
                      which == LIST_DEPENDENCIES ? dependency_type_names[item->type] : NULL, "job",
                      item->job.number ? id.text : NULL, "name", item->name, "position",
                      item->position == NO_POSITION ? NULL : json_integer(item->position)));
    }
    if (list->len)
        json_object_set(spec, list_names[which], items);
}

static bool read_item(const json_t *json, enum dependency_list which, enum unknown_fields unknown,
                      struct job_dependency *item, GError **error)
{
    struct reader in = reader_begin(json, error);
    const char *id = reader_text(&in, "job", JOB_ID_SIZE);

    item->position = (int)reader_int(&in, "position", 0, BATCH_MAX_JOBS - 1, NO_POSITION);
    if (which == LIST_DEPENDENCIES) {
        reader_require(&in, "type");
        item->type = reader_enum(&in, "type", dependency_type_names, DEPEND_AFTEROK);
        item->name = g_strdup(reader_text(&in, "name", SPEC_MAX_NAME_BYTES));
    }
    return reader_end(&in, unknown) && (!id || job_id_parse(id, &item->job, error));
}

GArray *dependencies_read(struct reader *spec, enum dependency_list which,
                          enum unknown_fields unknown)
{
    const json_t *items = reader_array(spec, list_names[which], DEPENDENCIES_MAX);
    GArray *list = dependencies_new();

    for (size_t i = 0; i < json_array_size(items) && !spec->failed; i++) {
        struct job_dependency item = JOB_DEPENDENCY_INIT;

        spec->failed = !read_item(json_array_get(items, i), which, unknown, &item, spec->error);
        if (spec->failed)
            g_prefix_error(spec->error, "\"%s\": ", list_names[which]);
        g_array_append_val(list, item);
    }
    return list;
}
