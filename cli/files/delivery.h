/* Bringing a finished job's files into a folder. Each file appears whole or not at all, and a
 * repeat fetches only what is missing. */
#pragma once

#include "cli/client.h"

struct delivery_rules {
    bool dotfiles;  /* write paths with a part that begins with a dot */
    bool overwrite; /* replace any file, not only what the job was sent */
    bool named;     /* the user named the folder, so it may be the home folder */
    bool own_job;   /* else its inputs are another user's choice, and permit nothing */
};

/* `job` is as GET /v1/jobs/ID gives it, and has outputs. Returns {"id", "folder", "bytes",
 * "written", "unchanged", "withheld"}, where the last holds {"path", "reason"}. */
json_t *deliver(struct client *client, const json_t *job, const char *folder,
                const struct delivery_rules *rules, GError **error);

/* Says on stderr what came and what did not. Fails if a file that was due is withheld. */
bool delivery_conclude(const json_t *report, GError **error);
