/* Translating finished English text with the Chinese catalogue of this build. */
#include "common/pattern.h"
#include "common/translator.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#undef fail /* cmocka has its own */
#include <cmocka.h>

static char *catalogue_path(void)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program);

    return g_build_filename(folder, "../share/locale/zh_CN/LC_MESSAGES/gridspan.mo", NULL);
}

static struct phrasebook *read_book(void)
{
    g_autofree char *path = catalogue_path();
    struct phrasebook *book = phrasebook_read(path, NULL);

    assert_non_null(book);
    return book;
}

static void test_examples_read_as_written(G_GNUC_UNUSED void **state)
{
    owned(phrasebook) book = read_book();
    owned(translator) translator = translator_new(book);
    g_autofree char *file = NULL;
    int examples = 0;

    assert_true(g_file_get_contents("tests/unit/translations.txt", &file, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(file, "\n", -1);

    for (char **line = lines; *line; line++) {
        if (**line == '\0' || **line == '#')
            continue;
        g_autofree char *translation = translator_translate(translator, *line++);

        assert_string_equal(translation, *line);
        examples++;
    }
    assert_true(examples >= 20);
}

/* Each argument has a value of its own. Of "%s%s" the second is empty. */
static char *fill(const char *format, const char *english)
{
    struct pattern pattern, original;
    bool empty[PATTERN_MAX_ARGUMENTS] = {false};
    GString *text = g_string_new(NULL);

    assert_true(pattern_parse(&pattern, format, strlen(format), fragment_of(english)));
    assert_true(pattern_parse(&original, english, strlen(english), fragment_of(english)));
    for (size_t i = 1; i < original.count; i++)
        if (original.pieces[i].kind >= PIECE_TEXT && original.pieces[i - 1].kind >= PIECE_TEXT)
            empty[original.pieces[i].argument] = true;
    for (size_t i = 0; i < pattern.count; i++) {
        const struct piece *piece = &pattern.pieces[i];

        if (piece->kind == PIECE_WORDS)
            g_string_append_len(text, piece->words, (gssize)piece->length);
        else if (!empty[piece->argument])
            g_string_append_printf(text, piece->kind == PIECE_NUMBER ? "1%d" : "x%d",
                                   piece->argument);
    }
    return g_string_free(text, FALSE);
}

static char *behind(const char *prefix, char *text)
{
    char *both = g_strconcat(prefix, text, NULL);

    g_free(text);
    return both;
}

/* So no format hides another, and two that make the same text have the same translation. */
static void test_every_format_is_found_from_its_text(G_GNUC_UNUSED void **state)
{
    owned(phrasebook) book = read_book();
    owned(translator) translator = translator_new(book);
    g_autoptr(GRegex) worded = g_regex_new("(?<![%$.*a-z0-9])[A-Za-z]", 0, 0, NULL);
    size_t count, wrong = 0;
    const struct phrase *phrases = phrasebook_phrases(book, &count);

    for (size_t i = 0; i < count; i++) {
        if (!strchr(phrases[i].english, '%') || !g_regex_match(worded, phrases[i].english, 0, NULL))
            continue;
        g_autofree char *english = fill(phrases[i].english, phrases[i].english);
        g_autofree char *expected = fill(phrases[i].translation, phrases[i].english);
        if (g_ascii_islower(phrases[i].english[0]) &&
            fragment_of(phrases[i].english) == FRAGMENT_NONE) {
            english = behind("job 1: ", english);
            expected = behind("作业 1：", expected);
        }
        g_autofree char *found = translator_translate(translator, english);

        if (!g_str_equal(found, expected)) {
            print_error("%s\n  reads as %s\n  and not  %s\n", phrases[i].english, found, expected);
            wrong++;
        }
    }
    assert_true(count > 2000);
    assert_int_equal(wrong, 0);
}

static void test_a_text_of_many_joints_is_bounded_and_keeps_its_items(G_GNUC_UNUSED void **state)
{
    owned(phrasebook) book = read_book();
    owned(translator) translator = translator_new(book);
    g_autoptr(GString) items = g_string_new("first");

    for (int i = 0; i < 600; i++)
        g_string_append_printf(items, "%s n%d", i % 2 ? "," : ":", i);
    g_autofree char *english = g_strdup_printf("the input %s is missing", items->str);
    g_autofree char *expected = g_strdup_printf("缺少输入 %s", items->str);
    g_autofree char *found = translator_translate(translator, english);

    assert_string_equal(found, expected);
}

static void test_a_catalogue_that_is_cut_short_is_refused(G_GNUC_UNUSED void **state)
{
    g_autofree char *path = catalogue_path(), *bytes = NULL, *copy = NULL;
    gsize size;

    assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    assert_true(g_close(g_file_open_tmp(NULL, &copy, NULL), NULL));
    for (gsize kept = 0; kept < size; kept = MIN(kept * 3 + 1, MAX(size - 1, kept + 1))) {
        g_autoptr(GError) error = NULL;

        assert_true(g_file_set_contents_full(copy, bytes, (gssize)kept, G_FILE_SET_CONTENTS_NONE,
                                             0600, NULL));
        assert_null(phrasebook_read(copy, &error));
        assert_non_null(strstr(error->message, "is damaged"));
    }
    g_unlink(copy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_examples_read_as_written),
        cmocka_unit_test(test_every_format_is_found_from_its_text),
        cmocka_unit_test(test_a_text_of_many_joints_is_bounded_and_keeps_its_items),
        cmocka_unit_test(test_a_catalogue_that_is_cut_short_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
