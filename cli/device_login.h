/* Signing in through an OpenID provider, with a code that the user confirms in any browser. */
#pragma once

#include "common/detour.h"
#include "security/invitation.h"

/* The address of the centre whose portal is at `url`, which needs a publicly trusted certificate.
 */
struct invitation *portal_address(const char *url, GError **error);

/* Returns a token. `provider` may be NULL if the federation has only one. */
struct invitation *device_login(const struct invitation *address, const char *provider,
                                const struct detour *detour, GError **error);
