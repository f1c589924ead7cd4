/* Resolving names, and a depth-first walk that keeps the file's order where it can. The walk has
 * its own stack, since a chain may be as long as the file. */
#include "cli/submit/graph.h"

#include "common/dependency.h"
#include "common/text.h"

enum { MAX_LINKS = 1000000, MAX_NAMES_TOLD = 20 };

enum mark { UNSEEN, ON_PATH, PLACED };

struct node {
    char *name;
    GPtrArray *links; /* the items of its lists that have a "position", as yet an index */
    enum mark mark;
    guint next_link;
    guint position;
};

struct graph {
    enum graph_kind kind;
    json_t *jobs;
    GArray *nodes;
    json_t *bearers; /* for each name, the indices of the jobs that have it */
    size_t links;
};

static void node_clear(void *data)
{
    struct node *node = data;

    g_free(node->name);
    g_clear_pointer(&node->links, g_ptr_array_unref);
}

static struct node *node_at(const struct graph *graph, size_t index)
{
    return &g_array_index(graph->nodes, struct node, index);
}

static size_t bearer_at(const json_t *bearers, size_t index)
{
    return (size_t)json_integer_value(json_array_get(bearers, index));
}

static bool check_task_name(const struct graph *graph, const char *name, const int *lines,
                            GError **error)
{
    const json_t *others = name ? json_object_get(graph->bearers, name) : NULL;
    struct job_id id;

    if (!name)
        return fail(error, ERR_INVALID_INPUT, _("a task needs a \"name\""));
    if (job_id_parse(name, &id, NULL))
        return fail(error, ERR_INVALID_INPUT, _("the name \"%s\" would be read as a job id"), name);
    if (others)
        return fail(error, ERR_INVALID_INPUT, _("there is already a task \"%s\", on line %d"), name,
                    lines[bearer_at(others, 0)]);
    return text_check_name(name, error);
}

static bool add_node(struct graph *graph, size_t index, const int *lines, GError **error)
{
    const json_t *job = json_array_get(graph->jobs, index);
    const char *name = json_get_text(job, "name");
    const json_t *program = json_array_get(json_object_get(job, "command"), 0);
    struct node *node = node_at(graph, index);

    if (graph->kind == GRAPH_TASKS && !check_task_name(graph, name, lines, error))
        return false;
    node->name = name ? g_strdup(name) : g_path_get_basename(json_string_value(program));
    node->links = g_ptr_array_new();
    if (!json_object_get(graph->bearers, node->name))
        json_object_set_new(graph->bearers, node->name, json_array());
    json_array_append_new(json_object_get(graph->bearers, node->name),
                          json_integer((json_int_t)index));
    return true;
}

/* As in solve_7. */
static bool names_element(const struct graph *graph, const char *name)
{
    const char *bar = strrchr(name, '_');
    g_autofree char *task = bar && g_ascii_isdigit(bar[1]) ? g_strndup(name, bar - name) : NULL;
    const json_t *bearers = task ? json_object_get(graph->bearers, task) : NULL;

    return bearers && json_get_text(json_array_get(graph->jobs, bearer_at(bearers, 0)), "array");
}

static bool refuse_unknown(const struct graph *graph, const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (guint i = 0; i < graph->nodes->len; i++)
        g_ptr_array_add(names, node_at(graph, i)->name);
    g_ptr_array_add(names, NULL);

    const char *nearest = text_nearest(name, (const char *const *)names->pdata);
    error_set(error, ERR_INVALID_INPUT, _("there is no task \"%.100s\""), name);
    if (names_element(graph, name))
        error_hint(error, _("One element of a task cannot be named. Wait for the whole task, or "
                            "element by element with aftercorr."));
    else if (nearest)
        error_hint(error, _("Did you mean %s?"), nearest);
    else
        error_hint(error, _("A job from outside the file is given by its id."));
    return false;
}

/* For a name that no job before `index` has. The centre looks for it among the user's jobs. */
static bool check_outsider(const struct graph *graph, size_t index, const json_t *item,
                           GError **error)
{
    const char *name = json_get_text(item, "name");

    if (graph->kind == GRAPH_TASKS)
        return refuse_unknown(graph, name, error);
    if (json_object_get(graph->bearers, name) && !g_str_equal(name, node_at(graph, index)->name)) {
        error_set(error, ERR_INVALID_INPUT, _("the job \"%.100s\" comes later in the batch"), name);
        error_hint(error, _("Move it up, or submit the file with --graph, which takes any order."));
        return false;
    }
    if (json_get_text(item, "type"))
        return true;
    error_set(error, ERR_INVALID_INPUT,
              _("job:%.100s names no job that is submitted with this one"), name);
    error_hint(error, _("Give the job's id, as in --stage-in job:42."));
    return false;
}

/* Adds to `list` what `item` stands for. */
static bool resolve(struct graph *graph, size_t index, json_t *item, json_t *list, GError **error)
{
    const char *name = json_get_text(item, "name");
    const json_t *bearers = name ? json_object_get(graph->bearers, name) : NULL;
    size_t found = 0;

    for (; found < json_array_size(bearers); found++) {
        const size_t parent = bearer_at(bearers, found);

        if (graph->kind == GRAPH_BATCH && parent >= index)
            break;
        if (++graph->links > MAX_LINKS) {
            error_set(error, ERR_TOO_LARGE, _("the jobs so far have more than %d dependencies"),
                      MAX_LINKS);
            error_hint(error, _("A dependency on an array counts once."));
            return false;
        }

        json_t *link = json_pack("{s:s*, s:I}", "type", json_get_text(item, "type"), "position",
                                 (json_int_t)parent);
        json_array_append_new(list, link);
        g_ptr_array_add(node_at(graph, index)->links, link);
    }
    if (found == 0)
        json_array_append(list, item);
    return found > 0 || !name || check_outsider(graph, index, item, error);
}

static bool resolve_list(struct graph *graph, size_t index, const char *field, GError **error)
{
    json_t *job = json_array_get(graph->jobs, index);
    const json_t *given = json_object_get(job, field);
    g_autoptr(json_t) list = given ? json_array() : NULL;

    for (size_t i = 0; i < json_array_size(given); i++) {
        if (!resolve(graph, index, json_array_get(given, i), list, error))
            return false;
    }
    if (list)
        json_object_set(job, field, list);
    return true;
}

/* The last job of `path` waits for `parent`, which is on it too. */
static bool refuse_cycle(const struct graph *graph, const GArray *path, guint parent,
                         GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    guint start = 0;

    while (g_array_index(path, guint, start) != parent)
        start++;
    for (guint i = start; i < MIN(path->len, start + MAX_NAMES_TOLD); i++)
        g_string_append_printf(names, "%s -> ",
                               node_at(graph, g_array_index(path, guint, i))->name);
    if (path->len > start + MAX_NAMES_TOLD)
        g_string_append_printf(names, _("(%u more) -> "), path->len - start - MAX_NAMES_TOLD);
    error_set(error, ERR_INVALID_INPUT, _("the tasks form a cycle: %s%s"), names->str,
              node_at(graph, parent)->name);
    error_detail(error, _("Each waits for the next, so none of them could start."));
    error_set_index(error, parent);
    return false;
}

/* Adds a job to `order`, after all that it waits for. */
static bool place(const struct graph *graph, guint first, GArray *order, GError **error)
{
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(guint));

    if (node_at(graph, first)->mark == UNSEEN)
        g_array_append_val(path, first);
    while (path->len > 0) {
        guint index = g_array_index(path, guint, path->len - 1);
        struct node *node = node_at(graph, index);

        node->mark = ON_PATH;
        if (node->next_link == node->links->len) {
            node->mark = PLACED;
            node->position = order->len;
            g_array_append_val(order, index);
            g_array_set_size(path, path->len - 1);
            continue;
        }

        json_t *position = json_object_get(node->links->pdata[node->next_link], "position");
        guint parent = (guint)json_integer_value(position);
        if (node_at(graph, parent)->mark == ON_PATH)
            return refuse_cycle(graph, path, parent, error);
        if (node_at(graph, parent)->mark == UNSEEN) {
            g_array_append_val(path, parent);
        } else {
            json_integer_set(position, node_at(graph, parent)->position);
            node->next_link++;
        }
    }
    return true;
}

GArray *graph_link(json_t *jobs, const int *lines, enum graph_kind kind, GError **error)
{
    const guint count = (guint)json_array_size(jobs);
    g_autoptr(GArray) nodes =
        g_array_set_size(g_array_new(false, true, sizeof(struct node)), count);
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(guint));
    g_autoptr(json_t) bearers = json_object();
    struct graph graph = {kind, jobs, nodes, bearers};

    g_array_set_clear_func(nodes, node_clear);
    for (guint i = 0; i < count; i++) {
        if (!add_node(&graph, i, lines, error)) {
            error_set_index(error, i);
            return NULL;
        }
    }
    for (guint i = 0; i < count; i++) {
        if (!resolve_list(&graph, i, "dependencies", error) ||
            !resolve_list(&graph, i, "parent_inputs", error)) {
            error_set_index(error, i);
            return NULL;
        }
    }
    for (guint i = 0; i < count; i++) {
        if (!place(&graph, i, order, error))
            return NULL;
    }
    return g_steal_pointer(&order);
}
