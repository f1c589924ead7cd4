/* Questions from the API that only the scheduler can answer. */
#pragma once

#include "metasched/store/store.h"

bool question_put(struct store *store, const json_t *question, int64_t *id, GError **error);

/* Takes the answer, or returns JSON's null while there is none. */
json_t *question_collect(struct store *store, int64_t id, GError **error);

/* Returns {"id", "question"} for the oldest open one, or JSON's null. */
json_t *question_next(struct store *store, GError **error);
bool question_answer(struct store *store, int64_t id, const json_t *answer, GError **error);
