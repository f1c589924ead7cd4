/* A reservation: what was asked for, and the parts that hold it. A part is one window at one site.
 * Times are by the centre's clock. */
#pragma once

#include "common/part.h"

enum { BOOKING_MAX_WANTS = 16 };

/* What is wanted at one site in each window. Amounts are over all nodes. */
struct want {
    int64_t site;            /* 0: any, and it may move */
    struct resources amount; /* memory 0: the site's for each CPU */
    int nodes;               /* in equal parts; 0: as many as it takes */
};

enum timing { TIMING_FIXED, TIMING_NOW, TIMING_EARLIEST };

struct booking {
    GArray *wants;  /* of struct want. NULL: there is no such booking */
    GArray *starts; /* of int64_t, rising; empty unless the timing is fixed */
    enum timing timing;
    int64_t duration_s;
    bool insist; /* on sites that enforce it */
};

/* With empty arrays. */
struct booking booking_new(void);
void booking_clear(struct booking *booking);
#define auto_booking __attribute__((cleanup(booking_clear))) struct booking

/* The stored form. Anything but an object gives no booking. */
json_t *booking_to_json(const struct booking *booking);
struct booking booking_from_json(const json_t *json);

/* Room on named nodes for a time. */
struct allotment {
    int64_t from; /* the window's start, less the margin */
    int64_t until;
    GArray *nodes; /* of struct booked_node. NULL: there is no such allotment */
};

void allotment_clear(struct allotment *allotment);
struct resources allotment_size(const struct allotment *allotment);

/* The last three are closed: the site is told to release the part. */
enum part_stage { STAGE_ASKED, STAGE_STANDING, STAGE_ENDED, STAGE_DELETED, STAGE_DROPPED };
extern const char *const part_stage_names[];

struct part {
    char token[TOKEN_LENGTH + 1];
    int64_t reservation;
    int64_t site;
    int want; /* its position in the booking */
    enum part_stage stage;
    int64_t start;
    struct allotment ordered;
    struct allotment earlier; /* what it was, until the site agrees to a change */
    int64_t revision;
    int64_t charged_until;
    char *trouble; /* what is missing, or NULL */
    bool repeats;  /* its reservation has a later window */
    bool changed;  /* since it was read */

    enum part_state answer; /* to this revision */
    enum enforcer enforced_by;
    char *message;
};

void part_free(struct part *part);
GPtrArray *part_array_new(void);

bool part_is_open(const struct part *part);

/* The site has stopped holding it. */
bool part_is_lost(const struct part *part);

enum reservation_state {
    RESERVATION_PENDING,
    RESERVATION_CONFIRMED,
    RESERVATION_DEGRADED,
    RESERVATION_ENDED,
    RESERVATION_DELETED,
    RESERVATION_REFUSED,
};
extern const char *const reservation_state_names[];

struct reservation {
    int64_t id;
    int64_t user;
    int64_t account;
    char *user_name;
    char *account_name; /* or NULL */
    GTimeZone *zone;    /* for messages */
    int64_t created_at;

    /* What its owner wishes. */
    struct booking booking;
    struct booking change; /* what it is to become */
    bool deleting;

    /* The owner's limits, and what their other reservations take of them. */
    bool unlimited;
    int64_t max_cpu_hours;   /* 0: the federation's */
    struct resources others; /* each times its seconds */
    int64_t other_parts;

    enum reservation_state state;
    char *reason;
    GError *refusal; /* of the booking or the change, if this step found one */
    int tries;
    bool changing;    /* the sites have been asked for the change */
    int64_t deadline; /* for the sites' answers */
    int64_t retry_at;
    json_t *avoided;  /* ids of sites that have refused it */
    GPtrArray *parts; /* all that their sites may still hold, by start */
    json_t *events;   /* not stored yet: {"event", "detail"} */
};

struct reservation *reservation_new(int64_t id);
void reservation_free(struct reservation *reservation);
DEFINE_OWNED(reservation, reservation_free)

bool reservation_is_over(const struct reservation *reservation);

/* `detail` may be NULL. */
void reservation_note(struct reservation *reservation, const char *event, const char *detail);
