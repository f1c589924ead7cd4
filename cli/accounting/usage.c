/* `grid usage`. One list of columns makes both the table and the CSV. */
#include "cli/accounting/accounting.h"
#include "cli/client.h"
#include "cli/fields.h"
#include "cli/view.h"
#include "common/calendar.h"
#include "common/csv.h"
#include "common/language.h"
#include "common/periods.h"
#include "common/units.h"

#include <math.h>
#include <stdio.h>

/* A table leaves out a column of an optional kind if all its figures are 0. */
enum column_kind { COLUMN_NAME, COLUMN_FIGURE, COLUMN_WAIT, COLUMN_OPTIONAL };

struct column {
    const char *field;
    const char *heading;
    enum column_kind kind;
};

static const struct column usage_columns[] = {
    {"period", N_("PERIOD")},
    {"user", N_("USER")},
    {"account", N_("ACCOUNT")},
    {"site", N_("SITE")},
    {"home", N_("HOME")},
    {"cpu_hours", N_(">CPU-HOURS"), COLUMN_FIGURE},
    {"gpu_hours", N_(">GPU-HOURS"), COLUMN_FIGURE},
    {"attempts", N_(">ATTEMPTS"), COLUMN_FIGURE},
    {"mean_wait_s", N_(">MEAN WAIT"), COLUMN_WAIT},
    {"max_wait_s", N_(">LONGEST"), COLUMN_WAIT},
    {"preemptions", N_(">PREEMPTED"), COLUMN_OPTIONAL},
    {"lost_cpu_hours", N_(">LOST CPU-HOURS"), COLUMN_OPTIONAL},
    {"lost_gpu_hours", N_(">LOST GPU-HOURS"), COLUMN_OPTIONAL},
    {"cost", N_(">COST"), COLUMN_OPTIONAL},
    {NULL},
};

static const struct column balance_columns[] = {
    {"period", N_("PERIOD")},
    {"site", N_("SITE")},
    {"own_cpu_hours", N_(">OWN"), COLUMN_FIGURE},
    {"gave_cpu_hours", N_(">GAVE"), COLUMN_FIGURE},
    {"took_cpu_hours", N_(">TOOK"), COLUMN_FIGURE},
    {"net_cpu_hours", N_(">NET"), COLUMN_FIGURE},
    {"own_gpu_hours", N_(">GPU OWN"), COLUMN_OPTIONAL},
    {"gave_gpu_hours", N_(">GPU GAVE"), COLUMN_OPTIONAL},
    {"took_gpu_hours", N_(">GPU TOOK"), COLUMN_OPTIONAL},
    {"net_gpu_hours", N_(">GPU NET"), COLUMN_OPTIONAL},
    {NULL},
};

static bool is_asked_for(const struct column *column, const json_t *by)
{
    for (size_t i = 0; i < json_array_size(by); i++) {
        const char *name = json_string_value(json_array_get(by, i));

        if (g_str_equal(column->field, enum_from_name(period_names, name) < 0 ? name : "period"))
            return true;
    }
    return column->kind != COLUMN_NAME;
}

static bool has_figures(const struct column *column, const json_t *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *cell = json_object_get(json_array_get(rows, i), column->field);

        if (json_is_string(cell) ? g_ascii_strtod(json_string_value(cell), NULL) != 0
                                 : json_number_value(cell) != 0)
            return true;
    }
    return false;
}

static void print_csv(const struct column *columns, const json_t *by, const json_t *rows)
{
    g_autoptr(GString) csv = g_string_new(NULL);

    for (size_t line = 0; line <= json_array_size(rows); line++) {
        g_autoptr(json_t) cells = json_array();

        for (const struct column *column = columns; column->field; column++) {
            if (!is_asked_for(column, by))
                continue;
            json_array_append_new(cells, line ? json_incref(json_object_get(
                                                    json_array_get(rows, line - 1), column->field))
                                              : json_string(column->field));
        }
        csv_append_row(csv, cells);
    }
    fputs(csv->str, stdout);
}

/* Adding 0 turns the -0 of a small deficit into 0. */
static double shown_hours(double hours)
{
    return round(hours * 100) / 100 + 0.0;
}

static void add_cell(struct table *table, const struct column *column, const json_t *row)
{
    const json_t *cell = json_object_get(row, column->field);

    if (!cell)
        table_add(table, "");
    else if (column->kind == COLUMN_WAIT && json_is_number(cell))
        view_take(table, format_duration(llround(json_number_value(cell))));
    else if (json_is_real(cell))
        table_add_printf(table, "%.2f", shown_hours(json_real_value(cell)));
    else
        view_cell(table, row, column->field);
}

/* `total` may be NULL. */
static void print_table(const struct column *columns, const json_t *by, const json_t *rows,
                        const json_t *total)
{
    const struct column *shown[G_N_ELEMENTS(usage_columns)] = {columns};
    const char *headings[G_N_ELEMENTS(usage_columns)] = {NULL};
    size_t count = 0;

    for (const struct column *column = columns; column->field; column++) {
        if (column->kind == COLUMN_OPTIONAL ? has_figures(column, rows)
                                            : is_asked_for(column, by)) {
            headings[count] = _(column->heading);
            shown[count++] = column;
        }
    }
    owned(table) table = table_new(headings);

    for (size_t row = 0; row < json_array_size(rows); row++)
        for (size_t i = 0; i < count; i++)
            add_cell(table, shown[i], json_array_get(rows, row));
    if (total && json_array_size(rows) > 1) {
        table_add(table, translated(_("total")));
        for (size_t i = 1; i < count; i++)
            add_cell(table, shown[i], total);
    }
    table_print(table);
}

static void print_range(const json_t *report)
{
    const char *name = json_get_text(report, "zone");
    g_autoptr(GTimeZone) known = zone_find(name, NULL);
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autofree char *from = format_moment(view_read_time(report, "from"), known ? known : utc);
    g_autofree char *to = format_moment(view_read_time(report, "to"), known ? known : utc);

    print_note(json_array_size(json_object_get(report, "usage")) > 0
                   ? _("from %s until %s (%s), with running jobs so far")
                   : _("nothing ran from %s until %s (%s)"),
               from, to, name);
    if (json_get_text(report, "currency"))
        print_note(_("amounts are in %s"), json_get_text(report, "currency"));
}

/* The balance is worked out from the usage by site and home. */
static bool choose_by(json_t *wishes, bool balance, GError **error)
{
    g_autoptr(GString) by = g_string_new(balance ? "site,home" : NULL);
    const json_t *words = json_object_get(wishes, "by");

    for (size_t i = 0; i < json_array_size(words); i++) {
        g_autofree char *word = g_ascii_strdown(json_string_value(json_array_get(words, i)), -1);

        if (balance && enum_from_name(period_names, word) < 0 && !g_str_equal(word, "site"))
            return fail(error, ERR_USAGE, _("--balance can only be by day, month or year"));
        g_string_append_printf(by, "%s%s", by->len ? "," : "", word);
    }
    if (by->len)
        json_object_set_new(wishes, "by", json_from_text(by->str));
    else
        json_object_del(wishes, "by");
    return true;
}

static json_t *fetch_report(json_t *wishes, bool balance, GError **error)
{
    g_autoptr(GString) path = g_string_new("/v1/usage");
    json_t *period = json_object_get(wishes, "period");
    const char *name;
    const json_t *value;

    if (period && (json_object_get(wishes, "from") || json_object_get(wishes, "to"))) {
        error_set(error, ERR_USAGE, _("--period takes the place of --from and --to"));
        return NULL;
    }
    /* What a site's users took is at the other sites. */
    if (balance && json_object_get(wishes, "site")) {
        error_set(error, ERR_USAGE, _("--%s and --%s exclude each other"), "balance", "site");
        return NULL;
    }
    if (period)
        json_object_update_new(wishes, json_pack("{s:O, s:O}", "from", period, "to", period));
    json_object_del(wishes, "period");
    if (!choose_by(wishes, balance, error))
        return NULL;
    json_object_foreach (wishes, name, value)
        route_add_parameter(path, name, json_string_value(value));
    return client_call("GET", path->str, NULL, REPEAT_SAFE, error);
}

int usage_run(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct field fields[] = {
        {"by", "by", FIELD_TEXTS, "LIST",
         N_("Any of user, account, site and home, and day, month or year; at first user")},
        {"period", "period", FIELD_TEXT, "DATE",
         N_("A year, a month or a day, such as 2026-03; at first this month")},
        {"from", "from", FIELD_TEXT, "DATE|TIME", N_("From the start of this")},
        {"to", "to", FIELD_TEXT, "DATE|TIME", N_("To the end of this")},
        {"zone", "zone", FIELD_TEXT, "NAME", N_("The time zone; at first the federation's")},
        {"user", "user", FIELD_TEXT, "NAME", N_("Only this user's (for operators)")},
        {"account", "account", FIELD_TEXT, "NAME", N_("Only this account's, with those under it")},
        {"site", "site", FIELD_TEXT, "NAME", N_("Only at this site")},
        {"balance", "balance", FIELD_TRUE, NULL, N_("What each site gave, and its users took")},
        {"csv", "csv", FIELD_TRUE, NULL, N_("Print CSV")},
        {NULL},
    };
    bool json;
    g_autoptr(json_t) wishes = json_object();
    g_auto(GStrv) arguments = fields_parse(fields, command, argc, argv,
                                           (struct command_syntax){.json = &json}, wishes, error);
    const bool balance = json_get_bool(wishes, "balance"), csv = json_get_bool(wishes, "csv");

    if (arguments && csv && json) {
        error_set(error, ERR_USAGE, _("--%s and --%s exclude each other"), "csv", "json");
        return COMMAND_FAILED;
    }
    g_autoptr(json_t) report = arguments ? fetch_report(wishes, balance, error) : NULL;

    if (!report)
        return COMMAND_FAILED;
    if (balance)
        json_object_set_new(report, "balance", balance_of(json_object_get(report, "usage")));
    const struct column *columns = balance ? balance_columns : usage_columns;
    const json_t *rows = json_object_get(report, balance ? "balance" : "usage");
    const json_t *by = json_object_get(report, "by");

    if (json)
        print_json(report);
    else if (csv)
        print_csv(columns, by, rows);
    else if (json_array_size(rows) > 0)
        print_table(columns, by, rows, balance ? NULL : json_object_get(report, "total"));
    if (!json && !csv)
        print_range(report);
    if (!json && !csv && balance)
        print_note(
            _("figures are CPU-hours unless they say GPU; \"-\" has the users without a home "
              "site"));
    return EXIT_DONE;
}
