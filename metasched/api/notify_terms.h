/* What becomes of the notifications that a batch of jobs asks for. A job is never refused for them,
 * since a script may name an address that only its home cluster writes to. */
#pragma once

#include "common/tunables.h"
#include "metasched/api/call.h"

/* Takes the addresses that are not allowed out of `specs`, an array of struct spec. Returns a list
 * of sentences on what will not be told as asked. It reads nothing unless a job asks. */
json_t *notify_terms_apply(const struct call *call, const struct notify_settings *settings,
                           const GPtrArray *specs, GError **error);
