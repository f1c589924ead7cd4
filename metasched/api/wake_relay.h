/* The API's two threads for wakes: one sends what handlers have noted, coalesced, and the other
 * listens. Each has its own connection. */
#pragma once

#include "metasched/store/wake.h"

struct wake_relay;

/* `topics` is a set of strings, or NULL when any may have been missed. */
typedef void (*wake_listener)(GHashTable *topics, void *context);

struct wake_relay *wake_relay_start(const char *database, wake_listener listener, void *context);
void wake_relay_stop(struct wake_relay *relay);

/* Sends on what `store` has noted. Call it after the commit, from any thread. */
void wake_relay_post(struct wake_relay *relay, struct store *store);
