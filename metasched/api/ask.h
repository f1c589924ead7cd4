/* Asking the scheduler from a handler, which is parked until the answer comes. */
#pragma once

#include "metasched/api/call.h"

enum asking { ASK_FAILED, ASK_PARKED, ASK_ANSWERED };

/* Takes `question`. Call it in the same way on each run. With ASK_ANSWERED, `*answer` is NULL if
 * no scheduler runs or it did not answer in time. */
enum asking ask(struct call *call, json_t *question, json_t **answer, GError **error);

/* The same, but no answer is a failure. */
enum asking ask_firmly(struct call *call, json_t *question, json_t **answer, GError **error);

/* Refuses if no scheduler leads. */
bool scheduler_check(struct store *store, GError **error);
