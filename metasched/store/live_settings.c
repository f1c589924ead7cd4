/* The database holds only the settings that an operator has set. */
#include "metasched/store/live_settings.h"

#include "metasched/store/sql.h"
#include "metasched/store/wake.h"

static json_t *read_stored(struct store *store, GError **error)
{
    return sql_row(store, error, "SELECT jsonb_object_agg(key, value) AS stored FROM settings", "");
}

static const char *value_of(const struct tunable *setting, const json_t *row)
{
    const char *value = json_get_text(json_object_get(row, "stored"), setting->key);

    return value ? value : setting->initial;
}

bool live_settings_load(struct store *store, struct tunables *settings, GError **error)
{
    g_autoptr(json_t) row = read_stored(store, error);

    *settings = (struct tunables){0};
    for (size_t i = 0; row && tunable_at(i); i++)
        if (!tunables_set(settings, tunable_at(i), value_of(tunable_at(i), row), error))
            return false;
    return row != NULL;
}

static json_t *describe(const struct tunable *setting, const json_t *row)
{
    return json_pack("{s:s, s:s, s:s, s:s}", "key", setting->key, "value", value_of(setting, row),
                     "default", setting->initial, "description", _(setting->description));
}

json_t *live_settings_list(struct store *store, GError **error)
{
    g_autoptr(json_t) row = read_stored(store, error);
    json_t *list = row ? json_array() : NULL;

    for (size_t i = 0; list && tunable_at(i); i++)
        json_array_append_new(list, describe(tunable_at(i), row));
    return list;
}

json_t *live_setting_get(struct store *store, const char *key, GError **error)
{
    const struct tunable *setting = tunable_find(key, error);
    g_autoptr(json_t) row = setting ? read_stored(store, error) : NULL;

    return row ? describe(setting, row) : NULL;
}

bool live_setting_set(struct store *store, const struct tunable *setting, const char *value,
                      GError **error)
{
    g_autoptr(json_t) sites = sql_rows(store, error,
                                       "WITH stored AS (INSERT INTO settings VALUES ($1, $2)"
                                       "  ON CONFLICT (key) DO UPDATE SET value = $2),"
                                       " news AS (INSERT INTO inbox (kind) VALUES ('charter'))"
                                       " SELECT id FROM sites",
                                       "ss", setting->key, value);

    wake_note(store, TOPIC_SCHEDULER, 0);
    /* The length of the sites' long polls follows a setting. */
    for (size_t i = 0; i < json_array_size(sites); i++)
        wake_note(store, TOPIC_SITE, json_get_int(json_array_get(sites, i), "id"));
    return sites != NULL;
}
