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
    char *spool;
    char *runner; /* NULL: the built-in one */
    GStrv shared_folders;
    int64_t max_time_s;      /* 0: the manager's */
    int64_t poll_interval_s; /* 0: the adapter's */
    int64_t kill_grace_s;
    int64_t cache_mib;
    struct rules rules;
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

/* The commented sections of a new file. `values` maps settings' names to their texts. */
char *config_template(const struct config *config, GHashTable *values);
