/* What a job asks to have told, and to whom. docs/notifications.md has the contract. */
#pragma once

#include "common/job.h"
#include "common/json.h"

enum { NOTIFY_MAX_ADDRESSES = 10, MAIL_ADDRESS_MAX_BYTES = 254 };

enum occasion { ON_BEGIN, ON_END, ON_FAIL, ON_TIMEOUT, ON_REQUEUE };
extern const char *const occasion_names[];

#define OCCASION(name) (1U << ON_##name)

/* Zeros are a job that asks for nothing. */
struct notify {
    unsigned occasions; /* a bit for each enum occasion */
    GStrv addresses;    /* in place of its user's own mail destinations; or NULL */
};

/* Those that a job's end in this state is. */
unsigned occasions_of_end(enum job_state state);

/* From a JSON list of their names, of which others are passed over. */
unsigned occasions_from_json(const json_t *names);

/* A plain NAME@DOMAIN, with the domain in lower case. It holds nothing that a header, an SMTP
 * command or a relay would give a meaning: no quotes, no spaces, and no routing by % or !. */
char *mail_address_parse(const char *text, GError **error);

/* Adds to the addresses, unless it is among them. */
bool notify_add_address(struct notify *notify, const char *text, GError **error);

/* {"on", "to"}; null if there is no occasion. */
json_t *notify_to_json(const struct notify *notify);

/* For people, from that JSON: "end, fail (ada@example.org)". NULL for none. */
char *notify_describe(const json_t *json);

/* The field "notify" of a spec, which is left out if there is no occasion. */
void notify_write(const struct notify *notify, json_t *spec);
struct notify notify_read(struct reader *spec, enum unknown_fields unknown);
