/* Giving libcurl a job's credentials. Keys reach it as files that exist only in memory. */
#pragma once

#include "gateway/urls/link.h"

#include <curl/curl.h>

/* What must last as long as the connection. */
struct login {
    int key;
    int known_hosts;
};

#define LOGIN_INIT ((struct login){-1, -1})

void login_clear(struct login *login);

/* May add to the headers. */
bool login_apply(struct login *login, CURL *easy, const struct remote *remote,
                 const struct ask *ask, struct curl_slist **headers, GError **error);
