/* The audit log's record of one of the centre's own commands. */
#pragma once

#include "metasched/store/store.h"

struct command_record;

/* Call it before acting. `arguments` may be NULL. The store and `error` must outlast the record,
 * whose end takes the outcome from `error`. */
struct command_record *command_record_begin(struct store *store, char *const *arguments,
                                            bool forced, GError **error);
void command_record_end(struct command_record *record);
DEFINE_OWNED(command_record, command_record_end)
