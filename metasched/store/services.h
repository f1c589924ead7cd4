/* The centre's processes: their heartbeats, the scheduler's lead, and fencing a frozen one. */
#pragma once

#include "metasched/store/store.h"

/* By the database's clock. */
enum { HEARTBEAT_MS = 500, SERVICE_SILENT_AFTER_S = 8 };

enum service_kind { SERVICE_API, SERVICE_SCHEDULER };

struct service_entry {
    enum service_kind kind;
    const char *name;
    json_t *figures; /* for monitoring; or NULL */
};

struct service_echo {
    int64_t revision; /* the federation's */
    int64_t time;     /* the database's */
};

/* Says that this process is alive. */
bool service_beat(struct store *store, const struct service_entry *entry, struct service_echo *echo,
                  GError **error);
bool service_sign_off(struct store *store, GError **error);

/* Ends the connections of the others that are silent, which frees the lead and the rows that they
 * have locked. Returns their names, as rows. */
json_t *services_fence(struct store *store, GError **error);

/* In the form of the API. One that is silent is left out once another has taken its name. */
json_t *services_list(struct store *store, GError **error);

/* The lead lasts as long as this connection, so losing it also ends all writing. Only a process
 * whose heartbeat is fresh gets it, since no other could be fenced. */
enum lead { LEAD_TAKEN, LEAD_ANOTHERS, LEAD_NOT_YET };
bool leader_claim(struct store *store, enum lead *lead, GError **error);
bool leader_exists(struct store *store, bool *exists, GError **error);

/* Its `version`, whether commits are `synchronous`, its `replicas`, and when it was `backed_up_at`.
 */
json_t *database_describe(struct store *store, GError **error);
