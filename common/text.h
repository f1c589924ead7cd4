/* Small operations on text that every program needs. Results are freed with g_free(). */
#pragma once

#include "common/error.h"

enum { NAME_MAX_LENGTH = 63 };

/* For a terminal or a log: control characters and broken UTF-8 become \n or \xNN. */
char *text_printable(const char *text);

/* At most `most` bytes of it, which must be 5 or more: the beginning and the end around "...". */
char *text_abridge(const char *text, size_t most);

/* Drops a byte-order mark and turns CRLF into LF, in place. */
void text_normalise(GString *text);

/* The same for the contents of the file at `path`, which are refused if they are UTF-16. */
bool text_accept(const char *path, GString *text, GError **error);

/* Reads a text file that a person wrote ("-" is stdin) and normalises it. Refuses UTF-16, and a
 * file over `limit` bytes without reading the rest. */
GString *text_read_file(const char *path, size_t limit, GError **error);

/* The one of the NULL-terminated `choices` that `word` is probably a mistyping of, or NULL. */
const char *text_nearest(const char *word, const char *const *choices);

/* Names of users and sites: letters, digits and . _ - @, beginning with a letter or digit. */
bool text_check_name(const char *name, GError **error);

/* A list of names may be NULL, which is empty. No list has a NULL name. */
bool names_empty(char *const *names);
bool names_have(char *const *names, const char *name);

/* Whether `text` is exactly `length` lower-case hex digits. */
bool text_is_hex(const char *text, size_t length);
char *text_hex(const unsigned char *bytes, size_t size);

/* Hex digits of `bytes` bytes from OpenSSL's generator. */
char *text_random_hex(size_t bytes);

/* The SHA-256 of the data, as 64 hex digits. */
char *text_sha256(const void *data, size_t size);
