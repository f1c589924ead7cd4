/* Storing the live settings. */
#pragma once

#include "common/tunables.h"
#include "metasched/store/store.h"

bool live_settings_load(struct store *store, struct tunables *settings, GError **error);

/* Each is {"key", "value", "default", "description"}. */
json_t *live_settings_list(struct store *store, GError **error);
json_t *live_setting_get(struct store *store, const char *key, GError **error);

/* The caller has checked the value. */
bool live_setting_set(struct store *store, const struct tunable *setting, const char *value,
                      GError **error);
