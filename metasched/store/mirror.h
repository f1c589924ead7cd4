/* The sites' nodes and live attempts, kept in memory so that only changes are read. Private to the
 * store. Whoever keeps one for longer than a read must tell it of the inbox's notes. */
#pragma once

#include "info-service/site.h"
#include "metasched/store/store.h"

struct mirror;

struct mirror *mirror_new(void);
void mirror_free(struct mirror *mirror);
DEFINE_OWNED(mirror, mirror_free)

/* These have changed, and are read when their site is next furnished. `names` and `tokens` are JSON
 * lists. Null for `names` stands for all. */
void mirror_note_nodes(struct mirror *mirror, int64_t site, const json_t *names);
void mirror_note_attempts(struct mirror *mirror, int64_t site, const json_t *tokens);

void mirror_forget(struct mirror *mirror, int64_t site);

/* Gives each struct site, which has its status and parts, its nodes and runs. The sites' rows must
 * not change meanwhile. After a failure the mirror is of no use. */
bool mirror_furnish(struct mirror *mirror, struct store *store, const GPtrArray *sites,
                    GError **error);
