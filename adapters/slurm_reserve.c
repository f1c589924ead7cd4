/* Gridspan's native reservations in Slurm. Only what is read back counts.
 *
 * Slurm cannot change the cores of a reservation, nor the start of one that has begun, so such a
 * one is replaced. Meanwhile a stand-in of two seconds keeps other jobs from starting on its nodes,
 * and houses its own jobs. Whatever finds a stand-in that a crash has left finishes the work. */
#include "adapters/slurm_reserve.h"

#include "adapters/slurm_cluster.h"
#include "adapters/slurm_holding.h"
#include "common/text.h"

#define STAND_IN_SUFFIX "-change"

enum {
    STAND_IN_S = 2,
    START_SLACK_S = 60, /* from a submit to the job's start */
};

static const char *const denials[] = {"Invalid user id", "permission denied", NULL};

/* After any other complaint, the request may still be on its way. */
static const char *const objections[] = {
    "nodes are busy", "overlaps",   "nvalid",          "not available", "not supported",
    "not usable",     "can not be", "already started", "Duplicate",     NULL};

/* One reservation, as the last listing showed it. */
struct native {
    const struct manager *manager;
    char *name;
    char *stand_in;
    GString *listing;
    struct holding found;
    struct holding standing_in;
};

static struct native native_of(const struct manager *manager, const char *token)
{
    char *name = batch_job_name(token);

    return (struct native){manager, name, g_strconcat(name, STAND_IN_SUFFIX, NULL)};
}

static void native_clear(struct native *native)
{
    g_free(native->name);
    g_free(native->stand_in);
    if (native->listing)
        g_string_free(native->listing, TRUE);
    holding_clear(&native->found);
    holding_clear(&native->standing_in);
}

#define auto_native __attribute__((cleanup(native_clear))) struct native

static bool look(struct native *native, GError **error)
{
    GString *listing = slurm_show(native->manager, WORDS("reservation"), error);

    if (!listing)
        return false;
    if (native->listing)
        g_string_free(native->listing, TRUE);
    native->listing = listing;
    if (!g_str_has_prefix(listing->str, "ReservationName=") &&
        !g_str_has_prefix(listing->str, "No reservations"))
        return batch_misread(listing->str, error);

    holding_clear(&native->standing_in);
    native->standing_in = holding_read(listing->str, native->stand_in);
    holding_clear(&native->found);
    native->found = holding_read(listing->str, native->name);
    return true;
}

static GPtrArray *control_command(const char *verb, const char *name)
{
    GPtrArray *command = batch_command("scontrol");

    batch_add(command, "%s", verb);
    batch_add(command, "ReservationName=%s", name);
    return command;
}

static bool run(const struct manager *manager, GPtrArray *command, GError **error)
{
    g_autoptr(GString) output = slurm_query(manager, command, error);

    return output != NULL;
}

static bool control(const struct manager *manager, const char *verb, const char *name,
                    const char *const *words, GError **error)
{
    g_autoptr(GPtrArray) command = control_command(verb, name);

    batch_add_all(command, words);
    return run(manager, command, error);
}

static enum reserve_result judge(GError *cause, GError **error)
{
    if (!cause)
        return RESERVE_DONE;
    enum reserve_result result = batch_mentions(cause->message, denials)      ? RESERVE_NO_RIGHT
                                 : batch_mentions(cause->message, objections) ? RESERVE_REFUSED
                                                                              : RESERVE_FAILED;

    /* What scontrol adds is about partitions, whatever the cause. */
    char *aside = strstr(cause->message, " Note, unless");
    if (aside)
        *aside = '\0';
    g_propagate_error(error, cause);
    return result;
}

static enum reserve_result create(const struct manager *manager, const char *name,
                                  const struct holding *holding, int64_t earliest_s,
                                  const char *flags, GError **error)
{
    g_autoptr(GPtrArray) command = control_command("create", name);
    g_autofree char *nodes = holding_nodes(holding);
    g_autofree char *counts = holding_core_counts(holding);
    const char *partition = manager->settings->partition;
    GError *cause = NULL;

    batch_add(command, "StartTime=uts%" G_GINT64_FORMAT, MAX(holding->start_s, earliest_s));
    batch_add(command, "EndTime=uts%" G_GINT64_FORMAT, holding->end_s);
    batch_add(command, "Users=%s", holding->users);
    batch_add(command, "Nodes=%s", nodes);
    if (flags)
        batch_add(command, "Flags=%s", flags);
    if (!holding_is_whole(holding))
        batch_add(command, "CoreCnt=%s", counts);
    if (!holding_is_whole(holding) && partition)
        batch_add(command, "PartitionName=%.*s", (int)strcspn(partition, ","), partition);
    run(manager, command, &cause);
    return judge(cause, error);
}

static int64_t now_s(const struct manager *manager)
{
    return slurm_now(manager) / 1000;
}

/* The jobs of a reservation and of its stand-in */

enum { TENANT_ID, TENANT_RESERVATION, TENANT_NODES, TENANT_COLUMNS };

struct tenants {
    const struct native *native;
    const struct holding *wanted;
    GString *ids;
    bool running;
    bool neighbours; /* other jobs run on its nodes, or on the wanted ones */
};

static bool read_tenant(char *const *fields, void *context)
{
    struct tenants *tenants = context;
    const char *nodes = fields[TENANT_NODES];

    if (ONE_OF(fields[TENANT_RESERVATION], tenants->native->name, tenants->native->stand_in)) {
        g_string_append_printf(tenants->ids, "%s%s", tenants->ids->len ? "," : "",
                               fields[TENANT_ID]);
        tenants->running |= *nodes != '\0';
    } else if (tenants->wanted) {
        tenants->neighbours |=
            holding_meets(tenants->wanted, nodes) || holding_meets(&tenants->native->found, nodes);
    }
    return true;
}

static bool find_tenants(struct tenants *tenants, GError **error)
{
    g_autoptr(GPtrArray) command = batch_command("squeue");
    g_autofree char *separator = batch_separator();

    batch_add(command, "--states=PENDING,CONFIGURING,RUNNING,STOPPED,SUSPENDED");
    g_autoptr(GString) output =
        slurm_query_table(tenants->native->manager, command,
                          WORDS("JobID", "Reservation", "NodeList"), separator, error);
    return output &&
           batch_read_rows(output->str, separator, TENANT_COLUMNS, read_tenant, tenants, error);
}

static bool move_jobs(const struct manager *manager, const GString *ids, const char *name,
                      GError **error)
{
    g_autoptr(GPtrArray) command = batch_command("scontrol");

    batch_add(command, "update");
    batch_add(command, "JobId=%s", ids->str);
    batch_add(command, "Reservation=%s", name);
    return ids->len == 0 || run(manager, command, error);
}

static bool dismiss_stand_in(const struct native *native, GError **error)
{
    g_autoptr(GString) ids = g_string_new(NULL);

    return find_tenants(&(struct tenants){native, .ids = ids}, error) &&
           move_jobs(native->manager, ids, native->name, error) &&
           control(native->manager, "delete", native->stand_in, NULL, error);
}

/* Changing */

static bool create_stand_in(const struct native *native, const struct holding *wanted,
                            int64_t end_s, GError **error)
{
    auto_holding stand_in = {json_object(), .end_s = end_s, .users = g_strdup(wanted->users)};
    const char *name;
    const json_t *cores;

    json_object_foreach (native->found.cores, name, cores)
        json_object_set_new(stand_in.cores, name, json_integer(CORES_ALL));
    json_object_foreach (wanted->cores, name, cores)
        json_object_set_new(stand_in.cores, name, json_integer(CORES_ALL));

    /* With FLEX, its end does not end the jobs. */
    return create(native->manager, native->stand_in, &stand_in, end_s - STAND_IN_S,
                  "OVERLAP,IGNORE_JOBS,FLEX", error) == RESERVE_DONE;
}

/* Its own running jobs would be in the way, so Slurm is told to ignore jobs. It then takes a node's
 * first cores, whoever runs on them, which is right only if no one else does. */
static enum reserve_result replace(const struct native *native, const struct holding *wanted,
                                   GError **error)
{
    const struct manager *manager = native->manager;
    const struct holding *old = &native->found;
    g_autoptr(GString) ids = g_string_new(NULL);
    struct tenants tenants = {native, wanted, ids};

    if (!find_tenants(&tenants, error))
        return RESERVE_FAILED;
    if (tenants.running && tenants.neighbours) {
        error_set(error, ERR_WRONG_STATE,
                  _("Slurm cannot change its cores while both its own jobs and others run on "
                    "the nodes"));
        return RESERVE_REFUSED;
    }
    const char *flags = tenants.running ? "IGNORE_JOBS" : NULL;
    int64_t earliest_s = now_s(manager) + STAND_IN_S;
    if (old->cores && !(create_stand_in(native, wanted, earliest_s, error) &&
                        move_jobs(manager, ids, native->stand_in, error) &&
                        control(manager, "delete", native->name, NULL, error)))
        return RESERVE_FAILED;

    enum reserve_result result = create(manager, native->name, wanted, earliest_s, flags, error);
    if (result == RESERVE_REFUSED && old->cores)
        create(manager, native->name, old, earliest_s, flags, NULL);
    return result;
}

/* Other reservations on its nodes that begin in a span of time. */
static GArray *followers(const struct native *native, int64_t from_s, int64_t until_s,
                         GError **error)
{
    g_autoptr(GArray) all = site_reservation_array_new();

    if (!slurm_read_reservations(native->listing->str, all, error))
        return NULL;
    for (unsigned i = all->len; i-- > 0;) {
        const struct site_reservation *other = &g_array_index(all, struct site_reservation, i);
        if (other->start < from_s * 1000 || other->start >= until_s * 1000 ||
            !holding_meets(&native->found, other->nodes))
            g_array_remove_index(all, i);
    }
    return g_steal_pointer(&all);
}

static bool same_start(const struct native *native, const struct holding *wanted)
{
    int64_t soon_s = now_s(native->manager) + STAND_IN_S;

    return MAX(native->found.start_s, soon_s) == MAX(wanted->start_s, soon_s);
}

static bool is_as_wanted(const struct native *native, const struct holding *wanted)
{
    return native->found.cores && holding_same_cores(&native->found, wanted) &&
           same_start(native, wanted) && native->found.end_s == wanted->end_s;
}

/* Only where Slurm checks the change. It does not after the flags below, which cannot be taken
 * away, and it lets cores grow into a later reservation. */
static bool can_update(const struct native *native, const struct holding *wanted)
{
    const struct holding *found = &native->found;

    if (!same_start(native, wanted))
        return false;
    if (holding_is_whole(found) && holding_is_whole(wanted) &&
        !batch_mentions(found->flags, WORDS("OVERLAP", "IGNORE_JOBS")))
        return true;
    g_autoptr(GArray) met = followers(native, found->end_s, wanted->end_s, NULL);
    return holding_same_cores(found, wanted) && met && met->len == 0;
}

static enum reserve_result update(const struct native *native, const struct holding *wanted,
                                  GError **error)
{
    g_autoptr(GPtrArray) command = control_command("update", native->name);
    g_autofree char *nodes = holding_nodes(wanted);
    GError *cause = NULL;

    batch_add(command, "EndTime=uts%" G_GINT64_FORMAT, wanted->end_s);
    if (!holding_same_cores(&native->found, wanted))
        batch_add(command, "Nodes=%s", nodes);

    /* Slurm would take a job on the nodes' other cores to be in the way. */
    if (!holding_is_whole(wanted))
        batch_add(command, "Flags=IGNORE_JOBS");
    run(native->manager, command, &cause);
    return judge(cause, error);
}

static enum reserve_result change(const struct native *native, const struct holding *wanted,
                                  GError **error)
{
    if (!holding_is_listed(&native->found)) {
        error_set(error, ERR_PROGRAM, _("Slurm has yet to list the cores of %s"), native->name);
        return RESERVE_FAILED;
    }
    if (is_as_wanted(native, wanted))
        return RESERVE_DONE;
    if (native->found.cores && can_update(native, wanted))
        return update(native, wanted, error);
    if (native->found.cores || native->standing_in.cores)
        return replace(native, wanted, error);
    return create(native->manager, native->name, wanted, now_s(native->manager), NULL, error);
}

static bool measure(const struct manager *manager, const GArray *booked, struct holding *wanted,
                    GError **error)
{
    g_autoptr(GPtrArray) command = batch_command("sinfo");
    g_autoptr(GString) names = g_string_new(NULL);
    g_autofree char *separator = batch_separator();

    for (unsigned i = 0; i < booked->len; i++)
        g_string_append_printf(names, "%s%s", i ? "," : "",
                               g_array_index(booked, struct booked_node, i).name);
    batch_add(command, "--Node");
    batch_add(command, "--nodes=%s", names->str);
    g_autoptr(GString) output =
        slurm_query_table(manager, command, holding_node_columns, separator, error);
    return output && holding_measure(output->str, separator, booked, wanted, error);
}

static bool look_and_tidy(struct native *native, GError **error)
{
    if (!look(native, error))
        return false;
    return !native->standing_in.cores || !native->found.cores ||
           (dismiss_stand_in(native, error) && look(native, error));
}

/* Slurm may say yes and reserve less. */
static enum reserve_result refuse_shortfall(const struct native *native, bool is_new,
                                            GError **error)
{
    if (is_new && native->found.cores &&
        !control(native->manager, "delete", native->name, NULL, error))
        return RESERVE_FAILED;
    error_set(error, ERR_PROGRAM, _("Slurm did not reserve what it was asked to"));
    return RESERVE_REFUSED;
}

enum reserve_result slurm_reserve(struct manager *manager,
                                  const struct native_reservation *reservation, GError **error)
{
    struct cluster *cluster = manager->state;
    auto_native native = native_of(manager, reservation->token);
    auto_holding wanted = {.start_s = reservation->from / 1000, .end_s = reservation->until / 1000};
    g_autoptr(GError) cause = NULL;

    if (!measure(manager, reservation->nodes, &wanted, &cause)) {
        bool unknown_node = error_code(cause) == ERR_NOT_FOUND;
        g_propagate_error(error, g_steal_pointer(&cause));
        return unknown_node ? RESERVE_REFUSED : RESERVE_FAILED;
    }
    if (!look(&native, error))
        return RESERVE_FAILED;

    bool is_new = !native.found.cores && !native.standing_in.cores;
    wanted.users =
        is_new ? g_strdup(reservation->users[0]) /* admit_user() adds the others */
               : g_strdup(native.found.cores ? native.found.users : native.standing_in.users);
    G_GNUC_UNUSED g_autoptr(GRWLockWriterLocker) locked =
        is_new ? NULL : g_rw_lock_writer_locker_new(&cluster->reserving);
    if (native.standing_in.cores && !look_and_tidy(&native, error))
        return RESERVE_FAILED;
    enum reserve_result result = change(&native, &wanted, &cause);
    if (result != RESERVE_FAILED && !look_and_tidy(&native, error))
        return RESERVE_FAILED;
    if (result == RESERVE_FAILED || !is_as_wanted(&native, &wanted)) {
        if (!cause)
            return refuse_shortfall(&native, is_new, error);
        g_propagate_error(error, g_steal_pointer(&cause));
        return result;
    }
    return RESERVE_DONE;
}

bool slurm_unreserve(struct manager *manager, const char *token, GError **error)
{
    auto_native native = native_of(manager, token);

    /* A delete that succeeds has removed it, and one that fails is tried again. */
    return look(&native, error) &&
           (!native.standing_in.cores ||
            control(manager, "delete", native.stand_in, NULL, error)) &&
           (!native.found.cores || control(manager, "delete", native.name, NULL, error));
}

/* Slurm checks the right before it looks for the reservation. */
bool slurm_may_reserve(struct manager *manager, bool *may, GError **error)
{
    g_autofree char *token = text_random_hex(TOKEN_LENGTH / 2);
    g_autofree char *absent = batch_job_name(token);
    g_autoptr(GError) cause = NULL;

    *may = control(manager, "update", absent, WORDS("Duration=1"), &cause) ||
           strstr(cause->message, "reservation is invalid");
    if (*may || batch_mentions(cause->message, denials))
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

bool slurm_reservations(struct manager *manager, GArray *reservations, GError **error)
{
    g_autoptr(GString) output = slurm_show(manager, WORDS("reservation"), error);

    if (!output || !slurm_read_reservations(output->str, reservations, error))
        return false;
    for (unsigned i = reservations->len; i-- > 0;)
        if (g_regex_match_simple("^grid-[0-9a-f]{32}" STAND_IN_SUFFIX "$",
                                 g_array_index(reservations, struct site_reservation, i).name,
                                 G_REGEX_RAW, 0))
            g_array_remove_index(reservations, i);
    return true;
}

/* Submitting */

/* Slurm refuses any change while another job is on one of its nodes, unless told to ignore it. */
static bool admit_user(const struct native *native, const struct account *as, GError **error)
{
    g_autofree char *addition = g_strdup_printf("Users+=%u", (unsigned)account_uid(as));

    return account_uid(as) == account_uid(native->manager->account) ||
           control(native->manager, "update", native->name, WORDS(addition, "Flags=IGNORE_JOBS"),
                   error);
}

/* Slurm starts no job whose time limit reaches into a later reservation, though it would end the
 * job before that. OVERLAP lifts this, except before maintenance, where the limit has to be cut. */
static bool clear_the_way(const struct native *native, int64_t time_s, GPtrArray *command,
                          GError **error)
{
    int64_t start_s = MAX(now_s(native->manager), native->found.start_s) + START_SLACK_S;
    int64_t end_s = start_s + (time_s + 59) / 60 * 60;
    int64_t maintenance_s = end_s;
    bool blocked = false;

    if (end_s <= native->found.end_s)
        return true;
    g_autoptr(GArray) later = followers(native, native->found.end_s, end_s, error);
    if (!later)
        return false;
    for (unsigned i = 0; i < later->len; i++) {
        const char *name = g_array_index(later, struct site_reservation, i).name;
        auto_holding other = holding_read(native->listing->str, name);
        if (other.cores && batch_listed(other.flags, "MAINT"))
            maintenance_s = MIN(maintenance_s, other.start_s);
        else
            blocked = true;
    }
    if (maintenance_s < end_s)
        batch_add(command, "--time=%" G_GINT64_FORMAT, MAX((maintenance_s - start_s) / 60, 1));
    return !blocked || batch_listed(native->found.flags, "OVERLAP") ||
           control(native->manager, "update", native->name, WORDS("Flags=OVERLAP,IGNORE_JOBS"),
                   error);
}

bool slurm_enter_reservation(const struct manager *manager, const struct submission *submission,
                             GPtrArray *command, GError **error)
{
    auto_native native = native_of(manager, submission->reservation);

    if (!look(&native, error))
        return false;
    if (!native.found.cores || native.found.end_s <= now_s(manager))
        return true;
    batch_add(command, "--reservation=%s", native.name);
    return (!submission->as || admit_user(&native, submission->as, error)) &&
           clear_the_way(&native, submission->request->time_s, command, error);
}
