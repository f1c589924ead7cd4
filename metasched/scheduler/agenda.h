/* Which reservations the scheduler must see to, and when. Only in memory: a new leader begins by
 * visiting all that are not over. */
#pragma once

#include "metasched/engine/engine.h"
#include "metasched/store/store.h"

struct agenda;

struct agenda *agenda_new(void);
void agenda_free(struct agenda *agenda);

/* As soon as may be. */
void agenda_add(struct agenda *agenda, int64_t reservation);

/* When the next visit is due; INT64_MAX if none is. */
int64_t agenda_next(const struct agenda *agenda);

/* Makes some of the visits that are due. It stops at one that changes a part, so the caller must
 * read the inbox before the next cycle or call. */
bool agenda_work(struct agenda *agenda, struct store *store, struct engine *engine, GError **error);
