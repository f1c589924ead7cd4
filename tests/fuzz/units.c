/* Notations of one line: what is read is in range, and is read the same again once written. */
#include "common/units.h"
#include "cli/compat/notation.h"
#include "cli/submit/parents.h"
#include "common/array.h"
#include "common/calendar.h"
#include "common/counters.h"
#include "common/hostlist.h"
#include "tests/fuzz/fuzz.h"

#define NOW INT64_C(1772373600000)

enum { SAMPLES = 16 };

typedef bool amount_parser(const char *text, int64_t *amount, GError **error);

static void check_amount(const char *text, amount_parser *parse, char *(*format)(int64_t),
                         int64_t most)
{
    GError *error = NULL;
    int64_t amount, again;

    if (!fuzz_outcome(parse(text, &amount, &error), &error))
        return;
    g_autofree char *written = format(amount);

    g_assert_true(amount >= 0 && amount <= most);
    g_assert_true(parse(written, &again, NULL));
    g_assert_cmpint(again, ==, amount);
}

static void duration(char *text)
{
    check_amount(text, parse_duration, format_duration, DURATION_MAX_S);
}

static void size(char *text)
{
    check_amount(text, parse_size, format_size, SIZE_MAX_MIB);
}

static void timestamp(char *text)
{
    check_amount(text, parse_time, format_time, TIME_MAX);
}

static char *format_count(int64_t count)
{
    return g_strdup_printf("%" G_GINT64_FORMAT, count);
}

static void counter(char *text)
{
    check_amount(text, parse_counter_amount, format_count, COUNTER_MAX);
}

static void signal_by_name(char *text)
{
    GError *error = NULL;
    int number, again;

    if (fuzz_outcome(parse_signal(text, &number, &error), &error))
        g_assert_true(parse_signal(signal_name(number), &again, NULL) && again == number);
}

static void job_id(char *text)
{
    GError *error = NULL;
    struct job_id id, again;

    if (!fuzz_outcome(job_id_parse(text, &id, &error), &error))
        return;
    g_assert_true(job_id_parse(job_id_format(id).text, &again, NULL));
    g_assert_cmpint(job_id_compare(id, again), ==, 0);
}

/* A zone, a moment, and the last day of a weekly repeat. */
static void moment(char *rest)
{
    GError *error = NULL;
    g_autoptr(GTimeZone) zone = zone_find(fuzz_next(&rest), &error);
    g_autoptr(GArray) except = g_array_new(false, false, sizeof(uint32_t));
    struct repeat_rule rule = {.step_days = 7, .except = except};
    int64_t time, again;

    if (!fuzz_outcome(zone, &error) ||
        !fuzz_outcome(parse_moment(fuzz_next(&rest), zone, NOW, &time, &error), &error))
        return;
    g_autofree char *written = format_moment(time, zone);

    g_assert_true(time > 0 && time <= TIME_MAX);
    g_assert_true(parse_moment(written, zone, NOW, &again, NULL));
    g_assert_cmpint(again / 1000, ==, time / 1000);
    if (!fuzz_outcome(parse_day(rest, &rule.last_day, &error), &error))
        return;
    g_autoptr(GArray) starts = calendar_repeat(time, zone, &rule, &error);

    if (fuzz_outcome(starts, &error))
        g_assert_true(starts->len <= REPEAT_MAX_WINDOWS &&
                      g_array_index(starts, int64_t, 0) == time);
}

static void slurm_time(char *text)
{
    GError *error = NULL;
    int64_t time;

    if (fuzz_outcome(notation_parse_time(text, NOW, &time, &error), &error))
        g_free(notation_time(time, "None"));
}

static void array(char *text)
{
    GError *error = NULL;
    int limit;
    owned(indices) indices = indices_parse_limited(text, &limit, &error);

    if (!fuzz_outcome(indices, &error))
        return;
    g_autofree char *written = indices_format(indices);
    owned(indices) again = indices_parse(written, &error);
    const int32_t count = indices_count(indices);

    g_assert_no_error(error);
    g_assert_true(limit >= 0 && count > 0 && indices_at(indices, count - 1) <= INDICES_MAX);
    g_assert_cmpint(indices_count(again), ==, count);
    g_assert_cmpint(indices_find_missing(indices, again), ==, -1);
    for (int32_t rank = 0; rank < count; rank += count / SAMPLES + 1) {
        g_assert_cmpint(indices_rank(again, indices_at(indices, rank)), ==, rank);
        g_assert_true(rank == 0 || indices_at(indices, rank - 1) < indices_at(indices, rank));
    }
}

static void dependency(char *text)
{
    GError *error = NULL;
    g_autoptr(GArray) list = dependencies_new();
    g_autoptr(json_t) spec = json_object();

    if (!fuzz_outcome(parents_parse(text, list, &error), &error) ||
        !fuzz_outcome(dependencies_check(list, &error), &error))
        return;
    dependencies_write(spec, LIST_DEPENDENCIES, list);
    struct reader in = reader_begin(spec, &error);
    g_autoptr(GArray) again = dependencies_read(&in, LIST_DEPENDENCIES, UNKNOWN_REFUSED);
    json_t *copy = json_object();

    g_assert_no_error(error);
    g_assert_cmpuint(again->len, ==, list->len);
    dependencies_write(copy, LIST_DEPENDENCIES, again);
    fuzz_same_json(json_incref(spec), copy);
}

static void hosts(char *text)
{
    g_autoptr(GPtrArray) names = hostlist_expand(text);
    g_autofree char *written = hostlist_shorten(names);
    g_autoptr(GPtrArray) again = hostlist_expand(written);

    g_assert_cmpuint(names->len, <=, SITE_MAX_NODES);
    g_assert_cmpuint(again->len, ==, names->len);
    for (guint i = 0; i < names->len; i++) {
        g_assert_cmpuint(strlen(names->pdata[i]), <=, NODE_MAX_NAME);
        g_assert_cmpstr(again->pdata[i], ==, names->pdata[i]);
    }
}

static void licences(char *text)
{
    GError *error = NULL;
    auto_request request = REQUEST_INIT;
    auto_request again = REQUEST_INIT;

    if (!fuzz_outcome(request_add_licences(&request, text, &error), &error) ||
        !fuzz_outcome(request_check(&request, &error), &error))
        return;
    g_autoptr(json_t) sent = request_to_json(&request);

    g_assert_true(request_from_json(sent, UNKNOWN_REFUSED, &again, NULL));
    g_assert_true(request_equal(&request, &again));
}

void fuzz_target(GString *input)
{
    static const struct fuzz_case cases[] = {
        {"duration", duration},     {"size", size},
        {"timestamp", timestamp},   {"counter", counter},
        {"signal", signal_by_name}, {"job-id", job_id},
        {"moment", moment},         {"slurm-time", slurm_time},
        {"array", array},           {"dependency", dependency},
        {"hosts", hosts},           {"licences", licences},
    };

    if (input->len > 0 && input->str[input->len - 1] == '\n')
        g_string_truncate(input, input->len - 1);
    fuzz_choose(cases, G_N_ELEMENTS(cases), input);
}
