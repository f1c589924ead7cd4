/* The reader's language. _() only marks a text: inside a program all text is English, so whatever
 * is stored, logged, compared or sent is. It is translated as it is shown. Errors, notes, help,
 * headings, labels and states are translated by what prints them; for the rest there is this. */
#pragma once

/* First in main(). Of the locale only the character set is taken, so that numbers, dates and the
 * libraries' messages are the same everywhere. */
void language_begin(void);

/* For output that programs read. */
void language_keep_english(void);

/* For a program whose stderr, unless it is a terminal, is a log or is read by other programs. */
void language_only_on_terminal(void);

/* The translation of a marked text or format, or of a word such as a state. Any other text, and
 * NULL, is returned as it is. */
const char *translated(const char *english) __attribute__((format_arg(1)));

/* The same for a text that the catalogue has under that context. */
const char *translated_in(const char *context, const char *english);

/* The same for a message that formats have made, here or in another program. Returns a new string,
 * or NULL for NULL. Never give it a name or other text that is all the user's. */
char *translate(const char *message);

/* The same, and frees the message. */
char *translate_take(char *message);
