/* Runs calls on a pool of workers, each with a connection to the database. A parked call holds
 * neither. Safe from any thread. */
#pragma once

#include "metasched/api/call.h"
#include "metasched/api/throttle.h"

enum task_kind { TASK_ADMIT, TASK_RUN };

struct dispatcher;

/* `finished` is called, from any thread, with the `owner` of each call that is done with.
 * `connections` is how many the process can have. */
struct dispatcher *dispatcher_start(const char *database, unsigned connections,
                                    void (*finished)(void *owner));

struct throttle *dispatcher_throttle(const struct dispatcher *dispatcher);

/* Callers take turns. One whose `seat` is not admitted yet is judged by the throttle first. */
void dispatcher_submit(struct dispatcher *dispatcher, struct call *call, struct seat *seat,
                       enum task_kind kind, void *owner);

/* Runs the parked calls whose time has come. Call it several times a second. */
void dispatcher_tick(struct dispatcher *dispatcher);

/* Finishes every call, the parked ones with a refusal, and refuses all later ones. */
void dispatcher_stop(struct dispatcher *dispatcher);
void dispatcher_free(struct dispatcher *dispatcher);
