/* Reservations. A handler records a wish on its first run, and is then parked while the scheduler
 * and the sites see to it. The reply is the reservation as it then stands. */
#include "common/http.h"
#include "common/units.h"
#include "metasched/api/ask.h"
#include "metasched/api/booking_form.h"
#include "metasched/api/handlers.h"
#include "metasched/api/terms.h"
#include "metasched/store/queues.h"

enum {
    PAGE_MAX_RESERVATIONS = 1000,
    PATIENCE_MS = 20000,
    RELEASE_PATIENCE_MS = 10000, /* for a site to let go of what it no longer needs to hold */
};

bool list_reservations(struct call *call, GError **error)
{
    int64_t after = 0, limit = PAGE_MAX_RESERVATIONS;
    bool all = false;

    if (!query_bool(call, "all", &all, error) ||
        !query_int(call, "after", 0, INT64_MAX, &after, error) ||
        !query_int(call, "limit", 1, PAGE_MAX_RESERVATIONS, &limit, error))
        return false;
    g_autoptr(json_t) list =
        reservations_list(call->store, &call->caller, all, after, (int)limit, error);

    return list &&
           reply(call, json_pack("{s:O, s:s?}", "reservations", list, "next",
                                 json_get_text(json_array_get(list, (size_t)limit - 1), "id")));
}

static bool reply_when_settled(struct call *call, int64_t wait_ms, GError **error)
{
    g_autoptr(json_t) found = reservation_details(call->store, &call->caller, call->subject, error);

    if (!json_get_bool(found, "busy"))
        wait_ms = json_get_bool(found, "releasing") ? MIN(wait_ms, RELEASE_PATIENCE_MS) : 0;
    return found && (call_park(call, TOPIC_RESERVATION, call->subject, wait_ms) ||
                     reply(call, json_incref(found)));
}

static bool apply(struct call *call, GError **error)
{
    struct booking_form form;
    const char *account;
    const bool read = booking_form_read(call->store, call->json, &form, &account, error);
    owned(terms) terms = read && scheduler_check(call->store, error)
                             ? terms_load(call->store, call->caller.id, call->caller.is_operator,
                                          NULL, account, error)
                             : NULL;

    form.account = terms ? terms->account_id : 0;
    const bool stored = terms && terms_check_budget(terms, error) &&
                        reservation_apply(call->store, &call->caller, &form, &call->subject, error);

    booking_clear(&form.booking);
    return stored;
}

bool add_reservation(struct call *call, GError **error)
{
    /* A repeat returns its reservation, though its start may have passed by now. */
    return (call->subject ||
            reservation_by_key(call->store, &call->caller, json_get_text(call->json, "key"),
                               &call->subject, error)) &&
           (call->subject || apply(call, error)) && reply_when_settled(call, PATIENCE_MS, error);
}

static bool read_id(struct call *call, GError **error)
{
    return parse_integer(call->parameter, 1, INT64_MAX, &call->subject, NULL) ||
           fail(error, ERR_INVALID_INPUT, _("\"%.100s\" is not a reservation's id"),
                call->parameter);
}

bool show_reservation(struct call *call, GError **error)
{
    int64_t wait_s = 0;

    return read_id(call, error) && query_int(call, "wait_s", 0, HTTP_MAX_WAIT_S, &wait_s, error) &&
           reply_when_settled(call, wait_s * 1000, error);
}

static bool amend(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);
    const struct reservation_labels labels = read_labels(&in);
    struct amendment amendment = {call->store};
    const bool amended = amendment_read(&in, &amendment);

    if (!reader_end(&in, UNKNOWN_REFUSED))
        return false;
    /* The one is decided later, and the other could not be undone. */
    if (amended && (labels.name || labels.users || labels.accounts))
        return fail(error, ERR_INVALID_INPUT,
                    _("change its size or time, and its name or sharing, in two steps"));
    return read_id(call, error) && (!amended || scheduler_check(call->store, error)) &&
           reservation_change(call->store, &call->caller, call->subject, &labels,
                              amended ? amendment_apply : NULL, &amendment, error);
}

bool change_reservation(struct call *call, GError **error)
{
    return (call->runs > 0 || amend(call, error)) && reply_when_settled(call, PATIENCE_MS, error);
}

bool remove_reservation(struct call *call, GError **error)
{
    return (call->runs > 0 ||
            (read_id(call, error) &&
             reservation_delete(call->store, &call->caller, call->subject, error))) &&
           reply_when_settled(call, RELEASE_PATIENCE_MS, error);
}
