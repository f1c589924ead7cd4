/* The engine's state, shared by its own files. */
#pragma once

#include "metasched/engine/engine.h"
#include "metasched/engine/lending.h"
#include "metasched/engine/locality.h"
#include "metasched/engine/queue.h"

/* A run, as policies see it. */
struct tenant {
    struct gs_run view; /* first, so that one converts to the other */
    struct run *run;
    struct standing standing;
    struct stake stake;
    bool fresh; /* it was parked in this cycle */
};

/* A site or an enclave, as policies see it. A site's seat outlives its counters, which each report
 * replaces; its enclaves' seats go with those. */
struct seat {
    struct gs_site view; /* first, as above */
    int64_t id;
    struct site *site; /* NULL once removed */
    GPtrArray *tenants;
    size_t suspended;
    uint64_t last_turn;
    struct gs_reservation reservation; /* of an enclave */
    bool surveyed;                     /* its parts have been checked for trouble */
    GPtrArray *parked;                 /* those of its tenants that wait in its queue */
    bool awaited; /* in this cycle, a job that is not parked holds a start here */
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
    uint64_t changes; /* to the sites */
    uint64_t turns;
    uint64_t effort; /* groups visited so far */

    /* During a cycle. */
    GArray *decisions;
    struct group *group; /* being visited */
    bool placed;
    bool licensed;         /* it can have its licences now, or needs none */
    int64_t held_from;     /* the start that it holds, or 0 */
    GPtrArray *open_seats; /* that pass the filters for the group */

    /* Called for each group before it is placed; or NULL. */
    void (*observe)(struct engine *engine, const struct group *group, void *context);
    void *observer;
};

/* engine.c */
struct seat *seat_find(const struct engine *engine, int64_t id);
void seat_refresh(struct seat *seat);
void seat_admit(struct engine *engine, struct seat *seat, struct run *run);
void seat_end_run(struct engine *engine, struct seat *seat, size_t index);
void tenant_set_state(struct seat *seat, struct tenant *tenant, enum run_state state,
                      int64_t until);

/* cycle.c */
bool seat_serves(const struct seat *seat, const struct group *group);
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
void cycle_open(struct engine *engine);
void cycle_make_room(struct engine *engine);

/* parking.c */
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
