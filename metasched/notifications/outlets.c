/* A fault in these settings stops the API at its start, and not the first mail days later. */
#include "metasched/notifications/outlets.h"

#include "common/notify.h"

#include <unistd.h>

void outlets_clear(struct outlets *outlets)
{
    g_free(outlets->mail_server);
    g_free(outlets->mail_from);
    g_free(outlets->mail_user);
    g_free(outlets->mail_password);
    g_free(outlets->mail_ca_file);
    g_free(outlets->webhook_ca_file);
    *outlets = (struct outlets){0};
}

static bool refuse(const struct settings *settings, const char *name, const char *cause,
                   GError **error)
{
    error_set(error, ERR_INVALID_SETTINGS, "%s", cause);
    settings_blame(settings, name, error);
    return false;
}

static bool read_file_name(const struct settings *settings, const char *name, char **path,
                           GError **error)
{
    *path = settings_path(settings, name);
    if (!*path || access(*path, R_OK) == 0)
        return true;
    error_set_errno(error, _("cannot read \"%s\""), *path);
    settings_blame(settings, name, error);
    return false;
}

static bool read_security(const struct settings *settings, struct outlets *outlets, GError **error)
{
    const char *tls = settings_text(settings, "mail.tls");

    outlets->mail_in_clear = tls && g_ascii_strcasecmp(tls, "no") == 0;
    outlets->mail_user = g_strdup(settings_text(settings, "mail.user"));
    outlets->mail_password = g_strdup(settings_text(settings, "mail.password"));
    if (tls && !outlets->mail_in_clear && g_ascii_strcasecmp(tls, "yes") != 0)
        return refuse(settings, "mail.tls", _("it must be yes or no"), error);
    if (!outlets->mail_user != !outlets->mail_password)
        return refuse(settings, outlets->mail_user ? "mail.password" : "mail.user",
                      _("a login needs both a user and a password"), error);
    if (outlets->mail_in_clear && outlets->mail_user)
        return refuse(settings, "mail.tls", _("a password is never sent without TLS"), error);
    return read_file_name(settings, "mail.ca_file", &outlets->mail_ca_file, error);
}

static bool read_mail(const struct settings *settings, struct outlets *outlets, GError **error)
{
    const char *server = settings_text(settings, "mail.server");
    const char *from = settings_text(settings, "mail.from");

    if (!server && !from && !settings_text(settings, "mail.user"))
        return true;
    if (!server || !g_regex_match_simple("^smtps?://([\\w.-]+|\\[[0-9a-f:]+\\])(:[0-9]{1,5})?/?$",
                                         server, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return refuse(settings, "mail.server",
                      _("write smtp://HOST:PORT for STARTTLS, or smtps://HOST:PORT for TLS"),
                      error);
    if (!from)
        return refuse(settings, "mail.from", _("the setting is missing"), error);
    outlets->mail_server = g_strndup(server, strlen(server) - g_str_has_suffix(server, "/"));
    outlets->mail_from = mail_address_parse(from, error);
    if (!outlets->mail_from)
        settings_blame(settings, "mail.from", error);
    return outlets->mail_from && read_security(settings, outlets, error);
}

bool outlets_read(const struct settings *settings, struct outlets *outlets, GError **error)
{
    return read_mail(settings, outlets, error) &&
           read_file_name(settings, "webhooks.ca_file", &outlets->webhook_ca_file, error);
}
