/* The settings that an operator changes while the federation runs. */
#pragma once

#include "metasched/store/store.h"

struct live_settings {
    int64_t default_time_s;
    int64_t max_restarts;
    int64_t certificate_lifetime_s;
    int64_t invitation_lifetime_s;
    int64_t site_timeout_s;
};

bool live_settings_load(struct store *store, struct live_settings *settings, GError **error);

/* Each is {"key", "value", "default", "description"}. */
json_t *live_settings_list(struct store *store, GError **error);
json_t *live_setting_get(struct store *store, const char *key, GError **error);
bool live_setting_set(struct store *store, const char *key, const char *value, GError **error);
