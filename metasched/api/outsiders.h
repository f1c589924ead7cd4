/* The gate's part for certificates that are not the federation's. */
#pragma once

#include "metasched/api/call.h"

/* One process's copy of the outside authorities. Safe from any thread. */
struct trust_copy;

struct trust_copy *trust_copy_new(void);
void trust_copy_free(struct trust_copy *copy);

/* From the headers alone: makes the call's chain its credential, unless that has expired. */
bool outsider_take(struct call *call, GError **error);

/* Verifies the chain, and sets the caller by an operator's rule. */
bool outsider_identify(struct call *call, GError **error);

/* Verifies the certificate that a pass came of, and sets `cause` if it is no longer good. Fails
 * only if the database does. */
bool outsider_review(const struct call *call, const struct pass *pass, char **cause,
                     GError **error);
