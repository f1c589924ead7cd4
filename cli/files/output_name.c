/* Where `fetch` puts the copies of a job's streams. */
#include "cli/files/output_name.h"

#include "cli/paths.h"
#include "common/stream_name.h"

static char *first_node(const json_t *job)
{
    const json_t *attempts = json_object_get(job, "attempts");
    const json_t *last = json_array_get(attempts, json_array_size(attempts) - 1);
    const char *nodes = json_get_text(last, "nodes");
    GString *name = g_string_new(NULL);
    bool in_range = false;

    /* The first of "a,b" or of "n[01-04,07]". */
    for (; nodes && *nodes && !strchr(in_range ? ",-]" : ",", *nodes); nodes++) {
        if (*nodes == '[')
            in_range = true;
        else
            g_string_append_c(name, *nodes);
    }
    if (name->len == 0)
        g_string_assign(name, "node");
    return g_string_free(name, false);
}

static enum dialect dialect_of(const json_t *spec)
{
    for (enum dialect dialect = 0; dialect_names[dialect]; dialect++)
        if (g_strcmp0(dialect_names[dialect], json_get_text(spec, "dialect")) == 0)
            return dialect;
    return DIALECT_NONE;
}

char *output_name_expand(const char *pattern, const json_t *job)
{
    const json_t *spec = json_object_get(job, "spec");
    g_autofree char *node = first_node(job);
    const struct stream_facts facts = {dialect_of(spec), json_get_text(job, "id"),
                                       json_get_text(job, "name"), json_get_text(job, "user"),
                                       node};
    const char *folder = json_get_text(spec, "submit_dir");

    if (g_str_equal(pattern, STREAM_DISCARDED) ||
        json_get_text(json_object_get(job, "request"), "in_place"))
        return g_strdup(STREAM_DISCARDED);

    g_autofree char *below = path_below(folder ? folder : "/nowhere", pattern);
    g_autofree char *last = g_path_get_basename(pattern);
    return stream_name_expand(below ? below : last, &facts);
}
