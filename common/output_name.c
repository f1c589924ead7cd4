/* Where the copies of a job's streams go. */
#include "common/output_name.h"

#include "common/stream_name.h"
#include "common/tree.h"

static char *first_node(const char *nodes)
{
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
    const int dialect = enum_from_name(dialect_names, json_get_text(spec, "dialect"));

    return dialect < 0 ? DIALECT_NONE : (enum dialect)dialect;
}

static char *expand(const char *pattern, const json_t *job, const json_t *result)
{
    const json_t *spec = json_object_get(job, "spec");
    const char *folder = json_get_text(spec, "submit_dir");
    const char *id = json_get_text(result, "id");

    if (!pattern || g_str_equal(pattern, STREAM_DISCARDED) ||
        json_get_text(json_object_get(job, "request"), "in_place"))
        return NULL;

    g_autofree char *node = first_node(json_get_text(result, "nodes"));
    g_autofree char *below = path_below(folder ? folder : "/nowhere", pattern);
    g_autofree char *relative = below ? g_steal_pointer(&below) : g_path_get_basename(pattern);
    struct stream_facts facts = {dialect_of(spec), id, json_get_text(job, "name"),
                                 json_get_text(job, "user"), node};
    g_autofree char *name = stream_name_expand(relative, &facts);

    if (g_str_equal(id, json_get_text(job, "id")))
        return g_steal_pointer(&name);

    g_autofree char *other = g_strdup_printf("%s_%d", json_get_text(job, "id"), INT32_MAX);
    facts.id = other;
    g_autofree char *others_name = stream_name_expand(relative, &facts);

    return g_str_equal(name, others_name) ? g_strconcat(id, "/", name, NULL)
                                          : g_steal_pointer(&name);
}

struct output_names output_names_of(const json_t *job, const json_t *result)
{
    const json_t *spec = json_object_get(job, "spec");
    const char *err_pattern = json_get_text(spec, "stderr_name");
    struct output_names names = {expand(json_get_text(spec, "stdout_name"), job, result),
                                 expand(err_pattern, job, result)};

    names.merged = !err_pattern || g_strcmp0(names.out, names.err) == 0;
    if (names.merged)
        g_clear_pointer(&names.err, g_free);
    return names;
}

void output_names_clear(struct output_names *names)
{
    g_free(names->out);
    g_free(names->err);
}
