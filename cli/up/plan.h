/* What a private federation consists of: what `grid up` was asked for, and keeps in
 * federation.json so that it need not be asked again. */
#pragma once

#include "cli/up/layout.h"

#include <stdint.h>

struct site_plan {
    char *name;
    char *adapter;
    int64_t cpus;      /* 0: as many as the adapter finds */
    GStrv environment; /* KEY=VALUE */
};

/* Where the API listens. */
enum listening { LISTEN_UNSAID, LISTEN_LOOPBACK, LISTEN_ALL };

struct plan {
    int64_t port; /* 0: not chosen yet */
    enum listening listening;
    bool standby;     /* a second API, on the next port, and a second scheduler */
    GPtrArray *sites; /* of struct site_plan */
};

void plan_free(struct plan *plan);
DEFINE_OWNED(plan, plan_free)

/* From the text of --port, --listen, --site and --site-env, each of which may be NULL. */
struct plan *plan_parse(const char *port, const char *listen, char *const *sites,
                        char *const *site_env, GError **error);

/* An empty plan if none was saved. */
struct plan *plan_load(const struct layout *layout, GError **error);
bool plan_save(const struct plan *plan, const struct layout *layout, GError **error);

/* Adds the new sites of `asked`, and refuses what contradicts `plan`. An empty plan gets a free
 * port and one local site, unless `asked` has its own. */
bool plan_merge(struct plan *plan, const struct plan *asked, GError **error);

/* The centre's pairs of an API and a scheduler. */
enum pair { PAIR_FIRST, PAIR_STANDBY };
enum pair plan_last_pair(const struct plan *plan);

/* Fails if something listens on the pair's port. */
bool plan_check_port(const struct plan *plan, enum pair pair, GError **error);

char *plan_url(const struct plan *plan, enum pair pair);
