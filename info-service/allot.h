/* Finding room at one site for a part, and saying in words why there is none or what it has lost.
 */
#pragma once

#include "info-service/timeline.h"

/* How long before a window the site's jobs must have ended, given the federation's setting. */
int64_t allot_margin_ms(const struct site *site, int64_t margin_s);

/* Why the site cannot be booked for this at any time; or NULL. */
char *allot_obstacle(const struct site *site, const struct reservation *reservation,
                     const struct want *want);

/* Its nodes are NULL if there is no room. */
struct allotment allot_new(const struct site *site, const struct want *want,
                           const struct outlook *outlook);

/* The same in place of `part`, on its own nodes if possible, and around the jobs that run in it. */
struct allotment allot_again(const struct site *site, const struct part *part,
                             const struct want *want, struct outlook outlook);

/* Whether the allotment's very nodes have room in the window. */
bool allot_fits(const struct site *site, const struct allotment *allotment,
                const struct outlook *outlook);

/* Why there is no room, with the numbers. */
char *allot_clash(const struct site *site, const struct want *want, const struct outlook *outlook);

/* What is missing of a standing part, or NULL. `usable` gets what is left of it. */
char *allot_trouble(const struct site *site, const struct part *part, struct resources *usable);

/* What the jobs in the part take now. */
struct resources allot_in_use(const struct site *site, const struct part *part);
