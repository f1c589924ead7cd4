/* sacctmgr: listing the accounts that users may charge. `grid admin` changes them. */
#include "cli/compat/arguments.h"
#include "cli/compat/associations.h"
#include "cli/compat/columns.h"
#include "cli/compat/selection.h"
#include "common/text.h"

enum entity { ENTITY_USER, ENTITY_ASSOCIATION, ENTITY_ACCOUNT };

struct invocation {
    const char *no_header, *parsable, *parsable2, *with_associations;
    const char *format, *users, *accounts;
    enum entity entity;
};

static const struct column_kind kinds[] = {
    {"Account", "account", .width = 10},
    {"Admin", "admin", .name = "AdminLevel", .width = 9},
    {"Cluster", .none = "gridspan", .width = 10},
    {"Def Acct", "default", .name = "DefaultAccount", .width = 10},
    {"Partition", .width = 10},
    {"QOS", .width = 20},
    {"User", "user", .width = 10},
    {NULL},
};

/* Slurm's words may be cut short. */
static bool means(const char *word, size_t length, const char *whole)
{
    return length > 0 && g_ascii_strncasecmp(word, whole, length) == 0;
}

static bool read_entity(char *const *words, enum entity *entity, GError **error)
{
    static const char *const names[] = {"users", "associations", "accounts"};

    if (words[0] && words[1] &&
        (means(words[0], strlen(words[0]), "list") || means(words[0], strlen(words[0]), "show"))) {
        for (*entity = 0; *entity < G_N_ELEMENTS(names); ++*entity)
            if (means(words[1], strlen(words[1]), names[*entity]))
                return true;
    }
    error_set(error, ERR_UNSUPPORTED,
              _("Gridspan supports only the listing of users, associations and accounts"));
    error_hint(error, _("Operators change them with `grid admin`."));
    return false;
}

static bool read_condition(const char *word, struct invocation *in, GError **error)
{
    const size_t length = strcspn(word, "=");
    const char *value = word + length + (word[length] == '=');
    const char **named = in->entity == ENTITY_ACCOUNT ? &in->accounts : &in->users;

    if (g_ascii_strcasecmp(word, "withassoc") == 0)
        in->with_associations = word;
    else if (!word[length])
        *named = g_ascii_strcasecmp(word, "where") == 0 ? *named : word;
    else if (means(word, length, "format"))
        in->format = value;
    else if (means(word, length, "users"))
        in->users = value;
    else if (means(word, length, "accounts"))
        in->accounts = value;
    else if (means(word, length, "names"))
        *named = value;
    else
        return fail(error, ERR_UNSUPPORTED, _("the condition %s is not supported by Gridspan"),
                    word);
    return true;
}

static bool parse(int argc, char **argv, struct invocation *in, GError **error)
{
    const char *no_effect;
    const struct tool_option options[] = {
        {"associations", 's', no_argument, &in->with_associations},
        {"immediate", 'i', no_argument, &no_effect},
        {"noheader", 'n', no_argument, &in->no_header},
        {"parsable", 'p', no_argument, &in->parsable},
        {"parsable2", 'P', no_argument, &in->parsable2},
        {"readonly", 'r', no_argument, &no_effect},
        {NULL},
    };
    char **words = arguments_parse(argc, argv, options, error);

    if (!words || !read_entity(words, &in->entity, error))
        return false;
    for (words += 2; *words; words++)
        if (!read_condition(*words, in, error))
            return false;
    if (in->entity != ENTITY_USER)
        in->with_associations = "";
    if (!in->format && in->entity == ENTITY_USER)
        in->format =
            in->with_associations ? "User,Default,Admin,Cluster,Account" : "User,Default,Admin";
    if (!in->format)
        in->format = in->entity == ENTITY_ACCOUNT ? "Account" : "Cluster,Account,User,Partition";
    return true;
}

static json_t *row_of(const json_t *user, const char *account)
{
    return json_pack("{ss ss? ss ss?}", "user", json_get_text(user, "name"), "default",
                     json_get_text(user, "account"), "admin",
                     json_get_bool(user, "operator") ? "Administrator" : "None", "account",
                     account);
}

/* `rows` is an object, so that each is there once. */
static void add_rows(const struct invocation *in, const json_t *user, json_t *rows)
{
    json_t *accounts = in->with_associations ? json_object_get(user, "accounts") : NULL;
    g_auto(GStrv) wanted = tool_split(in->accounts);
    const char *name = json_get_text(user, "name");
    const char *account;
    const json_t *unused;

    if (in->entity == ENTITY_USER && json_object_size(accounts) == 0)
        json_object_set_new(rows, name, row_of(user, NULL));
    json_object_foreach (accounts, account, unused) {
        g_autofree char *key =
            g_strjoin(" ", account, in->entity == ENTITY_ACCOUNT ? NULL : name, NULL);

        if (!wanted || names_have(wanted, account))
            json_object_set_new(rows, key, row_of(user, account));
    }
}

static json_t *find_rows(struct client *client, const struct invocation *in, GError **error)
{
    g_autoptr(json_t) users = associations_load(client, OF_ALL_VISIBLE, error);
    g_autofree char *list = users && in->users ? selection_users(client, in->users, error) : NULL;
    g_auto(GStrv) wanted = tool_split(list);
    g_autoptr(json_t) by_key = json_object();
    const char *key;
    json_t *item;
    size_t index;

    if (!users || (in->users && !list))
        return NULL;
    json_array_foreach (users, index, item) {
        if (!wanted || names_have(wanted, json_get_text(item, "name")))
            add_rows(in, item, by_key);
    }

    json_t *rows = json_array();
    json_object_foreach (by_key, key, item) {
        json_array_append(rows, item);
    }
    return rows;
}

int sacctmgr_main(int argc, char **argv, GError **error)
{
    struct invocation in = {0};

    if (!parse(argc, argv, &in, error))
        return EXIT_FAILURE;

    owned(columns) columns = columns_for_report(
        kinds, in.format, in.parsable || in.parsable2 ? "|" : NULL, !in.parsable2, error);
    owned(client) client = columns ? client_open(error) : NULL;
    g_autoptr(json_t) rows = client ? find_rows(client, &in, error) : NULL;

    if (!rows)
        return EXIT_FAILURE;
    columns_print(columns, rows, !in.no_header);
    return EXIT_SUCCESS;
}
