/* The requests that one API process has answered. Safe from any thread. */
#pragma once

#include "metasched/api/exposition.h"

struct route;
struct traffic;

struct traffic *traffic_new(void);
void traffic_free(struct traffic *traffic);

/* `route` is NULL for a request that matched none. `worked_us` is 0 for one that no worker
 * has had. */
void traffic_note(struct traffic *traffic, const struct route *route, unsigned status,
                  int64_t worked_us);

void traffic_expose(struct traffic *traffic, struct exposition *out);
