/* What real managers printed. The files are other people's data, and so lie outside the project. */
#pragma once

#include "tests/unit/check.h"

#define TRANSCRIPTS "../shared/transcripts"

enum { STATUS_SKIPPED = 77 };

static inline bool have_transcripts(void)
{
    return g_file_test(TRANSCRIPTS, G_FILE_TEST_IS_DIR);
}

/* Skips the test where there are none, so call it before allocating anything. */
static inline char *transcript(const char *manager, const char *name)
{
    if (!have_transcripts())
        skip();
    g_autofree char *path = g_build_filename(TRANSCRIPTS, manager, name, NULL);
    char *text = NULL;

    if (!g_file_get_contents(path, &text, NULL, NULL))
        assert_string_equal(path, "(a file that can be read)");
    return text;
}

static inline int transcripts_status(int failures)
{
    if (failures || have_transcripts())
        return failures != 0;
    print_message("some tests were skipped: there is no " TRANSCRIPTS "\n");
    return STATUS_SKIPPED;
}

/* `text` with a token in place of the name of every job that is called "grid-" something. */
#define TOKEN "0123456789abcdef0123456789abcdef"

static inline char *with_tokens(const char *text)
{
    g_autoptr(GRegex) names = g_regex_new("\\bgrid-[\\w-]+", 0, 0, NULL);

    return g_regex_replace_literal(names, text, -1, 0, "grid-" TOKEN, 0, NULL);
}

#define assert_amount(amount, cpus_, memory_mib_, gpus_)                                           \
    do {                                                                                           \
        assert_int_equal((amount).cpus, cpus_);                                                    \
        assert_int_equal((amount).memory_mib, memory_mib_);                                        \
        assert_int_equal((amount).gpus, gpus_);                                                    \
    } while (0)

static inline int64_t utc(const char *text)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, zone);

    return g_date_time_to_unix(time) * 1000;
}
