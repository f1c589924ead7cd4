/* `grid admin`, with its commands for sites and accounts. */
#include "cli/accounting/accounting.h"
#include "cli/apps/apps.h"
#include "cli/browse.h"
#include "cli/collection.h"
#include "cli/commands.h"
#include "cli/view.h"

static void print_site(const json_t *site)
{
    print_note(_("site %s is %s"), json_get_text(site, "name"), json_get_text(site, "state"));
}

static int site_run(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct field fields[] = {
        {"description", "description", FIELD_TEXT, "TEXT", N_("Such as a contact address")},
        {NULL},
    };
    static const struct collection sites = {"sites", fields, "grid-gateway join", print_site};

    return collection_run(&sites, command, argc, argv, error);
}

static const struct command site_commands[] = {
    {"add", "NAME", N_("Add a site, and print an invitation for its gateway"),
     "grid admin site add north", site_run},
    {"invite", "NAME", N_("Print another invitation, for a gateway that replaces the present one"),
     "grid admin site invite north", site_run},
    {"list", "[NAME]", N_("List the sites, or show one"), "grid admin site list", sites_run},
    {"set", "NAME", N_("Change a site"), "grid admin site set north --description 'Building 4'",
     site_run},
    {"drain", "NAME", N_("Give a site no new work, and move jobs with checkpoints away"),
     "grid admin site drain north", site_run},
    {"resume", "NAME", N_("End a drain or a pause"), "grid admin site resume north", site_run},
    {"abandon", "NAME", N_("Give up on a silent site's jobs, so that they may run elsewhere"),
     "grid admin site abandon north", site_run},
    {"revoke", "NAME", N_("Revoke a site's certificates and invitations at once"),
     "grid admin site revoke north", site_run},
    {"remove", "NAME", N_("Remove a site that has no job"), "grid admin site remove north",
     site_run},
    {NULL},
};

static void print_account(const json_t *account)
{
    const char *parent = json_get_text(account, "parent");
    long shares = json_get_int(account, "shares");

    print_note(
        ngettext("account %s has %ld share of %s", "account %s has %ld shares of %s", shares),
        json_get_text(account, "name"), shares, parent ? parent : _("the federation"));
    if (json_get_text(account, "home_site"))
        print_note(_("home site: %s"), json_get_text(account, "home_site"));
    if (json_get_text(account, "budget"))
        print_note(_("budget: %s (%s)"), json_get_text(account, "budget"),
                   json_get_text(account, "budget_period"));
}

static int account_run(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct field fields[] = {
        {"parent", "parent", FIELD_NAME, "NAME", N_("The account above it; none for the top")},
        {"shares", "shares", FIELD_NUMBER, "N", N_("Its weight among its siblings; at first 1")},
        {"home-site", "home_site", FIELD_NAME, "NAME",
         N_("The site that its users belong to, or none")},
        {"budget", "budget", FIELD_AMOUNT, "AMOUNT",
         N_("What it and those under it may spend, or none")},
        {"budget-period", "budget_period", FIELD_TEXT, "total|month|year",
         N_("What the budget is for; at first total")},
        {"description", "description", FIELD_TEXT, "TEXT", N_("Such as a project's title")},
        {NULL},
    };
    static const struct collection accounts = {"accounts", fields, NULL, print_account};

    return collection_run(&accounts, command, argc, argv, error);
}

static void print_accounts(const json_t *accounts)
{
    owned(table) table =
        table_new((const char *const[]){_("NAME"), _("PARENT"), _(">SHARES"), _("HOME"),
                                        _(">BUDGET"), _("PERIOD"), _("DESCRIPTION"), NULL});
    const json_t *account;
    size_t index;

    json_array_foreach (accounts, index, account) {
        view_cell(table, account, "name");
        view_cell(table, account, "parent");
        view_cell(table, account, "shares");
        view_cell(table, account, "home_site");
        view_cell(table, account, "budget");
        if (json_get_text(account, "budget"))
            view_message(table, account, "budget_period");
        else
            view_cell(table, account, "budget");
        view_cell(table, account, "description");
    }
    if (json_array_size(accounts) > 0)
        table_print(table);
    else
        print_note(_("no accounts; add one with `grid admin account add NAME`"));
}

static int account_list(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct browser browser = {"accounts", print_accounts};

    return browse(&browser, command, argc, argv, error);
}

static const struct command account_commands[] = {
    {"add", "NAME", N_("Add a node to the share tree"),
     "grid admin account add physics --shares 40\n"
     "grid admin account add optics --parent physics",
     account_run},
    {"list", NULL, N_("List the accounts; `grid shares` draws them with their usage"),
     "grid admin account list", account_list},
    {"set", "NAME", N_("Change an account, or move it"),
     "grid admin account set physics --shares 50\ngrid admin account set optics --parent none",
     account_run},
    {"remove", "NAME", N_("Remove an account that has no accounts, users or unfinished jobs"),
     "grid admin account remove optics", account_run},
    {NULL},
};

const struct command admin_commands[] = {
    {"status", NULL, N_("Show which scheduler leads, and what is unhealthy"), "grid admin status",
     status_run},
    {"recovery", NULL, N_("Show what the sites ran after the backup that was restored"),
     "grid admin recovery", recovery_run},
    {"audit", NULL, N_("Show operators' actions and refused sign-ins"),
     "grid admin audit --actor olga --from 7d\ngrid admin audit --kind refusal", audit_run},
    {"user", NULL, N_("Manage users"), "grid admin user add alice", .children = user_commands},
    {"provider", NULL, N_("Manage the OpenID providers that people sign in with"),
     "grid admin provider list", .children = provider_commands},
    {"identity", NULL, N_("Manage the rules that make outside identities users"),
     "grid admin identity add alice --provider campus --claim email=alice@example.org",
     .children = identity_commands},
    {"authority", NULL, N_("Manage the outside certificate authorities that are trusted"),
     "grid admin authority add igtf /etc/grid-security/certificates",
     .children = authority_commands},
    {"account", NULL, N_("Manage the accounts that share the federation"),
     "grid admin account add physics --shares 40", .children = account_commands},
    {"price", NULL, N_("Manage what an hour of a CPU or a GPU costs"),
     "grid admin price set --cpu-hour 0.02", .children = price_commands},
    {"value", NULL, N_("Manage the criteria and scores of user value"),
     "grid admin value criteria criteria.csv", .children = value_commands},
    {"queue", NULL, N_("Manage queues"), "grid admin queue add short --max-time 30m",
     .children = queue_commands},
    {"licence", NULL, N_("Manage the licences that all sites draw on"),
     "grid admin licence add matlab --total 20", .children = licence_commands},
    {"license", .children = licence_commands},
    {"site", NULL, N_("Manage sites"), "grid admin site add north", .children = site_commands},
    {"app", NULL, N_("Manage application templates"), "grid admin app add calculix",
     .children = admin_app_commands},
    {"get", "[KEY]", N_("Show the live settings, or one"),
     "grid admin get\ngrid admin get job.default_time", setting_get_run},
    {"set", "KEY VALUE", N_("Change a live setting"), "grid admin set job.default_time 2h",
     setting_set_run},
    {NULL},
};
