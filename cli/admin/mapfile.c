/* `grid admin identity import`: a grid-mapfile's lines as identity rules. The whole file is read
 * before any rule is added, and a rule that stands already is left, so it can be run again. */
#include "cli/client.h"
#include "cli/commands.h"
#include "common/text.h"
#include "security/subject.h"

enum { MAPFILE_MAX_BYTES = 16 << 20 };

/* A subject, in quotes if it has spaces, and then accounts, of which the first is the default. */
#define LINE_PATTERN                                                                               \
    "^(?|\"((?:[^\"\\\\]|\\\\.)*)\"|([^\"\\s]+))\\s+([^\\s,#]+)(?:\\s*,\\s*[^\\s,#]*)*\\s*(?:#.*)" \
    "?$"

/* Sets the `user` and `value` of `entry`, or else why it is `skipped`. */
static bool read_line(const GRegex *pattern, const char *line, json_t *entry, GError **error)
{
    g_autoptr(GMatchInfo) match = NULL;

    if (!g_regex_match(pattern, line, 0, &match))
        return fail(error, ERR_INVALID_INPUT, _("expected a subject in quotes, and then a user"));
    g_autofree char *given = g_match_info_fetch(match, 1);
    g_autofree char *user = g_match_info_fetch(match, 2);
    const bool is_group = given[0] == '/' && given[strcspn(given + 1, "/=") + 1] != '=';

    if (user[0] == '.' || is_group) {
        json_object_set_new(entry, "skipped",
                            json_string(is_group ? _("VOMS groups and roles are not mapped")
                                                 : _("a pool of accounts is no user")));
        return true;
    }
    g_autofree char *subject =
        text_check_name(user, error) ? subject_normalise(given, error) : NULL;

    return subject && json_object_update_new(
                          entry, json_pack("{s:s, s:s}", "user", user, "value", subject)) == 0;
}

static json_t *read_mapfile(const char *path, GError **error)
{
    g_autoptr(GString) text = text_read_file(path, MAPFILE_MAX_BYTES, error);
    g_auto(GStrv) lines = text ? g_strsplit_set(text->str, "\r\n", -1) : NULL;
    g_autoptr(GRegex) pattern = g_regex_new(LINE_PATTERN, G_REGEX_RAW, 0, NULL);
    g_autoptr(json_t) entries = lines ? json_array() : NULL;

    for (int i = 0; lines && lines[i]; i++) {
        if (!*g_strstrip(lines[i]) || lines[i][0] == '#')
            continue;
        json_t *entry = json_pack("{s:i}", "line", i + 1);

        json_array_append_new(entries, entry);
        if (!read_line(pattern, lines[i], entry, error)) {
            g_prefix_error(error, "%s:%d: ", path, i + 1);
            return NULL;
        }
    }
    return g_steal_pointer(&entries);
}

/* The users of an authority's rules, by subject. Refuses an unknown authority. */
static json_t *fetch_rules(struct client *client, const char *authority, GError **error)
{
    g_autoptr(json_t) known = client_get(client, "/v1/authorities", error);
    g_autoptr(json_t) reply = known ? client_get(client, "/v1/identities", error) : NULL;
    g_autoptr(json_t) users = json_object();
    const json_t *item;
    size_t index;

    if (!reply)
        return NULL;
    json_array_foreach (json_object_get(reply, "identities"), index, item)
        if (g_strcmp0(json_get_text(item, "authority"), authority) == 0)
            json_object_set(users, json_get_text(item, "value"), json_object_get(item, "user"));
    json_array_foreach (json_object_get(known, "authorities"), index, item)
        if (g_str_equal(json_get_text(item, "name"), authority))
            return g_steal_pointer(&users);
    error_set(error, ERR_NOT_FOUND, _("there is no outside authority \"%.100s\""), authority);
    return NULL;
}

struct import {
    struct client *client;
    const char *authority;
    json_t *rules;  /* see fetch_rules() */
    json_t *barred; /* the revoked users, by name */
    long added;
    long kept;
};

/* A rule would let a revoked user in again, and an old file must not do that unseen. */
static json_t *fetch_revoked(struct client *client, GError **error)
{
    g_autoptr(json_t) reply = client_get(client, "/v1/users", error);
    json_t *names = reply ? json_object() : NULL;
    const json_t *user;
    size_t index;

    json_array_foreach (json_object_get(reply, "users"), index, user)
        if (g_strcmp0(json_get_text(user, "state"), "revoked") == 0)
            json_object_set_new(names, json_get_text(user, "name"), json_true());
    return names;
}

/* Fails only if no other entry would fare better. */
static bool import_entry(struct import *import, json_t *entry, GError **error)
{
    const char *user = json_get_text(entry, "user"), *subject = json_get_text(entry, "value");
    const char *holder = json_get_text(import->rules, subject);

    if (holder && g_str_equal(holder, user)) {
        import->kept++;
        return true;
    }
    if (holder || json_object_get(import->barred, user)) {
        json_object_set_new(entry, "skipped",
                            holder ? json_sprintf(_("the subject has a rule for %s"), holder)
                                   : json_sprintf(_("the user %s is revoked"), user));
        return true;
    }
    g_autoptr(json_t) rule = client_send(import->client, "POST", "/v1/identities",
                                         json_pack("{s:s, s:s, s:s}", "user", user, "authority",
                                                   import->authority, "value", subject),
                                         REPEAT_UNSAFE, error);

    if (rule) {
        json_object_set_new(import->rules, subject, json_string(user));
        import->added++;
    } else if (error_code(*error) == ERR_NOT_FOUND) {
        json_object_set_new(entry, "skipped", json_from_text((*error)->message));
        g_clear_error(error);
    }
    return !*error;
}

int identity_import_run(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *authority = NULL;
    const GOptionEntry options[] = {{"authority", 0, 0, G_OPTION_ARG_FILENAME, &authority,
                                     N_("The outside authority that vouches for them"), "NAME"},
                                    {NULL}};
    bool json;
    g_auto(GStrv) arguments = command_parse(
        command, argc, argv, &(struct command_syntax){options, 1, 1, .json = &json}, error);

    if (arguments && !authority)
        error_set(error, ERR_USAGE, _("\"%s\" needs %s"), g_get_prgname(), "--authority");
    g_autoptr(json_t) entries = arguments && authority ? read_mapfile(arguments[0], error) : NULL;
    owned(client) client = entries ? client_open(error) : NULL;
    g_autoptr(json_t) rules = client ? fetch_rules(client, authority, error) : NULL;
    g_autoptr(json_t) barred = rules ? fetch_revoked(client, error) : NULL;
    g_autoptr(json_t) skipped = json_array();
    struct import import = {client, authority, rules, barred};
    json_t *entry;
    size_t index;

    if (!barred)
        return COMMAND_FAILED;
    json_array_foreach (entries, index, entry) {
        if (!json_get_text(entry, "skipped") && !import_entry(&import, entry, error))
            return COMMAND_FAILED;
        if (!json_get_text(entry, "skipped"))
            continue;
        print_note(_("%s:%d: skipped: %s"), arguments[0], (int)json_get_int(entry, "line"),
                   json_get_text(entry, "skipped"));
        json_array_append_new(skipped,
                              json_pack("{s:O, s:O}", "line", json_object_get(entry, "line"),
                                        "reason", json_object_get(entry, "skipped")));
    }
    g_autoptr(json_t) summary = json_pack("{s:I, s:I, s:O}", "added", (json_int_t)import.added,
                                          "kept", (json_int_t)import.kept, "skipped", skipped);

    if (json)
        print_json(summary);
    else
        print_note(_("rules added: %ld; there already: %ld; lines skipped: %zu"), import.added,
                   import.kept, json_array_size(skipped));
    return json_array_size(skipped) > 0 ? EXIT_REFUSED : EXIT_DONE;
}
