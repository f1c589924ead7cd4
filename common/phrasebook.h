/* One language's catalogue of messages, as msgfmt compiles it. */
#pragma once

#include "common/autoptr.h"
#include "common/error.h"

struct phrase {
    const char *english; /* a message or a format; a singular and its plural are two phrases */
    const char *translation;
};

struct phrasebook;

/* Refuses a file that is cut short, or not a little-endian .mo. */
struct phrasebook *phrasebook_read(const char *path, GError **error);
void phrasebook_free(struct phrasebook *book);
DEFINE_OWNED(phrasebook, phrasebook_free)

const struct phrase *phrasebook_phrases(const struct phrasebook *book, size_t *count);

/* The translation of exactly this text, or NULL. */
const char *phrasebook_find(const struct phrasebook *book, const char *english);
