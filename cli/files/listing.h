/* Which files below the current folder go with a job. Nothing is read but names and sizes, so a
 * folder past the limits is refused quickly. */
#pragma once

#include "cli/notes.h"
#include "common/manifest.h"

/* What is never sent, since it would let a site sign in as the user. */
struct secrets {
    const char *credentials;
    const char *url_credentials;
    const char *folder; /* of the settings; under `grid up` it also holds the whole centre */
};

struct listing {
    GPtrArray *files;   /* relative paths, without repeats */
    GPtrArray *folders; /* those from which nothing is sent */
    int64_t bytes;
};

/* `paths` are relative and clean, and "" is the current folder. They are sent even if they are
 * hidden, ignored or symlinks to elsewhere; what lies below them is not. */
struct listing *listing_make(char *const *paths, const struct secrets *secrets, struct notes *notes,
                             GError **error);
void listing_free(struct listing *listing);
DEFINE_OWNED(listing, listing_free)
