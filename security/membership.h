/* A user's or site's side of trust: joining, signing in, and renewing the certificate.
 *
 * A settings file has a [federation] section that names the centre and two files, which are
 * called after it: client.conf has client.pem (key and certificate, or a token) and
 * client.authority.pem. */
#pragma once

#include "common/http.h"
#include "common/settings.h"
#include "security/invitation.h"

/* For the `known` list of settings_load(). */
#define MEMBERSHIP_SETTINGS                                                                        \
    "federation.url", "federation.authority", "federation.credentials", "federation.via",          \
        "federation.proxy"

struct enrolment {
    char *name;     /* of the user or site */
    char *settings; /* the [federation] section, for the caller to write to `settings_path` */
};

void enrolment_free(struct enrolment *enrolment);
DEFINE_OWNED(enrolment, enrolment_free)

/* Makes a key, redeems the invitation `text` and writes the two files beside `settings_path`. If it
 * fails, the same invitation can be tried again from the same place. The detour goes into the
 * settings; for a site, so does a proxy from the environment, which cron would not set. */
struct enrolment *membership_join(const char *text, enum member_kind kind,
                                  const struct detour *detour, const char *settings_path,
                                  GError **error);

/* A client without credentials, which trusts only the authority that `word` pins. */
struct http *membership_approach(const struct invitation *word, const struct detour *detour,
                                 GError **error);

/* As membership_join(), with a token that the centre accepts in place of a key. */
struct enrolment *membership_adopt(const struct invitation *token, const struct detour *detour,
                                   const char *settings_path, GError **error);

/* As membership_join(), with an outside certificate that stays where it is. The paths are absolute,
 * and as grid_certificate_load() takes them. */
struct enrolment *membership_present(const struct invitation *address, const char *certificate,
                                     const char *key, const struct detour *detour,
                                     const char *settings_path, GError **error);

/* Redeems an invitation for the member that `settings` signed in, which stay as they are. Refuses
 * one for another member or federation, and does not spend it. Returns the member's name. */
char *membership_rejoin(const char *text, enum member_kind kind, const struct settings *settings,
                        GError **error);

/* A client that signs in with the credentials as they are now. Sends nothing. */
struct http *membership_connect(const struct settings *settings, GError **error);

/* The same with a token in their place. Refuses one of another federation. */
struct http *membership_connect_as(const struct settings *settings, const struct invitation *token,
                                   GError **error);

/* It changes when an outside certificate or its proxy is replaced. 0 for other credentials. */
int64_t membership_outside_version(const struct settings *settings);

/* Replaces the credentials if half their life has passed, else sends nothing. After `*renewed`,
 * connect again; the old certificate stays good until it expires. */
bool membership_renew(const struct settings *settings, bool *renewed, GError **error);

/* Sends nothing if `stamp`, from http_stamp(), is NULL or known. Otherwise takes over the centre's
 * URLs and authorities, and renews a certificate of a replaced one. After `*changed`, connect
 * again. */
bool membership_follow(const struct settings *settings, const char *stamp, bool *changed,
                       GError **error);

/* Has later connections try this URL first, if the files can be written. */
void membership_prefer(const struct settings *settings, const char *url);
