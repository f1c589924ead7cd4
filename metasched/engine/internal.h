/* The engine's state, shared by its own files. */
#pragma once

#include "metasched/engine/engine.h"
#include "metasched/engine/lending.h"
#include "metasched/engine/locality.h"
#include "metasched/engine/turns.h"

#define FOR_EACH_POLICY(engine)                                                                    \
    for (const struct gs_policy *const *policy = (engine)->policies; *policy; policy++)

/* A run, as policies see it. */
struct tenant {
    struct gs_run view; /* first, so that one converts to the other */
    struct run *run;
    struct standing standing;
    struct stake stake;
    bool fresh;    /* it was parked in this cycle */
    bool yielding; /* it gives way, or waits for others to */
};

/* A site or an enclave, as policies see it. A site's seat outlives its counters, which each report
 * replaces; its enclaves' seats go with those. */
struct seat {
    struct gs_site view; /* first, as above */
    int64_t id;
    struct site *site; /* NULL once removed */
    GPtrArray *tenants;
    int suspended;
    int yielding;
    uint64_t last_turn;
    struct gs_reservation reservation; /* of an enclave */
    bool surveyed;                     /* its parts have been checked for trouble */
    GPtrArray *parked;                 /* those of its tenants that wait in its queue */
    bool defers;                       /* its site has put off some user */
    bool awaited;      /* in this cycle, a job that is not parked holds a start here */
    int64_t first_end; /* nothing on its timeline ends before this */

    /* For room.c. */
    guint number;            /* among the sites' own seats, like the next */
    uint64_t terms_as_of;    /* the last of the engine's `changes` that was here */
    struct resources widest; /* see site_widest_room() */
    GArray *misfits; /* of struct request, shallow: what has found no room here in this cycle */
};

/* The seats that matter to the groups that are left in a cycle. */
struct sieve {
    GPtrArray *roomy;
    GPtrArray *marked;       /* with holds or a recall */
    GPtrArray *parked;       /* of struct tenant */
    GHashTable *outranked;   /* the users of those that are, until they have had a turn */
    struct resources widest; /* over all seats */
};

struct engine {
    struct gs_cycle cycle; /* first, as above */
    const struct charter *charter;
    const struct gs_policy *const *policies;
    enum engine_clock clock;
    struct shares *shares;
    struct queue *queue;
    struct lending *lending;
    struct locality *locality;
    GPtrArray *seats;
    GPtrArray *spare_tenants; /* each report replaces all of a site's, so their memory is kept */
    guint site_count;
    uint64_t changes; /* to the sites' terms */
    uint64_t starts;
    uint64_t effort; /* groups visited or sifted out so far */

    /* During a cycle. */
    GArray *decisions;
    struct turns *turns;
    struct sieve sieve;
    struct group *group; /* being visited */
    bool placed;
    bool licensed;         /* it can have its licences now, or needs none */
    bool draining;         /* what its first job is to show from the next cycle on */
    int64_t held_from;     /* the start that it holds, or 0 */
    GPtrArray *open_seats; /* that pass the filters for the group */

    /* Called before each of that group's jobs is placed. */
    const struct group *observed;
    void (*observe)(struct engine *engine, void *context);
    void *observer;
};

/* engine.c */
struct seat *seat_find(const struct engine *engine, int64_t id);
void seat_refresh(struct seat *seat);
void seat_admit(struct engine *engine, struct seat *seat, struct run *run);
void seat_hold(struct seat *seat, const struct group *group, const GArray *shares, int64_t start);
void seat_end_run(struct engine *engine, struct seat *seat, size_t index);
void tenant_set_state(struct seat *seat, struct tenant *tenant, enum run_state state,
                      int64_t until);

/* cycle.c */
int cycle_order(const void *left, const void *right, void *context);
bool cycle_filter(const struct engine *engine, const struct group *group, const struct seat *seat,
                  struct gs_reason *why);

/* Whole nodes, a spread over many or default memory can make a job larger than its request. */
bool cycle_filter_fit(const struct engine *engine, const struct group *group,
                      const struct seat *seat, const GArray *shares, struct gs_reason *why);
void cycle_decide(struct engine *engine, enum decision_kind kind, const struct seat *seat,
                  const struct run *run, int64_t at);

/* Starts the visited group's first job on `shares`, which it takes. Without any, it is parked. */
void cycle_start(struct engine *engine, struct seat *seat, GArray *shares, int64_t at);

/* Whether the room that the seat shows may well be kept from the visited job. */
bool cycle_distrusts(const struct engine *engine, const struct seat *seat);

/* The best open seat, other than `except`, that can start the visited group now; or NULL. */
struct seat *cycle_choose(struct engine *engine, const struct seat *except, GArray **shares);

/* Whether the seat suits the group and passes the filters. */
bool cycle_is_open(const struct engine *engine, struct group *group, const struct seat *seat);

/* Lists the open seats of the visited group. */
void cycle_open(struct engine *engine);
void cycle_make_room(struct engine *engine);

/* room.c */
bool seat_serves(const struct seat *seat, const struct group *group);

/* Whether the seat serves the group, and its site could ever take it. */
bool room_suits(const struct engine *engine, struct group *group, const struct seat *seat);

/* False only if the group cannot start there in the rest of this cycle. */
bool room_may_hold(const struct seat *seat, const struct group *group);

/* timeline_fit() for a start now, during a cycle. */
GArray *room_fit(struct seat *seat, const struct group *group, int64_t now);

/* sieve.c: takes the lanes whose turns would change nothing out of the cycle. */
void sieve_sift(struct engine *engine);

/* Whether that is true of the group. Only after a sifting in this cycle; `context` is the engine.
 */
bool sieve_is_idle(struct group *group, void *context);

/* parking.c */
bool parking_is_open(const struct engine *engine, const struct seat *seat);
void parking_enlist(struct engine *engine, struct seat *seat, struct tenant *tenant);
void parking_prepare(struct seat *seat);
void parking_note_turn(struct engine *engine);
void parking_visit(struct engine *engine);
void parking_recall(struct engine *engine, struct seat *seat, struct tenant *tenant,
                    enum recall_cause cause);
void parking_recall_visited(struct engine *engine);
void parking_install(struct gs_cycle *cycle);

/* verbs.c: fills in what make_room() can call. */
void verbs_install(struct gs_cycle *cycle);

/* explain.c: in the form of the API, during a cycle. */
json_t *explain_sites(const struct engine *engine, const struct group *group);
json_t *explain_policies(const struct engine *engine, const struct group *group);
