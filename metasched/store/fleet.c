/* A site's counters and the attempts that they do not include are read in one snapshot. Where only
 * its capacity is wanted, nodes that look alike travel as one row with a count. */
#include "metasched/store/fleet.h"

#include "info-service/enclave.h"
#include "metasched/store/mirror.h"
#include "metasched/store/parts.h"
#include "metasched/store/sql.h"

static bool add_nodes(struct site *site, const json_t *alike, GError **error)
{
    const json_t *names = json_object_get(alike, "names");
    struct node node;

    if (!node_from_json(alike, &node, error))
        return false;
    g_clear_pointer(&node.name, g_free);
    for (int64_t left = json_get_int(alike, "count"); left > 0; left--)
        g_array_append_val(site->nodes, node);
    for (size_t i = 0; i < json_array_size(names); i++)
        g_ptr_array_add(site->node_names, g_strdup(json_string_value(json_array_get(names, i))));
    return true;
}

static void add_deferrals(struct site *site, const json_t *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const struct deferral deferral = {json_get_int(row, "user_id"), json_get_int(row, "jobs"),
                                          json_get_int(row, "until")};

        g_array_append_val(site->deferrals, deferral);
    }
}

static struct site *site_from_row(const json_t *row, enum fleet_detail detail, GError **error)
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
    site->evict_from = json_get_int(row, "evict_from");
    site->recalled_at = json_get_int(row, "recalled_at");
    site->doubted = json_get_bool(row, "doubted");
    add_deferrals(site, json_object_get(row, "deferrals"));
    for (size_t i = 0; i < json_array_size(nodes); i++)
        if (!add_nodes(site, json_array_get(nodes, i), error))
            return NULL;
    if (!site_status_from_json(json_object_get(row, "status"), &site->status, error))
        return NULL;
    site_judge(site, &facts);
    parts_from_rows(json_object_get(row, "parts"), site->parts);
    if (detail != FLEET_ROOM)
        enclaves_settle(site, time_now());
    return g_steal_pointer(&site);
}

#define FREE_AS_REPORTED "cpus_free, memory_mib_free, gpus_free"
#define NONE_FREE "0 AS cpus_free, 0 AS memory_mib_free, 0 AS gpus_free"

/* `room` is no parameter, or the statement would be planned anew each time. */
#define SITES(room, free)                                                                          \
    "SELECT s.id, name, description, adapter, paused, revoked, stopping, drained, status,"         \
    " report_number, reported_at, to_ms(evict_from) AS evict_from,"                                \
    " doubted_until IS NOT NULL AS doubted,"                                                       \
    " (SELECT to_ms(max(recalled_at)) FROM attempts WHERE " room " AND site_id = s.id"             \
    "  AND recalled_at IS NOT NULL) AS recalled_at,"                                               \
    " (SELECT json_agg(recent) FROM (SELECT user_id, jobs, to_ms(until) AS until"                  \
    "  FROM deferrals WHERE site_id = s.id AND until > now() - interval '1d') recent)"             \
    "  AS deferrals,"                                                                              \
    " silent OR ($2 > 0 AND heard_at < now() - $2 * interval '1s') AS silent,"                     \
    " parts, (SELECT json_agg(alike) FROM (SELECT '' AS name, state, cpus, memory_mib, gpus,"      \
    "   " free ", partitions,"                                                                     \
    "   count(*), json_agg(nodes.name ORDER BY nodes.name) FILTER (WHERE parts IS NOT NULL)"       \
    "   AS names FROM nodes WHERE NOT " room " AND site_id = s.id"                                 \
    "   GROUP BY 2, 3, 4, 5, 6, 7, 8, 9 ORDER BY min(nodes.name)) alike) AS nodes"                 \
    " FROM sites s JOIN members USING (id), LATERAL (SELECT json_agg(part) AS parts FROM ("        \
    "  SELECT " PART_COLUMNS " FROM parts p WHERE site_id = s.id AND NOT released AND is_open"     \
    "  AND (" room " OR NOT EXISTS (SELECT FROM parts o WHERE o.reservation_id = p.reservation_id" \
    "   AND o.start < p.start AND o.site_id = s.id AND o.is_open AND o.trouble IS NULL"            \
    "   AND (o.ordered->'until')::bigint > to_ms(now())))"                                         \
    "  ORDER BY start, reservation_id) part) booked"                                               \
    " WHERE removed_at IS NULL AND ($1::jsonb IS NULL OR $1 @> to_jsonb(s.id))"                    \
    " ORDER BY name COLLATE \"C\""

/* For FLEET_ROOM, without nodes and runs. */
static GPtrArray *read_sites(struct store *store, const json_t *ids, enum fleet_detail detail,
                             int64_t timeout_s, GError **error)
{
    static const char *const statements[] = {[FLEET_CAPACITY] = SITES("false", FREE_AS_REPORTED),
                                             [FLEET_SIZES] = SITES("false", NONE_FREE),
                                             [FLEET_ROOM] = SITES("true", NONE_FREE)};
    g_autoptr(GPtrArray) sites = g_ptr_array_new_with_free_func((GDestroyNotify)site_free);
    g_autoptr(json_t) rows = sql_rows(store, error, statements[detail], "ji", ids, timeout_s);

    for (size_t i = 0; i < json_array_size(rows); i++) {
        struct site *site = site_from_row(json_array_get(rows, i), detail, error);

        if (!site)
            return NULL;
        g_ptr_array_add(sites, site);
    }
    return rows ? g_steal_pointer(&sites) : NULL;
}

GPtrArray *fleet_load(struct store *store, const json_t *ids, enum fleet_detail detail,
                      int64_t timeout_s, GError **error)
{
    if (detail != FLEET_ROOM)
        return read_sites(store, ids, detail, timeout_s, error);
    owned(transaction) snapshot = transaction_begin_snapshot(store, error);
    owned(mirror) mirror = mirror_new();
    g_autoptr(GPtrArray) sites = snapshot ? read_sites(store, ids, detail, timeout_s, error) : NULL;

    return sites && mirror_furnish(mirror, store, sites, error) ? g_steal_pointer(&sites) : NULL;
}

GPtrArray *fleet_follow(struct store *store, struct mirror *mirror, const json_t *ids,
                        GError **error)
{
    g_autoptr(GPtrArray) sites = read_sites(store, ids, FLEET_ROOM, 0, error);

    return sites && mirror_furnish(mirror, store, sites, error) ? g_steal_pointer(&sites) : NULL;
}

json_t *fleet_nodes(struct store *store, int64_t site, GError **error)
{
    return sql_rows(
        store, error,
        "SELECT name, state, cpus, cpus_free, memory_mib, memory_mib_free, gpus, gpus_free"
        " FROM nodes WHERE site_id = $1 ORDER BY name COLLATE \"C\"",
        "i", site);
}
