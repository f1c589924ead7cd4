/* Translates finished English text, by finding the formats that made it. */
#pragma once

#include "common/phrasebook.h"

struct translator;

/* The book must outlive it. */
struct translator *translator_new(const struct phrasebook *book);
void translator_free(struct translator *translator);
DEFINE_OWNED(translator, translator_free)

/* A new string. What no format explains stays as it is, and so does whatever filled a %s, unless
 * the translation has %-s or %+s there. The time that it takes is bounded, whatever the text. */
char *translator_translate(const struct translator *translator, const char *text);
