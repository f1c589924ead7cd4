/* How a member reaches the centre where it cannot simply dial the centre's URL. The detour never
 * changes whose certificate is expected. */
#pragma once

#include "common/error.h"

struct detour {
    char *via;   /* HOST:PORT to connect to in place of the URL's; or NULL */
    char *proxy; /* its URL; NULL leaves it to the environment */
};

void detour_clear(struct detour *detour);
#define auto_detour __attribute__((cleanup(detour_clear))) struct detour

/* Both accept NULL. */
bool detour_check_via(const char *via, GError **error);
bool detour_check_proxy(const char *proxy, GError **error);

/* Entries for a table of GOptionEntry, and the check of what they read. */
#define DETOUR_OPTIONS(detour)                                                                     \
    {"via",                                                                                        \
     0,                                                                                            \
     0,                                                                                            \
     G_OPTION_ARG_FILENAME,                                                                        \
     &(detour)->via,                                                                               \
     N_("Reach the centre at this address, such as the end of an SSH tunnel"),                     \
     "HOST:PORT"},                                                                                 \
    {                                                                                              \
        "proxy", 0, 0, G_OPTION_ARG_FILENAME, &(detour)->proxy,                                    \
            N_("Reach the centre through this proxy"), "URL"                                       \
    }
bool detour_check_options(const struct detour *detour, GError **error);

/* The proxy that the environment names for HTTPS, or NULL. */
const char *detour_environment_proxy(void);

/* Such as "URL via HOST:PORT through the proxy URL", without the proxy's password. */
char *detour_describe(const struct detour *detour, const char *url);
