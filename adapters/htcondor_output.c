/* Reading HTCondor's ads. What is not understood never makes a job look absent or ended, nor a node
 * look free. */
#include "adapters/htcondor_output.h"

#include "adapters/batch_capacity.h"

enum { IDLE = 1, RUNNING, REMOVED, COMPLETED, HELD, TRANSFERRING, SUSPENDED };
enum { HELD_FOR_MEMORY = 34, HELD_FOR_JOB_DURATION = 46, HELD_FOR_EXECUTE_DURATION = 47 };
enum { MEMORY_STEP_MIB = 128 }; /* a slot's memory is rounded up to it */

const char htcondor_job_attributes[] =
    "ClusterId,ProcId,Owner,JobBatchName,Iwd,JobStatus,HoldReason,HoldReasonCode,RemoveReason,"
    "RemoteHost,JobCurrentStartDate,AllowedJobDuration,RequestCpus,RequestMemory,RequestGPUs,"
    "CpusProvisioned,MemoryProvisioned";

const char htcondor_slot_attributes[] =
    "Name,Machine,SlotType,State,Start,Offline,Draining,RemoteOwner,TotalCpus,TotalSlotCpus,"
    "TotalSlotMemory,TotalSlotGPUs";

const struct submit_replies htcondor_submit_replies = {
    .id = "^(\\d+\\.\\d+) - ",
    .refusals = WORDS("Submit requirement"),
    .deferrals = WORDS("MAX_JOBS_PER_OWNER", "MAX_JOBS_SUBMITTED"),
};

static bool misread_ad(const json_t *ad, GError **error)
{
    char *text = json_dumps(ad, JSON_COMPACT | JSON_ENCODE_ANY);

    batch_misread(text ? text : "", error);
    free(text);
    return false;
}

/* Where nothing matches, nothing is printed. Each ad must have the texts and numbers named. */
static json_t *parse_ads(const char *text, const char *const *texts, const char *const *numbers,
                         GError **error)
{
    g_autofree char *mended = g_strstrip(g_utf8_make_valid(text, -1));
    g_autoptr(json_t) ads = *mended ? json_loads(mended, 0, NULL) : json_array();

    if (!json_is_array(ads)) {
        batch_misread(mended, error);
        return NULL;
    }
    for (size_t i = 0; i < json_array_size(ads); i++) {
        const json_t *ad = json_array_get(ads, i);
        bool whole = true;
        for (const char *const *name = texts; *name; name++)
            whole &= json_is_string(json_object_get(ad, *name));
        for (const char *const *name = numbers; *name; name++)
            whole &= json_is_number(json_object_get(ad, *name));
        if (!whole) {
            misread_ad(ad, error);
            return NULL;
        }
    }
    return g_steal_pointer(&ads);
}

static json_t *parse_jobs(const char *text, GError **error)
{
    return parse_ads(text, WORDS("Owner"), WORDS("ClusterId", "ProcId", "JobStatus"), error);
}

static const char *text_of(const json_t *ad, const char *name)
{
    const char *text = json_string_value(json_object_get(ad, name));

    return text ? text : "";
}

/* 0 for an expression, too. */
static int64_t number_of(const json_t *ad, const char *name)
{
    double number = json_number_value(json_object_get(ad, name));

    return number > 0 && number < 1e12 ? (int64_t)number : 0;
}

static const char *job_token(const json_t *ad, const struct grid_jobs *grid)
{
    return batch_listed(grid->owners, text_of(ad, "Owner"))
               ? batch_job_token(text_of(ad, "JobBatchName"), text_of(ad, "Iwd"), grid->spool)
               : NULL;
}

/* A job shows as held or removed at once, while its processes may have minutes left. A suspended
 * one keeps its slot, and so is in the counters like one that runs. */
static enum local_state job_state(const json_t *ad)
{
    int64_t status = number_of(ad, "JobStatus");

    if (status == RUNNING || status == SUSPENDED)
        return LOCAL_RUNNING;
    if (*text_of(ad, "RemoteHost"))
        return LOCAL_PRESENT;
    if (status == REMOVED || status == COMPLETED)
        return LOCAL_ENDED;
    return status == IDLE ? LOCAL_WAITING : status == HELD ? LOCAL_HELD : LOCAL_PRESENT;
}

static char *job_detail(const json_t *ad)
{
    static const char *const words[] = {
        [0] = "unknown",           [IDLE] = "idle",
        [RUNNING] = "running",     [REMOVED] = "removed",
        [HELD] = "held",           [COMPLETED] = "completed",
        [SUSPENDED] = "suspended", [TRANSFERRING] = "transferring output"};
    int64_t status = number_of(ad, "JobStatus");
    const char *word = words[status <= SUSPENDED ? status : 0];
    const char *reason = text_of(ad, status == HELD ? "HoldReason" : "RemoveReason");

    return *reason ? g_strdup_printf("%s (%s)", word, reason) : g_strdup(word);
}

static enum local_limit job_limit(const json_t *ad)
{
    int64_t code = number_of(ad, "JobStatus") == HELD ? number_of(ad, "HoldReasonCode") : 0;

    if (code == HELD_FOR_JOB_DURATION || code == HELD_FOR_EXECUTE_DURATION)
        return LIMIT_TIME;
    return code == HELD_FOR_MEMORY ? LIMIT_MEMORY : LIMIT_NONE;
}

/* HTCondor's counts of starts lag, or rise when it only reconnects. So `run` stays 0, and a second
 * run shows by its end, which comes at once. */
bool htcondor_read_jobs(const char *text, const struct grid_jobs *grid, GArray *jobs,
                        GError **error)
{
    g_autoptr(json_t) ads = parse_jobs(text, error);

    for (size_t i = 0; i < json_array_size(ads); i++) {
        const json_t *ad = json_array_get(ads, i);
        const char *token = job_token(ad, grid);
        if (!token)
            continue;
        struct local_job job = {
            .id = g_strdup_printf("%" G_GINT64_FORMAT ".%" G_GINT64_FORMAT,
                                  number_of(ad, "ClusterId"), number_of(ad, "ProcId")),
            .state = job_state(ad),
            .limit = job_limit(ad),
            .cancelled = number_of(ad, "JobStatus") == REMOVED,
            .detail = job_detail(ad),
            .owner = g_strdup(text_of(ad, "Owner")),
        };
        g_strlcpy(job.token, token, sizeof job.token);
        g_array_append_val(jobs, job);
    }
    return ads != NULL;
}

/* What it was given, or until that is known what it asked for. */
static int64_t job_amount(const json_t *ad, const char *given, const char *asked)
{
    return number_of(ad, given) ? number_of(ad, given) : number_of(ad, asked);
}

bool htcondor_read_queue(const char *text, const struct grid_jobs *grid, struct local_queue *queue,
                         GError **error)
{
    g_autoptr(json_t) ads = parse_jobs(text, error);

    for (size_t i = 0; i < json_array_size(ads); i++) {
        const json_t *ad = json_array_get(ads, i);
        int64_t cpus = job_amount(ad, "CpusProvisioned", "RequestCpus");
        if (!job_token(ad, grid))
            batch_count_job(queue, job_state(ad), MAX(cpus, 1));
    }
    return ads != NULL;
}

static struct resources slot_size(const json_t *slot)
{
    return (struct resources){number_of(slot, "TotalSlotCpus"), number_of(slot, "TotalSlotMemory"),
                              number_of(slot, "TotalSlotGPUs")};
}

static enum node_state slot_state(const json_t *slot)
{
    const char *state = text_of(slot, "State");

    if (json_is_true(json_object_get(slot, "Offline")))
        return NODE_DOWN;
    if (ONE_OF(state, "Owner", "Drained") || json_is_true(json_object_get(slot, "Draining")) ||
        json_is_false(json_object_get(slot, "Start")))
        return NODE_DRAINED;
    return ONE_OF(state, "Unclaimed", "Matched", "Claimed", "Preempting", "Backfill") ? NODE_UP
                                                                                      : NODE_DOWN;
}

static bool is_dynamic(const json_t *slot)
{
    return g_str_equal(text_of(slot, "SlotType"), "Dynamic");
}

/* TotalCpus is the machine's, on each of its slots. */
static bool is_whole(const json_t *slot)
{
    return !is_dynamic(slot) && number_of(slot, "TotalSlotCpus") == number_of(slot, "TotalCpus");
}

/* Returns the nodes by the names of their slots, which it borrows. */
static GHashTable *add_nodes(const json_t *slots, GArray *nodes, bool *has_whole)
{
    GHashTable *by_slot = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (size_t i = 0; i < json_array_size(slots); i++) {
        const json_t *slot = json_array_get(slots, i);
        if (is_dynamic(slot))
            continue;
        bool whole = is_whole(slot) && g_hash_table_add(named, (char *)text_of(slot, "Machine"));
        struct node node = {g_strdup(text_of(slot, whole ? "Machine" : "Name")), slot_state(slot),
                            slot_size(slot)};
        *has_whole |= whole;
        g_array_append_val(nodes, node);
        g_ptr_array_add(names, (char *)text_of(slot, "Name"));
    }
    for (unsigned i = 0; i < names->len; i++)
        g_hash_table_insert(by_slot, names->pdata[i], &g_array_index(nodes, struct node, i));
    return by_slot;
}

/* The dynamic slot "slot1_2@host" is cut from "slot1@host". */
static struct node *node_of(GHashTable *by_slot, const char *name)
{
    size_t cut = strcspn(name, "_@");
    g_autofree char *parent = g_strdup_printf("%.*s%s", (int)cut, name, name + strcspn(name, "@"));

    return g_hash_table_lookup(by_slot, parent);
}

static void add_job_use(const json_t *ad, const struct grid_jobs *grid, struct node *node)
{
    const char *token = job_token(ad, grid);
    int64_t start = number_of(ad, "JobCurrentStartDate");
    int64_t limit = number_of(ad, "AllowedJobDuration");
    int64_t cpus = job_amount(ad, "CpusProvisioned", "RequestCpus");
    struct node_use use = {.until = start && limit ? (start + limit) * 1000 : 0,
                           .amount = {cpus ? cpus : node->total.cpus,
                                      job_amount(ad, "MemoryProvisioned", "RequestMemory"),
                                      number_of(ad, "RequestGPUs")}};

    g_strlcpy(use.token, token ? token : "", sizeof use.token);
    node_add_use(node, &use);
}

/* The collector lags behind the schedd, so it counts only for what the schedd cannot know: the
 * slots of other users, who may have submitted elsewhere. */
static void add_uses(const json_t *slots, const json_t *jobs, const struct grid_jobs *grid,
                     GHashTable *by_slot)
{
    g_autoptr(GHashTable) counted = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const char *name = text_of(json_array_get(jobs, i), "RemoteHost");
        struct node *node = node_of(by_slot, name);
        g_hash_table_add(counted, (char *)name);
        if (node)
            add_job_use(json_array_get(jobs, i), grid, node);
    }
    for (size_t i = 0; i < json_array_size(slots); i++) {
        const json_t *slot = json_array_get(slots, i);
        const char *claimant = text_of(slot, "RemoteOwner");
        g_autofree char *user = g_strndup(claimant, strcspn(claimant, "@"));
        struct node *node = node_of(by_slot, text_of(slot, "Name"));
        if (node && *user && !batch_listed(grid->owners, user) &&
            !g_hash_table_contains(counted, text_of(slot, "Name")))
            node_add_use(node, &(struct node_use){.amount = slot_size(slot)});
    }
}

bool htcondor_read_nodes(const char *slots, const char *jobs, const struct grid_jobs *grid,
                         struct capacity *capacity, bool *has_whole, GError **error)
{
    g_autoptr(json_t) slot_ads = parse_ads(slots, WORDS("Name", "Machine", "State"),
                                           WORDS("TotalSlotCpus", "TotalSlotMemory"), error);
    g_autoptr(json_t) job_ads = slot_ads ? parse_jobs(jobs, error) : NULL;
    struct partition pool = {.max_nodes = 1};

    if (!job_ads)
        return false;
    g_autoptr(GHashTable) by_slot = add_nodes(slot_ads, capacity->nodes, has_whole);
    if (capacity->nodes->len == 0)
        return fail(error, ERR_NOT_FOUND,
                    _("HTCondor has no slot with this machine's FILESYSTEM_DOMAIN and UID_DOMAIN"));
    add_uses(slot_ads, job_ads, grid, by_slot);
    for (unsigned i = 0; i < capacity->nodes->len; i++) {
        struct node *node = &g_array_index(capacity->nodes, struct node, i);
        batch_count_free(node);
        pool.max_cpus = MAX(pool.max_cpus, node->total.cpus);
    }
    pool.name = g_strdup("pool");
    batch_add_partition(capacity, &pool);

    int64_t share = batch_memory_share(capacity->nodes);
    capacity->memory_mib_per_cpu =
        share < MEMORY_STEP_MIB ? share : share - share % MEMORY_STEP_MIB;
    return true;
}
