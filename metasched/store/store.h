/* A connection to the database. One thread at a time. Every other header of this folder works on
 * one: its calls are whole transactions, and fail with ERR_UNAVAILABLE if the database is away. */
#pragma once

#include "common/autoptr.h"
#include "common/json.h"

struct store;

/* `database` is a URL or a connection string of libpq. Connects to nothing yet. */
struct store *store_new(const char *database, GError **error);
void store_free(struct store *store);
DEFINE_OWNED(store, store_free)

/* Connects, unless the connection still stands. Refuses a schema that is newer than this program
 * with ERR_WRONG_VERSION. A store that listens is disconnected first. */
bool store_connect(struct store *store, GError **error);
void store_disconnect(struct store *store);
