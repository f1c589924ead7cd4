/* How applications are named: NAME/VERSION, or NAME alone for any version or the default one. */
#pragma once

#include "common/text.h"

enum {
    APPLICATION_MAX_LABEL = 2 * NAME_MAX_LENGTH + 1,
    TEMPLATE_MAX_BYTES = 64 * 1024,
};

/* Lower-case letters, digits, - and _. It has no dot, which parts it from a site's settings. */
bool application_check_name(const char *name, GError **error);
bool application_check_version(const char *version, GError **error);
bool application_check_label(const char *label, GError **error);

/* Whether a site's `entry` stands for the version that `label` names. */
bool application_covers(const char *entry, const char *label);

/* The same for any of `entries`, which may be NULL. */
bool application_is_among(char *const *entries, const char *label);
