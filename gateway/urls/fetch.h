/* Bringing the haul's present remote from its server into the job's folder. */
#pragma once

#include "gateway/urls/haul.h"

struct fetch {
    struct haul *haul;
    const struct remote *remote;
    struct link *link;
    int fd; /* the job's copy */

    /* The remote file that the copy is the beginning of: `version`, `certain` and `size`, as in an
     * answer. Empty while there is none. */
    json_t *note;
    int64_t length; /* of the copy */
    bool receiving;
};

/* Goes on from `length` if that is safe. */
bool fetch_rest(struct fetch *fetch, GError **error);

/* Empties the copy. */
bool fetch_discard(struct fetch *fetch, GError **error);

/* Finds room in the spool for a copy of this size. */
bool fetch_reserve(struct fetch *fetch, int64_t size, GError **error);

/* Whether the answer is about the file that a note or a label describes. */
bool fetch_is_same(const json_t *described, const struct answer *answer);
