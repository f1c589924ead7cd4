/* Each form is a pattern, so that what matches none is refused and never half read. */
#include "metasched/value/figure.h"

#include "metasched/value/ahp.h"

#include <math.h>

#define NUMBER_MAX 1e15
#define ROUNDING 0.0051 /* of a number that is shown with two decimals */

enum { TEXT_MAX_BYTES = 60, DATE_SERIAL_MIN = 36526, DATE_SERIAL_MAX = 73050 };

enum form { FORM_POINT, FORM_COMMA, FORM_RATIO, FORM_DATE, FORM_COUNT };

#define WITH_MARKS(groups, decimal)                                                                \
    "^(([1-9][0-9]{0,2}(" groups "[0-9]{2,3})*" groups "[0-9]{3}|[0-9]+)(" decimal "[0-9]*)?"      \
    "|" decimal "[0-9]+)([eE][-+]?[0-9]+)?\\z"

static void *compile_forms(G_GNUC_UNUSED void *unused)
{
    static const char *const patterns[FORM_COUNT] = {
        [FORM_POINT] = WITH_MARKS("[, ']", "\\."),
        [FORM_COMMA] = WITH_MARKS("[. ']", ","),
        [FORM_RATIO] = "^(0 +(?=.*/))?([0-9]*[.,]?[0-9]+(?:[eE][-+][0-9]+)?)"
                       "( *[/:] *([1-9]([.,][0-9]+)?))?\\z",
        [FORM_DATE] = "[0-9][-/.][0-9]+[-/.]|^0[1-9][-/.]|[0-9]/0[0-9]|[0-9]月"
                      "|^[0-9]+[-/. ]+\\pL{3}|^\\pL{3,4}[-/. ]+[0-9]",
    };
    GRegex **forms = g_new(GRegex *, FORM_COUNT);

    for (int i = 0; i < FORM_COUNT; i++)
        forms[i] = g_regex_new(patterns[i], 0, 0, NULL);
    return forms;
}

static bool matches(enum form form, const char *text, GMatchInfo **match)
{
    static GOnce forms = G_ONCE_INIT;
    GRegex **compiled = g_once(&forms, compile_forms, NULL);

    return strlen(text) <= TEXT_MAX_BYTES && g_regex_match(compiled[form], text, 0, match);
}

/* The text in plain digits and spaces, less a currency's sign, which is put in `currency`. */
static char *plain_text(const char *text, gunichar *currency)
{
    g_autofree char *normal = g_utf8_normalize(text, -1, G_NORMALIZE_NFKC);
    GString *plain = g_string_new(NULL);

    *currency = 0;
    for (const char *next = normal + strspn(normal, "'=+"); *next; next = g_utf8_next_char(next)) {
        const gunichar code = g_utf8_get_char(next);

        if (g_unichar_type(code) == G_UNICODE_CURRENCY_SYMBOL &&
            (plain->len == 0 || !*g_utf8_next_char(next)))
            *currency = code;
        else
            g_string_append_unichar(plain, code == u'⁄' ? '/' : code == u'’' ? '\'' : code);
    }
    return g_strstrip(g_string_free(plain, FALSE));
}

static bool drop_percent(char *text)
{
    if (!g_str_has_suffix(text, "%"))
        return false;
    text[strlen(text) - 1] = '\0';
    g_strchomp(text);
    return true;
}

static double number_of(const char *text, char decimal_mark)
{
    g_autoptr(GString) digits = g_string_new(NULL);

    for (; *text; text++)
        if (*text == decimal_mark || !strchr("., '", *text))
            g_string_append_c(digits, *text == decimal_mark ? '.' : *text);
    return g_ascii_strtod(digits->str, NULL);
}

void notation_learn(struct notation *notation, const struct sheet *sheet, struct cell cell)
{
    gunichar currency;

    if (notation->decimal_mark || !strpbrk(sheet_text(sheet, cell), ".,"))
        return;
    g_autofree char *text = plain_text(sheet_text(sheet, cell), &currency);

    drop_percent(text);
    if (matches(FORM_POINT, text, NULL) != matches(FORM_COMMA, text, NULL))
        notation->decimal_mark = matches(FORM_POINT, text, NULL) ? '.' : ',';
}

/* For a text that is a number with either mark. 0 if nothing tells. */
static char choose_mark(const char *text, const struct notation *notation, char separator)
{
    const char usual = separator == ';' ? ',' : '.';

    if (notation->decimal_mark)
        return notation->decimal_mark;
    if (strchr(text, usual == ',' ? '.' : ','))
        return '\0';
    return usual;
}

bool figure_read(const struct sheet *sheet, struct cell cell, struct notation *notation,
                 double *number, GError **error)
{
    const char *shown = sheet_text(sheet, cell);
    gunichar currency;
    g_autofree char *text = plain_text(shown, &currency);
    const double unit = drop_percent(text) ? 0.01 : 1;
    const bool point = matches(FORM_POINT, text, NULL), comma = matches(FORM_COMMA, text, NULL);
    char mark = point ? '.' : ',';

    if (!point && !comma)
        return cell_fail(error, cell, _("\"%.60s\" is not a number of 0 or more"), shown);
    if (point && comma)
        mark = choose_mark(text, notation, sheet_separator(sheet));
    if (!mark)
        return cell_fail(error, cell,
                         _("\"%s\" may have thousands or decimals; save it without a separator for "
                           "thousands, or with two decimals"),
                         shown);
    if (currency && notation->currency && currency != notation->currency)
        return cell_fail(error, cell, _("\"%.60s\" is in another currency than the cells above it"),
                         shown);
    notation->currency = currency ? currency : notation->currency;
    *number = number_of(text, mark) * unit;
    return *number <= NUMBER_MAX || cell_fail(error, cell, _("\"%.60s\" is too large"), shown);
}

static bool refuse_date(const char *shown, struct cell cell, GError **error)
{
    cell_fail(error, cell, _("\"%.60s\" is a date, which the spreadsheet has made of a fraction"),
              shown);
    error_hint(error, _("Type it as =1/3, or leave it empty and fill in the opposite cell."));
    return false;
}

static double group_number(const GMatchInfo *match, int group)
{
    g_autofree char *text = g_match_info_fetch(match, group);

    return text && *text ? g_ascii_strtod(g_strdelimit(text, ",", '.'), NULL) : 1;
}

bool ratio_read(const struct sheet *sheet, struct cell cell, double *ratio, GError **error)
{
    enum { NUMERATOR = 2, DENOMINATOR = 4 };
    const char *shown = sheet_text(sheet, cell);
    gunichar currency;
    g_autofree char *text = plain_text(shown, &currency);
    g_autoptr(GMatchInfo) match = NULL;

    if (matches(FORM_DATE, text, NULL))
        return refuse_date(shown, cell, error);
    if (currency || !matches(FORM_RATIO, text, &match))
        return cell_fail(error, cell, _("\"%.60s\" is not a comparison such as 3 or 1/3"), shown);
    *ratio = group_number(match, NUMERATOR) / group_number(match, DENOMINATOR);
    if (*ratio >= DATE_SERIAL_MIN && *ratio <= DATE_SERIAL_MAX)
        return refuse_date(shown, cell, error);
    for (int whole = 2; whole <= AHP_SCALE; whole++)
        if (fabs(*ratio - 1.0 / whole) < ROUNDING)
            *ratio = 1.0 / whole;
    return (*ratio >= 1.0 / AHP_SCALE && *ratio <= AHP_SCALE) ||
           cell_fail(error, cell, _("\"%.60s\" is outside the scale from 1/9 to 9"), shown);
}
