/* What a site tells a restored centre of an attempt that it has, or has had. */
#pragma once

#include "common/protocol.h"

enum { HISTORY_MAX_RUNS = 2000 };

/* Its texts are borrowed. */
struct past_run {
    const char *token;
    struct job_id job;
    int attempt;
    const char *user;
    bool started;
    bool ended; /* and the centre was told */

    enum outcome outcome; /* these of one that has ended */
    int64_t at;

    bool cancelled; /* these of one that has not */
    const char *name;
    const json_t *request;
};

json_t *past_run_to_json(const struct past_run *run);

/* Also reads the summary that a journal keeps, once that has its token. */
bool past_run_from_json(const json_t *json, struct past_run *run, GError **error);
