/* Where the results of an array's elements go when they share a folder, in `fetch` and in a job
 * that is given them. An element keeps its paths unless one of them collides with another
 * element's; then all of its files go under ID_INDEX/. Only names decide, never contents. Streams
 * always lie at the top, as grid-ID_INDEX.out and .err. */
#pragma once

#include "common/job.h"
#include "common/manifest.h"

struct array_layout;

struct array_layout *array_layout_new(void);
void array_layout_free(struct array_layout *layout);
DEFINE_OWNED(array_layout, array_layout_free)

/* Once for each element that has results, before any question. Keeps only the paths. */
void array_layout_add(struct array_layout *layout, struct job_id element,
                      const struct manifest *outputs);

/* What goes before the paths of an element that was added: "" or "42_7/". */
char *array_layout_prefix(const struct array_layout *layout, struct job_id element);

/* "grid-42_7.out" or ".err", for any job. */
char *result_stream_name(struct job_id job, enum file_kind stream);
