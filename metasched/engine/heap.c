/* The children of item i are 2i + 1 and 2i + 2. */
#include "metasched/engine/heap.h"

static void sink_from(GPtrArray *heap, size_t at, GCompareDataFunc compare, void *context)
{
    void **items = heap->pdata;

    for (size_t child; (child = 2 * at + 1) < heap->len; at = child) {
        void *sinking = items[at];

        if (child + 1 < heap->len && compare(items[child + 1], items[child], context) < 0)
            child++;
        if (compare(items[child], sinking, context) >= 0)
            return;
        items[at] = items[child];
        items[child] = sinking;
    }
}

void heap_build(GPtrArray *heap, GCompareDataFunc compare, void *context)
{
    for (size_t at = heap->len / 2; at > 0; at--)
        sink_from(heap, at - 1, compare, context);
}

void heap_sink(GPtrArray *heap, GCompareDataFunc compare, void *context)
{
    sink_from(heap, 0, compare, context);
}

void heap_pop(GPtrArray *heap, GCompareDataFunc compare, void *context)
{
    g_ptr_array_remove_index_fast(heap, 0);
    sink_from(heap, 0, compare, context);
}
