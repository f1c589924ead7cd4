/* Reading and changing the live settings. */
#include "common/calendar.h"
#include "common/log.h"
#include "metasched/api/ask.h"
#include "metasched/api/gate.h"
#include "metasched/api/handlers.h"
#include "metasched/notifications/targets.h"
#include "metasched/store/live_settings.h"

enum { VALUE_MAX_BYTES = 1000 };

bool list_settings(struct call *call, GError **error)
{
    return reply_field(call, "settings", live_settings_list(call->store, error));
}

bool get_setting(struct call *call, GError **error)
{
    return reply(call, live_setting_get(call->store, call->parameter, error));
}

/* Only the scheduler loads plugins, so that a faulty one cannot take the API down. */
static enum asking check_plugins(struct call *call, const char *names, GError **error)
{
    g_autoptr(json_t) answer = NULL;
    const enum asking asking =
        ask_firmly(call, json_pack("{s:s}", "plugins", names), &answer, error);

    if (asking != ASK_ANSWERED || !json_object_get(answer, "error"))
        return asking;
    error_from_json(error, answer);
    return ASK_FAILED;
}

static bool check_zone(const char *name, GError **error)
{
    g_autoptr(GTimeZone) zone = *name ? zone_find(name, error) : NULL;

    return zone || !*name;
}

bool set_setting(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);
    struct tunables trial = {0};

    reader_require(&in, "value");
    const char *value = reader_text(&in, "value", VALUE_MAX_BYTES);
    const struct tunable *setting =
        reader_end(&in, UNKNOWN_REFUSED) ? tunable_find(call->parameter, error) : NULL;

    /* Operators' sign-in links lead to the portal's address. */
    if (!setting || !tunables_set(&trial, setting, value, error) ||
        !targets_check_settings(&trial.notify, error) ||
        !check_zone(trial.accounting.zone, error) ||
        (trial.portal_url[0] && !gate_check_lasting(call, error)))
        return false;
    const enum asking asking =
        trial.plugins[0] ? check_plugins(call, trial.plugins, error) : ASK_ANSWERED;

    if (asking != ASK_ANSWERED)
        return asking == ASK_PARKED;
    if (!live_setting_set(call->store, setting, value, error))
        return false;
    log_info(NULL, NULL, "%s set %s to %s", call->caller.name, setting->key, value);
    return get_setting(call, error);
}
