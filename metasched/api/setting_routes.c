/* Reading and changing the live settings. */
#include "common/log.h"
#include "metasched/api/handlers.h"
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

bool set_setting(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);

    reader_require(&in, "value");
    const char *value = reader_text(&in, "value", VALUE_MAX_BYTES);

    if (!reader_end(&in, UNKNOWN_REFUSED) ||
        !live_setting_set(call->store, call->parameter, value, error))
        return false;
    log_info(NULL, NULL, "%s set %s to %s", call->caller.name, call->parameter, value);
    return get_setting(call, error);
}
