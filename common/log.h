/* Daemons' log lines, on stderr: time, level, job, site, message. Safe from any thread.
 * Control characters are escaped, so users' text cannot forge a line. GRID_LOG=debug says more,
 * and GRID_LOG_FORMAT=json makes each line an object. */
#pragma once

#include <glib.h>

enum log_level { LOG_LEVEL_DEBUG, LOG_LEVEL_INFO, LOG_LEVEL_WARNING, LOG_LEVEL_ERROR };

/* `job` and `site` may be NULL. */
void log_write(enum log_level level, const char *job, const char *site, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* What a daemon's command returns. In a log of JSON, the error becomes a line like the others. */
int log_ending(GError **error);

#define log_info(...) log_write(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_warning(...) log_write(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_error(...) log_write(LOG_LEVEL_ERROR, __VA_ARGS__)
