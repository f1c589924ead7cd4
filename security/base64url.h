/* Base64 with - and _, and without padding. */
#pragma once

#include <glib.h>

char *base64url_encode(const void *data, size_t size);

/* NULL for NULL, and for any text that base64url_encode() would not have written. */
GBytes *base64url_decode(const char *text);
