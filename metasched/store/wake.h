/* Waking other processes with NOTIFY. A wake only says "look again", so a spurious one is harmless
 * and a lost one is made up for by a slow poll. They are noted during a transaction and sent after
 * it, because a NOTIFY inside one serialises all commits. */
#pragma once

#include "metasched/store/store.h"

enum topic_kind {
    TOPIC_SCHEDULER = 'q',
    TOPIC_SITE = 's',
    TOPIC_JOB = 'j',
    TOPIC_ANSWER = 'a',
    TOPIC_RESERVATION = 'r',
    TOPIC_NOTIFICATION = 'n', /* the outcome of a test, which a request awaits */
};

struct topic {
    char text[24];
};

struct topic topic_of(enum topic_kind kind, int64_t id);

void wake_note(struct store *store, enum topic_kind kind, int64_t id);

/* Moves what `from` has noted to `to`, a set of strings, and says whether there was any. */
bool wakes_take(struct store *from, GHashTable *to);
GHashTable *wakes_new(void);

bool wakes_send(struct store *store, GHashTable *wakes, GError **error);

enum listener { LISTENER_API, LISTENER_SCHEDULER };

bool wakes_listen(struct store *store, enum listener listener, GError **error);

/* Waits until a wake comes, `other` is readable or the time is up. Adds the topics to `heard`. */
bool wakes_wait(struct store *store, int other, int timeout_ms, GHashTable *heard, GError **error);
