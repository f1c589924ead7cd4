/* One file that `fetch` is to write, and the rules for putting it in the user's folder. What it
 * holds and what it is called may come from a hostile site. */
#pragma once

#include "common/manifest.h"

enum { TARGET_MAX_PARTS = 2 };

struct target {
    char *path;
    bool is_folder;
    bool is_ours; /* named by Gridspan, so an earlier run's may be replaced */
    bool appends; /* the script meant to keep what is there, even if the job was sent it */
    const struct manifest_file *parts[TARGET_MAX_PARTS]; /* written one after the other */
    size_t part_count;
};

enum verdict {
    VERDICT_WRITE,
    VERDICT_PRESENT,   /* it is there already, with these contents */
    VERDICT_NOT_SENT,  /* another file has its name */
    VERDICT_CHANGED,   /* the job was sent it, but it has changed here since */
    VERDICT_OBSTRUCTED /* a folder, or a parent that is no folder, is in its way */
};

int64_t target_size(const struct target *target);

/* `sent` is what the job was sent under this path, or NULL. */
enum verdict target_judge(const struct target *target, int root, const struct manifest_file *sent);

/* A file on its way to a target. It has its name only once it is whole, and replaces whatever had
 * that name without following it. */
struct draft;

struct draft *draft_begin(const struct target *target, int root, GError **error);
bool draft_append(struct draft *draft, GBytes *data, GError **error);
bool draft_commit(struct draft *draft, GError **error);

/* Removes what was not committed. */
void draft_free(struct draft *draft);
DEFINE_OWNED(draft, draft_free)
