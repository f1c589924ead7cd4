/* Bringing the files of a finished job, or of an array's elements, into a folder. Each file appears
 * whole or not at all, and a repeat fetches only what is missing. */
#pragma once

#include "cli/client.h"

struct delivery_rules {
    bool dotfiles;      /* write paths with a part that begins with a dot */
    bool overwrite;     /* replace any file, not only what the job was sent */
    bool named;         /* the user named the folder, so it may be the home folder */
    bool own_job;       /* else its inputs are another user's choice, and permit nothing */
    bool may_be_empty;  /* a job without files is no error */
    const char *states; /* with commas: only the elements in these. NULL for all */
};

/* `job` is as GET /v1/jobs/ID gives it. Returns {"id", "folder", "bytes", "written",
 * "unchanged", "withheld"}, where the last holds {"path", "reason"}; for an array also the number
 * of "elements" that had files. Returns JSON's null if there is nothing, and may be. */
json_t *deliver(struct client *client, const json_t *job, const char *folder,
                const struct delivery_rules *rules, GError **error);

/* Says on stderr what came and what did not. Fails if a file that was due is withheld. */
bool delivery_conclude(const json_t *report, GError **error);
