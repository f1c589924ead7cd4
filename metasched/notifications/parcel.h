/* One try at sending one notification. It blocks its thread, and touches nothing but the parcel. */
#pragma once

#include "metasched/notifications/outlets.h"
#include "metasched/store/notifications.h"

#include <curl/curl.h>
#include <stdatomic.h>

/* A mail server may take as long again over its goodbye, and both must fit in the lease. */
enum { PARCEL_TIMEOUT_S = 20 };

struct parcel {
    enum channel channel;
    json_t *notification; /* as notifications_claim() gives it */
    struct notify_settings settings;
    char *portal; /* its URL */
    const struct outlets *outlets;
    const atomic_bool *stopping;

    enum delivery delivery;
    char *cause; /* why it has failed, in words that its user may see; or NULL */
};

/* Sets `delivery` and `cause`. */
void parcel_send(struct parcel *parcel);

/* The rest is for the two channels. */

void mail_send(struct parcel *parcel, CURL *easy);
void webhook_send(struct parcel *parcel, CURL *easy);

void parcel_fail(struct parcel *parcel, enum delivery delivery, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Makes the request. If that fails, the parcel is to be tried later. `code` is the last reply's. */
CURLcode parcel_perform(struct parcel *parcel, CURL *easy, const char *ca_file, long *code);
