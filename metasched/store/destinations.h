/* The mail addresses and webhooks at which users are told, in the form of the API. */
#pragma once

#include "common/member.h"
#include "metasched/store/store.h"

enum { DESTINATIONS_PER_USER = 10 };

enum channel { CHANNEL_MAIL, CHANNEL_WEBHOOK, CHANNELS };
extern const char *const channel_names[];

enum subjects { ABOUT_ALL, ABOUT_JOBS, ABOUT_RESERVATIONS };
extern const char *const subjects_names[];

struct destination {
    const char *name; /* NULL: its channel's, with a number if that is taken */
    enum channel channel;
    const char *target;
    enum subjects about;
    const char *secret; /* of a webhook */
};

/* By name. Each has "failure", the error of the latest notification that was tried, if any. */
json_t *destinations_list(struct store *store, const struct member *user, GError **error);

json_t *destination_find(struct store *store, const struct member *user, const char *name,
                         GError **error);
json_t *destination_add(struct store *store, const struct member *user,
                        const struct destination *destination, GError **error);

/* Whatever still waits for it is not sent. */
bool destination_remove(struct store *store, const struct member *user, const char *name,
                        GError **error);
