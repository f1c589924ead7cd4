/* Reservations and timelines for people. */
#pragma once

#include "cli/client.h"

/* Such as "north:8, south:4"; NULL if it has no parts. */
char *reservation_describe_parts(const json_t *reservation);

/* Warns of parts that no site enforces. */
void reservation_warn(const json_t *reservation);

/* `start` and `span` are the user's words, or NULL. */
bool timeline_show(struct client *client, const char *start, const char *span, bool json,
                   GError **error);
