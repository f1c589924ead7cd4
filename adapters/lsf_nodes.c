/* LSF's queues and hosts as partitions and nodes. A slot is a CPU. LSF counts slots and GPUs for
 * each host, and memory is added up from what the running jobs have reserved. */
#include "adapters/lsf_output.h"

/* 0 for a letter that is no unit. */
static double unit_mib(char letter)
{
    static const char units[] = "KMGTP";
    const char *unit = letter ? strchr(units, g_ascii_toupper(letter)) : NULL;

    return unit ? (double)(INT64_C(1) << 10 * (unit - units)) / 1024 : 0;
}

/* Such as 30.7G, or a bare number of the given unit. 0 for anything else. LSF prints few decimals,
 * so a size may fall just short of a whole number. */
static int64_t size_mib(const char *text, double bare_unit_mib)
{
    char *end;
    double size = g_ascii_strtod(text, &end);

    size *= unit_mib(*end) > 0 ? unit_mib(*end) : bare_unit_mib;
    return size > 0 && size < (double)COUNTER_MAX ? (int64_t)(size + 0.01) : 0;
}

json_t *lsf_read_memory(const char *text, GError **error)
{
    enum { NAME, MEMORY = 5 };
    g_auto(GStrv) lines = g_strsplit(lsf_skip_chatter(text), "\n", -1);
    g_autoptr(json_t) memory = json_object();

    for (char **line = lines; *line && **line; line++) {
        g_auto(GStrv) words = g_regex_split_simple(" +", *line, G_REGEX_RAW, 0);
        if (g_strv_length(words) <= MEMORY ||
            (line == lines && !g_str_equal(words[MEMORY], "maxmem"))) {
            batch_misread(*line, error);
            return NULL;
        }
        json_object_set_new(memory, words[NAME], json_integer(size_mib(words[MEMORY], 1)));
    }
    return g_steal_pointer(&memory);
}

void lsf_read_parameters(const char *bparams, const char *lim, struct lsf_layout *layout)
{
    g_autofree char *unit = batch_find("^\\s*LSF_UNIT_FOR_LIMITS *= *([KMGTP])", lim);
    g_autofree char *per_task =
        batch_find("^\\s*RESOURCE_RESERVE_PER_(?:TASK|SLOT) *= *([Yy])", bparams);

    layout->unit_mib = unit ? unit_mib(*unit) : 1;
    layout->reserves_per_task = per_task != NULL;
}

/* Queues */

/* A group ends in a slash, and a preference follows a plus. "others" is the rest of all. */
void lsf_queue_hosts(const json_t *queue, GPtrArray *included, GPtrArray *excluded)
{
    g_auto(GStrv) words = g_strsplit(lsf_text(queue, "HOSTS"), " ", -1);
    bool all = false;

    for (char **word = words; *word; word++) {
        (*word)[strcspn(*word, "/+!")] = '\0';
        all |= ONE_OF(*word, "all", "others");
        if (**word == '~')
            g_ptr_array_add(excluded, g_strdup(*word + 1));
        else if (**word)
            g_ptr_array_add(included, g_strdup(*word));
    }
    if (all)
        g_ptr_array_set_size(included, 0);
}

static bool is_open(const json_t *queue)
{
    return g_str_equal(lsf_text(queue, "STATUS"), "Open:Active");
}

/* Such as "90.0 min of hostA", "90.0/hostA" or "01:30:00". */
static int64_t run_limit_s(const char *text)
{
    double minutes = g_ascii_strtod(text, NULL);

    if (g_regex_match_simple("^[\\d:]+:\\d+$", text, 0, 0))
        return batch_seconds(text);
    return minutes > 0 && minutes < INT32_MAX ? (int64_t)minutes * 60 : 0;
}

/* Closed queues are left out while any is open. Returns the records of the others. */
static json_t *add_partitions(const json_t *queues, struct capacity *capacity)
{
    json_t *used = json_array();
    bool any_open = false;
    json_t *queue;
    size_t i;

    json_array_foreach (queues, i, queue)
        any_open |= is_open(queue);
    json_array_foreach (queues, i, queue) {
        if ((any_open && !is_open(queue)) || json_array_size(used) == SITE_MAX_PARTITIONS)
            continue;
        int64_t time_s = run_limit_s(lsf_text(queue, "MAX_RUNLIMIT"));
        const struct partition partition = {
            .name = g_strdup(lsf_text(queue, "QUEUE_NAME")),
            .max_time_s = time_s ? MAX(time_s - LSF_TIME_MARGIN_S, 1) : 0,
            .max_cpus = batch_find_number("(\\d+)$", lsf_text(queue, "MAX_TASKLIMIT"))};
        batch_add_partition(capacity, &partition);
        json_array_append(used, queue);
    }
    return used;
}

static uint64_t partitions_of(const char *host, const json_t *queues)
{
    uint64_t bits = 0;
    const json_t *queue;
    size_t i;

    json_array_foreach (queues, i, queue) {
        const json_t *included = json_object_get(queue, "included");
        if ((!included || json_object_get(included, host)) &&
            !json_object_get(json_object_get(queue, "excluded"), host))
            bits |= UINT64_C(1) << i;
    }
    return bits;
}

/* Hosts */

/* Without its reason, "closed" is harmless only on a host that is full. */
static enum node_state host_state(const char *status, bool full)
{
    if (ONE_OF(status, "ok", "closed_Full", "closed_Excl", "closed_CU_excl") ||
        (full && g_str_equal(status, "closed")))
        return NODE_UP;
    return g_str_has_prefix(status, "closed") && !g_str_equal(status, "closed_LIM") ? NODE_DRAINED
                                                                                    : NODE_DOWN;
}

static int64_t count_of(const json_t *record, const char *field)
{
    int64_t count;

    return batch_number(lsf_text(record, field), &count) ? count : 0;
}

bool lsf_has_suspended(const json_t *hosts)
{
    const json_t *host;
    size_t i;

    json_array_foreach (hosts, i, host)
        if (count_of(host, "SSUSP") || count_of(host, "USUSP"))
            return true;
    return false;
}

static bool add_node(const json_t *host, const struct lsf_layout *layout, const json_t *queues,
                     GArray *nodes, GError **error)
{
    const char *name = lsf_text(host, "HOST_NAME");
    const char *status = lsf_text(host, "STATUS");
    struct node node = {.total = {count_of(host, "MAX"), json_get_int(layout->memory, name),
                                  count_of(host, "NGPUS")},
                        .partitions = partitions_of(name, queues)};
    int64_t slots;

    if (!*name || !batch_number(lsf_text(host, "NJOBS"), &slots))
        return lsf_misread(host, error);
    if (!node.partitions || !node.total.cpus)
        return true;
    node.name = g_strdup(name);
    node.state = host_state(status, slots >= node.total.cpus);
    if (!is_open(json_array_get(queues, 0)))
        node.state = MAX(node.state, NODE_DRAINED);
    if (!batch_mentions(status, WORDS("_Excl", "_excl")))
        node.free = (struct resources){MAX(node.total.cpus - slots, 0), node.total.memory_mib,
                                       MAX(node.total.gpus - count_of(host, "NGPUS_ALLOC"), 0)};
    g_array_append_val(nodes, node);
    return true;
}

/* Slots are "a:a:b" or "2*a:b". GPUs are "a:0,1;b:0", repeated for each task. */
static GArray *read_allocation(const json_t *job)
{
    GArray *hosts = booked_node_array_new();
    g_auto(GStrv) slots = g_strsplit(lsf_text(job, "EXEC_HOST"), ":", -1);
    g_auto(GStrv) gpus = g_strsplit(lsf_text(job, "GPU_ALLOC"), ";", -1);

    for (char **item = slots; *item; item++) {
        g_auto(GStrv) parts = g_strsplit(*item, "*", 2);
        int64_t count = 1;
        if (parts[0] && (!parts[1] || batch_number(parts[0], &count)))
            batch_share_of(hosts, parts[1] ? parts[1] : parts[0])->cpus += count;
    }
    for (char **item = gpus; *item; item++) {
        g_auto(GStrv) words = g_strsplit_set(*item, ":,", -1);
        for (char **word = words + 1; *words && *word; word++)
            batch_share_of(hosts, *words)->gpus +=
                !g_strv_contains((const char *const *)word + 1, *word);
    }
    return hosts;
}

static void add_uses(const struct lsf_survey *survey, const json_t *job, GHashTable *index)
{
    g_autoptr(GArray) hosts = read_allocation(job);
    g_autofree char *memory =
        batch_find("rusage\\[(?:[^]]*[:, ])?mem=([^]:, |]+)", lsf_text(job, "EFFECTIVE_RESREQ"));
    int64_t memory_mib = memory ? size_mib(memory, survey->layout->unit_mib) : 0;
    const char *scope = memory ? strchr(memory, '/') : NULL;
    bool per_task = scope ? g_str_equal(scope, "/task") : survey->layout->reserves_per_task;
    const char *token = json_get_text(survey->tokens, lsf_text(job, "JOBID"));
    const char *finish = lsf_text(job, "FINISH_TIME"); /* L: by its limit, not an estimate */
    struct node_use use = {
        .until = g_str_has_suffix(finish, " L") ? batch_month_time(finish, survey->now) : 0};

    g_strlcpy(use.token, token ? token : "", sizeof use.token);
    for (unsigned i = 0; i < hosts->len; i++) {
        const struct booked_node *host = &g_array_index(hosts, struct booked_node, i);
        struct node *node = g_hash_table_lookup(index, host->name);
        if (!node)
            continue;
        use.amount = host->amount;
        use.amount.memory_mib = memory_mib * (per_task ? MIN(use.amount.cpus, 1 << 20) : 1);
        if (g_str_equal(lsf_text(job, "EXCLUSIVE"), "Y"))
            use.amount = node->total;
        node_add_use(node, &use);
    }
}

bool lsf_read_capacity(const struct lsf_survey *survey, struct capacity *capacity, GError **error)
{
    g_autoptr(json_t) queues = add_partitions(survey->layout->queues, capacity);
    const json_t *record;
    size_t i;

    json_array_foreach (survey->hosts, i, record)
        if (!add_node(record, survey->layout, queues, capacity->nodes, error))
            return false;
    if (capacity->nodes->len == 0)
        return fail(error, ERR_INVALID_SETTINGS, _("LSF has no job slots for the queue \"%s\""),
                    lsf_text(json_array_get(queues, 0), "QUEUE_NAME"));

    g_autoptr(GHashTable) index = node_index_new(capacity->nodes);
    json_array_foreach (survey->running, i, record) {
        add_uses(survey, record, index);
    }
    for (i = 0; i < capacity->nodes->len; i++)
        batch_limit_free(&g_array_index(capacity->nodes, struct node, i));
    capacity->memory_mib_per_cpu = batch_memory_share(capacity->nodes);
    return true;
}
