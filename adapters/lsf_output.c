/* Reading LSF's records, jobs and reservations. What is not understood never makes a job look
 * absent or ended. */
#include "adapters/lsf_output.h"

#define DAY_MS (G_TIME_SPAN_DAY / 1000)

const char *lsf_skip_chatter(const char *text)
{
    for (;;) {
        g_autofree char *line = g_strndup(text, strcspn(text, "\n"));
        if (!text[strlen(line)] || !batch_mentions(line, WORDS("Please wait", "still trying")))
            return text;
        text += strlen(line) + 1;
    }
}

json_t *lsf_read_absences(const char *complaint)
{
    g_autofree char *none = batch_find("(?:\\A|: )(No (\\w+ )?job found)\\s*\\z", complaint);
    g_auto(GStrv) parts =
        g_regex_split_simple("Job <(\\d+)> is not found", complaint, G_REGEX_RAW, 0);
    unsigned count = g_strv_length(parts);
    json_t *records = none || count > 1 ? json_array() : NULL;

    for (unsigned i = 1; i < count; i += 2)
        json_array_append_new(records,
                              json_pack("{s:s, s:s}", "JOBID", parts[i], "ERROR", "is not found"));
    return records;
}

json_t *lsf_read_records(const char *text, GError **error)
{
    g_autofree char *answer = g_strstrip(g_utf8_make_valid(lsf_skip_chatter(text), -1));
    g_autoptr(json_t) document = json_loads(answer, 0, NULL);
    json_t *listed = json_object_get(document, "RECORDS");
    json_t *records = json_is_array(listed) ? json_incref(listed)
                      : strchr(answer, '{') ? NULL
                                            : lsf_read_absences(answer);

    if (!records)
        batch_misread(*answer ? answer : text, error);
    return records;
}

const char *lsf_text(const json_t *record, const char *field)
{
    const char *text = json_get_text(record, field);

    return text && !g_str_equal(text, "-") ? text : "";
}

bool lsf_misread(const json_t *record, GError **error)
{
    g_autofree char *text = json_dumps(record, JSON_COMPACT | JSON_ENCODE_ANY);

    return batch_misread(text, error);
}

/* Jobs */

/* A suspended job keeps its slots, so it counts as running. UNKWN and ZOMBI may have processes. */
static enum local_state job_state(const json_t *record)
{
    const char *state = lsf_text(record, "STAT");

    if (ONE_OF(state, "RUN", "USUSP", "SSUSP"))
        return LOCAL_RUNNING;
    if (ONE_OF(state, "DONE", "EXIT"))
        return LOCAL_ENDED;
    if (g_str_equal(state, "PSUSP"))
        return LOCAL_HELD;
    return g_str_equal(state, "PEND") ? LOCAL_WAITING : LOCAL_PRESENT;
}

static struct local_job read_job(const json_t *record)
{
    const char *state = lsf_text(record, "STAT");
    struct local_job job = {.id = g_strdup(lsf_text(record, "JOBID")), .state = job_state(record)};
    const char *reason = lsf_text(record, job.state == LOCAL_ENDED ? "EXIT_REASON" : "PEND_REASON");

    job.owner = g_strdup(lsf_text(record, "USER"));
    job.detail = *reason ? g_strdup_printf("%s (%s)", state, reason) : g_strdup(state);
    job.limit = batch_mentions(reason, WORDS("TERM_RUNLIMIT", "TERM_CPULIMIT")) ? LIMIT_TIME
                : batch_mentions(reason, WORDS("TERM_MEMLIMIT", "TERM_SWAP"))   ? LIMIT_MEMORY
                                                                                : LIMIT_NONE;
    job.cancelled = batch_mentions(reason, WORDS("TERM_OWNER", "TERM_ADMIN", "TERM_FORCE_"));
    return job;
}

bool lsf_read_jobs(const json_t *records, const char *owners, GArray *jobs, GError **error)
{
    const json_t *record;
    size_t i;

    json_array_foreach (records, i, record) {
        const char *token = batch_name_token(lsf_text(record, "JOB_NAME"));
        if (g_str_has_suffix(lsf_text(record, "ERROR"), "is not found"))
            continue;
        if (!g_ascii_isdigit(*lsf_text(record, "JOBID")) || !*lsf_text(record, "STAT") ||
            !*lsf_text(record, "USER") || !json_get_text(record, "JOB_NAME"))
            return lsf_misread(record, error);
        if (!token || !batch_listed(owners, lsf_text(record, "USER")))
            continue;
        struct local_job job = read_job(record);
        g_strlcpy(job.token, token, sizeof job.token);
        g_array_append_val(jobs, job);
    }
    return true;
}

void lsf_count_queue(const json_t *records, const json_t *tokens, struct local_queue *queue)
{
    const json_t *record;
    size_t i;

    json_array_foreach (records, i, record) {
        int64_t slots;
        if (!json_object_get(tokens, lsf_text(record, "JOBID")))
            batch_count_job(queue, job_state(record),
                            batch_number(lsf_text(record, "NREQ_SLOT"), &slots) ? slots : 1);
    }
}

/* Reservations */

enum { YEAR, MONTH, DAY, HOUR, MINUTE, TIME_PARTS };

/* Fills the last of `parts`, and returns how many; or 0. */
static size_t read_parts(const char *text, int parts[TIME_PARTS])
{
    g_auto(GStrv) words = g_strsplit_set(text, "/:", -1);
    size_t count = g_strv_length(words);

    for (size_t i = 0; i < count; i++) {
        int64_t value;
        if (count > TIME_PARTS || !batch_number(words[i], &value) || value > 9999)
            return 0;
        parts[TIME_PARTS - count + i] = (int)value;
    }
    return count;
}

/* 0 if it is no time, or one before 1970. */
static int64_t milliseconds(GDateTime *taken)
{
    g_autoptr(GDateTime) time = taken;

    return time ? MAX(g_date_time_to_unix(time), 0) * 1000 : 0;
}

/* [YEAR/]MONTH/DAY/HOUR/MINUTE. Without a year, the first such time after `after`. */
static int64_t read_date(const char *text, int64_t after)
{
    g_autoptr(GDateTime) from = g_date_time_new_from_unix_utc(after / 1000);
    int at[TIME_PARTS] = {g_date_time_get_year(from)};
    size_t count = read_parts(text, at);

    for (int later = 0; count >= TIME_PARTS - 1 && later <= 4; later++) {
        int64_t time = milliseconds(
            g_date_time_new_utc(at[YEAR] + later, at[MONTH], at[DAY], at[HOUR], at[MINUTE], 0));
        if (count == TIME_PARTS || time > after)
            return time;
    }
    return 0;
}

/* The first [WEEKDAY:]HOUR:MINUTE after `after`, where Sunday is 0. */
static int64_t read_recurrence(const char *text, int64_t after, GTimeZone *zone)
{
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(after / 1000);
    g_autoptr(GDateTime) local = g_date_time_to_timezone(utc, zone);
    int at[TIME_PARTS] = {0};
    size_t count = read_parts(text, at);

    for (int later = -1; (count == 2 || count == 3) && later <= 7; later++) {
        g_autoptr(GDateTime) day = g_date_time_add_days(local, later);
        g_autoptr(GDateTime) date = g_date_time_add_days(day, at[HOUR] / 24); /* 24:0 */
        int64_t time = milliseconds(
            g_date_time_new(zone, g_date_time_get_year(date), g_date_time_get_month(date),
                            g_date_time_get_day_of_month(date), at[HOUR] % 24, at[MINUTE], 0));
        if (time > after && (count == 2 || g_date_time_get_day_of_week(day) % 7 == at[DAY]))
            return time;
    }
    return 0;
}

static void add_time(GArray *all, const struct lsf_reservation *found, int64_t start, int64_t end)
{
    const struct lsf_reservation copy = {g_strdup(found->id), start, end,
                                         g_array_ref(found->hosts)};

    g_array_append_val(all, copy);
}

/* A reservation that is listed has not long ended, which gives its end a year, and that its start.
 */
static bool add_times(GArray *all, const struct lsf_reservation *found, const char *window,
                      int64_t now, GTimeZone *zone)
{
    g_auto(GStrv) ends = g_strsplit(window, "-", 2);

    if (strchr(window, '/')) {
        int64_t end = read_date(ends[1], now - DAY_MS);
        int64_t start = end ? read_date(ends[0], end - 365 * DAY_MS) : 0;
        add_time(all, found, start, end);
        return start && start < end;
    }
    for (int64_t start = now - 7 * DAY_MS; start < now + 7 * DAY_MS;) {
        start = read_recurrence(ends[0], start, zone);
        int64_t end = start ? read_recurrence(ends[1], start, zone) : 0;
        if (!end)
            return false;
        if (end > now && start < now + 7 * DAY_MS)
            add_time(all, found, start, end);
    }
    return true;
}

static void clear_reservation(void *item)
{
    struct lsf_reservation *reservation = item;

    g_free(reservation->id);
    g_array_unref(reservation->hosts);
}

/* Further hosts are on further lines, which are indented. */
static bool read_reservation(const char *row, int64_t now, GTimeZone *zone, GArray *all)
{
    g_autoptr(GRegex) pattern = g_regex_new(" ([^\\s:]+): ?\\d+ ?/ ?(\\d+)", G_REGEX_RAW, 0, NULL);
    g_autofree char *id = batch_find("\\A(\\S+) .* \\d+ ?/ ?\\d+ ", row);
    g_autofree char *window = batch_find(" (\\d+[/:][\\d/:]+-\\d+[/:][\\d/:]+)", row);
    g_autoptr(GArray) hosts = booked_node_array_new();
    g_autoptr(GMatchInfo) match = NULL;

    for (g_regex_match(pattern, row, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *host = g_match_info_fetch(match, 1);
        g_autofree char *slots = g_match_info_fetch(match, 2);
        if (!batch_number(slots, &batch_share_of(hosts, host)->cpus))
            return false;
    }

    /* One that has been given no hosts yet holds nothing. */
    return id && (hosts->len == 0 ||
                  (window && add_times(all, &(struct lsf_reservation){id, .hosts = hosts}, window,
                                       now, zone)));
}

GArray *lsf_read_reservations(const char *text, int64_t now, GTimeZone *zone, GError **error)
{
    g_autoptr(GArray) all = owning_array_new(sizeof(struct lsf_reservation), clear_reservation);
    g_auto(GStrv) rows =
        g_regex_split_simple("\\n+(?=\\S)", lsf_skip_chatter(text), G_REGEX_RAW, 0);

    if (!*rows || !(g_str_has_prefix(*rows, "RSVID") || g_str_has_prefix(*rows, "No reserv"))) {
        batch_misread(text, error);
        return NULL;
    }
    for (char **row = rows + 1; *row; row++) {
        if (!read_reservation(*row, now, zone, all)) {
            batch_misread(*row, error);
            return NULL;
        }
    }
    return g_steal_pointer(&all);
}

const struct submit_replies lsf_submit_replies = {
    .id = "Job <(\\d+)> is submitted",
    .refusals = WORDS("Too many", "Too few", "hard limit", "Error in rusage", "exclusive jobs",
                      "aborted by esub"),
    .deferrals = WORDS("job threshold reached", "slot threshold reached"),
    .variables = WORDS("LSB_NTRIES=1"), /* or it would wait for the quota and the daemon */
};
