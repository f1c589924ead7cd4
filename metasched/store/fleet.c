/* One statement reads a site's counters and the attempts that they do not include, so that both
 * are of the same moment. Nodes that look alike travel as one row with a count. */
#include "metasched/store/fleet.h"

#include "info-service/ledger.h"
#include "metasched/store/sql.h"

#define NODE_COLUMNS "state, cpus, cpus_free, memory_mib, memory_mib_free, gpus, gpus_free"

static void add_nodes(struct site *site, const json_t *kind)
{
    const struct node node = {
        .state = row_enum(kind, "state", node_state_names),
        .total = {json_get_int(kind, "cpus"), json_get_int(kind, "memory_mib"),
                  json_get_int(kind, "gpus")},
        .free = {json_get_int(kind, "cpus_free"), json_get_int(kind, "memory_mib_free"),
                 json_get_int(kind, "gpus_free")}};

    for (int64_t left = json_get_int(kind, "count"); left > 0; left--)
        g_array_append_val(site->nodes, node);
}

static bool charge_uncounted(struct site *site, const json_t *requests, GError **error)
{
    for (size_t i = 0; i < json_array_size(requests); i++) {
        auto_request request;

        if (!request_from_json(json_array_get(requests, i), UNKNOWN_IGNORED, &request, error))
            return false;
        ledger_charge(site, &request);
    }
    return true;
}

static struct site *site_from_row(const json_t *row, GError **error)
{
    owned(site) site = site_new(json_get_int(row, "id"), json_get_text(row, "name"));
    const json_t *nodes = json_object_get(row, "nodes");
    const struct site_facts facts = {
        .paused = json_get_text(row, "paused"),
        .joined = json_get_text(row, "adapter") != NULL,
        .revoked = json_get_bool(row, "revoked"),
        .stopping = json_get_bool(row, "stopping"),
        .silent = json_get_bool(row, "silent"),
        .current = json_get_int(row, "report_number") > 0,
        .drained = json_get_bool(row, "drained"),
    };

    site->description = g_strdup(json_get_text(row, "description"));
    site->adapter = g_strdup(json_get_text(row, "adapter"));
    site->reported_at = row_time(row, "reported_at");
    site->live_attempts = json_get_int(row, "live");
    for (size_t i = 0; i < json_array_size(nodes); i++)
        add_nodes(site, json_array_get(nodes, i));
    if (!site_status_from_json(json_object_get(row, "status"), &site->status, error) ||
        !charge_uncounted(site, json_object_get(row, "uncounted"), error))
        return NULL;
    site_judge(site, &facts);
    return g_steal_pointer(&site);
}

GPtrArray *fleet_load(struct store *store, const json_t *ids, enum fleet_detail detail,
                      int64_t timeout_s, GError **error)
{
    g_autoptr(GPtrArray) sites = g_ptr_array_new_with_free_func((GDestroyNotify)site_free);
    g_autoptr(json_t) rows = sql_rows(
        store, error,
        "SELECT s.id, name, description, adapter, paused, revoked, stopping, drained, status,"
        " report_number, reported_at,"
        " silent OR ($3 > 0 AND heard_at < now() - $3 * interval '1s') AS silent,"
        " (SELECT json_agg(alike) FROM (SELECT " NODE_COLUMNS ", count(*) FROM nodes"
        "   WHERE site_id = s.id GROUP BY " NODE_COLUMNS " ORDER BY " NODE_COLUMNS
        ") alike) AS nodes,"
        " (SELECT count(*) FROM attempts WHERE $2 AND site_id = s.id AND outcome IS NULL) AS live,"
        " (SELECT json_agg((SELECT request FROM jobs WHERE id = job_id)"
        "    ORDER BY dispatched_at, job_id, element)"
        "   FROM attempts WHERE $2 AND site_id = s.id AND outcome IS NULL"
        "   AND NOT counted AND phase <> 'exited') AS uncounted"
        " FROM sites s JOIN members USING (id)"
        " WHERE removed_at IS NULL AND ($1::jsonb IS NULL OR $1 @> to_jsonb(s.id))"
        " ORDER BY name COLLATE \"C\"",
        "jbi", ids, detail == FLEET_ROOM, timeout_s);

    for (size_t i = 0; i < json_array_size(rows); i++) {
        struct site *site = site_from_row(json_array_get(rows, i), error);

        if (!site)
            return NULL;
        g_ptr_array_add(sites, site);
    }
    return rows ? g_steal_pointer(&sites) : NULL;
}

json_t *fleet_nodes(struct store *store, int64_t site, GError **error)
{
    return sql_rows(store, error,
                    "SELECT name, " NODE_COLUMNS " FROM nodes WHERE site_id = $1"
                    " ORDER BY name COLLATE \"C\"",
                    "i", site);
}
