/* A printf format of a catalogue, cut into its words and the places for its arguments. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { PATTERN_MAX_PIECES = 32, PATTERN_MAX_ARGUMENTS = 16 };

enum piece_kind {
    PIECE_WORDS,
    PIECE_NUMBER,
    PIECE_TEXT,    /* %s: a name, a path or other text that is never translated */
    PIECE_PHRASE,  /* %+s, in a translation: a message if it has a space, and else a name */
    PIECE_MESSAGE, /* %-s, in a translation: a message, or a word such as a state */
};

struct piece {
    enum piece_kind kind;
    const char *words; /* in the format, and not terminated */
    size_t length;
    int argument; /* from 1; 0 is the message that a fragment is joined to */
};

struct pattern {
    struct piece pieces[PATTERN_MAX_PIECES];
    size_t count;
};

/* A fragment is a format that continues a message (", in %s") or leads up to one ("line %d: "). */
enum fragment { FRAGMENT_NONE, FRAGMENT_AFTER, FRAGMENT_BEFORE };

enum fragment fragment_of(const char *english);

/* Reads the first `length` bytes. Fails if there are too many pieces or arguments. */
bool pattern_parse(struct pattern *pattern, const char *format, size_t length,
                   enum fragment fragment);
