/* API tokens. None may do more, or last longer, than what its maker signed in with. */
#include "common/log.h"
#include "common/units.h"
#include "metasched/api/handlers.h"
#include "metasched/api/minting.h"
#include "metasched/store/live_settings.h"
#include "metasched/store/members.h"

enum { USUAL_LIFETIME_S = 30 * 24 * 3600 };

/* Only the scopes submit and admin get here. */
static bool check_scope(const struct call *call, enum scope scope, GError **error)
{
    if (call->caller.is_operator || !scope_is_for_operators(scope))
        return true;
    error_set(error, ERR_FORBIDDEN, _("only operators may make a token with the scope %s"),
              scope_names[scope]);
    error_detail(error, _("This sign-in of \"%s\" has the scope %s."), call->caller.name,
                 scope_names[call->credential.scope]);
    return false;
}

static bool check_lifetime(const struct call *call, int64_t lifetime_s, int64_t most_s,
                           GError **error)
{
    const int64_t ends_by = call->credential.heritage.ends_by;
    const int64_t left_s = ends_by ? MAX(ends_by - time_now(), 0) / 1000 : INT64_MAX;
    g_autofree char *limit = format_duration(MIN(left_s, most_s));

    if (lifetime_s <= MIN(left_s, most_s))
        return true;
    error_set(error, ERR_FORBIDDEN, _("the token may last at most %s"), limit);
    if (left_s < most_s)
        error_detail(error, _("It cannot outlive what you are signed in with."));
    else
        error_hint(error, _("An operator can raise security.max_token_lifetime."));
    return false;
}

bool add_token(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);
    struct new_pass token = {.user = &call->caller, .ancestry = call->credential.heritage};
    struct tunables settings;

    reader_require(&in, "name");
    token.name = reader_text(&in, "name", SIZE_MAX);
    token.scope = reader_enum(&in, "scope", scope_names, SCOPE_READ);
    token.lifetime_s = reader_int(&in, "lifetime_s", 1, DURATION_MAX_S, 0);
    if (!reader_end(&in, UNKNOWN_REFUSED) || !text_check_name(token.name, error) ||
        !check_scope(call, token.scope, error) ||
        !live_settings_load(call->store, &settings, error) ||
        !check_lifetime(call, token.lifetime_s, settings.max_token_lifetime_s, error))
        return false;
    if (!token.lifetime_s)
        token.lifetime_s = MIN(USUAL_LIFETIME_S, settings.max_token_lifetime_s);
    if (!reply(call, mint_token(call, token, error)))
        return false;
    log_info(NULL, NULL, "%s made the token %s, with the scope %s", call->caller.name, token.name,
             scope_names[token.scope]);
    return true;
}

static bool find_owner(const struct call *call, struct member *owner, GError **error)
{
    const char *name = query_text(call, "user");

    *owner = call->caller;
    if (!name || g_str_equal(name, owner->name))
        return true;
    if (!call->caller.is_operator)
        return fail(error, ERR_FORBIDDEN, _("only operators may see or remove another's tokens"));
    return member_find(call->store, MEMBER_USER, name, owner, error);
}

bool list_tokens(struct call *call, GError **error)
{
    struct member owner;

    return find_owner(call, &owner, error) &&
           reply_field(call, "tokens", tokens_list(call->store, &owner, error));
}

bool remove_token(struct call *call, GError **error)
{
    struct member owner;

    return find_owner(call, &owner, error) &&
           token_remove(call->store, &owner, call->parameter, error) && reply_done(call);
}
