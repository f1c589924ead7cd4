/* What a failed request means for the job: whether it may pass, and how to say it. */
#pragma once

#include "gateway/urls/link.h"

#include <curl/curl.h>

/* Both return false. `words` are libcurl's own, and may be empty. */
bool fault_from_curl(CURLcode code, const char *words, GError **error);
bool fault_from_answer(const struct answer *answer, GError **error);
