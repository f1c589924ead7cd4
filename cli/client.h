/* The signed-in user's connection to the centre. */
#pragma once

#include "common/http.h"
#include "common/settings.h"
#include "security/membership.h"

#define CLIENT_SETTINGS MEMBERSHIP_SETTINGS, "storage.*", "queues.*", "accounts.*", "setup.*"

/* A token there takes the place of the settings' credentials. */
#define TOKEN_VARIABLE "GRID_TOKEN"

enum { PATIENCE_ENDLESS = -1, IDS_PER_REQUEST = 5000 };

/* Plus the number of the signal, as in a shell. */
enum { EXIT_SIGNALLED = 128 };

struct client;

/* $GRID_CONFIG, or the default under XDG_CONFIG_HOME. */
char *client_settings_path(void);

struct settings *client_load_settings(GError **error);

/* Sends nothing, unless the certificate is due for renewal. */
struct client *client_open(GError **error);
void client_free(struct client *client);
DEFINE_OWNED(client, client_free)

const struct settings *client_settings(const struct client *client);

/* Good until the next client_renew(). */
struct http *client_http(const struct client *client);

/* For commands that outlast certificates: call it between requests. A failure is only noted,
 * since the old certificate serves until it expires. */
void client_renew(struct client *client);

/* After a failed request of such a command: if a proxy has expired and the user has made another,
 * clears the error and returns true. It ends client_http() as client_renew() does. */
bool client_recover(struct client *client, GError **error);

/* How long outages are waited out. At first $GRID_PATIENCE, or five seconds. */
void client_set_patience(struct client *client, int seconds);

/* From now on the first SIGINT, SIGTERM or SIGHUP fails the request in progress and all later
 * ones, so that the command can tidy up. A second one ends the process. */
void client_catch_interrupts(struct client *client);

/* The signal that was caught, or 0. */
int client_interrupted(const struct client *client);

json_t *client_get(struct client *client, const char *path, GError **error);

/* Takes over `body`, which may be NULL. */
json_t *client_send(struct client *client, const char *method, const char *path, json_t *body,
                    enum repeat repeat, GError **error);

/* A whole command that makes one request. Takes over `body`. */
json_t *client_call(const char *method, const char *path, json_t *body, enum repeat repeat,
                    GError **error);

/* "/v1/COLLECTION/NAME/ACTION", with the name escaped. It ends at the first NULL. */
char *route(const char *collection, const char *name, const char *action);

/* Adds to the path's query, escaped. A NULL value adds nothing. */
void route_add_parameter(GString *path, const char *name, const char *value);
