/* Reading a site's features and counters. */
#include "gateway/stock.h"

#include "common/text.h"

enum { STOCK_MAX_ITEMS = 5000, OUTPUT_MAX_BYTES = 1 << 20 };

void stock_init(struct stock *stock)
{
    *stock = (struct stock){g_ptr_array_new_with_free_func(g_free), site_counter_array_new()};
}

void stock_clear(struct stock *stock)
{
    g_clear_pointer(&stock->features, g_ptr_array_unref);
    g_clear_pointer(&stock->counters, g_array_unref);
}

static bool has_counter(const struct stock *stock, const char *name)
{
    return offer_find_counter(&(struct offer){.counters = stock->counters}, name) != NULL;
}

static bool check_room(const struct stock *stock, GError **error)
{
    return stock->features->len + stock->counters->len < STOCK_MAX_ITEMS ||
           fail(error, ERR_TOO_LARGE, _("there are more than %d features and counters"),
                STOCK_MAX_ITEMS);
}

bool stock_add_feature(struct stock *stock, const char *feature, GError **error)
{
    if (!check_room(stock, error) || !feature_check(feature, error))
        return false;
    g_ptr_array_add(stock->features, g_strdup(feature));
    return true;
}

bool stock_add_counter(struct stock *stock, const char *name, const char *free, const char *total,
                       GError **error)
{
    struct site_counter counter = {0};

    if (!check_room(stock, error) || !text_check_name(name, error) ||
        !parse_counter_amount(free, &counter.free, error) ||
        (total && !parse_counter_amount(total, &counter.total, error)))
        return false;
    if (has_counter(stock, name))
        return fail(error, ERR_INVALID_INPUT, _("the counter \"%s\" is given twice"), name);
    if (total && counter.free > counter.total)
        return fail(error, ERR_INVALID_INPUT, _("more is free than the total"));
    counter.name = g_strdup(name);
    g_array_append_val(stock->counters, counter);
    return true;
}

static bool read_line(struct stock *stock, const char *line, const struct stock *fixed,
                      GError **error)
{
    g_auto(GStrv) words = g_regex_split_simple("[ \t]+", line, G_REGEX_RAW, 0);
    const unsigned count = g_strv_length(words);

    if (count >= 2 && g_ascii_strcasecmp(words[0], "feature") == 0) {
        for (unsigned i = 1; i < count; i++)
            if (!stock_add_feature(stock, words[i], error))
                return false;
        return true;
    }
    if (count < 3 || count > 4 || g_ascii_strcasecmp(words[0], "counter") != 0)
        return fail(error, ERR_INVALID_INPUT,
                    _("expected \"feature NAME[=VALUE]\" or \"counter NAME FREE [TOTAL]\""));
    if (has_counter(fixed, words[1]))
        return fail(error, ERR_INVALID_INPUT, _("the settings give that counter a fixed value"));
    return stock_add_counter(stock, words[1], words[2], words[3], error);
}

bool stock_read(struct stock *stock, GString *output, const struct stock *fixed, GError **error)
{
    if (output->len > OUTPUT_MAX_BYTES || strlen(output->str) != output->len)
        return fail(error, ERR_INVALID_INPUT, _("it printed something other than a short text"));
    text_normalise(output);
    g_auto(GStrv) lines = g_strsplit_set(output->str, "\r\n", -1);

    for (char **line = lines; *line; line++) {
        if (*g_strstrip(*line) && **line != '#' && !read_line(stock, *line, fixed, error)) {
            g_prefix_error(error, _("it printed \"%.200s\": "), *line);
            return false;
        }
    }
    return true;
}
