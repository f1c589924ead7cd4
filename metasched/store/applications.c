/* Changes take the table's lock, so each application always has exactly one default. */
#include "metasched/store/applications.h"

#include "common/text.h"
#include "metasched/store/sql.h"

static struct transaction *begin_change(struct store *store, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);

    return transaction && sql_script(store, "LOCK applications IN EXCLUSIVE MODE", error)
               ? g_steal_pointer(&transaction)
               : NULL;
}

/* `version` if it is given, or else the present default, or else the newest. */
static bool choose_default(struct store *store, const char *name, const char *version,
                           GError **error)
{
    return sql_run(store, error,
                   "UPDATE applications SET is_default = version = coalesce($2, (SELECT version"
                   "  FROM applications WHERE name = $1 ORDER BY is_default DESC, created_at DESC"
                   "  LIMIT 1)) WHERE name = $1",
                   "ss", name, version);
}

static void explain_absence(struct store *store, const char *name, const char *version,
                            GError **error)
{
    g_autoptr(json_t) all = applications_list(store, error);
    g_autofree const char **names = g_new0(const char *, json_array_size(all) + 1);
    g_autoptr(GString) versions = g_string_new(NULL);

    if (!all)
        return;
    for (size_t i = 0; i < json_array_size(all); i++) {
        names[i] = json_get_text(json_array_get(all, i), "name");
        if (g_str_equal(names[i], name))
            g_string_append_printf(versions, "%s%s", versions->len ? ", " : "",
                                   json_get_text(json_array_get(all, i), "version"));
    }
    if (version && versions->len) {
        error_set(error, ERR_NOT_FOUND, _("%s has no version \"%.100s\""), name, version);
        error_hint(error, _("Its versions are: %s."), versions->str);
        return;
    }
    error_set(error, ERR_NOT_FOUND, _("there is no application \"%.100s\""), name);
    if (text_nearest(name, names))
        error_hint(error, _("Did you mean \"%s\"?"), text_nearest(name, names));
    else
        error_hint(error, _("\"grid app list\" shows them, and \"grid admin app add\" adds one."));
}

json_t *application_load(struct store *store, const char *name, const char *version, GError **error)
{
    g_autoptr(json_t) row = sql_row(
        store, error,
        "SELECT template, is_default AS default, created_at, xml FROM applications"
        " WHERE name = $1 AND CASE WHEN $2::text IS NULL THEN is_default ELSE version = $2 END",
        "ss", name, version);

    if (json_is_null(row))
        explain_absence(store, name, version, error);
    if (!json_is_object(row))
        return NULL;
    json_t *template = json_incref(json_object_get(row, "template"));

    json_object_del(row, "template");
    json_object_update(template, row);
    return template;
}

static bool check_exists(struct store *store, const char *name, const char *version, GError **error)
{
    g_autoptr(json_t) template = application_load(store, name, version, error);

    return template != NULL;
}

bool application_add(struct store *store, const json_t *template, const char *xml,
                     bool make_default, GError **error)
{
    const char *name = json_get_text(template, "name");
    const char *version = json_get_text(template, "version");
    owned(transaction) transaction = begin_change(store, error);
    g_autoptr(json_t) earlier =
        transaction
            ? sql_row(store, error,
                      "WITH added AS (INSERT INTO applications (name, version, template, xml)"
                      "  VALUES ($1, $2, $3::text::json, $4) ON CONFLICT DO NOTHING)"
                      " SELECT template::jsonb <> $3::text::jsonb AS differs FROM applications"
                      " WHERE (name, version) = ($1, $2)",
                      "ssjs", name, version, template, xml)
            : NULL;

    if (json_get_bool(earlier, "differs")) {
        error_set(error, ERR_ALREADY_EXISTS, _("there is already another %s/%s"), name, version);
        error_hint(error,
                   _("A version never changes. Give this one a new version, or first run "
                     "\"grid admin app remove %s/%s\"."),
                   name, version);
        return false;
    }
    return earlier && choose_default(store, name, make_default ? version : NULL, error) &&
           transaction_commit(transaction, error);
}

bool application_set_default(struct store *store, const char *name, const char *version,
                             GError **error)
{
    owned(transaction) transaction = begin_change(store, error);

    return transaction && check_exists(store, name, version, error) &&
           choose_default(store, name, version, error) && transaction_commit(transaction, error);
}

bool application_remove(struct store *store, const char *name, const char *version, GError **error)
{
    owned(transaction) transaction = begin_change(store, error);

    return transaction && check_exists(store, name, version, error) &&
           sql_run(store, error,
                   "DELETE FROM applications WHERE name = $1 AND version = coalesce($2, version)",
                   "ss", name, version) &&
           choose_default(store, name, NULL, error) && transaction_commit(transaction, error);
}

json_t *applications_list(struct store *store, GError **error)
{
    return sql_rows(store, error,
                    "SELECT name, version, template->>'title' AS title, is_default AS default,"
                    " created_at FROM applications ORDER BY name COLLATE \"C\", created_at",
                    "");
}
