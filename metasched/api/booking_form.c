/* Amounts are over all nodes of a part. Times without an offset are in the reservation's zone. */
#include "metasched/api/booking_form.h"

#include "common/calendar.h"
#include "common/units.h"
#include "metasched/store/members.h"

enum { MOST_SHARED = 1000, TIME_MAX_BYTES = 64 };

static const char *const repeat_names[] = {"daily", "weekly", NULL};

static const json_t *read_texts(struct reader *in, const char *field, size_t most)
{
    g_strfreev(reader_strings(in, field, most, NAME_MAX_LENGTH));
    return reader_any(in, field);
}

struct reservation_labels read_labels(struct reader *in)
{
    struct reservation_labels labels = {reader_text(in, "name", SPEC_MAX_NAME_BYTES)};

    labels.users = read_texts(in, "shared_users", MOST_SHARED);
    labels.accounts = read_texts(in, "shared_accounts", MOST_SHARED);
    return labels;
}

static int64_t read_duration(struct reader *in)
{
    const int64_t seconds = reader_int(in, "duration_s", 0, DURATION_MAX_S, -1);

    if (seconds == 0)
        reader_reject(in, "duration_s", _("is zero, and a window cannot be empty"));
    return MAX(seconds, 0);
}

static bool find_site(struct store *store, const json_t *part, int64_t *id, GError **error)
{
    struct member site = {0};
    const bool found = !json_get_text(part, "site") ||
                       member_find(store, MEMBER_SITE, json_get_text(part, "site"), &site, error);

    *id = site.id;
    return found;
}

/* Each node keeps its amount. */
static void resize(struct want *want, int nodes)
{
    const struct resources old = want->amount;

    if (want->nodes && nodes && nodes != want->nodes)
        want->amount = (struct resources){MIN(old.cpus / want->nodes * nodes, REQUEST_MAX_CPUS),
                                          MIN(old.memory_mib / want->nodes * nodes, SIZE_MAX_MIB),
                                          MIN(old.gpus / want->nodes * nodes, REQUEST_MAX_GPUS)};
    want->nodes = nodes;
}

/* What it leaves out stays as it is in `want`. */
static bool read_want(const json_t *json, struct want *want, GError **error)
{
    struct reader in = reader_begin(json, error);
    struct resources *amount = &want->amount;

    if (!amount->cpus)
        reader_require(&in, "cpus");
    reader_text(&in, "site", NAME_MAX_LENGTH);
    resize(want, (int)reader_int(&in, "nodes", 0, REQUEST_MAX_NODES, want->nodes));
    amount->cpus = reader_int(&in, "cpus", 1, REQUEST_MAX_CPUS, amount->cpus);
    amount->memory_mib = reader_int(&in, "memory_mib", 0, SIZE_MAX_MIB, amount->memory_mib);
    amount->gpus = reader_int(&in, "gpus", 0, REQUEST_MAX_GPUS, amount->gpus);
    if (want->nodes && (amount->cpus % want->nodes || amount->gpus % want->nodes))
        reader_reject(&in, "nodes", _("is %d, over which the CPUs and GPUs do not divide evenly"),
                      want->nodes);
    return reader_end(&in, UNKNOWN_REFUSED);
}

static struct want *find_want(const struct booking *booking, int64_t site)
{
    for (size_t i = 0; i < booking->wants->len; i++)
        if (g_array_index(booking->wants, struct want, i).site == site)
            return &g_array_index(booking->wants, struct want, i);
    return NULL;
}

static bool read_wants(struct store *store, const json_t *parts, struct booking *booking,
                       GError **error)
{
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        struct want want = {0};

        if (!read_want(part, &want, error) || !find_site(store, part, &want.site, error))
            return false;
        if (!want.site && json_array_size(parts) > 1)
            return fail(error, ERR_INVALID_INPUT, _("each of several parts must name its site"));
        if (find_want(booking, want.site))
            return fail(error, ERR_INVALID_INPUT, _("site \"%s\" has two parts"),
                        json_get_text(part, "site"));
        g_array_append_val(booking->wants, want);
    }
    return booking->wants->len > 0 || fail(error, ERR_INVALID_INPUT, _("there is no part to book"));
}

static GArray *read_days(const json_t *texts, GError **error)
{
    g_autoptr(GArray) days = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    g_array_set_size(days, (guint)json_array_size(texts));
    for (size_t i = 0; i < days->len; i++)
        if (!parse_day(json_string_value(json_array_get(texts, i)),
                       &g_array_index(days, uint32_t, i), error))
            return NULL;
    return g_steal_pointer(&days);
}

static bool check_windows(const struct booking *booking, GError **error)
{
    const int64_t *starts = (const void *)booking->starts->data;

    for (size_t i = 0; i < booking->starts->len; i++) {
        const int64_t end = starts[i] + booking->duration_s * 1000;

        if (end >= TIME_MAX)
            return fail(error, ERR_INVALID_INPUT, _("the window would end after the year 9999"));
        if (i + 1 < booking->starts->len && end > starts[i + 1])
            return fail(error, ERR_INVALID_INPUT,
                        _("the duration is too long: a window would overlap the next"));
    }
    return true;
}

struct schedule {
    const char *start;
    int repeat; /* in repeat_names, or -1 */
    const char *until;
    const json_t *except;
};

static bool check_schedule(const struct schedule *schedule, GError **error)
{
    if (schedule->repeat < 0)
        return !(schedule->until || schedule->except) ||
               fail(error, ERR_INVALID_INPUT,
                    _("a last day and days to leave out need a repeat, daily or weekly"));
    if (g_ascii_strcasecmp(schedule->start, "earliest") == 0)
        return fail(error, ERR_INVALID_INPUT, _("a repeat needs a fixed start, not the earliest"));
    return schedule->until ||
           fail(error, ERR_INVALID_INPUT, _("a repeat needs a last day, given with --until"));
}

static bool read_starts(const struct schedule *schedule, GTimeZone *zone, struct booking *booking,
                        GError **error)
{
    const int64_t now = time_now();
    g_autoptr(GArray) except = read_days(schedule->except, error);
    struct repeat_rule rule = {schedule->repeat == 0 ? 1 : 7, .except = except};
    int64_t first;

    if (!except || !check_schedule(schedule, error))
        return false;
    if (g_ascii_strcasecmp(schedule->start, "earliest") == 0)
        booking->timing = TIMING_EARLIEST;
    if (g_ascii_strcasecmp(schedule->start, "now") == 0 && schedule->repeat < 0)
        booking->timing = TIMING_NOW;
    if (booking->timing != TIMING_FIXED)
        return true;
    if (!parse_moment(schedule->start, zone, now, &first, error))
        return false;
    if (first < now - CLOCK_TOLERANCE_MS) {
        g_autofree char *asked = format_moment(first, zone), *present = format_moment(now, zone);

        error_set(error, ERR_INVALID_INPUT, _("the start %s is in the past"), asked);
        error_hint(error, _("It is now %s."), present);
        return false;
    }
    if (schedule->repeat < 0) {
        g_array_append_val(booking->starts, first);
        return true;
    }
    g_autoptr(GArray) starts = parse_day(schedule->until, &rule.last_day, error)
                                   ? calendar_repeat(first, zone, &rule, error)
                                   : NULL;

    return starts && g_array_append_vals(booking->starts, starts->data, starts->len);
}

bool booking_form_read(struct store *store, const json_t *body, struct booking_form *form,
                       const char **account, GError **error)
{
    struct reader in = reader_begin(body, error);
    struct booking *booking = &form->booking;
    struct schedule schedule;

    *form = (struct booking_form){.booking = booking_new()};
    reader_require(&in, "parts");
    reader_require(&in, "start");
    reader_require(&in, "duration_s");
    const json_t *parts = reader_array(&in, "parts", BOOKING_MAX_WANTS);
    const char *zone_name = reader_text(&in, "zone", NAME_MAX_LENGTH);

    *account = reader_text(&in, "account", NAME_MAX_LENGTH);
    form->key = reader_text(&in, "key", SPEC_MAX_KEY_BYTES);
    form->labels = read_labels(&in);
    form->zone = zone_name ? zone_name : "UTC";
    booking->duration_s = read_duration(&in);
    booking->insist = reader_bool(&in, "insist", false);
    schedule.start = reader_text(&in, "start", TIME_MAX_BYTES);
    schedule.repeat = reader_enum(&in, "repeat", repeat_names, -1);
    schedule.until = reader_text(&in, "until", TIME_MAX_BYTES);
    schedule.except = read_texts(&in, "except", REPEAT_MAX_WINDOWS);
    form->repeat = schedule.repeat < 0 ? NULL : repeat_names[schedule.repeat];
    g_autoptr(GTimeZone) zone =
        reader_end(&in, UNKNOWN_REFUSED) ? zone_find(form->zone, error) : NULL;

    return zone && read_wants(store, parts, booking, error) &&
           read_starts(&schedule, zone, booking, error) && check_windows(booking, error);
}

bool amendment_read(struct reader *in, struct amendment *amendment)
{
    amendment->parts = reader_array(in, "parts", BOOKING_MAX_WANTS);
    amendment->duration_s = read_duration(in);
    amendment->except = read_texts(in, "except", REPEAT_MAX_WINDOWS);
    if (amendment->except && (amendment->parts || amendment->duration_s))
        reader_reject(in, "except", _("cannot go with another change of the windows"));
    return amendment->parts || amendment->duration_s || amendment->except;
}

static bool amend_want(struct store *store, const json_t *part, struct booking *booking,
                       GError **error)
{
    int64_t site;

    if (!find_site(store, part, &site, error))
        return false;
    struct want *want = !site && booking->wants->len == 1
                            ? &g_array_index(booking->wants, struct want, 0)
                            : find_want(booking, site);

    if (!want && site)
        return fail(error, ERR_INVALID_INPUT, _("no part was booked for site \"%s\""),
                    json_get_text(part, "site"));
    return want ? read_want(part, want, error)
                : fail(error, ERR_INVALID_INPUT, _("it has several parts, so name the site"));
}

static bool drop_day(struct booking *booking, GTimeZone *zone, const char *text, GError **error)
{
    uint32_t day;

    if (!parse_day(text, &day, error))
        return false;
    for (guint i = 0; booking->starts->len > 1 && i < booking->starts->len; i++)
        if (day_of(g_array_index(booking->starts, int64_t, i), zone) == day)
            return g_array_remove_index(booking->starts, i) != NULL;
    if (booking->starts->len <= 1)
        return fail(error, ERR_INVALID_INPUT, _("it has a single window; delete it whole"));
    return fail(error, ERR_INVALID_INPUT, _("none of its windows starts on %s"), text);
}

bool amendment_apply(struct booking *booking, const char *zone_name, void *context, GError **error)
{
    const struct amendment *amendment = context;
    g_autoptr(GTimeZone) zone = zone_find(zone_name, error);

    if (amendment->duration_s)
        booking->duration_s = amendment->duration_s;
    for (size_t i = 0; zone && i < json_array_size(amendment->parts); i++)
        if (!amend_want(amendment->store, json_array_get(amendment->parts, i), booking, error))
            return false;
    for (size_t i = 0; zone && i < json_array_size(amendment->except); i++)
        if (!drop_day(booking, zone, json_string_value(json_array_get(amendment->except, i)),
                      error))
            return false;
    return zone && check_windows(booking, error);
}
