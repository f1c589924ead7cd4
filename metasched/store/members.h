/* Adding, finding, changing and removing users and sites. */
#pragma once

#include "common/member.h"
#include "common/tunables.h"
#include "metasched/store/accounts.h"

/* What is NULL stays as it is. */
struct member_change {
    const char *description;
    const bool *is_operator;
    struct affiliation affiliation; /* of a user, like the next */
    struct user_limits limits;      /* 0 unsets one, and a negative number leaves it */
};

bool member_add(struct store *store, struct member *member, const struct member_change *change,
                GError **error);
bool member_find(struct store *store, enum member_kind kind, const char *name,
                 struct member *member, GError **error);

/* The last operator cannot step down. */
bool member_change(struct store *store, const struct member *member,
                   const struct member_change *change, GError **error);

/* Ends every certificate, invitation, pass and identity rule. Only a new invitation or rule lets
 * the member in again. */
bool member_revoke(struct store *store, const struct member *member, GError **error);

/* Revokes too. Refuses a user with unfinished jobs or reservations, and a site with live attempts.
 */
bool member_remove(struct store *store, const struct member *member, GError **error);

/* Fails while its manager holds a part, which no one would release after its removal. */
bool site_check_unbooked(struct store *store, const struct member *site, GError **error);

/* In the form of the API. `name` may be NULL for all. */
json_t *users_list(struct store *store, const char *name, GError **error);

/* For the store's own use. The row has the columns of MEMBER_COLUMNS. */
#define MEMBER_COLUMNS "m.id, m.kind, m.name, m.is_operator"
struct member member_from_row(const json_t *row);
bool member_lock(struct store *store, int64_t id, GError **error);
