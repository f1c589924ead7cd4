/* A line on a terminal's stderr that shows how far a long transfer has come. A short transfer, or
 * one whose stderr is no terminal, shows nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    const char *verb;
    int64_t next_us; /* of the monotonic clock */
    bool shown;
};

struct progress progress_begin(const char *verb);

/* `context` is a struct progress. */
void progress_update(int64_t done, int64_t total, void *context);

/* Draws the line now, with any text. The caller knows that stderr is a terminal. */
void progress_show(struct progress *progress, const char *text);

/* Wipes the line. */
void progress_end(struct progress *progress);
#define auto_progress __attribute__((cleanup(progress_end))) struct progress
