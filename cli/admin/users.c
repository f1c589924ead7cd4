/* `grid admin user`. */
#include "cli/browse.h"
#include "cli/client.h"
#include "cli/collection.h"
#include "cli/commands.h"
#include "cli/view.h"
#include "common/text.h"

static void print_user(const json_t *user)
{
    const char *account = json_get_text(user, "account");
    const long shares = json_get_int(user, "shares");
    g_autofree char *queues = view_list(json_object_get(user, "queues"));
    g_autofree char *accounts = view_list(json_object_get(user, "accounts"));

    print_note(ngettext("%s is %s, with the role %s and %ld share of %s",
                        "%s is %s, with the role %s and %ld shares of %s", shares),
               json_get_text(user, "name"), json_get_text(user, "state"),
               json_get_text(user, "role"), shares, account ? account : _("the federation"));
    if (json_get_text(user, "home_site"))
        print_note(_("home site: %s"), json_get_text(user, "home_site"));
    if (queues)
        print_note(_("queues granted: %s"), queues);
    if (accounts)
        print_note(_("accounts granted: %s"), accounts);
}

static int user_run(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct field fields[] = {
        {"account", "account", FIELD_NAME, "NAME",
         N_("What their new jobs are charged to, or none")},
        {"shares", "shares", FIELD_NUMBER, "N", N_("Their weight in that account; at first 1")},
        {"home-site", "home_site", FIELD_NAME, "NAME",
         N_("The site that they belong to, in place of their account's; or none")},
        {"role", "role", FIELD_TEXT, "ROLE", N_("user or operator")},
        {"reserve", "reserve", FIELD_TEXT, "yes|no|default",
         N_("Whether they may book; by default as reservation.who says")},
        {"max-reserved-cpu-hours", "max_reserved_cpu_hours", FIELD_COUNT, "N",
         N_("In place of user.max_reserved_cpu_hours, or none")},
        {"max-waiting-jobs", "max_waiting_jobs", FIELD_COUNT, "N",
         N_("In place of user.max_waiting_jobs, or none")},
        {"max-storage", "max_storage_mib", FIELD_SIZE, "SIZE",
         N_("In place of user.max_storage, or none")},
        {"max-connections", "max_connections", FIELD_COUNT, "N",
         N_("In place of user.max_connections, or none")},
        {"max-request-rate", "max_request_rate", FIELD_COUNT, "N",
         N_("In place of user.max_request_rate, or none")},
        {"description", "description", FIELD_TEXT, "TEXT", N_("Such as a contact address")},
        {NULL},
    };
    static const struct collection users = {"users", fields, "grid login", print_user};

    return collection_run(&users, command, argc, argv, error);
}

/* A word without an option is a role, or else a queue. */
static bool add_bare_word(json_t *named, const char *word, GError **error)
{
    const char *key = g_str_equal(word, "user") || g_str_equal(word, "operator") ? "role" : "queue";

    if (json_object_get(named, key))
        return fail(error, ERR_USAGE, _("--%s and \"%s\" exclude each other"), key, word);
    return text_check_name(word, error) && json_object_set_new(named, key, json_string(word)) == 0;
}

/* `verb` is "grant" or "ungrant", which the API calls the same. */
static json_t *grant_body(const char *verb, json_t *named, GError **error)
{
    g_autofree char *role = g_strdup(json_get_text(named, "role"));
    const bool gives = g_str_equal(verb, "grant");

    if (json_object_size(named) == 0) {
        error_set(error, ERR_USAGE, _("\"%s\" needs a role, a queue or an account"),
                  g_get_prgname());
        error_hint(error, _("See \"%s --help\"."), g_get_prgname());
        return NULL;
    }
    if (role && !gives && !g_str_equal(role, "operator")) {
        error_set(error, ERR_INVALID_INPUT, _("only the role operator can be taken back"));
        error_hint(error, _("`grid admin user revoke NAME` shuts a user out."));
        return NULL;
    }
    json_object_del(named, "role");
    return json_pack("{ss* sO*}", "role", role && !gives ? "user" : role, verb,
                     json_object_size(named) > 0 ? named : NULL);
}

static int grant_run(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct field fields[] = {
        {"queue", "queue", FIELD_TEXT, "NAME", N_("A restricted queue")},
        {"account", "account", FIELD_TEXT, "NAME", N_("An account to charge, besides their own")},
        {"role", "role", FIELD_TEXT, "ROLE", N_("user or operator")},
        {NULL},
    };
    bool json;
    g_autoptr(json_t) named = json_object();
    g_auto(GStrv) arguments =
        fields_parse(fields, command, argc, argv,
                     (struct command_syntax){NULL, 1, 2, .json = &json}, named, error);

    if (!arguments || !text_check_name(arguments[0], error) ||
        (arguments[1] && !add_bare_word(named, arguments[1], error)))
        return COMMAND_FAILED;

    g_autofree char *path = route("users", arguments[0], NULL);
    json_t *body = grant_body(command->name, named, error);
    g_autoptr(json_t) user = body ? client_call("PATCH", path, body, REPEAT_SAFE, error) : NULL;
    if (!user)
        return COMMAND_FAILED;
    if (json)
        print_json(user);
    else
        print_user(user);
    return EXIT_DONE;
}

static void print_users(const json_t *all)
{
    owned(table) table = table_new((const char *const[]){
        _("NAME"), _("ROLE"), _("STATE"), _("ACCOUNT"), _(">SHARES"), _("QUEUES"),
        _("OTHER ACCOUNTS"), _("ADDED"), _("DESCRIPTION"), NULL});
    const json_t *user;
    size_t index;

    json_array_foreach (all, index, user) {
        view_cell(table, user, "name");
        view_message(table, user, "role");
        view_state(table, json_get_text(user, "state"));
        view_cell(table, user, "account");
        view_cell(table, user, "shares");
        view_take(table, view_list(json_object_get(user, "queues")));
        view_take(table, view_list(json_object_get(user, "accounts")));
        view_take(table, view_time(user, "created_at"));
        view_cell(table, user, "description");
    }
    table_print(table);
}

static int user_list(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct browser browser = {"users", print_users};

    return browse(&browser, command, argc, argv, error);
}

const struct command user_commands[] = {
    {"add", "NAME", N_("Add a user, and print an invitation"),
     "grid admin user add alice --account physics\ngrid admin user add bob --role operator",
     user_run},
    {"invite", "NAME", N_("Print another invitation, for a further machine or after a revocation"),
     "grid admin user invite alice", user_run},
    {"list", NULL, N_("List the users"), "grid admin user list", user_list},
    {"grant", "NAME [ROLE|QUEUE]",
     N_("Give a user a role, a restricted queue or a further account"),
     "grid admin user grant alice operator\ngrid admin user grant alice urgent\n"
     "grid admin user grant alice --account optics",
     grant_run},
    {"ungrant", "NAME [ROLE|QUEUE]", N_("Take a grant back"),
     "grid admin user ungrant alice operator\ngrid admin user ungrant alice urgent\n"
     "grid admin user ungrant alice --account optics",
     grant_run},
    {"set", "NAME", N_("Change a user"),
     "grid admin user set alice --account optics --shares 2\n"
     "grid admin user set alice --max-storage 2T\n"
     "grid admin user set alice --description 'Wind tunnel'",
     user_run},
    {"revoke", "NAME",
     N_("Revoke a user's certificates, invitations, sessions, tokens and identity rules"),
     "grid admin user revoke alice", user_run},
    {"remove", "NAME", N_("Remove a user who has no unfinished job and no reservation"),
     "grid admin user remove alice", user_run},
    {NULL},
};
