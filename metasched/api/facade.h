/* The certificates that the API presents: the federation's, and to browsers a publicly trusted one
 * from the operator's files. Safe from any thread. */
#pragma once

#include "common/autoptr.h"
#include "metasched/api/centre.h"

#include <gnutls/abstract.h>

/* Both or neither are NULL. */
struct public_files {
    const char *certificate; /* with its chain */
    const char *key;
};

struct facade;

/* Borrows the paths. */
struct facade *facade_new(const struct centre *centre, struct public_files files, GError **error);
void facade_free(struct facade *facade);
DEFINE_OWNED(facade, facade_free)

/* Takes up the files if they have changed and belong together. From one thread, and often. */
void facade_refresh(struct facade *facade);

/* What one connection may be shown. Make it before the handshake, and free it when that is over. */
struct front;

struct front *front_new(struct facade *facade, gnutls_session_t session);
void front_free(struct front *front);
bool front_is_public(const struct front *front);

/* For libmicrohttpd. */
gnutls_certificate_retrieve_function2 front_present;
