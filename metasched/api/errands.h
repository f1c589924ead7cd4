/* Errands: what a handler needs from a server outside. They run on threads of their own, while the
 * call holds neither a worker nor a connection to the database. Safe from any thread. */
#pragma once

#include "security/web.h"

typedef json_t *(*errand_runner)(const json_t *brief, struct patience patience, GError **error);

struct errand {
    errand_runner run;
    int64_t server; /* those to one server cannot take all the threads */
    json_t *brief;

    /* One of these is set when it is done. */
    json_t *result;
    GError *failure;
};

/* Takes `brief`. */
struct errand *errand_new(errand_runner run, int64_t server, json_t *brief);
void errand_free(struct errand *errand);

struct errands;

/* `finished` is called with the `owner` of each errand that is done. */
struct errands *errands_start(void (*finished)(void *owner, void *context), void *context);
void errands_submit(struct errands *errands, struct errand *errand, void *owner);

/* Fails those that are under way, and frees it. */
void errands_stop(struct errands *errands);
