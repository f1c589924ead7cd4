/* The centre as a client of an OpenID provider. Each function blocks for as long as the provider
 * takes. ERR_UNAUTHENTICATED is a refused sign-in, with its true cause, and ERR_PROVIDER_FAILED a
 * provider that is away, faulty, or not set up for this client. */
#pragma once

#include "security/web.h"

struct provider {
    const char *issuer;
    const char *client_id;
    const char *client_secret; /* may be NULL, like the next two */
    const char *scopes;
    const char *authorities;
};

struct oidc;

/* Discovers the provider's endpoints. Borrows the texts of `provider`. */
struct oidc *oidc_open(const struct provider *provider, struct patience patience, GError **error);
void oidc_free(struct oidc *oidc);
DEFINE_OWNED(oidc, oidc_free)

bool oidc_check_keys(struct oidc *oidc, GError **error);

/* A browser's sign-in. Its state, nonce and PKCE verifier all follow from a secret that only that
 * browser holds, so the centre stores nothing for one that never comes back. */
struct browser_flow {
    const char *secret;
    const char *redirect_uri;
};

char *oidc_state(const struct browser_flow *flow);
char *oidc_authorization_url(const struct oidc *oidc, const struct browser_flow *flow,
                             GError **error);

/* Returns the claims. An email address is among them only if the provider has verified it. */
json_t *oidc_redeem_code(struct oidc *oidc, const struct browser_flow *flow, const char *code,
                         GError **error);

/* Returns {"device_code", "user_code", "url", "lifetime_s", "interval_s"}. */
json_t *oidc_begin_device(struct oidc *oidc, GError **error);

/* Asks once. Returns {"state": "pending" or "slow_down"}, or {"claims"}. */
json_t *oidc_poll_device(struct oidc *oidc, const char *device_code, GError **error);
