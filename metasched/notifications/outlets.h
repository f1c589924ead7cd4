/* How this machine sends: the sections [mail] and [webhooks] of centre.conf. They are no live
 * settings, since those are shown, logged and backed up, and these hold a password. */
#pragma once

#include "common/settings.h"

#define OUTLET_SETTINGS                                                                            \
    "mail.server", "mail.from", "mail.user", "mail.password", "mail.tls", "mail.ca_file",          \
        "webhooks.ca_file"

/* Zeros are a machine without a mail server. Any text may be NULL. */
struct outlets {
    char *mail_server; /* smtp://HOST:PORT or smtps://HOST:PORT */
    char *mail_from;
    char *mail_user;
    char *mail_password;
    bool mail_in_clear;
    char *mail_ca_file; /* in place of the system's authorities, like the next */
    char *webhook_ca_file;
};

/* Clear them afterwards, also on failure. */
bool outlets_read(const struct settings *settings, struct outlets *outlets, GError **error);
void outlets_clear(struct outlets *outlets);
