/* The sections [queues], [accounts] and [setup] of a user's settings. */
#include "cli/home.h"

#define ANY "*"

static const char *const sections[HOME_KINDS] = {"queues", "accounts"};

static const char *look_up(const struct settings *settings, enum home_kind kind, const char *key)
{
    g_autofree char *name = g_strconcat(sections[kind], ".", key, NULL);

    return settings_text(settings, name);
}

const char *home_map(const struct settings *settings, enum home_kind kind, const char *name)
{
    g_auto(GStrv) names = g_strsplit_set(name, ", ", -1);
    const char *found = NULL;

    for (char **each = names; *each && !found; each++) {
        found = look_up(settings, kind, *each);
        /* PBS and Grid Engine may add a server or a host. */
        if (!found)
            found = look_up(settings, kind, g_strdelimit(*each, "@", '\0'));
    }
    return found ? found : look_up(settings, kind, ANY);
}

void home_map_script(const struct settings *settings, struct script *script)
{
    char **const fields[HOME_KINDS] = {&script->spec->queue, &script->spec->account};

    for (enum home_kind kind = 0; kind < HOME_KINDS; kind++) {
        const struct home_name *home = &script->home[kind];
        const char *mapped = home->name ? home_map(settings, kind, home->name) : NULL;

        if (!mapped)
            continue;
        g_free(*fields[kind]);
        *fields[kind] = g_strdup(mapped);
        g_free(script->notes->pdata[home->note]);
        script->notes->pdata[home->note] = g_strdup_printf(
            kind == HOME_QUEUE ? _("line %d: your settings map the queue %s to %s.")
                               : _("line %d: your settings map the account %s to %s."),
            home->line, home->name, mapped);
    }
}

void home_add_setup(const struct settings *settings, struct spec *spec)
{
    g_auto(GStrv) pairs = settings_section(settings, "setup");
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();

    for (char **pair = pairs; *pair; pair++) {
        *strchr(*pair, '=') = ':';
        g_strv_builder_add(all, *pair);
    }
    for (char **entry = spec->setup; *entry; entry++)
        g_strv_builder_add(all, *entry);
    g_strfreev(spec->setup);
    spec->setup = g_strv_builder_end(all);
}

/* `half` is 0 if the section's keys are the federation's names, and 1 if its values are. */
static bool check_section(const struct settings *settings, const char *section, int half,
                          GError **error)
{
    g_auto(GStrv) pairs = settings_section(settings, section);

    for (char **pair = pairs; *pair; pair++) {
        g_auto(GStrv) halves = g_strsplit(*pair, "=", 2);
        g_autofree char *name = g_strconcat(section, ".", halves[0], NULL);

        if ((half == 1 || !g_str_equal(halves[0], ANY)) && !text_check_name(halves[half], error)) {
            settings_blame(settings, name, error);
            return false;
        }
    }
    return true;
}

bool home_check(const struct settings *settings, GError **error)
{
    return check_section(settings, sections[HOME_QUEUE], 1, error) &&
           check_section(settings, sections[HOME_ACCOUNT], 1, error) &&
           check_section(settings, "setup", 0, error);
}
