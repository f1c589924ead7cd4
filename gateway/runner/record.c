/* Reading and writing records. Parsing leaves one NUL-terminated key=value after another. */
#include "gateway/runner/record.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char first_line[] = "format=" SPOOL_FORMAT "\n";
static const char last_line[] = "\nend=\n";

bool record_parse(char *text, size_t size, struct record *record)
{
    if (size < strlen(first_line) || memcmp(text, first_line, strlen(first_line)) != 0)
        return false;
    const char *last = memmem(text, size, last_line, strlen(last_line));
    if (!last)
        return false;

    char *out = text;
    for (const char *in = text; in <= last; in++) {
        if (*in == '\0')
            return false;
        if (*in == '\\') {
            in++;
            if (*in != 'n' && *in != '\\')
                return false;
            *out++ = *in == 'n' ? '\n' : '\\';
        } else if (*in == '\n') {
            *out++ = '\0';
        } else {
            *out++ = *in;
        }
    }
    *record = (struct record){text, out};
    return true;
}

const char *record_next(const struct record *record, const char *key, const char *previous)
{
    size_t length = strlen(key);
    const char *line = previous ? previous + strlen(previous) + 1 : record->begin;

    for (; line < record->end; line += strlen(line) + 1)
        if (strncmp(line, key, length) == 0 && line[length] == '=')
            return line + length + 1;
    return NULL;
}

const char *record_get(const struct record *record, const char *key)
{
    return record_next(record, key, NULL);
}

int64_t record_number(const struct record *record, const char *key, int64_t fallback)
{
    const char *text = record_get(record, key);
    char *end;

    if (!text)
        return fallback;
    errno = 0;
    long long value = strtoll(text, &end, 10);
    return errno || end == text || *end || value < 0 ? fallback : value;
}

void record_begin(struct record_writer *writer)
{
    writer->stream = open_memstream(&writer->text, &writer->size);
    if (!writer->stream)
        abort();
    fputs(first_line, writer->stream);
}

void record_put(struct record_writer *writer, const char *key, const char *value)
{
    if (!value)
        return;
    fprintf(writer->stream, "%s=", key);
    for (; *value; value++) {
        if (*value == '\n' || *value == '\\')
            putc('\\', writer->stream);
        putc(*value == '\n' ? 'n' : *value, writer->stream);
    }
    putc('\n', writer->stream);
}

void record_put_number(struct record_writer *writer, const char *key, int64_t value)
{
    fprintf(writer->stream, "%s=%" PRId64 "\n", key, value);
}

void record_end(struct record_writer *writer)
{
    fputs(last_line + 1, writer->stream);
    if (fclose(writer->stream) != 0)
        abort();
    writer->stream = NULL;
}
