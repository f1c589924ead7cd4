/* A user may charge their own account and those granted. An operator may charge any. */
#include "cli/compat/associations.h"

json_t *collection_load(struct client *client, const char *collection, GError **error)
{
    g_autofree char *path = route(collection, NULL, NULL);
    g_autoptr(json_t) reply = client_get(client, path, error);

    return json_incref(json_object_get(reply, collection));
}

static bool is_operator(const json_t *user)
{
    return g_strcmp0(json_get_text(user, "role"), "operator") == 0;
}

static void complete(json_t *user, const json_t *all)
{
    json_t *names = json_object();
    const json_t *item;
    size_t index;

    json_object_set_new(names, json_get_text(user, "account"), json_true());
    json_array_foreach (json_object_get(user, "accounts"), index, item) {
        json_object_set_new(names, json_string_value(item), json_true());
    }
    json_array_foreach (is_operator(user) ? all : NULL, index, item) {
        json_object_set_new(names, json_get_text(item, "name"), json_true());
    }
    json_object_update_new(user,
                           json_pack("{so sb}", "accounts", names, "operator", is_operator(user)));
}

json_t *associations_load(struct client *client, enum association_scope scope, GError **error)
{
    g_autoptr(json_t) caller = client_get(client, "/v1/whoami", error);
    g_autoptr(json_t) all =
        is_operator(caller) ? collection_load(client, "accounts", error) : json_array();

    if (!caller || !all)
        return NULL;

    json_t *users = is_operator(caller) && scope == OF_ALL_VISIBLE
                        ? collection_load(client, "users", error)
                        : json_pack("[O]", caller);
    for (size_t i = 0; i < json_array_size(users); i++)
        complete(json_array_get(users, i), all);
    return users;
}
