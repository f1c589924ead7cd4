/* Only the centre talks to the provider, so the client's secret stays there. */
#include "cli/device_login.h"

#include "cli/client.h"
#include "common/command.h"
#include "security/web.h"

enum { PORTAL_PATIENCE_S = 15, SLOW_DOWN_S = 5 };

static struct invitation *read_word(const char *text, GError **error)
{
    return invitation_parse(text ? text : "", error);
}

struct invitation *portal_address(const char *url, GError **error)
{
    g_autofree char *origin = g_strndup(url, strcspn(url, "#"));
    g_autoptr(GUri) uri = centre_url_parse(origin, error);

    if (!uri)
        return NULL;
    g_autofree char *path =
        g_strconcat(origin, g_str_has_suffix(origin, "/") ? "" : "/", "v1/providers", NULL);
    owned(web) web = web_new(
        NULL, (struct patience){g_get_monotonic_time() + PORTAL_PATIENCE_S * G_TIME_SPAN_SECOND});
    g_autoptr(json_t) reply = web_send(web, &(struct web_request){path}, error);
    owned(invitation) address = read_word(json_get_text(reply, "address"), NULL);

    if (address && address->kind == WORD_ADDRESS)
        return g_steal_pointer(&address);
    if (reply)
        error_set(error, ERR_UNREACHABLE, _("%s is not a federation's portal"), origin);
    error_recode(error, ERR_UNREACHABLE);
    error_hint(error, _("Without a publicly trusted certificate there, ask an operator for the "
                        "address that begins with \"gridspan-centre\"."));
    return NULL;
}

static char *only_provider(struct http *http, GError **error)
{
    g_autoptr(json_t) reply = http_json(http, "GET", "/v1/providers", NULL, REPEAT_SAFE, error);
    const json_t *providers = json_object_get(reply, "providers");
    g_autoptr(GString) names = g_string_new(NULL);

    for (size_t i = 0; i < json_array_size(providers); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "",
                               json_get_text(json_array_get(providers, i), "name"));
    if (json_array_size(providers) == 1)
        return g_strdup(names->str);
    if (names->len > 0) {
        error_set(error, ERR_USAGE, _("choose a provider with --provider: %s"), names->str);
    } else if (reply) {
        error_set(error, ERR_UNSUPPORTED, _("this federation has no provider to sign in with"));
        error_hint(error, _("Ask an operator for an invitation."));
    }
    return NULL;
}

/* The code stays good through an outage of the centre or the provider. */
static struct invitation *await_token(struct http *http, const char *provider, const json_t *codes,
                                      GError **error)
{
    g_autofree char *path = route("providers", provider, "token");
    g_autoptr(json_t) body = json_pack("{s:s}", "device_code", json_get_text(codes, "device_code"));
    const int64_t until =
        g_get_monotonic_time() + json_get_int(codes, "lifetime_s") * G_TIME_SPAN_SECOND;
    bool noted = false;

    for (int64_t pause_s = json_get_int(codes, "interval_s"); g_get_monotonic_time() < until;) {
        g_autoptr(GError) failure = NULL;

        g_usleep((gulong)(pause_s * G_TIME_SPAN_SECOND));
        g_autoptr(json_t) reply = http_json(http, "POST", path, body, REPEAT_SAFE, &failure);

        if (json_object_get(reply, "token"))
            return read_word(json_get_text(json_object_get(reply, "token"), "token"), error);
        if (failure && !error_is_transient(failure) && error_code(failure) != ERR_PROVIDER_FAILED) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
        if (failure && !noted)
            print_note(_("%s; trying again"), failure->message);
        noted |= failure != NULL;
        if (failure || g_strcmp0(json_get_text(reply, "state"), "slow_down") == 0)
            pause_s += SLOW_DOWN_S;
    }
    error_set(error, ERR_TIMED_OUT, _("the code was not confirmed in time"));
    return NULL;
}

struct invitation *device_login(const struct invitation *address, const char *provider,
                                const struct detour *detour, GError **error)
{
    owned(http) http = membership_approach(address, detour, error);

    if (!http)
        return NULL;
    g_autofree char *name = provider ? g_strdup(provider) : only_provider(http, error);
    g_autofree char *path = name ? route("providers", name, "device") : NULL;
    g_autoptr(json_t) codes = path ? http_json(http, "POST", path, NULL, REPEAT_SAFE, error) : NULL;

    if (!codes)
        return NULL;
    print_note(_("in any browser, open %s and confirm the code %s"), json_get_text(codes, "url"),
               json_get_text(codes, "user_code"));
    return await_token(http, name, codes, error);
}
