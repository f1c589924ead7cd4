/* One daemon of a private federation: "postgres", "api", "scheduler", "gateway-NAME", or the
 * standby's "api-2" and "scheduler-2".
 *
 * It is running exactly while a process holds the lock on lock/NAME, and the kernel says which
 * process that is. run/NAME.pid decides nothing, so a stale file or a reused process id can neither
 * hide a dead part nor get a stranger killed. */
#pragma once

#include "cli/up/launch.h"
#include "cli/up/layout.h"

struct part;

struct part *part_new(const struct layout *layout, const char *name);
struct part *part_new_gateway(const struct layout *layout, const char *site);
void part_free(struct part *part);
DEFINE_OWNED(part, part_free)

/* A part that was just killed is waited for, and counts as down. */
bool part_is_running(const struct part *part);

/* Starts it unless it is running. */
bool part_start(struct part *part, const struct launch *launch, GError **error);

/* Whether a part is ready. If not, an error may say why; one that is not transient is final. */
typedef bool part_probe(void *data, GError **error);

/* Fails, with the part's last words, if it ends or is not ready in time. */
bool part_await(const struct part *part, part_probe *probe, void *data, GError **error);

/* The end of what it has logged since part_start() started it; NULL if it was running before. */
char *part_read_log(const struct part *part);

/* Continues any part that is frozen, since it could neither answer nor stop. Returns the names of
 * all parts that were ever started. */
GStrv parts_thaw(const struct layout *layout);

/* Sends `signal`, and SIGKILL if that does not end it. Does nothing to a part that is down. */
bool part_stop(const struct part *part, int signal, GError **error);
