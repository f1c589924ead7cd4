/* Users' own destinations, and what has been sent to them. */
#include "common/http.h"
#include "common/text.h"
#include "metasched/api/handlers.h"
#include "metasched/notifications/targets.h"
#include "metasched/notifications/webhook.h"
#include "metasched/notifications/wording.h"
#include "metasched/store/live_settings.h"
#include "metasched/store/members.h"
#include "metasched/store/notifications.h"

enum { USUAL_PAGE = 100, PAGE_MAX = 1000 };

bool list_destinations(struct call *call, GError **error)
{
    return reply_field(call, "destinations", destinations_list(call->store, &call->caller, error));
}

bool add_destination(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);
    const char *to = reader_text(&in, "to", TARGET_MAX_BYTES);
    struct destination destination = {.name = reader_text(&in, "name", NAME_MAX_LENGTH)};
    struct tunables settings;

    destination.about = reader_enum(&in, "about", subjects_names, ABOUT_ALL);
    reader_require(&in, "to");
    if (!reader_end(&in, UNKNOWN_REFUSED) ||
        (destination.name && !text_check_name(destination.name, error)))
        return false;
    g_autofree char *target = target_parse(to, &destination.channel, error);
    g_autofree char *secret = destination.channel == CHANNEL_WEBHOOK ? webhook_new_secret() : NULL;

    destination.target = target;
    destination.secret = secret;
    return target && live_settings_load(call->store, &settings, error) &&
           target_check_allowed(&settings.notify, destination.channel, target, error) &&
           reply(call, destination_add(call->store, &call->caller, &destination, error));
}

bool remove_destination(struct call *call, GError **error)
{
    return destination_remove(call->store, &call->caller, call->parameter, error) &&
           reply_done(call);
}

/* An operator sees that another's notification has failed, but not the whole of its URL. */
static json_t *present(const struct call *call, json_t *row)
{
    static const char *const internal[] = {"number", "user_id", "events", "counts"};
    g_autofree char *summary = wording_summary(row);

    if (json_get_int(row, "user_id") != call->caller.id) {
        g_autofree char *target = target_public(
            enum_from_name(channel_names, json_get_text(row, "kind")), json_get_text(row, "to"));

        json_object_set_new(row, "to", json_string(target));
    }
    json_object_set_new(row, "summary", json_from_text(summary));
    for (size_t i = 0; i < G_N_ELEMENTS(internal); i++)
        json_object_del(row, internal[i]);
    return row;
}

static bool begin_test(struct call *call, GError **error)
{
    g_autoptr(json_t) destination =
        destination_find(call->store, &call->caller, call->parameter, error);

    return destination &&
           notification_add_test(call->store, &call->caller, destination, &call->subject, error);
}

bool test_destination(struct call *call, GError **error)
{
    if (!call->subject && !begin_test(call, error))
        return false;
    const struct notification_filter filter = {call->caller.id, NULL, call->subject + 1, 1};
    g_autoptr(json_t) found = notifications_list(call->store, &filter, error);
    json_t *test = json_array_get(found, 0);

    if (!test)
        return found && fail(error, ERR_NOT_FOUND, _("the test has been removed"));
    return (g_str_equal(json_get_text(test, "state"), "pending") &&
            call_park(call, TOPIC_NOTIFICATION, call->subject, HTTP_MAX_WAIT_S * 1000)) ||
           reply(call, json_incref(present(call, test)));
}

static bool read_filter(const struct call *call, struct notification_filter *filter, GError **error)
{
    static const char *const states[] = {"pending", "sent", "failed", NULL};
    const char *name = query_text(call, "user");
    struct member user = {.id = call->caller.is_operator ? 0 : call->caller.id};
    int64_t limit = USUAL_PAGE;

    filter->state = query_text(call, "state");
    if (filter->state && !g_strv_contains(states, filter->state))
        return fail(error, ERR_INVALID_INPUT, _("\"state\" must be pending, sent or failed"));
    if (name && !call->caller.is_operator && !g_str_equal(name, call->caller.name))
        return fail(error, ERR_FORBIDDEN, _("only operators may list other users' notifications"));
    if ((name && !member_find(call->store, MEMBER_USER, name, &user, error)) ||
        !query_int(call, "after", 1, INT64_MAX, &filter->below, error) ||
        !query_int(call, "limit", 1, PAGE_MAX, &limit, error))
        return false;
    filter->user = user.id;
    filter->limit = (int)limit;
    return true;
}

bool list_notifications(struct call *call, GError **error)
{
    struct notification_filter filter = {.below = INT64_MAX};
    json_t *rows =
        read_filter(call, &filter, error) ? notifications_list(call->store, &filter, error) : NULL;
    const int64_t next = json_get_int(json_array_get(rows, (size_t)filter.limit - 1), "number");

    for (size_t i = 0; i < json_array_size(rows); i++)
        present(call, json_array_get(rows, i));
    return rows &&
           reply(call, json_pack("{s:o, s:o}", "notifications", rows, "next", json_from_id(next)));
}
