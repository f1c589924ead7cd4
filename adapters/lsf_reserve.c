/* LSF's advance reservations, through brsvadd, brsvmod, brsvs and brsvdel. Only what is read back
 * counts.
 *
 * LSF fills the hosts of one request in its own way, so each host's slots are a request of their
 * own. A reservation is thus made or changed in steps, which are undone if one is refused, and
 * which a repeat takes up where they stopped. */
#include "adapters/lsf.h"

#include "common/units.h"

#define TIME_FORMAT "%Y:%-m:%-d:%-H:%-M"

enum {
    MINUTE_MS = 60 * 1000,
    SHORTEST_MS = 10 * MINUTE_MS,
    START_MARGIN_MS = 5000,
};

static GArray *list(const struct manager *manager, GError **error)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autoptr(GError) cause = NULL;
    g_autoptr(GString) output = lsf_ask(manager, WORDS("brsvs", "-w"), &cause);
    const char *text = output ? output->str : strstr(cause->message, "No reservation");

    if (text)
        return lsf_read_reservations(text, time_now(), zone, error);
    g_propagate_error(error, g_steal_pointer(&cause));
    return NULL;
}

static struct lsf_reservation *find(GArray *all, const char *id)
{
    for (unsigned i = 0; all && i < all->len; i++)
        if (g_str_equal(g_array_index(all, struct lsf_reservation, i).id, id))
            return &g_array_index(all, struct lsf_reservation, i);
    return NULL;
}

bool lsf_has_reservation(const struct manager *manager, const char *token, bool *has,
                         GError **error)
{
    g_autoptr(GArray) all = list(manager, error);
    g_autofree char *id = batch_job_name(token);

    *has = find(all, id) != NULL;
    return all != NULL;
}

static int64_t next_minute(int64_t time)
{
    return (time + MINUTE_MS - 1) / MINUTE_MS * MINUTE_MS;
}

/* LSF takes whole minutes, and none that has begun. */
static int64_t earliest(void)
{
    return next_minute(time_now() + START_MARGIN_MS);
}

/* One of the gateway's that begins as early as it can is reported as begun, so that it does not
 * look as if the site had moved it. */
bool lsf_reservations(struct manager *manager, GArray *reservations, GError **error)
{
    g_autoptr(GArray) all = list(manager, error);

    for (unsigned i = 0; all && i < MIN(all->len, SITE_MAX_RESERVATIONS); i++) {
        const struct lsf_reservation *each = &g_array_index(all, struct lsf_reservation, i);
        struct site_reservation window =
            batch_window(each->id, each->start, each->end, each->hosts);
        if (batch_name_token(each->id) && window.start <= earliest())
            window.start = MIN(window.start, time_now());
        g_array_append_val(reservations, window);
    }
    return all != NULL;
}

/* A policy may name groups, so only a refusal tells that none is for this account. */
bool lsf_may_reserve(struct manager *manager, bool *may, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GString) policies = lsf_ask(manager, WORDS("brsvs", "-p", "all"), &cause);

    *may = policies && strstr(policies->str, "Policy Name");
    if (policies || strstr(cause->message, "olicy"))
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

static void add_slots(GPtrArray *command, const char *host, int64_t slots)
{
    batch_add(command, "-n");
    batch_add(command, "%" G_GINT64_FORMAT, slots);
    batch_add_all(command, WORDS("-m", host));
}

/* LSF's words for a refusal are not known, so it is any complaint that is not about its daemons. */
static enum reserve_result request(const struct manager *manager, GPtrArray *command,
                                   GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GString) reply = batch_run(manager, command, LSF_VARIABLES, NULL, &cause);

    if (reply)
        return RESERVE_DONE;
    enum reserve_result result = RESERVE_REFUSED;
    if (strstr(cause->message, "ermission denied"))
        result = RESERVE_NO_RIGHT;
    else if (error_code(cause) != ERR_PROGRAM ||
             batch_mentions(cause->message, WORDS("onnect", "daemon", "is down", "LIM", "library",
                                                  "imed out", "killed by")))
        result = RESERVE_FAILED;
    g_propagate_error(error, g_steal_pointer(&cause));
    return result;
}

static enum reserve_result create(const struct manager *manager,
                                  const struct lsf_reservation *wanted, const char *users,
                                  GError **error)
{
    g_autoptr(GPtrArray) command = batch_command("brsvadd");
    const struct booked_node *first = &g_array_index(wanted->hosts, struct booked_node, 0);

    batch_add_all(command, WORDS("-N", wanted->id, "-u", users));
    add_slots(command, first->name, first->amount.cpus);
    batch_add_time(command, "-b", TIME_FORMAT, wanted->start);
    batch_add_time(command, "-e", TIME_FORMAT, wanted->end);
    return request(manager, command, error);
}

/* With "addhost" or "rmhost", asks for the slots that `more` has beyond `fewer`. */
static enum reserve_result move_slots(const struct manager *manager, const char *verb,
                                      const struct lsf_reservation *more,
                                      const struct lsf_reservation *fewer, GError **error)
{
    enum reserve_result result = RESERVE_DONE;

    for (unsigned i = 0; i < more->hosts->len && result == RESERVE_DONE; i++) {
        const struct booked_node *host = &g_array_index(more->hosts, struct booked_node, i);
        int64_t slots = host->amount.cpus - batch_share_of(fewer->hosts, host->name)->cpus;
        if (slots <= 0)
            continue;
        g_autoptr(GPtrArray) command = batch_command("brsvmod");
        batch_add_all(command, WORDS(verb));
        add_slots(command, host->name, slots);
        batch_add_all(command, WORDS(more->id));
        result = request(manager, command, error);
    }
    return result;
}

static enum reserve_result move_times(const struct manager *manager,
                                      const struct lsf_reservation *found,
                                      const struct lsf_reservation *wanted, GError **error)
{
    g_autoptr(GPtrArray) command = batch_command("brsvmod");

    if (found->start == wanted->start && found->end == wanted->end)
        return RESERVE_DONE;
    if (found->start != wanted->start)
        batch_add_time(command, "-b", TIME_FORMAT, wanted->start);
    batch_add_time(command, "-e", TIME_FORMAT, wanted->end);
    batch_add_all(command, WORDS(wanted->id));
    return request(manager, command, error);
}

static bool is_same(const struct lsf_reservation *a, const struct lsf_reservation *b)
{
    for (unsigned i = 0; i < a->hosts->len; i++) {
        const struct booked_node *host = &g_array_index(a->hosts, struct booked_node, i);
        if (batch_share_of(b->hosts, host->name)->cpus != host->amount.cpus)
            return false;
    }
    return a->start == b->start && a->end == b->end;
}

/* Changes the reservation that is there, and reads it back. Slots are given up last. */
static enum reserve_result bring_about(const struct manager *manager,
                                       const struct lsf_reservation *wanted, GError **error)
{
    g_autoptr(GArray) before = list(manager, error);
    const struct lsf_reservation *found = find(before, wanted->id);
    enum reserve_result result = before ? RESERVE_DONE : RESERVE_FAILED;

    if (found)
        result = move_times(manager, found, wanted, error);
    if (found && result == RESERVE_DONE)
        result = move_slots(manager, "addhost", wanted, found, error);
    if (found && result == RESERVE_DONE)
        result = move_slots(manager, "rmhost", found, wanted, error);
    if (result != RESERVE_DONE)
        return result;

    g_autoptr(GArray) after = list(manager, error);
    found = find(after, wanted->id);
    if (found && is_same(found, wanted) && is_same(wanted, found))
        return RESERVE_DONE;
    if (after)
        error_set(error, ERR_PROGRAM, _("LSF did not reserve what it was asked to"));
    return after ? RESERVE_REFUSED : RESERVE_FAILED;
}

enum reserve_result lsf_reserve(struct manager *manager, const struct native_reservation *wanted,
                                GError **error)
{
    g_autoptr(GArray) all = list(manager, error);
    g_autoptr(GArray) hosts = booked_node_array_new();
    g_autofree char *id = batch_job_name(wanted->token);
    g_autofree char *users = g_strjoinv(" ", (char **)wanted->users);
    const struct lsf_reservation *old = find(all, id);
    struct lsf_reservation target = {id, wanted->from / MINUTE_MS * MINUTE_MS, .hosts = hosts};

    if (!all)
        return RESERVE_FAILED;
    if (target.start <= earliest())
        target.start = old && old->start <= earliest() ? old->start : earliest();
    target.end = MAX(next_minute(wanted->until), target.start + SHORTEST_MS);
    for (unsigned i = 0; i < wanted->nodes->len; i++) {
        const struct booked_node *node = &g_array_index(wanted->nodes, struct booked_node, i);
        batch_share_of(hosts, node->name)->cpus += node->amount.cpus;
    }

    enum reserve_result result = old ? RESERVE_DONE : create(manager, &target, users, error);
    if (result != RESERVE_DONE)
        return result;
    result = bring_about(manager, &target, error);
    if (result == RESERVE_DONE || result == RESERVE_FAILED)
        return result;
    bool undone = old ? bring_about(manager, old, NULL) == RESERVE_DONE
                      : lsf_unreserve(manager, wanted->token, NULL);
    return undone ? result : RESERVE_FAILED;
}

bool lsf_unreserve(struct manager *manager, const char *token, GError **error)
{
    g_autoptr(GPtrArray) command = batch_command("brsvdel");
    bool has = false;

    if (!lsf_has_reservation(manager, token, &has, error))
        return false;
    if (!has)
        return true;
    g_ptr_array_add(command, batch_job_name(token));
    return request(manager, command, error) == RESERVE_DONE &&
           lsf_has_reservation(manager, token, &has, error) &&
           (!has || fail(error, ERR_WRONG_STATE, _("LSF is still deleting the reservation")));
}
