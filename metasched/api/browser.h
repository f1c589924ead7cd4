/* What browsers need: cookies, a defence against other sites' pages, and the portal's address. */
#pragma once

#include "common/tunables.h"
#include "metasched/api/call.h"

enum cookie { COOKIE_SESSION, COOKIE_SIGN_IN };

/* NULL if the request has none. */
char *browser_cookie(const struct call *call, enum cookie cookie);

/* A lifetime of 0 removes it. */
void browser_set_cookie(struct call *call, enum cookie cookie, const char *value,
                        int64_t lifetime_s);

/* Refuses a request that a browser says another origin has made. */
bool browser_check_origin(struct call *call, GError **error);

/* Refuses one without the portal's header, which no other origin can add: nothing here answers a
 * browser that asks for leave to. */
bool browser_check_portal(struct call *call, GError **error);

void browser_redirect(struct call *call, const char *url);

/* Adds the headers that every reply has, unless its handler has set them. */
void browser_guard_reply(struct call *call);

/* Without a final slash. Borrowed from either. */
const char *portal_url(const struct centre *centre, const struct tunables *settings);
