/* Comparing clocks. */
#include "gateway/clocks.h"

#include "common/protocol.h"
#include "common/units.h"

static int64_t monotonic_ms(void)
{
    return g_get_monotonic_time() / 1000;
}

static int64_t unless_small(int64_t difference)
{
    return ABS(difference) > CLOCK_TOLERANCE_MS ? difference : 0;
}

void clocks_hear_centre(struct clocks *clocks, int64_t time, int64_t arrived_at)
{
    int64_t origin = time ? time - arrived_at / 1000 : time_now() - monotonic_ms();

    clocks->centre_origins[1] = clocks->centre_known ? clocks->centre_origins[0] : origin;
    clocks->centre_origins[0] = origin;
    clocks->centre_known = true;
}

void clocks_hear_manager(struct clocks *clocks, int64_t ahead_of_site)
{
    clocks->manager_origin = time_now() + ahead_of_site - monotonic_ms();
    clocks->manager_known = true;
}

bool clocks_are_known(const struct clocks *clocks)
{
    return clocks->centre_known && clocks->manager_known;
}

/* A reply that was held up makes the centre look behind, so the later of two is believed. */
int64_t clocks_centre_now(const struct clocks *clocks)
{
    if (!clocks->centre_known)
        return time_now();
    return MAX(clocks->centre_origins[0], clocks->centre_origins[1]) + monotonic_ms();
}

int64_t clocks_manager_now(const struct clocks *clocks)
{
    return clocks->manager_origin + monotonic_ms();
}

int64_t clocks_site_ahead(const struct clocks *clocks)
{
    return unless_small(time_now() - clocks_centre_now(clocks));
}

int64_t clocks_shift(const struct clocks *clocks)
{
    return unless_small(clocks_manager_now(clocks) - clocks_centre_now(clocks));
}
