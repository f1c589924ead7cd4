/* Showing sites and their timelines, and draining, resuming and abandoning them. */
#include "common/log.h"
#include "info-service/caps.h"
#include "info-service/timeline.h"
#include "metasched/api/handlers.h"
#include "metasched/api/waiting.h"
#include "metasched/store/members.h"
#include "metasched/store/sites.h"

enum { TIMELINE_MAX_STEPS = 500 };

/* Less what is reserved now. */
static struct resources room_now(const struct site *site)
{
    const int64_t now = time_now();
    g_autoptr(GArray) nodes = timeline_room(site, &(struct outlook){now, now, now});
    struct site unreserved = *site;

    unreserved.nodes = nodes;
    return site_room(&unreserved);
}

static json_t *site_to_json(const struct site *site)
{
    const struct resources total = site_total(site), room = room_now(site);
    json_t *json =
        json_pack("{s:s, s:s?, s:s?, s:s, s:o, s:I, s:I, s:I, s:I, s:I, s:I, s:i, s:I, s:o}",
                  "name", site->name, "description", site->description, "adapter", site->adapter,
                  "state", site_state_names[site->state], "reason", json_from_text(site->reason),
                  "cpus", (json_int_t)total.cpus, "cpus_free", (json_int_t)room.cpus, "memory_mib",
                  (json_int_t)total.memory_mib, "memory_mib_free", (json_int_t)room.memory_mib,
                  "gpus", (json_int_t)total.gpus, "gpus_free", (json_int_t)room.gpus, "node_count",
                  (int)site->nodes->len, "jobs", (json_int_t)site->live_attempts, "reported_at",
                  json_from_time(site->reported_at));

    json_object_update_new(json, site_status_to_json(&site->status));
    for (size_t i = 0; i < site->stock->len; i++) {
        json_t *counter =
            json_array_get(json_object_get(json_object_get(json, "offer"), "counters"), i);

        json_object_set_new(counter, "free", json_integer(caps_counter_left(site, i)));
        json_object_del(counter, "includes");
    }
    json_object_del(json, "cached_inputs");
    /* The state and its reason say these. */
    json_object_del(json, "draining");
    json_object_del(json, "problem");
    json_object_del(json, "closed");
    json_object_del(json, "quarantine");
    return json;
}

static json_t *describe_sites(struct store *store, const json_t *ids, GError **error)
{
    struct tunables settings;
    g_autoptr(GPtrArray) sites = sites_now(store, ids, FLEET_ROOM, &settings, error);
    json_t *list = sites ? json_array() : NULL;

    for (size_t i = 0; sites && i < sites->len; i++)
        json_array_append_new(list, site_to_json(sites->pdata[i]));
    return list;
}

bool list_sites(struct call *call, GError **error)
{
    return reply_field(call, "sites", describe_sites(call->store, NULL, error));
}

static json_t *draw_site(const struct site *site, int64_t start, int64_t step_ms, int64_t count)
{
    const int64_t now = time_now();
    json_t *steps = json_array();

    for (int64_t from = start; from < start + count * step_ms; from += step_ms) {
        const struct census census = timeline_census(site, now, MAX(from, now), from + step_ms);

        json_array_append_new(
            steps, json_pack("{s:o, s:I, s:I, s:I, s:I}", "start", json_from_time(from), "free",
                             (json_int_t)census.free, "busy", (json_int_t)census.busy, "reserved",
                             (json_int_t)census.reserved, "down", (json_int_t)census.down));
    }
    return json_pack("{s:s, s:s, s:I, s:o}", "name", site->name, "state",
                     site_state_names[site->state], "cpus", (json_int_t)site_total(site).cpus,
                     "steps", steps);
}

bool show_timeline(struct call *call, GError **error)
{
    int64_t start = time_now(), step_s = 3600, steps = 24;
    struct tunables settings;

    if (!query_time(call, "from", &start, error) ||
        !query_int(call, "step_s", 1, DURATION_MAX_S, &step_s, error) ||
        !query_int(call, "steps", 1, TIMELINE_MAX_STEPS, &steps, error))
        return false;
    if (start + steps * step_s * 1000 > TIME_MAX || start + step_s * 1000 < time_now())
        return fail(error, ERR_INVALID_INPUT,
                    _("a timeline shows only what lies between now and the year 9999"));
    g_autoptr(GPtrArray) sites = sites_now(call->store, NULL, FLEET_ROOM, &settings, error);
    g_autoptr(json_t) list = json_array();

    for (size_t i = 0; sites && i < sites->len; i++)
        json_array_append_new(list, draw_site(sites->pdata[i], start, step_s * 1000, steps));
    return sites &&
           reply(call, json_pack("{s:I, s:O}", "step_s", (json_int_t)step_s, "sites", list));
}

static bool find_site(const struct call *call, struct member *site, GError **error)
{
    return member_find(call->store, MEMBER_SITE, call->parameter, site, error);
}

bool show_site(struct call *call, GError **error)
{
    struct member member;

    if (!find_site(call, &member, error))
        return false;
    g_autoptr(json_t) ids = json_pack("[I]", (json_int_t)member.id);
    g_autoptr(json_t) list = describe_sites(call->store, ids, error);
    g_autoptr(json_t) nodes = list ? fleet_nodes(call->store, member.id, error) : NULL;

    if (nodes && json_object_set(json_array_get(list, 0), "nodes", nodes) != 0)
        return fail(error, ERR_NOT_FOUND, _("there is no site \"%.100s\""), member.name);
    return nodes && reply(call, json_incref(json_array_get(list, 0)));
}

static bool log_and_show(struct call *call, const char *deed, GError **error)
{
    log_info(NULL, call->parameter, "%s %s the site", call->caller.name, deed);
    return show_site(call, error);
}

bool drain_site(struct call *call, GError **error)
{
    struct member site;

    return find_site(call, &site, error) && site_drain(call->store, &site, error) &&
           log_and_show(call, "drained", error);
}

bool resume_site(struct call *call, GError **error)
{
    struct member site;

    return find_site(call, &site, error) && site_resume(call->store, &site, error) &&
           log_and_show(call, "resumed", error);
}

bool abandon_site(struct call *call, GError **error)
{
    struct member site;

    return find_site(call, &site, error) &&
           site_abandon(call->store, &site, &call->caller, error) &&
           log_and_show(call, "abandoned", error);
}
