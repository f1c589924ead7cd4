/* The centre's clock and the manager's, neither of which need be this machine's. Each is kept as
 * its time when the monotonic clock was 0, so that setting this machine's clock changes neither.
 * A difference within CLOCK_TOLERANCE_MS counts as none. Times are in milliseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Start with zeros. */
struct clocks {
    bool centre_known;
    int64_t centre_origins[2]; /* by the last two replies */
    bool manager_known;
    int64_t manager_origin;
};

/* A reply that bore `time` (0: none) arrived at the monotonic `arrived_at`, in microseconds. */
void clocks_hear_centre(struct clocks *clocks, int64_t time, int64_t arrived_at);
void clocks_hear_manager(struct clocks *clocks, int64_t ahead_of_site);

bool clocks_are_known(const struct clocks *clocks);
int64_t clocks_centre_now(const struct clocks *clocks);
int64_t clocks_manager_now(const struct clocks *clocks);

/* How far this machine's clock, and the manager's, are ahead of the centre's. */
int64_t clocks_site_ahead(const struct clocks *clocks);
int64_t clocks_shift(const struct clocks *clocks);
