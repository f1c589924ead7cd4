/* A job's stdout and stderr: live while it runs, and from its result afterwards. */
#pragma once

#include "common/job.h"
#include "common/member.h"
#include "metasched/store/store.h"

enum stream { STREAM_STDOUT, STREAM_STDERR, STREAM_COUNT };
extern const char *const stream_names[];

struct output_query {
    struct job_id job;
    int attempt; /* that the offsets belong to */
    int64_t offsets[STREAM_COUNT];
    bool refresh; /* ask the site for what is there now, even if it is being followed */
};

struct output {
    int attempt;
    enum job_state state;
    GBytes *data[STREAM_COUNT];
    bool unread;   /* the centre has more than `data` */
    bool expected; /* the site has yet to answer */
};

void output_clear(struct output *output);

/* Also keeps the site sending, for as long as someone reads. Clear `output` in any case. */
bool output_read(struct store *store, const struct member *viewer, const struct output_query *query,
                 struct output *output, GError **error);

struct output_post {
    const char *token;
    int64_t follow;
    bool caught_up;
    int64_t offsets[STREAM_COUNT];
    GBytes *data[STREAM_COUNT]; /* may be NULL */
};

/* Takes the bytes that continue what is stored, and gives the sizes afterwards. */
bool output_append(struct store *store, const struct member *site, const struct output_post *post,
                   int64_t sizes[static STREAM_COUNT], GError **error);
