/* The rows of reservations' parts: what is ordered of each site, and what it has answered.
 * Private to the store. */
#pragma once

#include "info-service/reservation.h"
#include "metasched/store/store.h"

/* Of the row `p`, for part_from_row(). */
#define PART_COLUMNS                                                                               \
    "p.token, p.reservation_id, p.site_id, p.want, to_ms(p.start) AS start, p.stage, p.ordered,"   \
    " p.earlier, p.revision, to_ms(p.charged_until) AS charged_until, p.trouble, p.enforced_by,"   \
    " p.message, CASE WHEN p.answered = p.revision THEN p.answer ELSE 'asked' END AS answer,"      \
    " EXISTS (SELECT FROM parts later WHERE later.reservation_id = p.reservation_id"               \
    "  AND later.start > p.start AND later.is_open) AS repeats"

/* Appends a struct part for each of `rows`. */
void parts_from_rows(const json_t *rows, GPtrArray *parts);

/* Writes an array of struct part, giving tokens to the new ones. The sites of those that are
 * `changed` get new orders, and go into the inbox. */
bool parts_save(struct store *store, const GPtrArray *parts, GError **error);

/* The rest need the site's lock. All that it may hold, as the protocol's orders. */
json_t *parts_orders(struct store *store, int64_t site, GError **error);

/* Takes in a JSON array of checked statuses. */
bool parts_observe(struct store *store, int64_t site, const json_t *statuses, GError **error);

/* The site's parts count as lost, until it says otherwise. */
bool parts_give_up(struct store *store, int64_t site, const char *cause, GError **error);
