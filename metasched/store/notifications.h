/* Notifications: made from the outbox, claimed for a try, and settled. Any number of processes may
 * do each. A user's target has one pending at a time, so it hears of events in their order. */
#pragma once

#include "common/tunables.h"
#include "metasched/store/destinations.h"

enum {
    NOTIFICATION_MAX_EVENTS = 100, /* that are spelt out; a mail counts the others */
    MAILS_PER_USER_AND_HOUR = 100,
    NOTIFICATION_LEASE_S = 60, /* a try that is not settled by then is made again */
};

/* Whether the next two may find anything to do. */
bool notifications_due(struct store *store, bool *due, GError **error);

/* Makes a notification for some of the targets whose turn it is, and says whether there was any. */
bool notifications_gather(struct store *store, const struct notify_settings *settings, bool *made,
                          GError **error);

/* Takes up to `most` that are due, each for one try: {"number", "tries", "id", "user", "barred",
 * "to", "secret", "events", "counts", "created_at"}. "barred" says that the user has no access.
 * It passes over the users who are named by the keys of `sated`. */
json_t *notifications_claim(struct store *store, enum channel channel, int most,
                            const json_t *sated, GError **error);

enum delivery {
    DELIVERY_SENT,
    DELIVERY_LATER,
    DELIVERY_NEVER,
    DELIVERY_INTERRUPTED, /* by this process, which is stopping */
};

/* Ends the try. `cause` is NULL unless it has failed. Says whether it has now been given up. */
bool notification_settle(struct store *store, const struct notify_settings *settings,
                         const json_t *claimed, enum delivery delivery, const char *cause,
                         bool *given_up, GError **error);

/* Adds a test, which is tried once, for a destination as destination_find() gives it. If one is
 * pending already, that is the one whose number it gives. */
bool notification_add_test(struct store *store, const struct member *user,
                           const json_t *destination, int64_t *number, GError **error);

struct notification_filter {
    int64_t user;      /* 0: everyone */
    const char *state; /* or NULL */
    int64_t below;     /* of numbers */
    int limit;
};

/* The newest first, in the form of the API but with "number", "user_id", "events" and "counts". */
json_t *notifications_list(struct store *store, const struct notification_filter *filter,
                           GError **error);

/* {"error"} if mail keeps failing and none has been sent since, or else JSON's null. */
json_t *notifications_mail_trouble(struct store *store, GError **error);

/* For the store's own use: removes old ones, and the destinations of removed users. */
bool notifications_tidy(struct store *store, GError **error);
