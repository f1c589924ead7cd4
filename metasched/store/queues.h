/* Queues, and the terms on which a user may submit to one. */
#pragma once

#include "metasched/store/accounts.h"

/* `fields` has checked fields of the API's Queue, with null for a number that is unset. */
bool queue_save(struct store *store, enum saving saving, const char *name, const json_t *fields,
                GError **error);
bool queue_retire(struct store *store, const char *name, GError **error);

/* In the form of the API. `name` may be NULL for all. */
json_t *queues_list(struct store *store, const char *name, GError **error);

struct terms {
    /* The API's Queue; "barred": the names of the sites that it does not use; "licences"; and
     * "exhausted": the account at or above this one whose budget is used up. */
    json_t *rules;
    int64_t queue_id;
    int64_t account_id;
    const char *queue;
    const char *account; /* or NULL */
    int64_t user_id;
    const char *user;
};

/* NULL asks for the default queue, and for the user's own account. Refuses what the user has no
 * grant for, unless an operator acts. */
struct terms *terms_load(struct store *store, int64_t user, bool by_operator, const char *queue,
                         const char *account, GError **error);
void terms_free(struct terms *terms);
DEFINE_OWNED(terms, terms_free)
