/* PBS's advance reservations, through pbs_rsub, pbs_ralter, pbs_rstat and pbs_rdel. These exit 0
 * when they are denied, so only what is read back counts.
 *
 * The times of one are altered. For other nodes it is deleted and made again, but not while it has
 * jobs, which would be deleted with it. */
#include "adapters/pbs.h"

#include "common/units.h"

/* PBS refuses a start that has passed. */
enum { START_MARGIN_MS = 4000 };

/* What a reservation holds, in whole seconds. */
struct holding {
    const char *name;
    int64_t start;
    int64_t end;
    const GArray *hosts; /* of struct booked_node */
    bool exclusive;
    const char *users;
};

static json_t *list(const struct manager *manager, GError **error)
{
    return pbs_ask(manager, WORDS("pbs_rstat", "-f"), "", error);
}

static const char *own_token(const json_t *record)
{
    return pbs_is_owner(g_get_user_name(), pbs_text(record, "Reserve_Owner"))
               ? batch_name_token(pbs_text(record, "Reserve_Name"))
               : NULL;
}

static bool is_dying(const json_t *record)
{
    return batch_mentions(pbs_text(record, "reserve_state"), WORDS("DELET", "FINISHED"));
}

json_t *pbs_find_reservation(const struct manager *manager, const char *token, GError **error)
{
    g_autoptr(json_t) all = list(manager, error);
    const char *id;
    json_t *record;

    json_object_foreach (all, id, record) {
        if (g_strcmp0(own_token(record), token) == 0) {
            json_object_set_new(record, "id", json_string(id));
            return json_incref(record);
        }
    }
    return all ? json_object() : NULL;
}

bool pbs_reservations(struct manager *manager, GArray *reservations, GError **error)
{
    g_autoptr(json_t) all = list(manager, error);
    const char *id;
    json_t *record;

    json_object_foreach (all, id, record) {
        struct site_reservation window;
        if (is_dying(record) || reservations->len == SITE_MAX_RESERVATIONS)
            continue;

        /* Anyone can give a reservation any name. */
        if (!own_token(record) && batch_name_token(pbs_text(record, "Reserve_Name")))
            json_object_del(record, "Reserve_Name");
        if (!pbs_read_reservation(id, record, &window, error))
            return false;
        g_array_append_val(reservations, window);
    }
    return all != NULL;
}

bool pbs_may_reserve(struct manager *manager, bool *may, GError **error)
{
    g_autoptr(json_t) server = pbs_server(manager, error);

    *may = server && pbs_lets_reserve(server, g_get_user_name());
    return server != NULL;
}

static int64_t earliest(int64_t start)
{
    return MAX(start, time_now() + START_MARGIN_MS);
}

static enum reserve_result request(const struct manager *manager, GPtrArray *command,
                                   GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GString) reply = pbs_run(manager, command, &cause);

    if (reply && strstr(reply->str, " CONFIRMED"))
        return RESERVE_DONE;
    if (reply) {
        error_set(error, ERR_PROGRAM, _("PBS did not confirm the reservation: %s"),
                  g_strchomp(reply->str));
        return strstr(reply->str, " DENIED") ? RESERVE_REFUSED : RESERVE_FAILED;
    }

    /* A time is bad if the request took too long to arrive. */
    enum reserve_result result =
        batch_mentions(cause->message, WORDS("Unauthorized", "not authorized")) ? RESERVE_NO_RIGHT
        : batch_mentions(cause->message, WORDS("resource", "not empty", "invalid for state"))
            ? RESERVE_REFUSED
            : RESERVE_FAILED;
    g_propagate_error(error, g_steal_pointer(&cause));
    return result;
}

static enum reserve_result make(const struct manager *manager, const struct holding *holding,
                                GError **error)
{
    g_autoptr(GPtrArray) command = batch_command("pbs_rsub");
    g_autoptr(GString) selection = g_string_new(NULL);

    if (holding->end <= earliest(holding->start)) {
        error_set(error, ERR_WRONG_STATE,
                  _("too little of the reservation's time is left for PBS"));
        return RESERVE_REFUSED;
    }
    for (unsigned i = 0; i < holding->hosts->len; i++) {
        const struct booked_node *host = &g_array_index(holding->hosts, struct booked_node, i);
        pbs_add_chunk(selection, 1, &host->amount);
        g_string_append_printf(selection, ":host=%s", host->name);
    }

    /* The minus has PBS drop a request that it has not decided in that many seconds. */
    batch_add_all(command, WORDS("-I", "-30", "-N", holding->name, "-U", holding->users, "-l",
                                 selection->str, "-l",
                                 holding->exclusive ? "place=free:exclhost" : "place=free"));
    batch_add_time(command, "-R", BATCH_TOUCH_TIME, earliest(holding->start));
    batch_add_time(command, "-E", BATCH_TOUCH_TIME, holding->end);
    return request(manager, command, error);
}

/* A site's defaults may add memory. */
static bool has_hosts(const json_t *record, const GArray *wanted)
{
    g_autoptr(GArray) hosts = pbs_read_chunks(pbs_text(record, "resv_nodes"));

    for (unsigned i = 0; i < wanted->len; i++) {
        const struct booked_node *host = &g_array_index(wanted, struct booked_node, i);
        const struct resources *held = batch_share_of(hosts, host->name);
        if (held->cpus != host->amount.cpus || held->memory_mib < host->amount.memory_mib ||
            held->gpus < host->amount.gpus)
            return false;
    }
    return hosts->len == wanted->len;
}

static bool has_start(const json_t *record, const struct holding *wanted)
{
    int64_t soon = earliest(0);

    return MAX(pbs_time(pbs_text(record, "reserve_start")), soon) == MAX(wanted->start, soon);
}

static bool is_as_wanted(const json_t *record, const struct holding *wanted)
{
    return has_hosts(record, wanted->hosts) && has_start(record, wanted) &&
           pbs_time(pbs_text(record, "reserve_end")) == wanted->end;
}

static enum reserve_result alter(const struct manager *manager, const json_t *old,
                                 const struct holding *wanted, GError **error)
{
    g_autoptr(GPtrArray) command = batch_command("pbs_ralter");

    batch_add_all(command, WORDS("-I", "30"));
    if (!has_start(old, wanted))
        batch_add_time(command, "-R", BATCH_TOUCH_TIME, earliest(wanted->start));
    batch_add_time(command, "-E", BATCH_TOUCH_TIME, wanted->end);
    batch_add_all(command, WORDS(pbs_text(old, "id")));
    return request(manager, command, error);
}

static bool delete (const struct manager *manager, const json_t *record, GError **error)
{
    g_autoptr(GString) output =
        batch_ask(manager, WORDS("pbs_rdel", pbs_text(record, "id")), error);

    return output != NULL;
}

static enum reserve_result replace(struct manager *manager, const json_t *old,
                                   const struct holding *wanted, GError **error)
{
    g_autoptr(GArray) hosts = pbs_read_chunks(pbs_text(old, "resv_nodes"));
    const struct holding before = {wanted->name,
                                   pbs_time(pbs_text(old, "reserve_start")),
                                   pbs_time(pbs_text(old, "reserve_end")),
                                   hosts,
                                   strstr(pbs_text(old, "Resource_List.place"), "excl") != NULL,
                                   wanted->users};
    g_autoptr(GString) jobs =
        batch_ask(manager, WORDS("qselect", "-q", pbs_text(old, "queue")), error);
    bool may = false;

    if (!jobs || !pbs_may_reserve(manager, &may, error))
        return RESERVE_FAILED;
    if (!may) {
        error_set(error, ERR_FORBIDDEN, _("PBS no longer lets the gateway's account reserve"));
        return RESERVE_NO_RIGHT;
    }
    if (jobs->len > 0) {
        error_set(error, ERR_WRONG_STATE,
                  _("PBS cannot change the nodes of a reservation that has jobs"));
        return RESERVE_REFUSED;
    }
    if (!delete (manager, old, error))
        return RESERVE_FAILED;
    enum reserve_result result = make(manager, wanted, error);
    if (result == RESERVE_DONE || result == RESERVE_FAILED)
        return result;
    return make(manager, &before, NULL) == RESERVE_DONE ? result : RESERVE_FAILED;
}

/* All of a node's CPUs mean all of the node. Returns whether every node is whole. */
static bool measure(const struct manager *manager, const GArray *booked, GArray *hosts)
{
    bool whole = true;

    for (unsigned i = 0; i < booked->len; i++) {
        const struct booked_node *node = &g_array_index(booked, struct booked_node, i);
        const struct resources total = recall_node_total(pbs_recall(manager), node->name);
        *batch_share_of(hosts, node->name) = node->amount.cpus == total.cpus ? total : node->amount;
        whole &= node->amount.cpus == total.cpus;
    }
    return whole;
}

enum reserve_result pbs_reserve(struct manager *manager, const struct native_reservation *wanted,
                                GError **error)
{
    g_autoptr(json_t) old = pbs_find_reservation(manager, wanted->token, error);
    g_autoptr(GArray) hosts = booked_node_array_new();
    g_autofree char *name = batch_job_name(wanted->token);
    g_autofree char *users = g_strjoinv(",", (char **)wanted->users);
    const struct holding holding = {name,
                                    wanted->from / 1000 * 1000,
                                    (wanted->until + 999) / 1000 * 1000,
                                    hosts,
                                    measure(manager, wanted->nodes, hosts),
                                    users};

    if (!old)
        return RESERVE_FAILED;
    if (is_dying(old) ||
        batch_mentions(pbs_text(old, "reserve_state"), WORDS("UNCONFIRMED", "ALTERED"))) {
        error_set(error, ERR_WRONG_STATE, _("PBS is still busy with the reservation %s"),
                  pbs_text(old, "id"));
        return RESERVE_FAILED;
    }
    if (is_as_wanted(old, &holding))
        return RESERVE_DONE;

    enum reserve_result result = json_object_size(old) == 0 ? make(manager, &holding, error)
                                 : has_hosts(old, hosts)    ? alter(manager, old, &holding, error)
                                                         : replace(manager, old, &holding, error);
    if (result != RESERVE_DONE)
        return result;
    g_autoptr(json_t) made = pbs_find_reservation(manager, wanted->token, error);
    if (made && is_as_wanted(made, &holding))
        return RESERVE_DONE;
    if (!made || (json_object_size(made) > 0 && json_object_size(old) == 0 &&
                  !delete (manager, made, error)))
        return RESERVE_FAILED;
    error_set(error, ERR_PROGRAM, _("PBS did not reserve what it was asked to"));
    return RESERVE_REFUSED;
}

bool pbs_unreserve(struct manager *manager, const char *token, GError **error)
{
    g_autoptr(json_t) before = pbs_find_reservation(manager, token, error);

    if (json_object_size(before) == 0)
        return before != NULL;
    if (!is_dying(before) && !delete (manager, before, error))
        return false;
    g_autoptr(json_t) after = pbs_find_reservation(manager, token, error);
    return after && (json_object_size(after) == 0 ||
                     fail(error, ERR_WRONG_STATE, _("PBS is still deleting the reservation")));
}
