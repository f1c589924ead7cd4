/* One table says what settings there are. The database holds only those that were set. */
#include "metasched/store/live_settings.h"

#include "common/text.h"
#include "common/units.h"
#include "metasched/store/sql.h"
#include "metasched/store/wake.h"

enum setting_type { SETTING_DURATION, SETTING_COUNT };

#define FIELD(name) offsetof(struct live_settings, name)

static const struct setting {
    const char *key;
    const char *initial;
    enum setting_type type;
    int64_t min;
    size_t offset;
    const char *description;
} known[] = {
    {"job.default_time", "1h", SETTING_DURATION, 1, FIELD(default_time_s),
     N_("The time limit of a job that names none")},
    {"job.max_restarts", "5", SETTING_COUNT, 0, FIELD(max_restarts),
     N_("How often a job that is lost or evicted runs again")},
    {"security.certificate_lifetime", "365d", SETTING_DURATION, 1, FIELD(certificate_lifetime_s),
     N_("How long a new certificate is good; it renews itself after half of that")},
    {"security.invitation_lifetime", "7d", SETTING_DURATION, 1, FIELD(invitation_lifetime_s),
     N_("How long a new invitation is good")},
    {"site.timeout", "30s", SETTING_DURATION, 2, FIELD(site_timeout_s),
     N_("How long a site may be silent before it counts as unreachable")},
};

static bool parse_value(const struct setting *setting, const char *text, int64_t *value,
                        GError **error)
{
    if (setting->type == SETTING_COUNT)
        return parse_integer(text, setting->min, INT32_MAX, value, error);
    return parse_duration(text, value, error) &&
           (*value >= setting->min ||
            fail(error, ERR_INVALID_INPUT, _("it must be at least %ds"), (int)setting->min));
}

static const struct setting *find(const char *key, GError **error)
{
    const char *keys[G_N_ELEMENTS(known) + 1] = {NULL};

    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (g_ascii_strcasecmp(known[i].key, key) == 0)
            return &known[i];
        keys[i] = known[i].key;
    }
    error_set(error, ERR_NOT_FOUND, _("unknown setting \"%.100s\""), key);
    if (text_nearest(key, keys))
        error_hint(error, _("Did you mean \"%s\"?"), text_nearest(key, keys));
    else
        error_hint(error, _("\"grid admin get\" lists them."));
    return NULL;
}

static json_t *read_stored(struct store *store, GError **error)
{
    return sql_row(store, error, "SELECT jsonb_object_agg(key, value) AS stored FROM settings", "");
}

static const char *value_of(const struct setting *setting, const json_t *row)
{
    const char *value = json_get_text(json_object_get(row, "stored"), setting->key);

    return value ? value : setting->initial;
}

bool live_settings_load(struct store *store, struct live_settings *settings, GError **error)
{
    g_autoptr(json_t) row = read_stored(store, error);

    for (size_t i = 0; row && i < G_N_ELEMENTS(known); i++)
        if (!parse_value(&known[i], value_of(&known[i], row),
                         G_STRUCT_MEMBER_P(settings, known[i].offset), error))
            return false;
    return row != NULL;
}

static json_t *describe(const struct setting *setting, const json_t *row)
{
    return json_pack("{s:s, s:s, s:s, s:s}", "key", setting->key, "value", value_of(setting, row),
                     "default", setting->initial, "description", _(setting->description));
}

json_t *live_settings_list(struct store *store, GError **error)
{
    g_autoptr(json_t) row = read_stored(store, error);
    json_t *list = row ? json_array() : NULL;

    for (size_t i = 0; list && i < G_N_ELEMENTS(known); i++)
        json_array_append_new(list, describe(&known[i], row));
    return list;
}

json_t *live_setting_get(struct store *store, const char *key, GError **error)
{
    const struct setting *setting = find(key, error);
    g_autoptr(json_t) row = setting ? read_stored(store, error) : NULL;

    return row ? describe(setting, row) : NULL;
}

bool live_setting_set(struct store *store, const char *key, const char *value, GError **error)
{
    const struct setting *setting = find(key, error);
    int64_t parsed;

    if (!setting)
        return false;
    if (!parse_value(setting, value, &parsed, error)) {
        g_prefix_error(error, _("cannot set %s: "), setting->key);
        return false;
    }
    /* The sites' long polls are woken, since their length follows a setting. */
    g_autoptr(json_t) sites = sql_rows(store, error,
                                       "WITH stored AS (INSERT INTO settings VALUES ($1, $2)"
                                       "  ON CONFLICT (key) DO UPDATE SET value = $2)"
                                       " SELECT id FROM sites",
                                       "ss", setting->key, value);

    for (size_t i = 0; i < json_array_size(sites); i++)
        wake_note(store, TOPIC_SITE, json_get_int(json_array_get(sites, i), "id"));
    return sites != NULL;
}
