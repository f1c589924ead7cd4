/* What a job says about its checkpoints. docs/checkpoints.md has the contract. */
#pragma once

#include "common/json.h"

enum {
    CHECKPOINT_MAX_PATTERNS = 100,
    CHECKPOINT_DEFAULT_GRACE_S = 300,
    CHECKPOINT_MAX_GRACE_S = 3600,
};

/* Zeros are a job that makes none. */
struct checkpointing {
    GStrv files;     /* globs, of which one that matches a folder takes all in it; or NULL */
    int signal;      /* that asks for one; 0: the default, which JSON spells out */
    int64_t grace_s; /* how long a migration waits for it; 0: likewise */
};

void checkpointing_clear(struct checkpointing *checkpointing);
bool checkpointing_check(const struct checkpointing *checkpointing, GError **error);

/* Whether the file at `path` in the job's folder is part of its checkpoints. */
bool checkpointing_takes(const struct checkpointing *checkpointing, const char *path);

/* The field "checkpoint" of a spec. */
void checkpointing_write(const struct checkpointing *checkpointing, json_t *spec);
struct checkpointing checkpointing_read(struct reader *spec, enum unknown_fields unknown);
