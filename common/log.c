/* Log lines. Each is one write, so that lines of several threads do not mix. */
#include "common/log.h"

#include "common/command.h"
#include "common/json.h"
#include "common/text.h"
#include "common/units.h"

#include <stdio.h>

static bool wants_json(void)
{
    const char *format = g_getenv("GRID_LOG_FORMAT");

    return format && g_ascii_strcasecmp(format, "json") == 0;
}

static char *json_line(const char *level, const char *job, const char *site, const char *message)
{
    g_autoptr(json_t) line =
        json_pack("{s:o, s:s, s:o, s:o, s:o, s:o}", "time", json_from_time(time_now()), "level",
                  level, "program", json_from_text(g_get_prgname()), "job", json_from_text(job),
                  "site", json_from_text(site), "message", json_from_text(message));

    return json_dumps(line, JSON_COMPACT | JSON_ENSURE_ASCII);
}

static char *text_line(const char *level, const char *job, const char *site, const char *message)
{
    g_autofree char *now = format_time(time_now());
    g_autofree char *line = g_strdup_printf("%s %-7s job=%s site=%s %s", now, level,
                                            job ? job : "-", site ? site : "-", message);

    return text_printable(line);
}

void log_write(enum log_level level, const char *job, const char *site, const char *format, ...)
{
    static const char *const levels[] = {"debug", "info", "warning", "error"};
    va_list arguments;

    if (level == LOG_LEVEL_DEBUG && g_strcmp0(g_getenv("GRID_LOG"), "debug") != 0)
        return;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line =
        (wants_json() ? json_line : text_line)(levels[level], job, site, message);

    fprintf(stderr, "%s\n", line);
}

int log_ending(GError **error)
{
    if (!*error)
        return EXIT_DONE;
    if (!wants_json())
        return COMMAND_FAILED;
    g_autoptr(GError) failure = g_steal_pointer(error);
    g_autofree char *cause = error_summary(failure);

    log_error(NULL, NULL, "%s", cause);
    return (int)error_exit_status(failure);
}
