/* Deadlines for connections. An idle time-out is not enough, since dripped bytes defeat it.
 * Safe from any thread. */
#pragma once

#include <stdint.h>

struct deadlines;

struct deadlines *deadlines_new(void);
void deadlines_free(struct deadlines *deadlines);

/* Replaces the socket's deadline. Clear it before the socket is closed. */
void deadline_set(struct deadlines *deadlines, int socket, int64_t seconds);
void deadline_clear(struct deadlines *deadlines, int socket);

/* Shuts down the sockets that are overdue, which their owner then sees and closes. */
void deadlines_enforce(struct deadlines *deadlines);
