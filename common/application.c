/* Checking and matching the names of applications. */
#include "common/application.h"

static bool is_word(const char *text, const char *letters)
{
    return g_ascii_isalnum(*text) && !text[strspn(text, letters)] &&
           strlen(text) <= NAME_MAX_LENGTH;
}

bool application_check_name(const char *name, GError **error)
{
    if (is_word(name, G_CSET_a_2_z G_CSET_DIGITS "-_"))
        return true;
    error_set(error, ERR_INVALID_INPUT, _("\"%.100s\" is not an application's name"), name);
    error_hint(error, _("Use up to %d lower-case letters, digits, - and _."), NAME_MAX_LENGTH);
    return false;
}

bool application_check_version(const char *version, GError **error)
{
    return is_word(version, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.") ||
           fail(error, ERR_INVALID_INPUT, _("\"%.100s\" is not a version, such as 2.20 or 2024-R1"),
                version);
}

bool application_check_label(const char *label, GError **error)
{
    const char *slash = strchr(label, '/');
    g_autofree char *name = g_strndup(label, strcspn(label, "/"));

    return application_check_name(name, error) &&
           (!slash || application_check_version(slash + 1, error));
}

bool application_covers(const char *entry, const char *label)
{
    const size_t length = strlen(entry);

    return strncmp(entry, label, length) == 0 && (!label[length] || label[length] == '/');
}

bool application_is_among(char *const *entries, const char *label)
{
    for (; entries && *entries; entries++)
        if (application_covers(*entries, label))
            return true;
    return false;
}
