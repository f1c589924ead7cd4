/* What the parts of the PBS adapter share. */
#pragma once

#include "adapters/pbs_output.h"
#include "adapters/recall.h"

struct recall *pbs_recall(const struct manager *manager);

/* Runs the command so that its times are in UTC. */
GString *pbs_run(const struct manager *manager, GPtrArray *command, GError **error);

/* The records that a command of fixed words prints. See pbs_read_records(). */
json_t *pbs_ask(const struct manager *manager, const char *const *words, const char *section,
                GError **error);

/* The server's one record. */
json_t *pbs_server(const struct manager *manager, GError **error);

/* Adds such as "2:ncpus=4:mem=100mb" to a selection. */
void pbs_add_chunk(GString *selection, int64_t count, const struct resources *amount);

/* The record of the gateway's reservation with that token, with its id under "id"; or an empty one
 * if there is none. */
json_t *pbs_find_reservation(const struct manager *manager, const char *token, GError **error);

/* Operations of the adapter. */
bool pbs_reservations(struct manager *manager, GArray *reservations, GError **error);
bool pbs_may_reserve(struct manager *manager, bool *may, GError **error);
enum reserve_result pbs_reserve(struct manager *manager, const struct native_reservation *wanted,
                                GError **error);
bool pbs_unreserve(struct manager *manager, const char *token, GError **error);
