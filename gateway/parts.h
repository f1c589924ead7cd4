/* The parts of reservations at a running gateway. docs/protocol.md has the exchange. */
#pragma once

#include "common/counters.h"

struct gateway;
struct parts;

/* Takes over what the gateway's journal of parts has. */
struct parts *parts_new(struct gateway *gateway);
void parts_free(struct parts *parts);

/* The centre's whole list. */
void parts_take(struct parts *parts, const json_t *orders);

/* Takes the steps that are due. Whatever waits for a time needs a call each second. */
void parts_advance(struct parts *parts);

/* Compares the parts with the manager's reservations, as of the survey `poll`. */
void parts_compare(struct parts *parts, const GArray *reservations, int64_t poll);

/* Whether this gateway made the reservation of that name. */
bool parts_own(const struct parts *parts, const char *name);

/* When a part that stands ends, by this machine's clock; else 0. `token` may be NULL. */
int64_t parts_end(const struct parts *parts, const char *token);

bool parts_is_native(const struct parts *parts, const char *token);
bool parts_can_reserve(const struct parts *parts);

/* Statuses for a report, and the same array again when the centre has it. */
json_t *parts_untold(const struct parts *parts);
void parts_told(struct parts *parts, const json_t *statuses);
void parts_tell_again(struct parts *parts);
