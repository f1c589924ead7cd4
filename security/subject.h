/* Certificates' subjects as text. The one form that is stored and compared is RFC 2253's, as
 * OpenSSL writes it, with UTF-8 left as it is. */
#pragma once

#include "common/error.h"

#include <openssl/x509.h>

char *subject_format(const X509_NAME *name);

/* From that form, or from the grid's: /DC=org/O=Lab/CN=Ada Lovelace. */
char *subject_normalise(const char *text, GError **error);

/* Whether the grid's form of it matches a pattern with * and ?, in any case. */
bool subject_matches(const X509_NAME *name, const char *pattern);
