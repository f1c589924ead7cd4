/* Choosing the language as gettext does, and finding its catalogue from where the program is. No
 * file is opened until something is to be shown, and none at all for a reader of English. */
#include "common/language.h"

#include "common/translator.h"

#include <langinfo.h>
#include <locale.h>
#include <unistd.h>

#define FRONT_ENDS "/libexec/gridspan/slurm"

/* Like the locale, these belong to the process. */
static bool english_only;
static struct phrasebook *book;
static struct translator *translator;

void language_begin(void)
{
    setlocale(LC_CTYPE, "");
}

void language_keep_english(void)
{
    english_only = true;
}

void language_only_on_terminal(void)
{
    english_only |= !isatty(STDERR_FILENO);
}

static const char *first_set(const char *const *variables)
{
    for (; *variables; variables++)
        if (g_getenv(*variables) && *g_getenv(*variables))
            return g_getenv(*variables);
    return "";
}

/* Catalogues are in UTF-8. A locale that is not installed has only its name to tell by. */
static bool shows_utf8(void)
{
    const char *name = first_set((const char *const[]){"LC_ALL", "LC_CTYPE", "LANG", NULL});
    const char *charset = strchr(name, '.');

    if (charset)
        return g_ascii_strncasecmp(charset, ".utf", strlen(".utf")) == 0;
    return g_str_equal(setlocale(LC_CTYPE, NULL), "C") ||
           g_str_equal(nl_langinfo(CODESET), "UTF-8");
}

/* The program is in a folder at the top of its build or prefix, or else in FRONT_ENDS. */
static struct phrasebook *find_book(const char *language)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);

    if (!program)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(program);
    g_autofree char *path =
        g_build_filename(folder, g_str_has_suffix(folder, FRONT_ENDS) ? "../../.." : "..",
                         "share/locale", language, "LC_MESSAGES/gridspan.mo", NULL);

    return phrasebook_read(path, NULL);
}

static void choose_book(void)
{
    static const char *const english[] = {"en", "C", "POSIX", NULL};
    static const char *const simplified[] = {"zh", "zh_SG", "zh_Hans", NULL};
    const char *locale = first_set((const char *const[]){"LC_ALL", "LC_MESSAGES", "LANG", NULL});
    const char *preferred = first_set((const char *const[]){"LANGUAGE", NULL});

    if (g_str_equal(locale, "C") || g_str_equal(locale, "POSIX") || !shows_utf8())
        return;
    g_autofree char *list = g_strjoin(":", preferred, locale, NULL);
    g_auto(GStrv) names = g_strsplit(list, ":", -1);

    for (char **name = names; *name && !book; name++) {
        g_autofree char *family = g_strndup(*name, strcspn(*name, "_-.@"));

        if (g_strv_contains(english, family))
            return;
        (*name)[strcspn(*name, ".@/")] = '\0';
        g_strdelimit(*name, "-", '_');
        if (**name)
            book = find_book(g_strv_contains(simplified, *name) ? "zh_CN" : *name);
    }
}

static bool has_book(void)
{
    static gsize chosen;

    if (english_only)
        return false;
    if (g_once_init_enter(&chosen)) {
        choose_book();
        translator = book ? translator_new(book) : NULL;
        g_once_init_leave(&chosen, 1);
    }
    return book;
}

const char *translated(const char *english)
{
    const char *translation = english && has_book() ? phrasebook_find(book, english) : NULL;

    return translation ? translation : english;
}

const char *translated_in(const char *context, const char *english)
{
    g_autofree char *key = english && has_book() ? g_strjoin("\004", context, english, NULL) : NULL;
    const char *translation = key ? phrasebook_find(book, key) : NULL;

    return translation ? translation : english;
}

char *translate(const char *message)
{
    return message && has_book() ? translator_translate(translator, message) : g_strdup(message);
}

char *translate_take(char *message)
{
    char *translation = translate(message);

    g_free(message);
    return translation;
}
