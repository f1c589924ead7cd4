/* The mirror's hook of test builds. */
#include "metasched/store/mirror_check.h"

#include "metasched/store/image.h"

#define CHECK_SAME(field) g_assert_true(a->field == b->field)

bool mirror_is_checked(void)
{
    return g_getenv("GRID_TEST_CHECK_MIRROR") != NULL;
}

static void check_jobs(const struct job_facts *a, const struct job_facts *b)
{
    CHECK_SAME(user);
    CHECK_SAME(account);
    CHECK_SAME(queue);
    CHECK_SAME(queued_at);
    CHECK_SAME(priority);
    CHECK_SAME(preemptions);
    CHECK_SAME(may_requeue);
    CHECK_SAME(reservation);
    CHECK_SAME(stalled_at);
    CHECK_SAME(ready_at);
    g_assert_true(memcmp(a->inputs, b->inputs, sizeof a->inputs) == 0);
}

static gboolean check_attempt(void *kept, G_GNUC_UNUSED void *value, void *fresh)
{
    const struct kept_attempt *a = kept, *b = g_hash_table_lookup(fresh, a->token);

    g_assert(b != NULL);
    g_assert_true(g_strcmp0(a->part, b->part) == 0);
    CHECK_SAME(dispatched_at);
    CHECK_SAME(suspended_at);
    CHECK_SAME(exited);
    CHECK_SAME(live.state);
    CHECK_SAME(live.counted);
    CHECK_SAME(live.started_at);
    CHECK_SAME(live.grace_s);
    g_assert_true(memcmp(&a->live.size, &b->live.size, sizeof a->live.size) == 0);
    g_assert_true(request_equal(&a->live.request, &b->live.request));
    check_jobs(&a->live.job, &b->live.job);
    return FALSE;
}

static json_t *describe_nodes(const struct image *image)
{
    json_t *list = json_array();

    for (size_t i = 0; i < image->nodes->len; i++) {
        struct node node = g_array_index(image->nodes, struct node, i);

        node.name = image->node_names->pdata[i];
        json_array_append_new(list, node_to_json(&node));
    }
    return list;
}

void mirror_check(const GPtrArray *followed, const GPtrArray *fresh)
{
    for (size_t i = 0; i < followed->len; i++) {
        const struct image *a = followed->pdata[i], *b = fresh->pdata[i];
        g_autoptr(json_t) a_nodes = describe_nodes(a);
        g_autoptr(json_t) b_nodes = describe_nodes(b);

        g_assert_true(json_equal(a_nodes, b_nodes));
        g_assert_true(g_tree_nnodes(a->attempts) == g_tree_nnodes(b->attempts));
        g_tree_foreach(a->attempts, check_attempt, b->by_token);
    }
}
