/* Holding parts. An order is on disk before the manager hears of it, and an answer before the
 * centre does. One command runs at a time, on a lane of its own: releases first, since they make
 * room, and then the earliest window.
 *
 * The journal remembers the tokens of past parts, so a reservation that appears late is known and
 * deleted. One whose token it lacks is someone else's, whatever its name. */
#include "gateway/parts.h"

#include "adapters/batch_output.h"
#include "common/units.h"
#include "gateway/booking.h"
#include "gateway/gateway.h"
#include "gateway/runner/hooks.h"

/* A manager logs each request that it denies. */
#define DENIAL_LIFETIME G_TIME_SPAN_MINUTE
#define RIGHT_LIFETIME G_TIME_SPAN_HOUR

enum { RETRY_MAX_DOUBLINGS = 4, REPORT_MAX_PARTS = 500 };

struct parts {
    struct gateway *gateway;
    struct journal *journal;
    GHashTable *bookings; /* by token */
    GHashTable *strays;   /* tokens of reservations that should not be */
    bool busy;
    bool committed;
    bool has_right;
    int64_t right_known_at; /* monotonic; 0: never */
    int64_t ask_right_at;
};

struct part_task {
    struct task task;
    char token[TOKEN_LENGTH + 1];
    enum booking_step step;
    json_t *ordered;
    int64_t shift;
    GStrv users;
    enum reserve_result result;
    bool has_right;
};

#define log_part(level, parts, booking, format, ...)                                               \
    log_write(level, NULL, (parts)->gateway->site, "reservation %s: " format,                      \
              (booking)->order.reservation, __VA_ARGS__)

static struct booking *find(const struct parts *parts, const char *token)
{
    return token ? g_hash_table_lookup(parts->bookings, token) : NULL;
}

static void record(struct parts *parts, const struct booking *booking, json_t *fields)
{
    journal_update(parts->journal, booking->order.token, fields, JOURNAL_DURABLE);
    parts->committed = false;
}

static bool commit(struct parts *parts)
{
    g_autoptr(GError) error = NULL;

    if (parts->committed)
        return true;
    parts->committed = journal_commit(parts->journal, &error);
    gateway_set_trouble(parts->gateway, TROUBLE_PARTS, error ? error->message : NULL);
    report_soon(parts->gateway->reporter);
    return parts->committed;
}

static void answer(struct parts *parts, struct booking *booking, int64_t revision,
                   enum part_state state, const char *message)
{
    log_part(LOG_LEVEL_INFO, parts, booking, "%s%s%s", part_state_names[state], message ? ": " : "",
             message ? message : "");
    record(parts, booking, booking_answer(booking, revision, state, message));
}

static void hold(struct parts *parts, struct booking *booking, json_t *ordered,
                 enum enforcer enforced_by, int64_t shift)
{
    log_part(LOG_LEVEL_INFO, parts, booking, "held by the %s", enforcer_names[enforced_by]);
    record(parts, booking, booking_hold(booking, ordered, enforced_by, shift));
}

/* Asking the manager */

static bool is_allowed_natively(const struct parts *parts)
{
    return parts->gateway->manager->adapter->reserve && parts->gateway->config->native_reservations;
}

static void learn_right(struct parts *parts, bool has_right)
{
    parts->has_right = has_right;
    parts->right_known_at = g_get_monotonic_time();
    parts->ask_right_at = parts->right_known_at + RIGHT_LIFETIME;
    report_soon(parts->gateway->reporter);
}

static void begin(struct parts *parts, const struct part_task *task)
{
    parts->busy = true;
    work_add(parts->gateway->work, LANE_PARTS, g_memdup2(task, sizeof *task));
}

static void end(struct parts *parts, const struct part_task *task)
{
    struct booking *booking = find(parts, task->token);

    if (booking)
        booking->first_poll = survey_next_poll(parts->gateway->survey);
    json_decref(task->ordered);
    g_strfreev(task->users);
    parts->busy = false;
    parts_advance(parts);
    if (!parts->busy && *task->token)
        survey_ask_reservations(parts->gateway->survey);
}

static void postpone(struct parts *parts, struct booking *booking, const GError *error)
{
    log_part(LOG_LEVEL_WARNING, parts, booking, "%s; trying again", error->message);
    booking->retry_at = g_get_monotonic_time() + (G_TIME_SPAN_SECOND / 2 << booking->failures);
    booking->failures = MIN(booking->failures + 1, RETRY_MAX_DOUBLINGS);
}

static bool run_ask_right(struct task *base, GError **error)
{
    struct manager *manager = base->gateway->manager;

    return manager->adapter->may_reserve(manager, &((struct part_task *)base)->has_right, error);
}

static void finish_ask_right(struct task *base, const GError *error)
{
    const struct part_task *task = (struct part_task *)base;
    struct parts *parts = base->gateway->parts;

    if (error)
        parts->ask_right_at = g_get_monotonic_time() + DENIAL_LIFETIME;
    else
        learn_right(parts, task->has_right);
    end(parts, task);
}

static bool run_reserve(struct task *base, GError **error)
{
    struct part_task *task = (struct part_task *)base;
    struct manager *manager = base->gateway->manager;

    struct part_order order;

    part_order_from_json(task->ordered, &order, NULL);
    const struct native_reservation native = {task->token, order.from + task->shift,
                                              order.until + task->shift, order.nodes, task->users};
    hook_pause("before-reserve");
    task->result = manager->adapter->reserve(manager, &native, error);
    hook_pause("after-reserve");
    part_order_clear(&order);
    return task->result == RESERVE_DONE;
}

static void finish_reserve(struct task *base, const GError *error)
{
    const struct part_task *task = (struct part_task *)base;
    struct parts *parts = base->gateway->parts;
    struct booking *booking = find(parts, task->token);
    bool retimed = task->step == BOOKING_RETIME;

    if (task->result == RESERVE_DONE || task->result == RESERVE_NO_RIGHT)
        learn_right(parts, task->result == RESERVE_DONE);
    if (task->result == RESERVE_FAILED) {
        postpone(parts, booking, error);
    } else if (retimed && error) {
        answer(parts, booking, booking->answered, PART_LOST, error->message);
    } else if (retimed) {
        booking->shift = task->shift;
        booking->mistimed = false;
        record(parts, booking, json_pack("{s:I}", "shift", (json_int_t)task->shift));
    } else if (task->result == RESERVE_DONE) {
        hold(parts, booking, task->ordered, ENFORCED_BY_SITE, task->shift);
    } else if (task->result == RESERVE_REFUSED) {
        answer(parts, booking, json_get_int(task->ordered, "revision"), PART_REFUSED,
               error->message);
    }
    end(parts, task);
}

static bool run_unreserve(struct task *base, GError **error)
{
    struct manager *manager = base->gateway->manager;

    hook_pause("before-unreserve");
    bool done = manager->adapter->unreserve(manager, ((struct part_task *)base)->token, error);
    hook_pause("after-unreserve");
    return done;
}

static void finish_unreserve(struct task *base, const GError *error)
{
    const struct part_task *task = (struct part_task *)base;
    struct parts *parts = base->gateway->parts;
    struct booking *booking = task->step == BOOKING_RELEASE ? find(parts, task->token) : NULL;

    if (booking && error)
        postpone(parts, booking, error);
    else if (booking)
        answer(parts, booking, booking->order.revision, PART_RELEASED, NULL);
    else
        log_warning(NULL, parts->gateway->site, "a reservation had appeared late: %s",
                    error ? error->message : "deleted");
    end(parts, task);
}

static void unreserve(struct parts *parts, const char *token, enum booking_step step)
{
    struct part_task task = {{run_unreserve, finish_unreserve, parts->gateway}, .step = step};

    g_strlcpy(task.token, token, sizeof task.token);
    begin(parts, &task);
}

static void reserve(struct parts *parts, const struct booking *booking)
{
    enum booking_step step = booking_step(booking);
    const json_t *entry = json_object_get(journal_entries(parts->journal), booking->order.token);
    struct part_task task = {
        {run_reserve, finish_reserve, parts->gateway},
        .step = step,
        .ordered = json_incref(json_object_get(entry, step == BOOKING_RETIME ? "held" : "order")),
        .shift = clocks_shift(&parts->gateway->clocks),
        .users = mapping_all_accounts(parts->gateway->account_map)};

    g_strlcpy(task.token, booking->order.token, sizeof task.token);
    begin(parts, &task);
}

/* Deciding */

/* Why the manager is not to be asked, or NULL. */
static const char *native_obstacle(const struct parts *parts)
{
    if (!parts->gateway->manager->adapter->reserve)
        return _("the site's manager has no reservations");
    if (!is_allowed_natively(parts))
        return _("the site's admin allows no native reservations");
    if (!parts->has_right && parts->right_known_at &&
        g_get_monotonic_time() < parts->right_known_at + DENIAL_LIFETIME)
        return _("the site's gateway has no right to reserve");
    return NULL;
}

/* Answers a new revision unless that takes the manager. Returns whether it did. */
static bool answer_at_once(struct parts *parts, struct booking *booking)
{
    const char *obstacle = native_obstacle(parts);
    g_autofree char *refusal = part_rules_refusal(parts->gateway, booking, parts->bookings);

    if (!refusal && !obstacle)
        return false;
    if (refusal || booking->order.insist || booking_is_native(booking))
        answer(parts, booking, booking->order.revision, PART_REFUSED, refusal ? refusal : obstacle);
    else
        hold(parts, booking, booking->ordered, ENFORCED_BY_FEDERATION, 0);
    return true;
}

static GHashTable *tokens_in_use(const struct gateway *gateway)
{
    GHashTable *tokens = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GList) attempts = g_hash_table_get_values(gateway->attempts);

    for (const GList *item = attempts; item; item = item->next) {
        const struct attempt *attempt = item->data;
        if (attempt->status.phase < PHASE_EXITED)
            g_hash_table_add(tokens, attempt->order->part);
    }
    return tokens;
}

static int by_urgency(const void *a, const void *b)
{
    const struct part_order *first = &((const struct booking *)a)->order;
    const struct part_order *second = &((const struct booking *)b)->order;

    if (first->release != second->release)
        return first->release ? -1 : 1;
    return (first->from > second->from) - (first->from < second->from);
}

static bool is_ready(const struct parts *parts)
{
    return parts->gateway->in_charge && clocks_are_known(&parts->gateway->clocks) &&
           terms_are_known(parts->gateway->terms);
}

static void step(struct parts *parts, struct booking *booking, GHashTable *in_use)
{
    enum booking_step step = booking_step(booking);

    if (step == BOOKING_WAIT || g_get_monotonic_time() < booking->retry_at)
        return;
    if (step == BOOKING_RELEASE) {
        if (g_hash_table_contains(in_use, booking->order.token))
            return;
        if (!parts->gateway->manager->adapter->unreserve)
            answer(parts, booking, booking->order.revision, PART_RELEASED, NULL);
        else if (commit(parts))
            unreserve(parts, booking->order.token, step);
    } else if (is_ready(parts) && (step == BOOKING_RETIME || !answer_at_once(parts, booking)) &&
               commit(parts)) {
        reserve(parts, booking);
    }
}

static gboolean retire(G_GNUC_UNUSED void *token, void *value, void *data)
{
    const struct booking *booking = value;
    struct parts *parts = data;

    if (!booking->order.release || booking_step(booking) != BOOKING_WAIT ||
        (booking->listed && !booking->told))
        return FALSE;
    journal_retire(parts->journal, booking->order.token,
                   json_pack("{s:s, s:s, s:o}", "reservation", booking->order.reservation, "user",
                             booking->order.user, "at", json_from_time(time_now())));
    parts->committed = false;
    return TRUE;
}

static void take_steps(struct parts *parts)
{
    g_autoptr(GHashTable) in_use = tokens_in_use(parts->gateway);
    g_autoptr(GList) strays = g_hash_table_get_keys(parts->strays);

    g_hash_table_foreach_remove(parts->bookings, retire, parts);
    g_autoptr(GList) bookings = g_list_sort(g_hash_table_get_values(parts->bookings), by_urgency);
    if (strays) {
        unreserve(parts, strays->data, BOOKING_WAIT);
        g_hash_table_remove(parts->strays, strays->data);
    }
    for (const GList *item = bookings; item && !parts->busy; item = item->next)
        step(parts, item->data, in_use);
    if (!parts->busy && is_allowed_natively(parts) && parts->gateway->clocks.manager_known &&
        g_get_monotonic_time() >= parts->ask_right_at)
        begin(parts, &(struct part_task){{run_ask_right, finish_ask_right, parts->gateway}});
}

void parts_advance(struct parts *parts)
{
    if (!parts->busy && !parts->gateway->stopping)
        take_steps(parts);
    commit(parts);
}

/* Orders */

static void take_order(struct parts *parts, json_t *json)
{
    g_autoptr(json_t) entry = json_pack("{s:O}", "order", json);
    struct booking *booking = find(parts, json_get_text(json, "token"));
    g_autoptr(GError) error = NULL;

    if (booking) {
        booking->listed = true;
        if (booking_revise(booking, json))
            record(parts, booking, json_incref(entry));
    } else if ((booking = booking_new(entry, &error))) {
        g_hash_table_insert(parts->bookings, booking->order.token, booking);
        record(parts, booking, json_incref(entry));
    } else {
        log_warning(NULL, parts->gateway->site, "cannot read a reservation: %s", error->message);
    }
}

void parts_take(struct parts *parts, const json_t *orders)
{
    g_autoptr(GList) before = g_hash_table_get_values(parts->bookings);

    for (const GList *item = before; item; item = item->next)
        ((struct booking *)item->data)->listed = false;
    for (size_t i = 0; i < json_array_size(orders); i++)
        take_order(parts, json_array_get(orders, i));
    for (const GList *item = before; item; item = item->next) {
        struct booking *booking = item->data;
        g_autoptr(json_t) release = booking->listed ? NULL : json_copy(booking->ordered);
        if (release && json_object_set_new(release, "release", json_true()) == 0 &&
            booking_revise(booking, release))
            record(parts, booking, json_pack("{s:O}", "order", release));
    }
    if (!parts->committed)
        hook_pause("before-journal-parts");
    parts_advance(parts);
}

/* What the manager has */

bool parts_own(const struct parts *parts, const char *name)
{
    const char *token = batch_name_token(name);

    return token && (find(parts, token) || journal_was_retired(parts->journal, token));
}

static void inspect(struct parts *parts, struct booking *booking,
                    const struct site_reservation *native)
{
    const struct clocks *clocks = &parts->gateway->clocks;
    g_autofree char *damage = booking_is_native(booking)
                                  ? booking_damage(booking, native, clocks_manager_now(clocks))
                                  : NULL;

    if (!damage)
        damage = part_rules_window(parts->gateway, &booking->held);
    if (damage)
        answer(parts, booking, booking->answered, PART_LOST, damage);
    else if (booking_is_native(booking) && booking->held.until > clocks_centre_now(clocks))
        booking->mistimed = ABS(clocks_shift(clocks) - booking->shift) > 2 * CLOCK_TOLERANCE_MS;
}

void parts_compare(struct parts *parts, const GArray *reservations, int64_t poll)
{
    g_autoptr(GHashTable) natives = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GList) bookings = g_hash_table_get_values(parts->bookings);

    for (unsigned i = 0; i < reservations->len; i++) {
        struct site_reservation *native = &g_array_index(reservations, struct site_reservation, i);
        if (!parts_own(parts, native->name))
            continue;
        const char *token = batch_name_token(native->name);
        const struct booking *booking = find(parts, token);
        g_hash_table_insert(natives, (char *)token, native);
        if (!booking || (booking_step(booking) == BOOKING_WAIT && !booking_is_native(booking) &&
                         poll >= booking->first_poll))
            g_hash_table_add(parts->strays, g_strdup(token));
    }
    for (const GList *item = bookings; item && is_ready(parts); item = item->next) {
        struct booking *booking = item->data;
        if (booking_stands(booking) && booking_step(booking) == BOOKING_WAIT &&
            poll >= booking->first_poll)
            inspect(parts, booking, g_hash_table_lookup(natives, booking->order.token));
    }
    parts_advance(parts);
}

int64_t parts_end(const struct parts *parts, const char *token)
{
    const struct booking *booking = find(parts, token);

    if (!booking || !booking_stands(booking))
        return 0;
    return booking->held.until + clocks_site_ahead(&parts->gateway->clocks);
}

bool parts_is_native(const struct parts *parts, const char *token)
{
    const struct booking *booking = find(parts, token);

    return booking && booking_is_native(booking);
}

bool parts_can_reserve(const struct parts *parts)
{
    return parts->has_right && is_allowed_natively(parts) && parts->gateway->rules->reservations;
}

/* Reports */

json_t *parts_untold(const struct parts *parts)
{
    g_autoptr(GList) bookings = g_hash_table_get_values(parts->bookings);
    json_t *statuses = json_array();

    for (const GList *item = bookings; item && parts->committed; item = item->next) {
        const struct booking *booking = item->data;
        if (booking->status && !booking->told && json_array_size(statuses) < REPORT_MAX_PARTS)
            json_array_append(statuses, booking->status);
    }
    return statuses;
}

void parts_told(struct parts *parts, const json_t *statuses)
{
    for (size_t i = 0; i < json_array_size(statuses); i++) {
        const json_t *status = json_array_get(statuses, i);
        struct booking *booking = find(parts, json_get_text(status, "token"));
        if (booking && booking->status == status)
            booking->told = true;
    }
}

void parts_tell_again(struct parts *parts)
{
    g_autoptr(GList) bookings = g_hash_table_get_values(parts->bookings);

    for (const GList *item = bookings; item; item = item->next)
        ((struct booking *)item->data)->told = false;
}

static void free_booking(void *booking)
{
    booking_free(booking);
}

struct parts *parts_new(struct gateway *gateway)
{
    struct journal *journal = gateway->parts_journal;
    struct parts *parts = g_new0(struct parts, 1);
    const char *token;
    const json_t *entry;

    *parts = (struct parts){
        gateway, journal, g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_booking),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), .committed = true};
    json_object_foreach (journal_entries(journal), token, entry) {
        struct booking *booking = booking_new(entry, NULL);
        if (booking)
            g_hash_table_insert(parts->bookings, booking->order.token, booking);
    }
    return parts;
}

void parts_free(struct parts *parts)
{
    g_hash_table_unref(parts->bookings);
    g_hash_table_unref(parts->strays);
    g_free(parts);
}
