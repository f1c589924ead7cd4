/* Why jobs wait. Worked out when someone asks, so that no cycle has to write it down. */
#pragma once

#include "metasched/store/fleet.h"
#include "metasched/store/live_settings.h"

/* The sites as they are now, with the settings that were read on the way. */
GPtrArray *sites_now(struct store *store, const json_t *ids, enum fleet_detail detail,
                     struct tunables *settings, GError **error);

/* Takes a list of jobs from the store, or NULL, and returns it as the API shows it. */
json_t *explain_jobs(struct store *store, json_t *jobs, GError **error);

/* An explained job's reason, without the advice to ask for a forecast. */
json_t *reason_beside_forecast(const json_t *job);
