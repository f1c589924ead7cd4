/* Invitations, tokens and addresses: one word that says where the centre is and pins its authority.
 *     gridspan-KIND.URLS.FINGERPRINT.SECRET, with commas between the URLs, in unpadded base64url
 * KIND is user or site in an invitation, and else token or centre. An address has no secret. */
#pragma once

#include "common/autoptr.h"
#include "common/error.h"
#include "security/role.h"

enum { INVITATION_SECRET_BYTES = 20, TOKEN_SECRET_BYTES = 32, CENTRE_MAX_URLS = 8 };

enum word_kind {
    WORD_USER = MEMBER_USER,
    WORD_SITE = MEMBER_SITE,
    WORD_TOKEN,
    WORD_ADDRESS,
};

struct invitation {
    enum word_kind kind;
    GStrv urls;
    char *fingerprint;
    char *secret; /* NULL in an address */
    char *word;   /* all of it */
};

char *invitation_format(enum word_kind kind, char *const *urls, const char *fingerprint,
                        const char *secret);

/* White space is passed over, since mail programs break long words. */
struct invitation *invitation_parse(const char *text, GError **error);
void invitation_free(struct invitation *invitation);
DEFINE_OWNED(invitation, invitation_free)

/* Checks a list of a centre's URLs, and drops their final slashes. */
bool centre_urls_check(char **urls, GError **error);
