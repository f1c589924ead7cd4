/* A user's certificate from an outside authority, or a proxy of it, where grid tools keep them. */
#pragma once

#include "common/error.h"

#include <stdint.h>

/* In place of a path: $X509_USER_PROXY, /tmp/x509up_uUID, $X509_USER_CERT with $X509_USER_KEY, or
 * usercert.pem with userkey.pem in ~/.globus. */
#define GRID_CERTIFICATE_AUTO "auto"

/* The chain and its key, decrypted, as PEM. `key_path` is NULL if the key is in the same file. For
 * an encrypted key it asks at the terminal, once in a process. */
char *grid_certificate_load(const char *path, const char *key_path, GError **error);

/* When the file that would be loaded was written, in nanoseconds; or 0. */
int64_t grid_certificate_written_at(const char *path);
