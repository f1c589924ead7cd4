/* Reads the directives of the managers whose options are words after one dash: PBS, LSF and Grid
 * Engine. Each has a table, and a state of its own that begins with a struct reading. */
#pragma once

#include "common/script/dialect.h"

enum stream { STREAM_OUT, STREAM_ERR, STREAMS };

struct reading {
    struct script *script;
    const struct flag_syntax *syntax;
    int line;
    char *const *word;      /* the last that was taken */
    GString *written;       /* the option and its values, for messages */
    char *streams[STREAMS]; /* the patterns that were given */
    bool mail_chosen;       /* it says when to mail, be that never */
    bool mail_addressed;
};

/* `value` is NULL for a flag that takes none. */
typedef bool flag_reader(struct reading *reading, const char *value, GError **error);

struct flag {
    const char *name; /* without the dash */
    bool has_value;
    enum treatment treatment;
    const char *reason; /* why it is not honoured; marked with N_() */
    flag_reader *read;  /* needed for one that is honoured */
};

struct flag_syntax {
    const char *program;
    const struct flag *flags; /* ended by one without a name */
    enum comments comments;
    const char *const *marks; /* pairs of a mark in a stream's name and its pattern, then NULL */
    const char *const *resources; /* those that are honoured, to suggest for a misspelt one */
};

bool flags_read(struct reading *reading, const struct flag_syntax *syntax, const GArray *directives,
                GError **error);

void reading_clear(struct reading *reading);

/* A further value of the option, or NULL at the end of the line. */
const char *reading_take(struct reading *reading);

/* As directive_say(), of `item` in the option's value or, for NULL, of the whole option. Says
 * nothing if `text` is NULL. Returns true. */
bool reading_say(struct reading *reading, const char *item, enum treatment treatment,
                 const char *text);

/* Asks for a resource that the home cluster's admin defined: a switch or a word as a feature, a
 * number as a licence, a size as a counter. `value` is NULL if it has none. */
bool reading_need(struct reading *reading, const char *name, const char *value, GError **error);

/* Sets a stream's name from [HOST:]PATH. In a folder the file is `in_folder`. */
bool reading_name_stream(struct reading *reading, enum stream stream, const char *value,
                         const char *in_folder);

/* Once one stream is named or they are joined, both go to files. `joined` is the one whose file
 * takes both, or STREAMS. */
void reading_settle_streams(const struct reading *reading, enum stream joined);

/* For a limit that was given apart from the indices; 0 if none was. */
void reading_limit_array(const struct reading *reading, int limit);

/* Splits at commas that are not quoted, and drops the spaces around them and empty items. */
GStrv flag_items(const char *value);

bool flag_read_switch(const char *value, bool *on, GError **error);

/* Readers of options that mean the same in several dialects. */
flag_reader flag_name, flag_stdout, flag_stderr, flag_folder, flag_hold, flag_exclusive, flag_rerun,
    flag_mail, flag_mail_to, flag_priority, flag_variables, flag_shell;
