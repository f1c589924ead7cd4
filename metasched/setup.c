/* Finding, reading and writing centre.conf. */
#include "metasched/setup.h"

#include "common/settings.h"
#include "metasched/store/schema.h"

#include <unistd.h>

/* That of the systemd units. Only root and their account can read it. */
#define SERVICE_CONFIG "/etc/gridspan/centre.conf"

static const char *const known_settings[] = {"centre.database",
                                             "centre.listen",
                                             "centre.plugins",
                                             "portal.certificate",
                                             "portal.key",
                                             OUTLET_SETTINGS,
                                             NULL};

void setup_clear(struct setup *setup)
{
    g_free(setup->config);
    g_free(setup->database);
    g_free(setup->listen);
    g_free(setup->plugins);
    g_free(setup->name);
    g_free(setup->portal_certificate);
    g_free(setup->portal_key);
    outlets_clear(&setup->outlets);
}

static void choose_config(struct setup *setup)
{
    if (!setup->config)
        setup->config = g_strdup(g_getenv("GRID_METASCHED_CONFIG"));
    if (setup->config)
        return;
    g_autofree char *own =
        g_build_filename(g_get_user_config_dir(), "gridspan", "centre.conf", NULL);

    setup->config = g_strdup(
        access(own, F_OK) != 0 && access(SERVICE_CONFIG, R_OK) == 0 ? SERVICE_CONFIG : own);
}

static bool read_portal(struct setup *setup, const struct settings *settings, GError **error)
{
    setup->portal_certificate = settings_path(settings, "portal.certificate");
    setup->portal_key = settings_path(settings, "portal.key");
    if (!setup->portal_certificate == !setup->portal_key)
        return true;
    error_set(error, ERR_INVALID_SETTINGS, _("the setting is missing"));
    settings_blame(settings, setup->portal_key ? "portal.certificate" : "portal.key", error);
    return false;
}

bool setup_load(struct setup *setup, GError **error)
{
    if (setup->database && !setup->config)
        return true;
    choose_config(setup);
    owned(settings) settings = settings_load(setup->config, known_settings, error);

    if (!settings) {
        if (error_code(*error) == ERR_FILE)
            error_hint(error,
                       _("\"grid-metasched init\" writes it. Or give --config or --database."));
        return false;
    }
    if (!setup->portal_key && !read_portal(setup, settings, error))
        return false;
    if (!setup->listen)
        setup->listen = g_strdup(settings_text(settings, "centre.listen"));
    if (!setup->plugins)
        setup->plugins = settings_path(settings, "centre.plugins");
    if (setup->sends && !outlets_read(settings, &setup->outlets, error))
        return false;
    if (setup->database)
        return true;
    setup->database = g_strdup(settings_text(settings, "centre.database"));
    if (!setup->database)
        error_set(error, ERR_INVALID_SETTINGS, _("the setting is missing"));
    owned(store) valid = setup->database ? store_new(setup->database, error) : NULL;

    if (!valid)
        settings_blame(settings, "centre.database", error);
    return valid != NULL;
}

struct store *setup_connect(struct setup *setup, GError **error)
{
    owned(store) store = setup_load(setup, error) ? store_new(setup->database, error) : NULL;

    return store && store_connect(store, error) && schema_check_present(store, error)
               ? g_steal_pointer(&store)
               : NULL;
}

bool setup_write(struct setup *setup, bool *written, GError **error)
{
    choose_config(setup);
    if (strpbrk(setup->database, "\r\n"))
        return fail(error, ERR_INVALID_INPUT, _("the database's URL has a line break"));
    if (g_file_test(setup->config, G_FILE_TEST_EXISTS)) {
        owned(settings) settings = settings_load(setup->config, known_settings, error);

        if (!settings ||
            g_strcmp0(settings_text(settings, "centre.database"), setup->database) == 0)
            return settings != NULL;
        error_set(error, ERR_ALREADY_EXISTS, _("\"%s\" is there, and names another database"),
                  setup->config);
        error_hint(error, _("Remove it, or name a new file with --config."));
        return false;
    }
    g_autofree char *text = g_strdup_printf(
        "[centre]\n"
        "database = %s\n"
        "\n"
        "# Where the API listens. Unset: the port of the federation's URL, on every address.\n"
        "# listen = 0.0.0.0:8443\n"
        "\n"
        "# Where the scheduler finds NAME.so for the live setting scheduler.plugins.\n"
        "plugins = plugins\n"
        "\n"
        "# A publicly trusted certificate for browsers, with its chain. Renewals need no restart.\n"
        "# [portal]\n"
        "# certificate = fullchain.pem\n"
        "# key = privkey.pem\n"
        "\n"
        "# The server that takes users' notifications. See notifications.md.\n"
        "# [mail]\n"
        "# server = smtp://mail.example.org:587\n"
        "# from = grid@example.org\n",
        setup->database);

    *written = settings_write(setup->config, text, error);
    return *written;
}
