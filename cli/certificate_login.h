/* The part of `grid login` for outside certificates. */
#pragma once

#include "security/membership.h"

struct certificate_choice {
    gboolean grid;
    char *certificate;
    char *key;
};

void certificate_choice_clear(struct certificate_choice *choice);
#define auto_certificate_choice                                                                    \
    __attribute__((cleanup(certificate_choice_clear))) struct certificate_choice

/* Three entries of a table of options. */
/* clang-format off */
#define CERTIFICATE_OPTIONS(choice)                                                                \
    {"grid", 0, 0, G_OPTION_ARG_NONE, &(choice).grid,                                              \
     N_("Use your grid proxy or certificate, wherever grid tools would find it")},                 \
    {"certificate", 0, 0, G_OPTION_ARG_FILENAME, &(choice).certificate,                            \
     N_("Use this certificate of an outside authority, or this proxy"), "FILE"},                   \
    {"key", 0, 0, G_OPTION_ARG_FILENAME, &(choice).key,                                            \
     N_("That certificate's key, if it has a file of its own"), "FILE"}
/* clang-format on */

bool certificate_is_chosen(const struct certificate_choice *choice);

/* `address` is the federation's, as typed. */
struct enrolment *certificate_login(const struct certificate_choice *choice, const char *address,
                                    const struct detour *detour, const char *settings_path,
                                    GError **error);
