/* The stored files of a job, or of many elements of an array at once. */
#pragma once

#include "common/job.h"
#include "common/member.h"
#include "metasched/store/store.h"

enum { RESULTS_PER_PAGE = 2000 };

struct result_filter {
    struct job_id job; /* an element's id stands for that one alone */
    unsigned states;   /* a bit for each enum job_state */
    int64_t from;      /* the lowest index; NO_ELEMENT admits a job that is no array */
    int64_t to;        /* the highest */
};

/* A page of the finished elements that have files, by index, each as {"id", "state", "site",
 * "nodes", "message", "outputs", "files"}. It is empty only if there are none. */
json_t *results_list(struct store *store, const struct member *viewer,
                     const struct result_filter *filter, GError **error);

/* As many of the chunks as one bundle holds, as an array of GBytes. Each is named by its hash and
 * by a set of the job's outputs that has it, in two JSON arrays of one length. */
GPtrArray *results_chunks(struct store *store, const struct member *viewer, struct job_id job,
                          const json_t *sets, const json_t *hashes, GError **error);

/* One file of a finished job: that at `path`, or else the stream of that name. Returns
 * {"outputs": its set, "file": its entry in the manifest}. */
json_t *results_find_file(struct store *store, const struct member *viewer, struct job_id job,
                          const char *path, const char *stream, GError **error);
