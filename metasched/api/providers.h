/* What the routes about OpenID providers share. */
#pragma once

#include "metasched/api/call.h"
#include "security/oidc.h"

/* `fields` are a provider's in the store or the API, and must outlast the result. */
struct oidc *provider_open(const json_t *fields, struct patience patience, GError **error);

/* Adds "sign_in_url" and "redirect_uri" to each provider in a list. */
bool providers_locate(const struct call *call, json_t *providers, GError **error);
