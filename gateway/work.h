/* Blocking work, off the main loop. Each lane has its own threads, so a slow manager or a long
 * transfer holds up only its own kind. */
#pragma once

#include "common/error.h"

enum lane {
    LANE_CONTROL, /* the session, reports and the survey: few, and each has a thread */
    LANE_SPOOL,
    LANE_SUBMIT,
    LANE_CANCEL,
    LANE_INPUT,
    LANE_OUTPUT,
    LANE_CHECKPOINT,
    LANE_DOWNLOAD,
    LANE_UPLOAD,
    LANE_FOLLOW,
    LANE_CLEAN,
    LANE_MEASURE,
    LANE_PARTS,
    LANE_COUNT
};

/* The first member of a struct from g_new0(), which is freed after `finish`. */
struct task {
    /* On a thread of the lane. It may touch only the task and what never changes. */
    bool (*run)(struct task *task, GError **error);

    /* On the main loop. `error` is NULL after success. */
    void (*finish)(struct task *task, const GError *error);

    struct gateway *gateway;
    GError *error;
};

struct work;

struct work *work_new(void);
void work_add(struct work *work, enum lane lane, struct task *task);
bool work_is_idle(const struct work *work);

/* Whether a further task would have to wait for a thread. */
bool work_is_full(const struct work *work, enum lane lane);

/* Only when it is idle. */
void work_free(struct work *work);
