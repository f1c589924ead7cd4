/* A target is judged when it is added, and again at each try, so a narrowed list holds at once. */
#include "metasched/notifications/targets.h"

#include "common/notify.h"
#include "common/text.h"

#define WEBHOOK_SCHEME "https"

static bool check_list(const char *key, enum url_list kind, const char *text, GError **error)
{
    g_auto(GStrv) items = NULL;

    if (!*text || url_rules_parse(kind, text, &items, error))
        return true;
    g_prefix_error(error, _("cannot set %s: "), key);
    return false;
}

bool targets_check_settings(const struct notify_settings *settings, GError **error)
{
    if (strpbrk(settings->mail_domains, ":@"))
        return fail(error, ERR_INVALID_INPUT,
                    _("notify.mail_domains takes domains, such as example.org or *.example.org"));
    return check_list("notify.mail_domains", URL_HOSTS, settings->mail_domains, error) &&
           check_list("notify.webhook_hosts", URL_HOSTS, settings->webhook_hosts, error) &&
           check_list("notify.webhook_networks", URL_NETWORKS, settings->webhook_networks, error);
}

static char *webhook_parse(const char *text, GError **error)
{
    if (g_strcmp0(g_uri_peek_scheme(text), WEBHOOK_SCHEME) != 0) {
        error_set(error, ERR_INVALID_INPUT, _("a webhook's URL must begin with https://"));
        return NULL;
    }
    owned(url) url = url_parse(text, error);

    if (!url)
        return NULL;
    g_autofree char *place = url_public(url);
    g_autofree char *whole = g_strjoin("?", place, url->query, NULL);

    if (url->user || url->password) {
        error_set(error, ERR_INVALID_INPUT, _("a webhook's URL cannot hold a login"));
        error_hint(error, _("Each call is signed, so the receiver can tell who has made it."));
    } else if (strlen(whole) > TARGET_MAX_BYTES) {
        error_set(error, ERR_TOO_LARGE, _("a URL can have at most %d bytes"), TARGET_MAX_BYTES);
    } else {
        return g_steal_pointer(&whole);
    }
    return NULL;
}

char *target_parse(const char *text, enum channel *channel, GError **error)
{
    *channel = url_begins(text) ? CHANNEL_WEBHOOK : CHANNEL_MAIL;
    return *channel == CHANNEL_WEBHOOK ? webhook_parse(text, error)
                                       : mail_address_parse(text, error);
}

struct url_rules webhook_rules(const struct notify_settings *settings)
{
    return (struct url_rules){.schemes = g_strsplit(WEBHOOK_SCHEME, ",", -1),
                              .hosts = g_strsplit(settings->webhook_hosts, ",", -1),
                              .networks = g_strsplit(settings->webhook_networks, ",", -1)};
}

static bool check_webhook(const struct notify_settings *settings, const char *target,
                          GError **error)
{
    struct url_rules rules = webhook_rules(settings);
    g_autofree char *refusal = url_rules_refusal(&rules, target);
    g_autofree char *origin = target_public(CHANNEL_WEBHOOK, target);

    url_rules_clear(&rules);
    if (*settings->webhook_hosts && !refusal)
        return true;
    error_set(error, ERR_FORBIDDEN, _("the federation calls no webhooks at %s"), origin);
    error_hint(error, _("An operator can list the host in notify.webhook_hosts, and an address "
                        "that is not public in notify.webhook_networks too."));
    return false;
}

static bool check_mail(const struct notify_settings *settings, const char *address, GError **error)
{
    g_auto(GStrv) patterns = g_strsplit(settings->mail_domains, ",", -1);
    const char *domain = strchr(address, '@') + 1;

    for (char **pattern = patterns; *pattern; pattern++)
        if (g_pattern_match_simple(*pattern, domain))
            return true;
    error_set(error, ERR_FORBIDDEN, _("the federation sends no mail to %s"), domain);
    if (*patterns)
        error_detail(error, _("It sends mail to: %s."), settings->mail_domains);
    error_hint(error, _("An operator can list the domain in notify.mail_domains."));
    return false;
}

bool target_check_allowed(const struct notify_settings *settings, enum channel channel,
                          const char *target, GError **error)
{
    return (channel == CHANNEL_MAIL ? check_mail : check_webhook)(settings, target, error);
}

char *target_public(enum channel channel, const char *target)
{
    owned(url) url = channel == CHANNEL_WEBHOOK ? url_parse(target, NULL) : NULL;

    return url ? url_origin(url) : g_strdup(target);
}
