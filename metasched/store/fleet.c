/* One statement reads a site's counters and the attempts that they do not include, so that both
 * are of the same moment. Nodes that look alike travel as one row with a count. */
#include "metasched/store/fleet.h"

#include "info-service/enclave.h"
#include "info-service/occupancy.h"
#include "metasched/store/parts.h"
#include "metasched/store/sql.h"
#include "metasched/store/transitions.h"

#define NODE_COLUMNS "state, cpus, cpus_free, memory_mib, memory_mib_free, gpus, gpus_free"

static void read_inputs(const json_t *row, uint32_t *keys)
{
    const json_t *urls = json_object_get(row, "downloads");
    size_t count = 0;

    if (json_get_text(row, "inputs"))
        keys[count++] = input_key_of_file_set(json_get_text(row, "inputs"));
    for (size_t i = 0; i < json_array_size(urls) && count < INPUTS_PER_JOB; i++)
        keys[count++] = input_key_of_url(json_get_text(row, "downloader"),
                                         json_string_value(json_array_get(urls, i)));
}

struct job_facts job_facts_from_row(const json_t *row)
{
    struct job_facts job = {row_job_id(row),
                            json_get_int(row, "user_id"),
                            json_get_int(row, "account_id"),
                            json_get_int(row, "queue_id"),
                            json_get_int(row, "revision"),
                            json_get_int(row, "queued_at"),
                            (int)json_get_int(row, "priority"),
                            (int)json_get_int(row, "preemptions"),
                            json_get_bool(row, "may_requeue"),
                            json_get_int(row, "reservation_id"),
                            (uint64_t)json_get_int(row, "stalled_at"),
                            .ready_at = json_get_int(row, "ready_at"),
                            .fence = json_get_bool(row, "fence")};

    read_inputs(row, job.inputs);
    return job;
}

static bool add_nodes(struct site *site, const json_t *alike, GError **error)
{
    const json_t *names = json_object_get(alike, "names");
    struct node node;

    if (!node_from_json(alike, &node, error))
        return false;
    g_clear_pointer(&node.name, g_free);
    for (int64_t left = json_get_int(alike, "count"); left > 0; left--) {
        g_array_append_val(site->nodes, node);
        if (node.uses)
            g_array_ref(node.uses);
    }
    for (size_t i = 0; i < json_array_size(names); i++)
        g_ptr_array_add(site->node_names, g_strdup(json_string_value(json_array_get(names, i))));
    node_clear(&node);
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

static void add_runless_licences(struct site *site, json_t *sums)
{
    const char *name;
    const json_t *count;

    json_object_foreach (sums, name, count) {
        struct counter_need need = {.amount = json_integer_value(count)};

        g_strlcpy(need.name, name, sizeof need.name);
        g_array_append_val(site->runless_licences, need);
    }
}

static enum run_state state_of(const json_t *row)
{
    const bool yields = json_get_text(row, "yields_to") != NULL;

    if (row_enum(row, "phase", phase_names) < PHASE_RUNNING)
        return !json_get_bool(row, "waits")                          ? RUN_STARTING
               : row_enum(row, "want", order_want_names) == WANT_RUN ? RUN_PARKED
                                                                     : RUN_RECALLED;
    if (row_enum(row, "want", order_want_names) == WANT_CANCEL ||
        (yields && json_is_integer(json_object_get(row, "grace_s"))))
        return RUN_LEAVING;
    return yields || json_get_bool(row, "suspend") ? RUN_SUSPENDED : RUN_RUNNING;
}

static void live_attempt_clear(void *attempt)
{
    request_clear(&((struct live_attempt *)attempt)->request);
}

static bool occupy(struct site *site, const json_t *rows, GError **error)
{
    g_autoptr(GArray) attempts = g_array_new(FALSE, TRUE, sizeof(struct live_attempt));

    g_array_set_clear_func(attempts, live_attempt_clear);
    g_array_set_size(attempts, (guint)json_array_size(rows));
    for (size_t i = 0; i < attempts->len; i++) {
        const json_t *row = json_array_get(rows, i);
        struct live_attempt *attempt = &g_array_index(attempts, struct live_attempt, i);

        *attempt = (struct live_attempt){.token = json_get_text(row, "token"),
                                         .part = json_get_text(row, "part"),
                                         .job = job_facts_from_row(row),
                                         .size = resources_from_json(row),
                                         .state = state_of(row),
                                         .counted = json_get_bool(row, "counted"),
                                         .cpus_freed = json_get_bool(row, "cpus_freed"),
                                         .started_at = json_get_int(row, "started_at"),
                                         .grace_s = json_get_int(row, "grace_s")};
        if (!request_from_json(json_object_get(row, "request"), UNKNOWN_IGNORED, &attempt->request,
                               error))
            return false;
        if (attempt->state < RUN_STARTING)
            request_exclude(&attempt->request, json_object_get(row, "refused_by"));
    }
    occupancy_settle(site, attempts, time_now());
    return true;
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
    site->live_attempts = json_get_int(row, "live");
    site->recalled_at = json_get_int(row, "recalled_at");
    site->doubted = json_get_bool(row, "doubted");
    add_deferrals(site, json_object_get(row, "deferrals"));
    add_runless_licences(site, json_object_get(row, "runless_licences"));
    for (size_t i = 0; i < json_array_size(nodes); i++)
        if (!add_nodes(site, json_array_get(nodes, i), error))
            return NULL;
    if (!site_status_from_json(json_object_get(row, "status"), &site->status, error))
        return NULL;
    site_judge(site, &facts);
    parts_from_rows(json_object_get(row, "parts"), site->parts);
    if (detail == FLEET_CAPACITY)
        enclaves_settle(site, time_now());
    else if (!occupy(site, json_object_get(row, "attempts"), error))
        return NULL;
    return g_steal_pointer(&site);
}

GPtrArray *fleet_load(struct store *store, const json_t *ids, enum fleet_detail detail,
                      int64_t timeout_s, GError **error)
{
    g_autoptr(GPtrArray) sites = g_ptr_array_new_with_free_func((GDestroyNotify)site_free);
    g_autoptr(json_t) rows = sql_rows(
        store, error,
        "SELECT s.id, name, description, adapter, paused, revoked, stopping, drained, status,"
        " report_number, reported_at, to_ms(evict_from) AS evict_from,"
        " doubted_until IS NOT NULL AS doubted,"
        " (SELECT to_ms(max(recalled_at)) FROM attempts WHERE $2 AND site_id = s.id"
        "  AND recalled_at IS NOT NULL) AS recalled_at,"
        " (SELECT json_agg(recent) FROM (SELECT user_id, jobs, to_ms(until) AS until"
        "  FROM deferrals WHERE site_id = s.id AND until > now() - interval '1d') recent)"
        "  AS deferrals,"
        " (SELECT json_object_agg(key, sum) FROM (SELECT key, sum(value::bigint)"
        "  FROM loans, jsonb_each(licences) WHERE $2 AND site_id = s.id"
        "  AND phase = 'exited' GROUP BY key) sums) AS runless_licences,"
        " silent OR ($3 > 0 AND heard_at < now() - $3 * interval '1s') AS silent,"
        " parts, (SELECT json_agg(alike) FROM (SELECT '' AS name, " NODE_COLUMNS ", partitions,"
        "   CASE WHEN $2 THEN uses END AS uses, count(*), json_agg(nodes.name ORDER BY nodes.name)"
        "    FILTER (WHERE $2 OR parts IS NOT NULL) AS names FROM nodes WHERE site_id = s.id"
        "   GROUP BY 2, 3, 4, 5, 6, 7, 8, 9, 10 ORDER BY min(nodes.name)) alike) AS nodes,"
        " (SELECT count(*) FROM attempts WHERE $2 AND site_id = s.id AND outcome IS NULL) AS live,"
        " (SELECT json_agg(attempt) FROM (SELECT a.token, job_id, element, a.cpus, a.memory_mib,"
        "    a.gpus, part, phase, want, counted, yields_to, grace_s, suspend,"
        "    suspended_at IS NOT NULL AS cpus_freed, job.*,"
        "    parked AND NOT counted AND wish = 'none' AS waits,"
        "    to_ms(started_at + suspended_for + coalesce(now() - suspended_at, '0')) AS started_at"
        "   FROM attempts a, LATERAL (SELECT user_id, j.account_id, queue_id, may_requeue,"
        "     coalesce(sent_request, j.request) || course AS request, to_ms(ready_at) AS ready_at,"
        "     coalesce(own_priority, priority) AS priority, wish, refused_by, to_ms(e.queued_at) "
        "AS queued_at," INPUT_COLUMNS ","
        "     reservation_id, preemptions, stalled_at"
        "    FROM jobs j JOIN elements e ON e.job_id = j.id"
        "    WHERE j.id = a.job_id AND e.element = a.element OFFSET 0) job"
        "   WHERE $2 AND site_id = s.id AND outcome IS NULL AND phase <> 'exited'"
        "   ORDER BY dispatched_at, job_id, element) attempt) AS attempts"
        " FROM sites s JOIN members USING (id), LATERAL (SELECT json_agg(part) AS parts FROM ("
        "  SELECT " PART_COLUMNS " FROM parts p WHERE site_id = s.id AND NOT released AND is_open"
        "  AND ($2 OR NOT EXISTS (SELECT FROM parts o WHERE o.reservation_id = p.reservation_id"
        "   AND o.start < p.start AND o.site_id = s.id AND o.is_open AND o.trouble IS NULL"
        "   AND (o.ordered->'until')::bigint > to_ms(now())))"
        "  ORDER BY start, reservation_id) part) booked"
        " WHERE removed_at IS NULL AND ($1::jsonb IS NULL OR $1 @> to_jsonb(s.id))"
        " ORDER BY name COLLATE \"C\"",
        "jbi", ids, detail == FLEET_ROOM, timeout_s);

    for (size_t i = 0; i < json_array_size(rows); i++) {
        struct site *site = site_from_row(json_array_get(rows, i), detail, error);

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
