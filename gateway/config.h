/* gateway.conf: what the site's admin chose. docs/sites.md describes each setting. */
#pragma once

#include "adapters/adapter.h"
#include "common/settings.h"
#include "gateway/rules.h"

struct config {
    char *dir;             /* the gateway's folder, absolute */
    struct settings *file; /* NULL while joining */

    const struct adapter *adapter;
    struct manager_settings manager;
    GStrv environment;
    GStrv setup; /* shell lines that run before every job */
    char *spool;
    char *runner;         /* NULL: the built-in one */
    char *account_helper; /* NULL: jobs run under the gateway's account */
    int64_t cache_mib;
    int64_t url_cache_mib;
    bool native_reservations;
    struct rules *rules; /* NULL once a running gateway has taken them */
};

/* The defaults, for the `local` adapter. */
struct config *config_new(const char *dir);
struct config *config_load(const char *dir, GError **error);
void config_free(struct config *config);
DEFINE_OWNED(config, config_free)

/* Takes the text of a setting such as "local.cpus". "site.adapter" must come first. */
bool config_set(struct config *config, const char *name, const char *text, GError **error);

/* Takes NAME=VALUE for the [environment] section. */
bool config_add_variable(struct config *config, const char *variable, GError **error);

/* The names of the settings that differ and are not among the rules, so need a restart. */
GStrv config_differences(const struct config *running, const struct config *read);

/* The commented sections of a new file. `values` maps settings' names to their texts. */
char *config_template(const struct config *config, GHashTable *values);
