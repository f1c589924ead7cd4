/* Reading an outside authority from files, or from a folder like /etc/grid-security/certificates.
 */
#pragma once

#include "common/autoptr.h"
#include "common/json.h"

struct ca_files {
    json_t *certificates; /* as the API takes them, like the next */
    json_t *crls;
    GPtrArray *crl_sources; /* the file of each */
    int unread;             /* files that were passed over, each with a note */
};

/* For lists alone, one bad file in a folder does not keep the others from being read. */
enum ca_need { CA_EVERYTHING, CA_LISTS };

/* A file is PEM with any number of certificates and lists, DER with one, or a signing policy. */
struct ca_files *ca_files_read(char *const *paths, enum ca_need need, GError **error);
void ca_files_free(struct ca_files *files);
DEFINE_OWNED(ca_files, ca_files_free)
