/* The settings keep where the certificate is, so its paths are made absolute. */
#include "cli/certificate_login.h"

#include "security/grid_certificate.h"

void certificate_choice_clear(struct certificate_choice *choice)
{
    g_free(choice->certificate);
    g_free(choice->key);
}

bool certificate_is_chosen(const struct certificate_choice *choice)
{
    return choice->grid || choice->certificate || choice->key;
}

static char *absolute(const char *path)
{
    return path ? g_canonicalize_filename(path, NULL) : NULL;
}

struct enrolment *certificate_login(const struct certificate_choice *choice, const char *address,
                                    const struct detour *detour, const char *settings_path,
                                    GError **error)
{
    if (choice->grid ? choice->certificate || choice->key : !choice->certificate) {
        error_set(error, ERR_USAGE, _("give either --grid, or --certificate and perhaps --key"));
        return NULL;
    }
    owned(invitation) word = invitation_parse(address, NULL);

    if (!word || word->kind != WORD_ADDRESS) {
        error_set(error, ERR_USAGE, _("a certificate needs the federation's address"));
        error_hint(error, _("It begins with \"gridspan-centre.\", and an operator can tell it."));
        return NULL;
    }
    g_autofree char *certificate = absolute(choice->certificate);
    g_autofree char *key = absolute(choice->key);

    return membership_present(word, certificate ? certificate : GRID_CERTIFICATE_AUTO, key, detour,
                              settings_path, error);
}
