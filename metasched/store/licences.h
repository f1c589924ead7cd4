/* The federation's licences, and which attempts have them. */
#pragma once

#include "metasched/store/accounts.h"

/* `fields` has checked fields of the API's Licence. Names are in lower case. */
bool licence_save(struct store *store, enum saving saving, const char *name, const json_t *fields,
                  GError **error);
bool licence_remove(struct store *store, const char *name, GError **error);

/* For a commit of the scheduler's. Keeps all licences as they are until then, and says in `current`
 * whether it has read the last change that may concern them. */
bool licences_hold(struct store *store, bool *current, GError **error);

/* In the form of the API. `name` may be NULL for all. */
json_t *licences_list(struct store *store, const char *name, GError **error);

/* The same without the waiting jobs, which take longer to count. */
json_t *licences_in_use(struct store *store, GError **error);
