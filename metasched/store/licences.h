/* The federation's licences, and which attempts have them. */
#pragma once

#include "metasched/store/accounts.h"

/* `fields` has checked fields of the API's Licence. Names are in lower case. */
bool licence_save(struct store *store, enum saving saving, const char *name, const json_t *fields,
                  GError **error);
bool licence_remove(struct store *store, const char *name, GError **error);

/* In the form of the API. `name` may be NULL for all. */
json_t *licences_list(struct store *store, const char *name, GError **error);

/* The same without the waiting jobs, which take longer to count. */
json_t *licences_in_use(struct store *store, GError **error);
