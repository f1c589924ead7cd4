/* Answering the API's questions from the engine's own state. */
#pragma once

#include "metasched/engine/engine.h"
#include "metasched/store/store.h"

/* Answers one, so that cycles run in between. `more` says that there may be another. */
bool answer_questions(struct store *store, const struct engine *engine, const char *plugin_folder,
                      bool *more, GError **error);
