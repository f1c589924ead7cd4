/* The words are the scheduler's, and only their layout is decided here. */
#include "cli/forecast.h"

#include "common/language.h"

#include <stdio.h>

/* Ends a row with its reason. Advice gets a row of its own, under that. */
static void add_reason(struct table *table, const json_t *entry, int columns_before)
{
    const char *reason = json_get_text(entry, "reason");
    const char *advice = json_get_text(entry, "advice");

    if (reason || !advice)
        table_add_message(table, reason ? reason : "");
    for (int i = 0; reason && advice && i < columns_before; i++)
        table_add(table, "");
    if (advice)
        view_take(table, translate_take(g_strdup_printf(_("hint: %s"), advice)));
}

static void print_sites(const json_t *sites)
{
    owned(table) table = table_new(
        (const char *const[]){_("SITE"), _("COULD START"), _("HAS ROOM"), _("REASON"), NULL});
    const json_t *site;
    size_t index;

    json_array_foreach (sites, index, site) {
        view_cell(table, site, "name");
        view_state(table, json_get_text(site, "verdict"));
        view_take(table, view_time_ahead(site, "room_at"));
        add_reason(table, site, 3);
    }
    putchar('\n');
    table_print(table);
}

static void print_policies(const json_t *policies)
{
    owned(table) table = table_new((const char *const[]){_("POLICY"), _("REMARK"), NULL});
    const json_t *policy;
    size_t index;

    json_array_foreach (policies, index, policy) {
        view_cell(table, policy, "policy");
        add_reason(table, policy, 1);
    }
    putchar('\n');
    table_print(table);
}

void forecast_print(const json_t *forecast, struct table *fields)
{
    g_autofree char *start = view_time_ahead(forecast, "expected_start");
    const long victims = json_get_int(forecast, "preempts");

    view_field(fields, _("Expected start"), start ? start : translated(_("cannot be told yet")));
    view_field(fields, _("Expected site"), json_get_text(forecast, "expected_site"));
    table_add_message(fields, _("Jobs ahead"));
    view_cell(fields, forecast, "jobs_ahead");
    if (victims)
        view_field_take(
            fields, _("Preempts"),
            g_strdup_printf(translated(ngettext("%ld job", "%ld jobs", victims)), victims));
    table_print(fields);
    if (json_array_size(json_object_get(forecast, "sites")) > 0)
        print_sites(json_object_get(forecast, "sites"));
    if (json_array_size(json_object_get(forecast, "policies")) > 0)
        print_policies(json_object_get(forecast, "policies"));
}
