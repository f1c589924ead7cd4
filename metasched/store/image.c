/* Only what is stored is kept. The ledger is worked out anew from it, and so cannot drift. */
#include "metasched/store/image.h"

void kept_attempt_free(struct kept_attempt *attempt)
{
    request_clear(&attempt->live.request);
    g_free(attempt->part);
    g_free(attempt);
}

static int by_dispatch(const void *left, const void *right, G_GNUC_UNUSED void *context)
{
    const struct kept_attempt *a = left, *b = right;

    if (a->dispatched_at != b->dispatched_at)
        return a->dispatched_at < b->dispatched_at ? -1 : 1;
    return job_id_compare(a->live.job.id, b->live.job.id);
}

struct image *image_new(int64_t site)
{
    const struct image image = {
        .site = site,
        .nodes = node_array_new(),
        .node_names = g_ptr_array_new_with_free_func(g_free),
        .attempts = g_tree_new_full(by_dispatch, NULL, (GDestroyNotify)kept_attempt_free, NULL),
        .by_token = g_hash_table_new(g_str_hash, g_str_equal),
        .all_nodes_stale = true,
        .all_attempts_stale = true,
        .stale_nodes = json_object(),
        .stale_attempts = json_object()};

    return g_memdup2(&image, sizeof image);
}

void image_free(struct image *image)
{
    g_array_unref(image->nodes);
    g_ptr_array_unref(image->node_names);
    g_hash_table_unref(image->by_token);
    g_tree_unref(image->attempts);
    json_decref(image->stale_nodes);
    json_decref(image->stale_attempts);
    g_free(image);
}

void image_drop_nodes(struct image *image)
{
    g_array_set_size(image->nodes, 0);
    g_ptr_array_unref(image->node_names);
    image->node_names = g_ptr_array_new_with_free_func(g_free);
}

void image_add_node(struct image *image, struct node node)
{
    g_ptr_array_add(image->node_names, g_steal_pointer(&node.name));
    g_array_append_val(image->nodes, node);
}

static int compare_with_name(const void *name, const void *listed)
{
    return strcmp(name, *(char *const *)listed);
}

bool image_replace_node(struct image *image, struct node node)
{
    const GPtrArray *names = image->node_names;
    g_autofree char *name = g_steal_pointer(&node.name);
    void *const *found =
        names->len ? bsearch(name, names->pdata, names->len, sizeof(char *), compare_with_name)
                   : NULL;

    if (!found) {
        node_clear(&node);
        return false;
    }
    struct node *kept = &g_array_index(image->nodes, struct node, found - names->pdata);

    node_clear(kept);
    *kept = node;
    return true;
}

void image_add_attempt(struct image *image, struct kept_attempt *attempt)
{
    attempt->live.token = attempt->token;
    attempt->live.part = attempt->part;
    g_tree_insert(image->attempts, attempt, NULL);
    g_hash_table_insert(image->by_token, attempt->token, attempt);
}

void image_drop_attempt(struct image *image, const char *token)
{
    void *attempt;

    if (g_hash_table_steal_extended(image->by_token, token, NULL, &attempt))
        g_tree_remove(image->attempts, attempt);
}

struct furnishing {
    struct site *site;
    GArray *attempts; /* of struct live_attempt, which borrow from the kept ones */
    int64_t now;
};

static gboolean list_attempt(void *kept, G_GNUC_UNUSED void *value, void *context)
{
    const struct kept_attempt *attempt = kept;
    const struct furnishing *to = context;
    const GArray *licences = attempt->live.request.licences;

    if (attempt->exited) {
        if (licences)
            g_array_append_vals(to->site->runless_licences, licences->data, licences->len);
        return FALSE;
    }
    g_array_append_val(to->attempts, attempt->live);
    if (attempt->suspended_at && attempt->live.started_at)
        g_array_index(to->attempts, struct live_attempt, to->attempts->len - 1).started_at +=
            to->now - attempt->suspended_at;
    return FALSE;
}

void image_furnish(const struct image *image, struct site *site, int64_t now)
{
    const guint live = g_hash_table_size(image->by_token);
    g_autoptr(GArray) attempts = g_array_sized_new(FALSE, FALSE, sizeof(struct live_attempt), live);

    g_array_append_vals(site->nodes, image->nodes->data, image->nodes->len);
    for (size_t i = 0; i < site->nodes->len; i++)
        if (g_array_index(site->nodes, struct node, i).uses)
            g_array_ref(g_array_index(site->nodes, struct node, i).uses);
    g_ptr_array_unref(site->node_names);
    site->node_names = g_ptr_array_ref(image->node_names);
    site->live_attempts = live;
    g_tree_foreach(image->attempts, list_attempt, &(struct furnishing){site, attempts, now});
    occupancy_settle(site, attempts, now);
}
