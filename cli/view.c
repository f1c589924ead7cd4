/* Formatting for people. */
#include "cli/view.h"

#include "cli/query.h"
#include "cli/tally.h"
#include "common/language.h"
#include "common/units.h"

enum { NAME_WIDTH = 40 };

struct table *view_fields_new(void)
{
    return table_new((const char *const[]){"", "", NULL});
}

void view_field(struct table *fields, const char *label, const char *value)
{
    if (!value)
        return;
    table_add(fields, translated(label));
    table_add(fields, value);
}

void view_field_take(struct table *fields, const char *label, char *value)
{
    view_field(fields, label, value);
    g_free(value);
}

void view_field_message(struct table *fields, const char *label, const char *message)
{
    view_field_take(fields, label, translate(message));
}

void view_message(struct table *table, const json_t *object, const char *field)
{
    table_add_message(table, json_get_text(object, field));
}

void view_cell(struct table *table, const json_t *object, const char *field)
{
    if (json_is_integer(json_object_get(object, field)))
        table_add_printf(table, "%" G_GINT64_FORMAT, json_get_int(object, field));
    else
        table_add(table, json_get_text(object, field));
}

void view_state(struct table *table, const char *state)
{
    static const struct {
        const char *state;
        enum colour colour;
    } colours[] = {
        {"completed", COLOUR_GREEN},  {"up", COLOUR_GREEN},        {"active", COLOUR_GREEN},
        {"running", COLOUR_CYAN},     {"dispatched", COLOUR_CYAN}, {"held", COLOUR_YELLOW},
        {"suspended", COLOUR_YELLOW}, {"draining", COLOUR_YELLOW}, {"paused", COLOUR_YELLOW},
        {"failed", COLOUR_RED},       {"timeout", COLOUR_RED},     {"unreachable", COLOUR_RED},
        {"quarantined", COLOUR_RED},  {"down", COLOUR_RED},        {"revoked", COLOUR_RED},
        {"expired", COLOUR_RED},      {"now", COLOUR_GREEN},       {"away", COLOUR_YELLOW},
        {"never", COLOUR_RED},        {"confirmed", COLOUR_CYAN},  {"degraded", COLOUR_RED},
        {"refused", COLOUR_RED},
    };
    enum colour colour = COLOUR_NONE;

    for (size_t i = 0; i < G_N_ELEMENTS(colours); i++) {
        if (g_strcmp0(state, colours[i].state) == 0)
            colour = colours[i].colour;
    }
    table_add_coloured(table, colour, translated(state));
}

void view_take(struct table *table, char *text)
{
    table_add(table, text);
    g_free(text);
}

int64_t view_read_time(const json_t *object, const char *field)
{
    const char *text = json_get_text(object, field);
    int64_t time;

    return text && parse_time(text, &time, NULL) ? time : 0;
}

char *view_time(const json_t *object, const char *field)
{
    int64_t time = view_read_time(object, field);

    return time ? format_local_time(time) : NULL;
}

char *view_time_ahead(const json_t *object, const char *field)
{
    int64_t time = view_read_time(object, field);
    int64_t seconds = (time - time_now()) / 1000;

    if (!time)
        return NULL;
    if (seconds <= 0)
        return g_strdup(translated(_("now")));

    g_autofree char *moment = format_local_time(time);
    g_autofree char *wait = format_duration(seconds < 600 ? seconds : (seconds + 30) / 60 * 60);
    return g_strdup_printf(translated(_("%s (in %s)")), moment, wait);
}

char *view_run_time(const json_t *job)
{
    int64_t start = view_read_time(job, "started_at");
    int64_t end = view_read_time(job, "finished_at");

    if (!start)
        return NULL;
    if (!end)
        end = time_now();
    return format_duration(MAX(end - start, 0) / 1000);
}

char *view_ending(const json_t *job)
{
    int signal = (int)json_get_int(job, "signal");

    if (signal && signal_name(signal))
        return g_strdup_printf(_("signal %s"), signal_name(signal));
    if (signal)
        return g_strdup_printf(_("signal %d"), signal);
    if (json_is_integer(json_object_get(job, "exit_code")))
        return g_strdup_printf(_("exit code %d"), (int)json_get_int(job, "exit_code"));
    return NULL;
}

static char *join(const json_t *array, const char *separator, char *(*show)(const char *))
{
    const json_t *item;
    size_t index;

    if (json_array_size(array) == 0)
        return NULL;

    GString *text = g_string_new(NULL);
    json_array_foreach (array, index, item) {
        g_autofree char *shown = show(json_string_value(item));
        g_string_append_printf(text, "%s%s", index ? separator : "", shown);
    }
    return g_string_free(text, false);
}

static char *quote_if_needed(const char *word)
{
    static const char plain[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "%+,-./:=@_";

    return *word && !word[strspn(word, plain)] ? g_strdup(word) : g_shell_quote(word);
}

char *view_list(const json_t *array)
{
    return join(array, ", ", g_strdup);
}

char *view_words(const json_t *array)
{
    return join(array, " ", quote_if_needed);
}

/* One long name must not push every other row's columns off the screen. */
static char *shorten(const char *name)
{
    if (g_utf8_strlen(name, -1) <= NAME_WIDTH)
        return g_strdup(name);

    g_autofree char *start = g_utf8_substring(name, 0, NAME_WIDTH - (long)strlen("..."));
    return g_strconcat(start, "...", NULL);
}

struct table *view_jobs_new(void)
{
    return table_new((const char *const[]){_("ID"), _("NAME"), _("USER"), _("ACCOUNT"), _("QUEUE"),
                                           _("STATE"), _("SITE"), _(">CPUS"), _(">TIME"),
                                           _(">LIMIT"), _("REASON"), NULL});
}

static char *describe_standing(const json_t *job)
{
    const char *reason = json_get_text(job, "reason");

    if (!job_is_array(job))
        return g_strdup(reason ? reason : "");

    const struct tally tally = tally_of(job);
    g_autofree char *counts = tally_describe(&tally);
    return g_strdup_printf(_("array of %ld: %s%s%s"), (long)tally_total(&tally), counts,
                           reason ? "; " : "", reason ? reason : "");
}

void view_job(const json_t *job, void *table)
{
    const json_t *request = json_object_get(job, "request");

    view_cell(table, job, "id");
    view_take(table, shorten(json_get_text(job, "name")));
    view_cell(table, job, "user");
    view_cell(table, job, "account");
    view_cell(table, job, "queue");
    view_state(table, json_get_text(job, "state"));
    view_cell(table, job, "site");
    view_cell(table, request, "cpus");
    view_take(table, view_run_time(job));
    view_take(table, format_duration(json_get_int(request, "time_s")));
    view_take(table, translate_take(describe_standing(job)));
}

void view_print_jobs(const json_t *jobs)
{
    owned(table) table = view_jobs_new();
    const json_t *job;
    size_t index;

    json_array_foreach (jobs, index, job) {
        view_job(job, table);
    }
    table_print(table);
}
