/* One-time links, and the browser sessions that they become. */
#include "common/units.h"
#include "metasched/api/browser.h"
#include "metasched/api/gate.h"
#include "metasched/api/handlers.h"
#include "metasched/api/minting.h"
#include "metasched/store/live_settings.h"

enum { LINK_LIFETIME_S = 600, LINK_MAX_BYTES = 1000 };

/* The secret stands after the #, which a browser tells no server, proxy or link preview. */
bool add_link(struct call *call, GError **error)
{
    auto_secret secret = secret_new();
    struct tunables settings;
    const struct new_pass link = {PASS_LINK,
                                  &call->caller,
                                  secret.hash,
                                  .scope = call->credential.scope,
                                  .lifetime_s = LINK_LIFETIME_S,
                                  .ancestry = call->credential.heritage};
    g_autoptr(json_t) made = live_settings_load(call->store, &settings, error)
                                 ? pass_add(call->store, &link, error)
                                 : NULL;

    return made && reply(call, json_pack("{s:s++, s:O}", "url", portal_url(call->centre, &settings),
                                         "/#/sign-in/", secret.text, "expires_at",
                                         json_object_get(made, "expires_at")));
}

/* Another site could otherwise sign its visitors in as a user of its choice. */
bool begin_session(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);

    reader_require(&in, "link");
    const char *link = reader_text(&in, "link", LINK_MAX_BYTES);
    struct tunables settings;
    struct pass session;

    if (!reader_end(&in, UNKNOWN_REFUSED) || !browser_check_origin(call, error) ||
        !browser_check_portal(call, error) || !live_settings_load(call->store, &settings, error))
        return false;
    g_autofree char *link_hash = secret_hash(link);
    auto_secret secret = secret_new();

    if (!link_redeem(call->store, link_hash, secret.hash, settings.session_lifetime_s, &session,
                     error) ||
        !gate_check_pass(call, PASS_LINK, &session, error))
        return false;
    browser_set_cookie(call, COOKIE_SESSION, secret.text,
                       MAX((session.expires_at - time_now()) / 1000, 1));
    return reply(call, json_pack("{s:s, s:o}", "name", session.user.name, "expires_at",
                                 json_from_time(session.expires_at)));
}

bool end_session(struct call *call, GError **error)
{
    if (call->credential.kind != CREDENTIAL_SESSION)
        return reply_done(call);
    if (!pass_remove(call->store, call->credential.heritage.pass, error))
        return false;
    browser_set_cookie(call, COOKIE_SESSION, "", 0);
    return reply_done(call);
}

bool end_all_sessions(struct call *call, GError **error)
{
    return sessions_remove(call->store, &call->caller, error) && reply_done(call);
}
