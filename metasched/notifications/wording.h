/* A notification in words. It needs the fields "events" and "counts", and its body "user" too.
 * Control characters in users' text are spelt out, so that text cannot begin a line. */
#pragma once

#include "common/json.h"

/* One line, of a few hundred bytes at most. */
char *wording_summary(const json_t *notification);

GString *wording_body(const json_t *notification, const char *portal);
