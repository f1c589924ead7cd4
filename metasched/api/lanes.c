/* A lane exists while it has items queued or out. It is in `ready` exactly while one could go. */
#include "metasched/api/lanes.h"

#include "common/autoptr.h"

struct lane {
    int64_t id;
    bool is_bulk;
    GQueue items;
    int out;
    bool is_ready;
};

struct lanes {
    int width;
    int bulk_width;
    GMutex lock; /* guards the rest */
    GCond changed;
    GHashTable *by_id;
    GQueue ready;
    int bulk_out;
    bool closed;
};

struct lanes *lanes_new(int width, int bulk_width)
{
    struct lanes *lanes = g_new0(struct lanes, 1);

    lanes->width = width;
    lanes->bulk_width = bulk_width;
    lanes->by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    g_mutex_init(&lanes->lock);
    g_cond_init(&lanes->changed);
    return lanes;
}

void lanes_free(struct lanes *lanes)
{
    g_hash_table_unref(lanes->by_id);
    g_cond_clear(&lanes->changed);
    g_mutex_clear(&lanes->lock);
    g_free(lanes);
}

static void line_up(struct lanes *lanes, struct lane *lane)
{
    const int width = lane->is_bulk ? lanes->bulk_width - 1 : lanes->width;

    if (lane->is_ready || lane->items.length == 0 || lane->out >= width)
        return;
    lane->is_ready = true;
    g_queue_push_tail(&lanes->ready, lane);
    g_cond_signal(&lanes->changed);
}

void lanes_push(struct lanes *lanes, int64_t id, bool is_bulk, void *item)
{
    HOLD_LOCK(&lanes->lock);
    struct lane *lane = g_hash_table_lookup(lanes->by_id, &id);

    if (!lane) {
        lane = g_memdup2(&(struct lane){id, is_bulk}, sizeof *lane);
        g_hash_table_insert(lanes->by_id, &lane->id, lane);
    }
    g_queue_push_tail(&lane->items, item);
    line_up(lanes, lane);
}

/* The first in line that may go, or NULL. */
static struct lane *take_turn(struct lanes *lanes)
{
    for (GList *link = lanes->ready.head; link; link = link->next) {
        struct lane *lane = link->data;

        if (lane->is_bulk && lanes->bulk_out >= lanes->bulk_width && !lanes->closed)
            continue;
        g_queue_delete_link(&lanes->ready, link);
        return lane;
    }
    return NULL;
}

void *lanes_pop(struct lanes *lanes, int64_t *id)
{
    HOLD_LOCK(&lanes->lock);
    struct lane *lane;

    while (!(lane = take_turn(lanes)) && !lanes->closed)
        g_cond_wait(&lanes->changed, &lanes->lock);
    if (!lane)
        return NULL;
    void *item = g_queue_pop_head(&lane->items);

    *id = lane->id;
    lane->out++;
    lanes->bulk_out += lane->is_bulk;
    lane->is_ready = false;
    line_up(lanes, lane);
    return item;
}

void lanes_done(struct lanes *lanes, int64_t id)
{
    HOLD_LOCK(&lanes->lock);
    struct lane *lane = g_hash_table_lookup(lanes->by_id, &id);

    if (lane->is_bulk && lanes->bulk_out-- == lanes->bulk_width)
        g_cond_signal(&lanes->changed);
    if (--lane->out == 0 && lane->items.length == 0)
        g_hash_table_remove(lanes->by_id, &id);
    else
        line_up(lanes, lane);
}

void lanes_close(struct lanes *lanes)
{
    HOLD_LOCK(&lanes->lock);

    lanes->closed = true;
    g_cond_broadcast(&lanes->changed);
}
