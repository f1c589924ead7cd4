/* Labels' values are escaped, and numbers are written whatever the locale. */
#include "metasched/api/exposition.h"

static void declare(struct exposition *out, const char *name, const char *type, const char *help)
{
    out->metric = name;
    g_string_append_printf(out->text, "# HELP gridspan_%s %s\n# TYPE gridspan_%s %s\n", name, help,
                           name, type);
}

void expose_gauge(struct exposition *out, const char *name, const char *help)
{
    declare(out, name, "gauge", help);
}

void expose_counter(struct exposition *out, const char *name, const char *help)
{
    declare(out, name, "counter", help);
}

void expose_histogram(struct exposition *out, const char *name, const char *help)
{
    declare(out, name, "histogram", help);
}

static void add_label(GString *labels, const char *name, const char *value)
{
    g_string_append_printf(labels, "%s%s=\"", labels->len ? "," : "", name);
    for (; *value; value++) {
        if (strchr("\\\"\n", *value))
            g_string_append_c(labels, '\\');
        g_string_append_c(labels, *value == '\n' ? 'n' : *value);
    }
    g_string_append_c(labels, '"');
}

static GString *read_labels(va_list arguments)
{
    GString *labels = g_string_new(NULL);

    for (const char *name; (name = va_arg(arguments, const char *));)
        add_label(labels, name, va_arg(arguments, const char *));
    return labels;
}

static char *format_number(char buffer[G_ASCII_DTOSTR_BUF_SIZE], double value)
{
    return g_ascii_formatd(buffer, G_ASCII_DTOSTR_BUF_SIZE, "%.15g", value);
}

static void add_line(struct exposition *out, const char *suffix, const GString *labels,
                     double value)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];

    g_string_append_printf(out->text,
                           labels->len ? "gridspan_%s%s{%s} %s\n" : "gridspan_%s%s%s %s\n",
                           out->metric, suffix, labels->str, format_number(number, value));
}

void expose_sample(struct exposition *out, double value, ...)
{
    va_list arguments;

    va_start(arguments, value);
    g_autoptr(GString) labels = read_labels(arguments);
    va_end(arguments);
    add_line(out, "", labels, value);
}

void expose_buckets(struct exposition *out, const struct histogram *histogram, ...)
{
    va_list arguments;
    int64_t count = 0;

    va_start(arguments, histogram);
    g_autoptr(GString) labels = read_labels(arguments);
    va_end(arguments);
    const size_t shared = labels->len;

    for (size_t i = 0; i <= HISTOGRAM_BOUNDS; i++) {
        char bound[G_ASCII_DTOSTR_BUF_SIZE] = "+Inf";

        if (i < HISTOGRAM_BOUNDS)
            format_number(bound, (double)histogram_bounds_us[i] / G_USEC_PER_SEC);
        count += histogram->counts[i];
        add_label(labels, "le", bound);
        add_line(out, "_bucket", labels, (double)count);
        g_string_truncate(labels, shared);
    }
    add_line(out, "_sum", labels, (double)histogram->sum_us / G_USEC_PER_SEC);
    add_line(out, "_count", labels, (double)count);
}

void expose_single(struct exposition *out, const char *name, const char *help, const json_t *value)
{
    expose_gauge(out, name, help);
    if (json_is_number(value))
        expose_sample(out, json_number_value(value), LABELS_END);
}
