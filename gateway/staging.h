/* Moving a job's files between the centre and its work folder. Blocks; safe from any thread. */
#pragma once

#include "adapters/account.h"
#include "common/protocol.h"
#include "common/transfer.h"
#include "gateway/cache.h"
#include "gateway/holdings.h"
#include "gateway/quota.h"

struct staging {
    const struct account *account;
    struct cache *cache;
    struct http *http;
    const char *token;
    const struct spec *spec;
    struct quota *quota;
    int64_t spool_bytes;     /* the size that the rules allow; 0: any */
    const struct haul *haul; /* or NULL */
    struct holdings *holdings;
    const char *checkpoint; /* the file set that it resumes from; or NULL */
};

/* Whether a failure to reach the centre may pass. */
bool staging_may_recover(const GError *error);

/* From the cache where it can, else from the centre. */
struct manifest *staging_get_manifest(const struct staging *staging, const char *file_set,
                                      GError **error);

/* The inputs, with the checkpoint in place of those that its patterns match. Safe to repeat.
 * ERR_TOO_LARGE and ERR_INVALID_INPUT mean that the spool could never hold the inputs, and
 * ERR_UNPLACEABLE that it has no room for them now. */
bool stage_in(const struct staging *staging, GError **error);

struct outputs {
    json_t *stored; /* for attempt_status.outputs */
    char *error;    /* why something could not be stored; or NULL */
    char *note;     /* what was passed over; or NULL */
};

void outputs_clear(struct outputs *outputs);

/* Stores the two streams and the files that the job made or changed, or those that it names. Fails
 * only if trying again may help; all else is `outputs->error`. */
bool stage_out(const struct staging *staging, struct outputs *outputs, GError **error);

struct checkpoint_news {
    struct stored_checkpoint stored; /* with an error, only the number that was tried */
    char *error;                     /* or NULL */
};

/* Stores the job's latest checkpoint, if its number is above `after`. Needs only the account, the
 * client and the token. Fails only if trying again may help; all else is `news->error`. */
bool stage_checkpoint(const struct staging *staging, int after, struct checkpoint_news *news,
                      GError **error);

/* Whether a pattern of stage_out takes the path, or a folder above it. */
bool stage_out_matches(const char *pattern, const char *path);
