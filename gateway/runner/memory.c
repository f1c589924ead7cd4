/* Allocation that never returns a failure: the runner aborts when memory runs out. */
#include "gateway/runner/runner.h"

#include <stdarg.h>
#include <stdlib.h>

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);

    if (!memory)
        abort();
    return memory;
}

char *format(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0)
        abort();
    return text;
}

char **list_values(const struct record *record, const char *key, size_t *count)
{
    *count = 0;
    for (const char *value = NULL; (value = record_next(record, key, value));)
        ++*count;

    char **values = allocate(*count, sizeof *values);
    for (size_t i = 0; i < *count; i++)
        values[i] = (char *)record_next(record, key, i ? values[i - 1] : NULL);
    return values;
}
