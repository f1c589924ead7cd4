/* What the parts of the LSF adapter share. */
#pragma once

#include "adapters/lsf_output.h"
#include "adapters/recall.h"

/* Times are then in UTC, and a command fails where it would wait for a daemon that is down. */
#define LSF_VARIABLES WORDS("TZ=UTC", "LSB_NTRIES=1")

/* What a query of fixed words prints, whatever its status. */
GString *lsf_ask(const struct manager *manager, const char *const *words, GError **error);

/* Whether the gateway's reservation with that token is there. */
bool lsf_has_reservation(const struct manager *manager, const char *token, bool *has,
                         GError **error);

/* Operations of the adapter. */
bool lsf_reservations(struct manager *manager, GArray *reservations, GError **error);
bool lsf_may_reserve(struct manager *manager, bool *may, GError **error);
enum reserve_result lsf_reserve(struct manager *manager, const struct native_reservation *wanted,
                                GError **error);
bool lsf_unreserve(struct manager *manager, const char *token, GError **error);
