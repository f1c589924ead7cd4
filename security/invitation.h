/* An invitation: one word that says where the centre is, pins its authority and holds a secret.
 *     gridspan-KIND.URLS.FINGERPRINT.SECRET, with commas between the URLs, in unpadded base64url */
#pragma once

#include "common/autoptr.h"
#include "common/error.h"
#include "security/role.h"

enum { INVITATION_SECRET_BYTES = 20, CENTRE_MAX_URLS = 8 };

struct invitation {
    enum member_kind kind;
    GStrv urls;
    char *fingerprint;
    char *secret;
};

char *invitation_format(enum member_kind kind, char *const *urls, const char *fingerprint,
                        const char *secret);

/* White space is passed over, since mail programs break long words. */
struct invitation *invitation_parse(const char *text, GError **error);
void invitation_free(struct invitation *invitation);
DEFINE_OWNED(invitation, invitation_free)

/* A centre's address: https://HOST[:PORT] and no more. */
GUri *centre_url_parse(const char *url, GError **error);

/* Checks a list of them, and drops their final slashes. */
bool centre_urls_check(char **urls, GError **error);
