/* Reading the settings and the map of accounts again. A file with any fault is refused whole, and
 * the rules stay. */
#include "gateway/gateway.h"

static void take_rules(struct gateway *gateway, struct config *config)
{
    g_clear_pointer(&gateway->rules, rules_free);
    gateway->rules = g_steal_pointer(&config->rules);
    account_set_budget(gateway->account, gateway->rules->calls_per_minute);
}

static void remember_file(struct gateway *gateway)
{
    g_free(gateway->settings_digest);
    gateway->settings_digest = folder_settings_digest(gateway->config->dir);
}

void reload_begin(struct gateway *gateway, struct config *config)
{
    remember_file(gateway);
    take_rules(gateway, config);
}

void reload_settings(struct gateway *gateway)
{
    g_autoptr(GError) error = NULL;

    remember_file(gateway);
    owned(config) config = config_load(gateway->config->dir, &error);
    struct account_map *map =
        config && gateway->account_map ? mapping_load(gateway->config, &error) : NULL;
    g_clear_pointer(&gateway->settings_fault, g_free);
    if (!config || error) {
        gateway->settings_fault = error_summary(error);
        log_warning(NULL, gateway->site, "keeping the old settings: %s", gateway->settings_fault);
        return;
    }
    g_auto(GStrv) fixed = config_differences(gateway->config, config);
    g_free(gateway->needs_restart);
    gateway->needs_restart = *fixed ? g_strjoinv(", ", fixed) : NULL;
    take_rules(gateway, config);
    g_clear_pointer(&gateway->account_map, account_map_free);
    gateway->account_map = map;
    account_retire_helpers(gateway->account, 0);
    log_info(NULL, gateway->site, "reloaded the settings");
    if (gateway->needs_restart)
        log_warning(NULL, gateway->site, "only a restart changes %s", gateway->needs_restart);

    stocktake_restart(gateway->stocktake);
    terms_refresh(gateway->terms);
    if (terms_are_known(gateway->terms))
        admission_review(gateway);
    survey_hurry(gateway->survey);
}

void reload_end(struct gateway *gateway)
{
    g_clear_pointer(&gateway->account_map, account_map_free);
    g_clear_pointer(&gateway->rules, rules_free);
    g_free(gateway->settings_digest);
    g_free(gateway->settings_fault);
    g_free(gateway->needs_restart);
}
