/* Reading an outside authority from files, or from a folder like /etc/grid-security/certificates.
 */
#pragma once

#include "common/autoptr.h"
#include "common/json.h"

struct ca_files {
    json_t *certificates; /* as the API takes them, like the next */
    json_t *crls;
    GPtrArray *crl_sources; /* the file of each */
};

/* A file is PEM with any number of certificates and lists, DER with one, or a signing policy. */
struct ca_files *ca_files_read(char *const *paths, GError **error);
void ca_files_free(struct ca_files *files);
DEFINE_OWNED(ca_files, ca_files_free)
