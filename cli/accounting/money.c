/* `grid prices`, `grid budgets` and `grid admin price`. */
#include "cli/accounting/accounting.h"
#include "cli/browse.h"
#include "cli/client.h"
#include "cli/fields.h"
#include "cli/view.h"
#include "common/language.h"

static void print_prices(const json_t *prices)
{
    owned(table) table = table_new((const char *const[]){_("ACCOUNT"), _("SITE"), _(">CPU-HOUR"),
                                                         _(">GPU-HOUR"), _("SINCE"), NULL});
    const json_t *price;
    size_t index;

    json_array_foreach (prices, index, price) {
        const char *account = json_get_text(price, "account"), *site = json_get_text(price, "site");

        table_add(table, account ? account : translated(_("(any)")));
        table_add(table, site ? site : translated(_("(any)")));
        view_cell(table, price, "cpu_hour");
        view_cell(table, price, "gpu_hour");
        view_take(table, view_time(price, "since"));
    }
    if (json_array_size(prices) > 0)
        table_print(table);
    else
        print_note(_("no prices, so jobs cost nothing"));
}

int prices_run(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct browser browser = {"prices", print_prices};

    return browse(&browser, command, argc, argv, error);
}

static void print_budgets(const json_t *budgets)
{
    owned(table) table = table_new((const char *const[]){
        _("ACCOUNT"), _(">BUDGET"), _("PERIOD"), _(">SPENT"), _(">REMAINING"), _("RENEWS"), NULL});
    const json_t *budget;
    size_t index;

    json_array_foreach (budgets, index, budget) {
        view_cell(table, budget, "account");
        view_cell(table, budget, "budget");
        view_message(table, budget, "period");
        view_cell(table, budget, "spent");
        if (json_get_bool(budget, "exhausted"))
            table_add_coloured(table, COLOUR_RED, translated(_("used up")));
        else
            view_cell(table, budget, "remaining");
        view_take(table, view_time(budget, "renews_at"));
    }
    if (json_array_size(budgets) > 0)
        table_print(table);
    else
        print_note(_("no budgets"));
}

int budgets_run(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct browser browser = {"budgets", print_budgets};

    return browse(&browser, command, argc, argv, error);
}

/* Those of `remove` are the last two. */
static const struct field price_fields[] = {
    {"cpu-hour", "cpu_hour", FIELD_TEXT, "AMOUNT", N_("What a CPU costs for an hour")},
    {"gpu-hour", "gpu_hour", FIELD_TEXT, "AMOUNT", N_("What a GPU costs for an hour")},
    {"account", "account", FIELD_NAME, "NAME", N_("For this account, and those under it")},
    {"site", "site", FIELD_NAME, "NAME", N_("At this site")},
    {NULL},
};

static json_t *send_removal(json_t *scope, GError **error)
{
    g_autoptr(GString) path = g_string_new("/v1/prices");
    const char *field;
    const json_t *name;

    json_object_foreach (scope, field, name)
        route_add_parameter(path, field, json_string_value(name));
    return client_call("DELETE", path->str, NULL, REPEAT_UNSAFE, error);
}

static int change_run(const struct command *command, int argc, char **argv, GError **error)
{
    const bool sets = g_str_equal(command->name, "set");
    bool json;
    g_autoptr(json_t) body = json_object();
    g_auto(GStrv) arguments = fields_parse(price_fields + (sets ? 0 : 2), command, argc, argv,
                                           (struct command_syntax){.json = &json}, body, error);

    if (!arguments)
        return COMMAND_FAILED;
    if (sets && !json_object_get(body, "cpu_hour") && !json_object_get(body, "gpu_hour")) {
        error_set(error, ERR_USAGE, _("a price needs --cpu-hour or --gpu-hour"));
        return COMMAND_FAILED;
    }
    g_autoptr(json_t) reply =
        sets ? client_call("PUT", "/v1/prices", json_incref(body), REPEAT_SAFE, error)
             : send_removal(body, error);

    if (!reply)
        return COMMAND_FAILED;
    (json ? print_json : print_prices)(json_object_get(reply, "prices"));
    return EXIT_DONE;
}

const struct command price_commands[] = {
    {"set", NULL, N_("Set a price, for the attempts that start from now on"),
     "grid admin price set --cpu-hour 0.02 --gpu-hour 0.80\n"
     "grid admin price set --account industry --site north --cpu-hour 0.06",
     change_run},
    {"list", NULL, N_("List the prices"), "grid admin price list", prices_run},
    {"remove", NULL, N_("End a price, so that a more general one applies"),
     "grid admin price remove --account industry --site north", change_run},
    {NULL},
};
