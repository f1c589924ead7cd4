/* Log lines. Each is one write, so that lines of several threads do not mix. */
#include "common/log.h"

#include "common/text.h"
#include "common/units.h"

#include <stdio.h>

void log_write(enum log_level level, const char *job, const char *site, const char *format, ...)
{
    static const char *const levels[] = {"debug", "info", "warning", "error"};
    va_list arguments;

    if (level == LOG_LEVEL_DEBUG && g_strcmp0(g_getenv("GRID_LOG"), "debug") != 0)
        return;
    g_autofree char *now = format_time(time_now());
    g_autoptr(GString) line = g_string_new(NULL);

    g_string_printf(line, "%s %-7s job=%s site=%s ", now, levels[level], job ? job : "-",
                    site ? site : "-");
    va_start(arguments, format);
    g_string_append_vprintf(line, format, arguments);
    va_end(arguments);

    g_autofree char *printable = text_printable(line->str);

    fprintf(stderr, "%s\n", printable);
}
