/* A queue that serves its callers in turn, so that what one has queued does not delay the others.
 * Safe from any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct lanes;

/* At most `width` items of one lane are out at a time. Bulk lanes share `bulk_width`, and none of
 * them gets all of it. */
struct lanes *lanes_new(int width, int bulk_width);
void lanes_free(struct lanes *lanes);

void lanes_push(struct lanes *lanes, int64_t id, bool is_bulk, void *item);

/* Waits for an item, which is out until lanes_done(). NULL once they are closed and have none. */
void *lanes_pop(struct lanes *lanes, int64_t *id);
void lanes_done(struct lanes *lanes, int64_t id);

void lanes_close(struct lanes *lanes);
