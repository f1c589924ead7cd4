/* One part of a reservation at this site: what is ordered, what is held, and what follows from
 * that. No I/O and no clock. Times are by the centre's clock unless they are said not to be. */
#pragma once

#include "common/part.h"

struct booking {
    struct part_order order; /* the latest */
    json_t *ordered;         /* the same as it came */
    bool listed;             /* the centre still has it */

    struct part_order held; /* its revision is 0 if there is none */
    enum enforcer enforced_by;
    int64_t shift; /* of the manager's clock against the centre's, when it was held */

    json_t *status; /* the latest answer; or NULL */
    enum part_state state;
    int64_t answered; /* a revision */
    bool told;

    bool mistimed;      /* a clock has been set since it was held */
    int64_t first_poll; /* the first whose reservations show what the last command did */
    int failures;
    int64_t retry_at; /* monotonic */
};

/* From an entry of the journal, or from one with only an `order`. NULL if that is unreadable. */
struct booking *booking_new(const json_t *entry, GError **error);
void booking_free(struct booking *booking);

/* Takes over `json` if it is readable and says something new. Returns whether it did. */
bool booking_revise(struct booking *booking, json_t *json);

/* Each returns the fields for the journal. `message` may be NULL. */
json_t *booking_answer(struct booking *booking, int64_t revision, enum part_state state,
                       const char *message);
json_t *booking_hold(struct booking *booking, json_t *ordered, enum enforcer enforced_by,
                     int64_t shift);

enum booking_step { BOOKING_WAIT, BOOKING_RESERVE, BOOKING_RETIME, BOOKING_RELEASE };
enum booking_step booking_step(const struct booking *booking);

/* Whether it holds room, and whether the manager does so for it. */
bool booking_stands(const struct booking *booking);
bool booking_is_native(const struct booking *booking);

int64_t booking_cpus(const struct part_order *order);

/* How the manager's reservation, which may be NULL, falls short of what was held; or NULL. It and
 * `now` are by the manager's clock. */
char *booking_damage(const struct booking *booking, const struct site_reservation *native,
                     int64_t now);
