/* Connections to the centre, kept for use by one task after another. Safe from any thread. */
#pragma once

#include "common/http.h"
#include "common/settings.h"

struct clients;

/* Checks that the settings lead to credentials, and borrows them. */
struct clients *clients_new(const struct settings *settings, GError **error);
void clients_free(struct clients *clients);

/* `owner` says whom the client serves, for clients_interrupt(). */
struct http *clients_borrow(struct clients *clients, const void *owner, GError **error);
void clients_return(struct clients *clients, struct http *http);

/* One request with a JSON body, which the call takes. The protocol's version is added. */
json_t *clients_post(struct clients *clients, const void *owner, const char *path, json_t *body,
                     GError **error);

/* Ends the owner's requests. */
void clients_interrupt(struct clients *clients, const void *owner);

/* Ends all requests, and refuses later ones. */
void clients_close(struct clients *clients);

/* Later requests read the credentials anew. */
void clients_reload(struct clients *clients);

/* Whether the centre's URLs or authority may have changed since the last clients_renew(). */
bool clients_have_news(struct clients *clients);

/* Takes those over, and renews the certificate if it is time. Later requests use what is new. */
bool clients_renew(struct clients *clients, bool *renewed, GError **error);
