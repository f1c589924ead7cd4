/* All that the database holds, as a sequence of frames. The first is a JSON header. Each table then
 * has frames with its rows in the binary format of COPY, and an empty one. */
#pragma once

#include "metasched/store/store.h"

struct frame_sink {
    bool (*write)(void *context, const void *data, size_t size, GError **error);
    void *context;
};

struct frame_source {
    GBytes *(*read)(void *context, GError **error);
    bool (*finish)(void *context, GError **error); /* proves that all was as written */
    void *context;
};

/* Of one moment, which it returns, and without holding anyone up. */
bool backup_write(struct store *store, const struct frame_sink *sink, int64_t *made_at,
                  GError **error);
bool backup_note(struct store *store, int64_t made_at, GError **error);

/* Fills a database that has no federation, and begins a recovery; all or nothing. */
bool backup_restore(struct store *store, const struct frame_source *source, GError **error);
