/* A comma is refused, since it may part either thousands or decimals. */
#include "metasched/api/amount.h"

enum { AMOUNT_MAX_BYTES = 100 };

const char *read_amount(struct reader *in, const char *field)
{
    const char *text = reader_text(in, field, AMOUNT_MAX_BYTES);

    if (text && !g_regex_match_simple("^([0-9]{1,15}(\\.[0-9]{1,6})?)?\\z", text, 0, 0))
        reader_reject(in, field,
                      _("must be an amount like 1200 or 0.045, with a point and at most six "
                        "decimals, not \"%s\""),
                      text);
    return text;
}
