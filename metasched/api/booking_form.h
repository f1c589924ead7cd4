/* Reading what someone asks of a reservation, and refusing what makes no sense whatever is free. */
#pragma once

#include "metasched/store/reservations.h"

struct reservation_labels read_labels(struct reader *in);

/* The whole body of a new one but its account, whose name is left in `account`. Clear the booking
 * afterwards, also on failure. */
bool booking_form_read(struct store *store, const json_t *body, struct booking_form *form,
                       const char **account, GError **error);

/* What is NULL or 0 stays as it is. */
struct amendment {
    struct store *store;
    const json_t *parts;
    int64_t duration_s;
    const json_t *except; /* days whose windows are dropped */
};

/* Says whether there is any. */
bool amendment_read(struct reader *in, struct amendment *amendment);

/* A booking_edit, for a struct amendment. */
bool amendment_apply(struct booking *booking, const char *zone, void *amendment, GError **error);
