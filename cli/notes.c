/* Remembers which notes were printed. */
#include "cli/notes.h"

#include "common/command.h"

enum { MAX_NOTES = 50 };

struct notes {
    GHashTable *said;
};

struct notes *notes_new(void)
{
    struct notes *notes = g_new(struct notes, 1);

    notes->said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return notes;
}

void notes_free(struct notes *notes)
{
    int unsaid = (int)g_hash_table_size(notes->said) - MAX_NOTES;

    if (unsaid > 0)
        print_note(ngettext("and %d more note", "and %d more notes", unsaid), unsaid);
    g_hash_table_unref(notes->said);
    g_free(notes);
}

void notes_say(struct notes *notes, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    if (g_hash_table_add(notes->said, note) && g_hash_table_size(notes->said) <= MAX_NOTES)
        print_note(_("note: %s"), note);
}
