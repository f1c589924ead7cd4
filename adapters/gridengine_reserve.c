/* Grid Engine's advance reservations, through qrsub, qrstat and qrdel.
 *
 * One cannot be changed, so it is deleted and made again. Its account is a digest of what was asked
 * for, by which a repeat knows that nothing is left to do. Grid Engine kills the jobs inside some
 * time before the end, so the gateway's own last that much longer than their window. */
#include "adapters/gridengine.h"
#include "common/units.h"

/* qrsub refuses a start that has passed by the time qmaster sees it. */
enum { START_MARGIN_MS = 2000 };

static const char no_right[] = "must be manager or in userset";

static GArray *ask_qrstat(const struct manager *manager, const char *option, const char *value,
                          GError **error)
{
    g_autoptr(GString) output =
        gridengine_ask(manager, WORDS("qrstat", "-xml", option, value), error);

    return output ? gridengine_read_reservations(output->str, error) : NULL;
}

static const char *own_token(const struct advance_reservation *reservation)
{
    return g_str_equal(reservation->owner, g_get_user_name())
               ? batch_name_token(reservation->window.name)
               : NULL;
}

/* The gateway's with that token, or for NULL everyone's, with all their details. */
static GArray *list(const struct manager *manager, const char *token, GError **error)
{
    g_autoptr(GArray) all = ask_qrstat(manager, "-u", "*", error);
    g_autoptr(GString) ids = g_string_new(NULL);

    if (!all)
        return NULL;
    for (unsigned i = 0; i < MIN(all->len, SITE_MAX_RESERVATIONS); i++) {
        const struct advance_reservation *each = &g_array_index(all, struct advance_reservation, i);
        if (!token || g_strcmp0(own_token(each), token) == 0)
            g_string_append_printf(ids, ",%s", each->id);
    }
    return ids->len ? ask_qrstat(manager, "-ar", ids->str + 1, error)
                    : g_array_set_size(g_steal_pointer(&all), 0);
}

static const struct advance_reservation *first_alive(const GArray *found)
{
    for (unsigned i = 0; i < found->len; i++)
        if (!g_array_index(found, struct advance_reservation, i).dying)
            return &g_array_index(found, struct advance_reservation, i);
    return NULL;
}

bool gridengine_reservations(struct manager *manager, GArray *reservations, GError **error)
{
    owned(layout) layout = gridengine_layout(manager, error);
    g_autoptr(GArray) all = layout ? list(manager, NULL, error) : NULL;

    for (unsigned i = 0; all && i < all->len; i++) {
        struct advance_reservation *each = &g_array_index(all, struct advance_reservation, i);
        if (each->dying)
            continue;
        if (own_token(each))
            each->window.end -= layout->duration_offset_s * 1000;
        g_array_append_val(reservations, each->window);
        each->window = (struct site_reservation){0};
    }
    return all != NULL;
}

char *gridengine_reservation_id(const struct manager *manager, const char *token, GError **error)
{
    g_autoptr(GArray) found = list(manager, token, error);
    const struct advance_reservation *alive = found ? first_alive(found) : NULL;

    if (found && !alive)
        error_set(error, ERR_NOT_FOUND, _("Grid Engine no longer has the job's reservation"));
    return alive ? g_strdup(alive->id) : NULL;
}

bool gridengine_may_reserve(struct manager *manager, bool *may, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GString) verified =
        gridengine_ask(manager, WORDS("qrsub", "-w", "v", "-d", "1:00:00"), &cause);

    *may = verified || strstr(cause->message, "no suitable queues");
    if (*may || strstr(cause->message, no_right))
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

static enum reserve_result make(const struct manager *manager,
                                const struct advance_reservation *reservation, GError **error)
{
    g_autoptr(GPtrArray) command = batch_command("qrsub");
    g_autoptr(GError) cause = NULL;

    batch_add_all(command, WORDS("-N", reservation->window.name, "-A", reservation->account));
    if (reservation->window.start > time_now() + START_MARGIN_MS)
        batch_add_time(command, "-a", BATCH_TOUCH_TIME, reservation->window.start);
    batch_add_time(command, "-e", BATCH_TOUCH_TIME, reservation->window.end);
    batch_add_all(command, (const char *const *)reservation->options);
    g_ptr_array_add(command, NULL);
    g_autoptr(GString) output =
        gridengine_ask(manager, (const char *const *)command->pdata, &cause);
    if (output)
        return RESERVE_DONE;

    enum reserve_result result = RESERVE_FAILED;
    if (strstr(cause->message, no_right))
        result = RESERVE_NO_RIGHT;
    else if (batch_mentions(cause->message,
                            WORDS("no suitable queues", "denied", "rejected", "is in the past",
                                  "are allowed", "has no access")))
        result = RESERVE_REFUSED;
    g_propagate_error(error, g_steal_pointer(&cause));
    return result;
}

static bool is_as_wanted(const struct advance_reservation *found,
                         const struct advance_reservation *wanted)
{
    int64_t soon = time_now() + START_MARGIN_MS;

    return g_str_equal(found->account, wanted->account) &&
           found->window.end == wanted->window.end &&
           MAX(found->window.start, soon) == MAX(wanted->window.start, soon);
}

static bool delete_all(const struct manager *manager, const GArray *found, GError **error)
{
    for (unsigned i = 0; i < found->len; i++) {
        const struct advance_reservation *each =
            &g_array_index(found, struct advance_reservation, i);
        if (each->dying)
            continue;
        g_autoptr(GString) output = gridengine_ask(manager, WORDS("qrdel", each->id), error);
        if (!output)
            return false;
    }
    return true;
}

/* Deleting it would kill them. */
static enum reserve_result check_no_job_runs(const struct manager *manager,
                                             const struct advance_reservation *old, GError **error)
{
    g_autofree char *names = batch_job_name("*");
    g_autofree char *pattern = g_strdup_printf("^ar_id: +(%s)$", old->id);
    g_autoptr(GError) cause = NULL;

    if (old->window.start > time_now() + START_MARGIN_MS)
        return RESERVE_DONE;
    g_autoptr(GString) shown = gridengine_ask(manager, WORDS("qstat", "-j", names), &cause);
    if (!shown && !strstr(cause->message, "do not exist")) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return RESERVE_FAILED;
    }
    if (!shown || !batch_find_number(pattern, shown->str))
        return RESERVE_DONE;
    error_set(error, ERR_WRONG_STATE, _("Grid Engine cannot change a reservation that has jobs"));
    return RESERVE_REFUSED;
}

/* Grid Engine itself chooses how many slots to take on each host. */
static enum reserve_result read_back(const struct manager *manager,
                                     const struct advance_reservation *made, const GArray *nodes,
                                     GError **error)
{
    g_autoptr(GArray) found = list(manager, batch_name_token(made->window.name), error);
    const struct advance_reservation *granted = found ? first_alive(found) : NULL;

    if (!granted || !granted->window.nodes || !is_as_wanted(granted, made)) {
        if (found)
            error_set(error, ERR_PROGRAM,
                      _("Grid Engine does not list the reservation that it granted"));
        return RESERVE_FAILED;
    }
    for (unsigned i = 0; i < nodes->len; i++) {
        const char *host = g_array_index(nodes, struct booked_node, i).name;
        if (batch_listed(granted->window.nodes, host))
            continue;
        if (!delete_all(manager, found, error))
            return RESERVE_FAILED;
        error_set(
            error, ERR_UNSUPPORTED,
            _("Grid Engine has no parallel environment here that spreads the reservation to %s"),
            host);
        return RESERVE_REFUSED;
    }
    return RESERVE_DONE;
}

static enum reserve_result clear_the_way(struct manager *manager, const GArray *found,
                                         GError **error)
{
    bool may = false;

    if (!gridengine_may_reserve(manager, &may, error))
        return RESERVE_FAILED;
    if (!may) {
        error_set(error, ERR_FORBIDDEN, _("the gateway's account is no longer in arusers"));
        return RESERVE_NO_RIGHT;
    }
    enum reserve_result result = check_no_job_runs(manager, first_alive(found), error);
    return result != RESERVE_DONE || delete_all(manager, found, error) ? result : RESERVE_FAILED;
}

enum reserve_result gridengine_reserve(struct manager *manager,
                                       const struct native_reservation *wanted, GError **error)
{
    owned(layout) layout = gridengine_layout(manager, error);
    g_autoptr(GArray) before = layout ? list(manager, wanted->token, error) : NULL;

    if (!before)
        return RESERVE_FAILED;
    g_auto(GStrv) options = layout_reservation_options(layout, wanted, error);
    if (!options)
        return RESERVE_REFUSED;
    g_autofree char *name = batch_job_name(wanted->token);
    g_autofree char *asked = g_strjoinv(" ", options);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, asked, -1);
    const struct advance_reservation made = {
        .window = {name, wanted->from / 1000 * 1000,
                   ((wanted->until + 999) / 1000 + layout->duration_offset_s) * 1000},
        .account = digest,
        .options = options};

    const struct advance_reservation *old = first_alive(before);
    if (old && is_as_wanted(old, &made))
        return read_back(manager, &made, wanted->nodes, error);
    enum reserve_result result = old ? clear_the_way(manager, before, error) : RESERVE_DONE;
    if (result != RESERVE_DONE)
        return result;
    result = make(manager, &made, error);
    if (result == RESERVE_DONE)
        result = read_back(manager, &made, wanted->nodes, error);
    if (old && result == RESERVE_REFUSED && make(manager, old, NULL) != RESERVE_DONE)
        return RESERVE_FAILED;
    return result;
}

bool gridengine_unreserve(struct manager *manager, const char *token, GError **error)
{
    g_autoptr(GArray) before = list(manager, token, error);

    if (!before || !delete_all(manager, before, error))
        return false;
    g_autoptr(GArray) after = list(manager, token, error);
    return after && (after->len == 0 || fail(error, ERR_WRONG_STATE,
                                             _("Grid Engine is still deleting the reservation")));
}
