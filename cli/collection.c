/* One request about one member of a collection. */
#include "cli/collection.h"

#include "cli/client.h"
#include "cli/view.h"
#include "common/text.h"

#include <stdio.h>

enum change { CHANGE_NONE, CHANGE_ADD, CHANGE_SET, CHANGE_REMOVE };

struct verb {
    const char *name;
    const char *method;
    enum change change;
    enum repeat repeat;
};

/* The last stands for all others. */
static const struct verb verbs[] = {
    {"add", "POST", CHANGE_ADD, REPEAT_UNSAFE},
    {"set", "PATCH", CHANGE_SET, REPEAT_SAFE},
    {"remove", .change = CHANGE_REMOVE},
    {NULL, "POST", CHANGE_NONE, REPEAT_SAFE},
};

static bool check_usage(enum change change, const char *name, const json_t *body, GError **error)
{
    if (!text_check_name(name, error))
        return false;
    if (change == CHANGE_ADD && fields_means_none(name))
        return fail(error, ERR_INVALID_INPUT, _("\"%s\" cannot be a name: it unsets an option"),
                    name);
    if (change != CHANGE_SET || json_object_size(body) > 0)
        return true;
    error_set(error, ERR_USAGE, _("no option says what to change"));
    error_hint(error, _("See \"%s --help\"."), g_get_prgname());
    return false;
}

static void print_invitation(const struct collection *collection, const json_t *reply)
{
    g_autofree char *expiry = view_time(reply, "expires_at");

    puts(json_get_text(reply, "invitation"));
    print_note(_("this lets %s join once, until %s, with `%s INVITATION`; pass it on privately"),
               json_get_text(reply, "name"), expiry, collection->joining);
}

int collection_remove(const char *path, const char *name, bool json, GError **error)
{
    g_autoptr(json_t) reply = client_call("DELETE", path, NULL, REPEAT_UNSAFE, error);

    if (!reply)
        return COMMAND_FAILED;
    json_object_set_new(reply, "name", json_string(name));
    if (json)
        print_json(reply);
    else
        print_note(_("%s is removed"), name);
    return EXIT_DONE;
}

int collection_run(const struct collection *collection, const struct command *command, int argc,
                   char **argv, GError **error)
{
    static const struct field no_fields[] = {{NULL}};
    const struct verb *verb = verbs;
    bool json;

    while (verb->name && !g_str_equal(verb->name, command->name))
        verb++;

    const bool adds = verb->change == CHANGE_ADD;
    const bool has_body = adds || verb->change == CHANGE_SET;
    g_autoptr(json_t) body = json_object();
    g_auto(GStrv) arguments =
        fields_parse(has_body ? collection->fields : no_fields, command, argc, argv,
                     (struct command_syntax){NULL, 1, 1, .json = &json}, body, error);
    if (!arguments || !check_usage(verb->change, arguments[0], body, error))
        return COMMAND_FAILED;

    const char *name = arguments[0];
    g_autofree char *path =
        route(collection->name, adds ? NULL : name, verb->name ? NULL : command->name);
    if (verb->change == CHANGE_REMOVE)
        return collection_remove(path, name, json, error);
    if (adds)
        json_object_set_new(body, "name", json_string(name));

    g_autoptr(json_t) reply =
        client_call(verb->method, path, has_body ? json_incref(body) : NULL, verb->repeat, error);
    if (!reply)
        return COMMAND_FAILED;
    json_object_set_new(reply, "name", json_string(name));
    if (json)
        print_json(reply);
    else if (json_get_text(reply, "invitation"))
        print_invitation(collection, reply);
    else
        collection->print_changed(reply);
    return EXIT_DONE;
}
