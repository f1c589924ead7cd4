/* A gateway in the background, for cron and for login sessions that end. */
#pragma once

#include "common/error.h"

/* Calls `run` in a process of its own, which logs to DIR/gateway.log. Returns once its main loop
 * turns, or with its error. Finding another gateway in `dir` is no failure. Call it before there is
 * a second thread. */
bool background_start(const char *dir, bool (*run)(const char *dir, GError **error),
                      GError **error);
