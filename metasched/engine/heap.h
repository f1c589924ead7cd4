/* A binary heap in a GPtrArray, whose first item is the least. GLib has none, and its sorted
 * sequence would allocate for each item in each cycle. */
#pragma once

#include <glib.h>

/* `compare` gets the items themselves. */
void heap_build(GPtrArray *heap, GCompareDataFunc compare, void *context);

/* After the first item has changed. */
void heap_sink(GPtrArray *heap, GCompareDataFunc compare, void *context);
void heap_pop(GPtrArray *heap, GCompareDataFunc compare, void *context);
