/* Typed access to JSON. A reader keeps its first error and then returns fallbacks, so a caller
 * reads every field and checks once. A null counts as an absent field. */
#pragma once

#include "common/error.h"

#include <stdint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

enum {
    READER_MAX_FIELDS = 48,
    JSON_MAX_DEPTH = 32,
    JSON_MAX_ITEMS = 1000000, /* of one object or list */
    JSON_MAX_VALUES = 10000000,
    JSON_MAX_CONTAINERS = 3000000, /* objects and lists, which take some 200 bytes even if empty */
};

/* People's input is strict, so that nothing is ignored. Peers of another version are not. */
enum unknown_fields { UNKNOWN_REFUSED, UNKNOWN_IGNORED };

struct reader {
    const json_t *object;
    GError **error;
    bool failed;
    size_t count;
    const char *fields[READER_MAX_FIELDS + 1];
};

struct reader reader_begin(const json_t *object, GError **error);
bool reader_end(struct reader *reader, enum unknown_fields unknown);

void reader_require(struct reader *reader, const char *field);
void reader_reject(struct reader *reader, const char *field, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Borrowed from the object; NULL if absent. */
json_t *reader_any(struct reader *reader, const char *field);
json_t *reader_object(struct reader *reader, const char *field);
json_t *reader_array(struct reader *reader, const char *field, size_t max_items);
const char *reader_text(struct reader *reader, const char *field, size_t max_bytes);

int64_t reader_int(struct reader *reader, const char *field, int64_t min, int64_t max,
                   int64_t fallback);
bool reader_bool(struct reader *reader, const char *field, bool fallback);
int reader_enum(struct reader *reader, const char *field, const char *const *names, int fallback);
int64_t reader_time(struct reader *reader, const char *field); /* 0 if absent */
int reader_signal(struct reader *reader, const char *field);   /* by name; 0 if absent */
int64_t reader_id(struct reader *reader, const char *field);   /* digits as text; 0 if absent */

/* The caller owns these. A list is empty if absent, and bytes (base64) are NULL. */
GStrv reader_strings(struct reader *reader, const char *field, size_t max_items, size_t max_bytes);
GBytes *reader_bytes(struct reader *reader, const char *field, size_t max_bytes);

/* Refuses duplicate keys, and a document that passes one of the JSON_MAX limits. */
json_t *json_parse(const char *text, size_t length, GError **error);
GBytes *json_to_bytes(const json_t *value);

/* New references. NULL and a time of 0 give null; text that is not UTF-8 is mended. */
json_t *json_from_text(const char *text);
json_t *json_from_strings(char *const *strings);
json_t *json_from_time(int64_t time);
json_t *json_from_data(const void *data, size_t size); /* base64 */
json_t *json_from_count(int64_t count);                /* null for 0 */
json_t *json_from_id(int64_t id);                      /* digits as text; null for 0 */

/* Decodes a base64 string. NULL for anything else. */
GBytes *json_get_bytes(const json_t *base64);

/* Unchecked access to what the program itself, or the centre, produced: NULL, 0 or false. */
const char *json_get_text(const json_t *object, const char *field);
int64_t json_get_int(const json_t *object, const char *field);
bool json_get_bool(const json_t *object, const char *field);

/* Milliseconds that were stored as a number: a time or a length, or with `_offset` a difference
 * between clocks. 0 if no clock could have given them, so that sums of them cannot overflow. */
int64_t json_get_ms(const json_t *object, const char *field);
int64_t json_get_ms_offset(const json_t *object, const char *field);

/* The position of `name` among NULL-terminated `names`, or -1. */
int enum_from_name(const char *const *names, const char *name);
