/* cmocka with what it needs before it, and assertions about errors. */
#pragma once

#include "common/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#pragma push_macro("fail")
#undef fail
#include <cmocka.h>
#pragma pop_macro("fail")

#define TEST(name) static void name(G_GNUC_UNUSED void **state)

/* Frees `text`. */
#define assert_text(text, expected)                                                                \
    do {                                                                                           \
        g_autofree char *actual_ = (text);                                                         \
        assert_string_equal(actual_ ? actual_ : "(null)", expected);                               \
    } while (0)

/* Clears `*error`, whose message or detail must hold `words`. */
static inline void assert_refused(GError **error, const char *words)
{
    g_autofree char *summary = *error ? error_summary(*error) : g_strdup("(no error)");

    if (!strstr(summary, words))
        assert_string_equal(summary, words);
    g_clear_error(error);
}
