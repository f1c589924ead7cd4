/* Opening libcurl's sockets, so that an address is judged after its name has been looked up and
 * cannot change before the connection. */
#pragma once

#include "common/url_rules.h"

#include <curl/curl.h>

struct guard {
    const struct url_rules *rules;
    bool allowed_any;
    bool barred_any;
};

void guard_install(struct guard *guard, CURL *easy, const struct url_rules *rules);
