/* Cutting printf formats into pieces. */
#include "common/pattern.h"

#include <glib.h>

enum fragment fragment_of(const char *english)
{
    if (*english && strchr(" ,;", *english))
        return FRAGMENT_AFTER;
    return g_str_has_suffix(english, " ") ? FRAGMENT_BEFORE : FRAGMENT_NONE;
}

/* Reads what begins with % at `start`, and returns where it ends. A % that begins no conversion
 * stands for itself. `last` is the number of the argument before it. */
static const char *read_conversion(const char *start, int *last, struct piece *piece)
{
    const char *at = start + 1;
    const size_t digits = strspn(at, G_CSET_DIGITS);
    const bool numbered = digits > 0 && digits <= 2 && at[digits] == '$';
    const char *flags = numbered ? at + digits + 1 : at;
    const char *letter = flags + strspn(flags, G_CSET_DIGITS "-+.*lz");

    if (!*letter || !strchr("sdufg", *letter)) {
        *piece = (struct piece){PIECE_WORDS, start, 1};
        return *at == '%' ? at + 1 : at;
    }
    *last = numbered ? (int)g_ascii_strtoll(at, NULL, 10) : *last + 1;
    *piece = (struct piece){PIECE_NUMBER, .argument = *last};
    if (*letter == 's')
        piece->kind = *flags == '-' ? PIECE_MESSAGE : *flags == '+' ? PIECE_PHRASE : PIECE_TEXT;
    return letter + 1;
}

bool pattern_parse(struct pattern *pattern, const char *format, size_t length,
                   enum fragment fragment)
{
    const char *const end = format + length;
    int last = 0;

    pattern->count = 0;
    if (fragment == FRAGMENT_AFTER)
        pattern->pieces[pattern->count++] = (struct piece){PIECE_MESSAGE};
    while (format < end) {
        struct piece *piece = &pattern->pieces[pattern->count++];
        const char *percent = memchr(format, '%', (size_t)(end - format));

        if (percent == format) {
            format = read_conversion(format, &last, piece);
        } else {
            *piece =
                (struct piece){PIECE_WORDS, format, (size_t)((percent ? percent : end) - format)};
            format += piece->length;
        }
        if (pattern->count == PATTERN_MAX_PIECES || last >= PATTERN_MAX_ARGUMENTS)
            return false;
    }
    if (fragment == FRAGMENT_BEFORE)
        pattern->pieces[pattern->count++] = (struct piece){PIECE_MESSAGE};
    return true;
}
