/* The format of the files that gateway and runner exchange: lines of key=value, in which newline
 * and backslash are escaped. The first line gives the version and the last marks the end, so a
 * file that was cut short is never taken for whole. Keys may repeat. Needs only libc. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define SPOOL_FORMAT "1"

/* A view of parsed text. */
struct record {
    const char *begin;
    const char *end;
};

/* Parses in place, so `text` must outlive the record. */
bool record_parse(char *text, size_t size, struct record *record);

/* The value of `key` that follows the value `previous`, or the first for NULL. NULL at the end. */
const char *record_next(const struct record *record, const char *key, const char *previous);
const char *record_get(const struct record *record, const char *key);

/* Numbers are never negative: anything else gives `fallback`. */
int64_t record_number(const struct record *record, const char *key, int64_t fallback);

struct record_writer {
    FILE *stream;
    char *text; /* after record_end(); freed with free() */
    size_t size;
};

/* These abort when memory runs out. A NULL value writes nothing. */
void record_begin(struct record_writer *writer);
void record_put(struct record_writer *writer, const char *key, const char *value);
void record_put_number(struct record_writer *writer, const char *key, int64_t value);
void record_end(struct record_writer *writer);
