/* The file is read here, since gettext cannot list a catalogue's formats, needs the locale to be
 * installed, and would translate what libraries hand to the program too. Of a plural only the first
 * form is kept, which is all that Chinese has. */
#include "common/phrasebook.h"

#include <stdint.h>

static const guint32 MAGIC = 0x950412de;
enum { COUNT_AT = 8, ENGLISH_TABLE_AT = 12, TRANSLATION_TABLE_AT = 16, TABLE_ROW_BYTES = 8 };

struct phrasebook {
    char *bytes;
    gsize size;
    GArray *phrases;
    GHashTable *translations;
};

/* Past the end of the file, a number that is out of range as an offset and as a length. */
static uint64_t number_at(const struct phrasebook *book, uint64_t offset)
{
    guint32 number = G_MAXUINT32;

    if (offset + sizeof number <= book->size)
        memcpy(&number, book->bytes + offset, sizeof number);
    return GUINT32_FROM_LE(number);
}

static const char *text_at(const struct phrasebook *book, uint64_t table_at, uint64_t index,
                           uint64_t *length)
{
    const uint64_t row = number_at(book, table_at) + index * TABLE_ROW_BYTES;
    const uint64_t offset = number_at(book, row + sizeof(guint32));

    *length = number_at(book, row);
    return offset + *length < book->size ? book->bytes + offset : NULL;
}

static void add_phrase(struct phrasebook *book, const char *english, const char *translation)
{
    const struct phrase phrase = {english, translation};

    if (*english == '\0') /* the catalogue's header */
        return;
    g_array_append_val(book->phrases, phrase);
    g_hash_table_insert(book->translations, (char *)english, (char *)translation);
}

static bool add_phrases(struct phrasebook *book)
{
    for (uint64_t i = 0; i < number_at(book, COUNT_AT); i++) {
        uint64_t length;
        const char *translation = text_at(book, TRANSLATION_TABLE_AT, i, &length);
        const char *english = text_at(book, ENGLISH_TABLE_AT, i, &length);

        if (!english || !translation)
            return false;
        add_phrase(book, english, translation);
        if (strlen(english) < length)
            add_phrase(book, english + strlen(english) + 1, translation);
    }
    return true;
}

struct phrasebook *phrasebook_read(const char *path, GError **error)
{
    owned(phrasebook) book = g_new0(struct phrasebook, 1);

    book->phrases = g_array_new(FALSE, FALSE, sizeof(struct phrase));
    book->translations = g_hash_table_new(g_str_hash, g_str_equal);
    if (!g_file_get_contents(path, &book->bytes, &book->size, error))
        return NULL;
    if (number_at(book, 0) != MAGIC || !add_phrases(book)) {
        error_set(error, ERR_FILE, _("the catalogue of messages %s is damaged"), path);
        return NULL;
    }
    return g_steal_pointer(&book);
}

void phrasebook_free(struct phrasebook *book)
{
    if (!book)
        return;
    g_hash_table_unref(book->translations);
    g_array_unref(book->phrases);
    g_free(book->bytes);
    g_free(book);
}

const struct phrase *phrasebook_phrases(const struct phrasebook *book, size_t *count)
{
    *count = book->phrases->len;
    return (const struct phrase *)book->phrases->data;
}

const char *phrasebook_find(const struct phrasebook *book, const char *english)
{
    return g_hash_table_lookup(book->translations, english);
}
