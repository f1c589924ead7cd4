/* What the parts of the Grid Engine adapter share. */
#pragma once

#include "adapters/batch.h"
#include "adapters/gridengine_output.h"

/* Runs the command so that its times are in UTC and its lines are whole. */
GString *gridengine_ask(const struct manager *manager, const char *const *words, GError **error);

/* A reference to the layout, which is read again every few minutes. */
struct layout *gridengine_layout(const struct manager *manager, GError **error);

/* The id of the gateway's advance reservation with that token. */
char *gridengine_reservation_id(const struct manager *manager, const char *token, GError **error);

/* Operations of the adapter. */
bool gridengine_reservations(struct manager *manager, GArray *reservations, GError **error);
bool gridengine_may_reserve(struct manager *manager, bool *may, GError **error);
enum reserve_result gridengine_reserve(struct manager *manager,
                                       const struct native_reservation *wanted, GError **error);
bool gridengine_unreserve(struct manager *manager, const char *token, GError **error);
