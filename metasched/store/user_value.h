/* The criteria and scores of user value, and what they make of each user. */
#pragma once

#include "common/charter.h"
#include "metasched/store/store.h"

/* As criteria_read() gives them. An empty list if there are none. */
json_t *criteria_load(struct store *store, GError **error);
bool criteria_save(struct store *store, const json_t *criteria, GError **error);

/* What scores_read() takes as `known`. */
json_t *score_holders_load(struct store *store, GError **error);

/* `sheet` is from scores_read(). It replaces the earlier scores of its kind for its criteria. */
bool scores_save(struct store *store, const json_t *sheet, GError **error);

/* All users by name, appraised, with their `name`. */
json_t *users_appraise(struct store *store, const json_t *criteria, const struct tunables *settings,
                       GError **error);

/* Sets the value of the charter's users, if user value is on. */
bool charter_appraise(struct store *store, struct charter *charter, GError **error);
