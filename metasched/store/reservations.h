/* People's side of reservations: recording wishes, which the scheduler then sees to, and reading.
 * A user sees those that they may use and changes their own; an operator sees and changes all. */
#pragma once

#include "common/member.h"
#include "info-service/reservation.h"
#include "metasched/store/store.h"

/* What is NULL stays as it is. */
struct reservation_labels {
    const char *name;
    const json_t *users; /* the names of all that it is shared with, like the next */
    const json_t *accounts;
};

struct booking_form {
    const char *key; /* or NULL, like `repeat` */
    const char *zone;
    const char *repeat;
    int64_t account;
    struct reservation_labels labels;
    struct booking booking;
};

/* The id of the user's reservation with that key, or 0. */
bool reservation_by_key(struct store *store, const struct member *user, const char *key,
                        int64_t *id, GError **error);

/* Refuses a user who may not book. A repeated key gives the same id. */
bool reservation_apply(struct store *store, const struct member *user,
                       const struct booking_form *form, int64_t *id, GError **error);

/* Edits a copy of the booking, whose times are in `zone`. */
typedef bool (*booking_edit)(struct booking *booking, const char *zone, void *context,
                             GError **error);

/* `edit` may be NULL. */
bool reservation_change(struct store *store, const struct member *actor, int64_t id,
                        const struct reservation_labels *labels, booking_edit edit, void *context,
                        GError **error);

/* A repeat succeeds. */
bool reservation_delete(struct store *store, const struct member *actor, int64_t id,
                        GError **error);

/* Refuses one that is over or has yet to be confirmed, or that the user may not use. */
bool reservation_check_use(struct store *store, int64_t user, int64_t id, GError **error);

/* In the form of the API. `all` includes those that are over. */
json_t *reservations_list(struct store *store, const struct member *viewer, bool all, int64_t after,
                          int limit, GError **error);

/* With its windows and history. */
json_t *reservation_details(struct store *store, const struct member *viewer, int64_t id,
                            GError **error);
