/* Notes on stderr that a batch or a large folder would otherwise repeat without end. */
#pragma once

#include "common/autoptr.h"

struct notes;

struct notes *notes_new(void);
void notes_free(struct notes *notes);
DEFINE_OWNED(notes, notes_free)

/* Prints a note, unless it was printed before or there have been very many. */
void notes_say(struct notes *notes, const char *format, ...) G_GNUC_PRINTF(2, 3);
