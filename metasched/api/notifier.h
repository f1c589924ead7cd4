/* The API's two threads for wakes: one sends what handlers have noted, coalesced, and the other
 * listens. Each has its own connection. */
#pragma once

#include "metasched/store/wake.h"

struct notifier;

/* `topics` is a set of strings, or NULL when any may have been missed. */
typedef void (*wake_listener)(GHashTable *topics, void *context);

struct notifier *notifier_start(const char *database, wake_listener listener, void *context);
void notifier_stop(struct notifier *notifier);

/* Sends on what `store` has noted. Call it after the commit, from any thread. */
void notifier_post(struct notifier *notifier, struct store *store);
