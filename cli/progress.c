/* Drawing the progress line. */
#include "cli/progress.h"

#include "common/language.h"
#include "common/units.h"

#include <stdio.h>
#include <unistd.h>

enum { FIRST_DELAY_US = 300000, INTERVAL_US = 100000 };

#define WIPE_LINE "\r\033[K"
/* A line that has wrapped cannot be wiped. */
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

struct progress progress_begin(const char *verb)
{
    int64_t first = isatty(STDERR_FILENO) ? g_get_monotonic_time() + FIRST_DELAY_US : G_MAXINT64;

    return (struct progress){.verb = verb, .next_us = first};
}

void progress_update(int64_t done, int64_t total, void *context)
{
    struct progress *progress = context;
    int64_t now = g_get_monotonic_time();

    if (now < progress->next_us || total == 0)
        return;

    g_autofree char *part = format_bytes(done);
    g_autofree char *whole = format_bytes(total);
    g_autofree char *text = g_strdup_printf(_("%s: %s of %s (%d%%)"), progress->verb, part, whole,
                                            (int)(done * 100 / total));
    progress_show(progress, text);
    progress->next_us = now + INTERVAL_US;
}

void progress_show(struct progress *progress, const char *text)
{
    g_autofree char *translation = translate(text);

    fprintf(stderr, WIPE_LINE WRAP_OFF "%s" WRAP_ON, translation);
    progress->shown = true;
}

void progress_end(struct progress *progress)
{
    if (progress->shown)
        fputs(WIPE_LINE, stderr);
    progress->shown = false;
}
