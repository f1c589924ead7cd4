/* A service's heartbeat, on a thread and a connection of its own so that it goes on through long
 * statements. It also fences services that have fallen silent. */
#pragma once

#include "metasched/store/services.h"

struct pulse;

/* Borrows the texts. `revision` is the federation's, as the caller knows it. */
struct pulse *pulse_start(const char *database, enum service_kind kind, const char *name,
                          int64_t revision);
void pulse_stop(struct pulse *pulse);
DEFINE_OWNED(pulse, pulse_stop)

/* An eventfd that is written to whenever the federation's revision changes. */
int pulse_changes(const struct pulse *pulse);

/* Once this has been called, the heartbeat fails unless it is called again within a minute. So a
 * scheduler that is stuck in a plugin is fenced like a frozen one. */
void pulse_note_progress(void *pulse);

/* Takes a scheduler's figures, which go with the next heartbeats. */
void pulse_publish(json_t *figures, void *pulse);
