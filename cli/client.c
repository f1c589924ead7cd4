/* Signing in, renewal, patience with outages, and interruption. */
#include "cli/client.h"

#include "common/command.h"
#include "common/units.h"
#include "security/membership.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum { DEFAULT_PATIENCE_S = 5 };

#define STOP_WATCHING SIGRTMIN

struct client {
    struct settings *settings;
    struct invitation *token; /* from the environment; or NULL */
    int patience;
    bool renewal_failed;
    int64_t outside_version; /* of the proxy that `http` shows */

    GMutex lock; /* keeps the watcher off `http` while it is replaced */
    struct http *http;
    char *first_url;

    bool watching;
    pthread_t watcher;
    sigset_t signals;
    atomic_int interrupted;
};

char *client_settings_path(void)
{
    const char *path = g_getenv("GRID_CONFIG");

    if (path && *path)
        return g_strdup(path);
    return g_build_filename(g_get_user_config_dir(), "gridspan", "client.conf", NULL);
}

static void note_outage(const GError *error)
{
    print_note(_("%s; trying again"), error->message);
}

void client_set_patience(struct client *client, int seconds)
{
    client->patience = seconds;
    http_set_patience(client->http, seconds, note_outage);
}

static bool reconnect(struct client *client, GError **error)
{
    const int64_t outside_version =
        client->token ? 0 : membership_outside_version(client->settings);
    struct http *http = client->token
                            ? membership_connect_as(client->settings, client->token, error)
                            : membership_connect(client->settings, error);

    if (!http)
        return false;
    client->outside_version = outside_version;
    g_mutex_lock(&client->lock);
    g_clear_pointer(&client->http, http_free);
    client->http = http;
    if (client->interrupted)
        http_interrupt(http);
    g_mutex_unlock(&client->lock);
    g_free(client->first_url);
    client->first_url = g_strdup(http_url(http));
    client_set_patience(client, client->patience);
    return true;
}

/* Keeps what the replies have taught for the next command. Returns whether to connect again. A
 * failure is not this command's concern, and the next one tries again. */
static bool keep_up(struct client *client)
{
    bool changed = false;

    if (!http_stamp(client->http) || client->interrupted)
        return false;
    if (!g_str_equal(http_url(client->http), client->first_url))
        membership_prefer(client->settings, http_url(client->http));
    g_free(client->first_url);
    client->first_url = g_strdup(http_url(client->http));
    membership_follow(client->settings, http_stamp(client->http), &changed, NULL);
    return changed;
}

static bool has_new_proxy(const struct client *client)
{
    return client->outside_version &&
           client->outside_version != membership_outside_version(client->settings);
}

bool client_recover(struct client *client, GError **error)
{
    if (error_code(*error) != ERR_UNAUTHENTICATED || !has_new_proxy(client) ||
        !reconnect(client, NULL))
        return false;
    g_clear_error(error);
    return true;
}

void client_renew(struct client *client)
{
    g_autoptr(GError) error = NULL;
    const bool changed = keep_up(client) || has_new_proxy(client);
    bool renewed = false;

    if (membership_renew(client->settings, &renewed, &error) &&
        (!(renewed || changed) || reconnect(client, &error)))
        return;
    /* The request that follows reports an outage or a revocation better. */
    if (client->renewal_failed || error_is_transient(error) ||
        error_code(error) == ERR_UNAUTHENTICATED)
        return;
    client->renewal_failed = true;
    print_note(_("your certificate could not be renewed: %s"), error->message);
}

static bool read_patience(int *seconds, GError **error)
{
    const char *text = g_getenv("GRID_PATIENCE");
    int64_t value = DEFAULT_PATIENCE_S;

    if (text && *text && !parse_duration(text, &value, error)) {
        g_prefix_error(error, "GRID_PATIENCE: ");
        return false;
    }
    *seconds = (int)value;
    return true;
}

static bool read_token(struct invitation **token, GError **error)
{
    const char *text = g_getenv(TOKEN_VARIABLE);

    if (!text || !*text)
        return true;
    *token = invitation_parse(text, NULL);
    if (*token && (*token)->kind == WORD_TOKEN)
        return true;
    error_set(error, ERR_INVALID_INPUT, _("%s does not hold a whole token"), TOKEN_VARIABLE);
    error_hint(error, _("Set it to what \"grid token add\" printed, or unset it."));
    return false;
}

struct settings *client_load_settings(GError **error)
{
    static const char *const known[] = {CLIENT_SETTINGS, NULL};
    g_autofree char *path = client_settings_path();

    if (access(path, F_OK) != 0 && errno == ENOENT) {
        error_set(error, ERR_UNAUTHENTICATED, _("you have not joined a federation"));
        error_detail(error, _("There is no settings file %s."), path);
        error_hint(error,
                   g_getenv(TOKEN_VARIABLE)
                       ? _("Write it with `printenv GRID_TOKEN | grid login -`.")
                       : _("Run `grid login INVITATION`, or name your settings in GRID_CONFIG."));
        return NULL;
    }
    return settings_load(path, known, error);
}

struct client *client_open(GError **error)
{
    owned(client) client = g_new0(struct client, 1);

    g_mutex_init(&client->lock);
    client->settings = client_load_settings(error);
    if (!client->settings || !read_patience(&client->patience, error) ||
        !read_token(&client->token, error) || !reconnect(client, error))
        return NULL;
    client_renew(client);
    return g_steal_pointer(&client);
}

void client_free(struct client *client)
{
    if (client->watching) {
        pthread_kill(client->watcher, STOP_WATCHING);
        pthread_join(client->watcher, NULL);
        pthread_sigmask(SIG_UNBLOCK, &client->signals, NULL);
    }
    if (client->http)
        keep_up(client);
    g_free(client->first_url);
    g_clear_pointer(&client->http, http_free);
    invitation_free(client->token);
    g_clear_pointer(&client->settings, settings_free);
    g_mutex_clear(&client->lock);
    g_free(client);
}

static void *watch_signals(void *context)
{
    struct client *client = context;
    int signal;

    while (sigwait(&client->signals, &signal) == 0 && signal != STOP_WATCHING) {
        if (client->interrupted)
            _exit(EXIT_SIGNALLED + signal);
        g_mutex_lock(&client->lock);
        client->interrupted = signal;
        http_interrupt(client->http);
        g_mutex_unlock(&client->lock);
    }
    return NULL;
}

void client_catch_interrupts(struct client *client)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};

    sigemptyset(&client->signals);
    sigaddset(&client->signals, STOP_WATCHING);
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        struct sigaction action;

        /* What nohup or a shell chose to ignore stays ignored. */
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&client->signals, signals[i]);
    }
    pthread_sigmask(SIG_BLOCK, &client->signals, NULL);
    client->watching = pthread_create(&client->watcher, NULL, watch_signals, client) == 0;
    if (!client->watching)
        pthread_sigmask(SIG_UNBLOCK, &client->signals, NULL);
}

int client_interrupted(const struct client *client)
{
    return client->interrupted;
}

const struct settings *client_settings(const struct client *client)
{
    return client->settings;
}

struct http *client_http(const struct client *client)
{
    return client->http;
}

json_t *client_get(struct client *client, const char *path, GError **error)
{
    return http_json(client->http, "GET", path, NULL, REPEAT_SAFE, error);
}

json_t *client_send(struct client *client, const char *method, const char *path, json_t *body,
                    enum repeat repeat, GError **error)
{
    g_autoptr(json_t) taken = body;

    return http_json(client->http, method, path, taken, repeat, error);
}

json_t *client_call(const char *method, const char *path, json_t *body, enum repeat repeat,
                    GError **error)
{
    g_autoptr(json_t) taken = body;
    owned(client) client = client_open(error);

    return client ? http_json(client->http, method, path, taken, repeat, error) : NULL;
}

char *route(const char *collection, const char *name, const char *action)
{
    g_autofree char *escaped = name ? g_uri_escape_string(name, NULL, false) : NULL;

    return g_strjoin("/", "/v1", collection, escaped, action, NULL);
}

void route_add_parameter(GString *path, const char *name, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(path, "%c%s=", strchr(path->str, '?') ? '&' : '?', name);
    g_string_append_uri_escaped(path, value, NULL, false);
}
