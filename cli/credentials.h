/* Where a user keeps what opens their URLs: a file beside their settings, the variables of AWS's
 * tools, and ssh's known hosts. docs/transfers.md describes them. */
#pragma once

#include "common/remote.h"

struct credentials;

/* $GRID_CREDENTIALS, or the usual file. */
char *credentials_path(void);

/* Reads nothing until it is first asked. */
struct credentials *credentials_new(void);
void credentials_free(struct credentials *credentials);

/* Fills in the details that the remote's URL did not give. */
bool credentials_apply(struct credentials *credentials, struct remote *remote, GError **error);
