/* Reading the XML of qstat and qrstat. What is not understood never makes a job look absent or
 * ended, nor a node look free. */
#include "adapters/gridengine_output.h"

#include "adapters/batch_capacity.h"
#include "adapters/xml.h"

const struct submit_replies gridengine_submit_replies = {
    .id = "^(\\d+)$",
    .refusals = WORDS("no suitable queues", "longer than duration of the advance reservation"),
    .deferrals = WORDS("jobs are allowed per", ")@!(" /* its queues have only avoided hosts */),
};

/* The attribute `state` calls a job in error pending, so only the letters count. A suspended job
 * keeps its slots, and so is in the counters like one that runs. */
static enum local_state job_state(const char *letters)
{
    if (strchr(letters, 'd') || strspn(letters, "EhqwRrtsSTNP") < strlen(letters))
        return LOCAL_PRESENT;
    if (strpbrk(letters, "rtsST"))
        return LOCAL_RUNNING;
    if (!strchr(letters, 'q'))
        return LOCAL_PRESENT;
    return strpbrk(letters, "Eh") ? LOCAL_HELD : LOCAL_WAITING;
}

static const char *job_token(const struct element *job, const char *owners)
{
    return batch_listed(owners, element_child_text(job, "JB_owner"))
               ? batch_name_token(element_child_text(job, "JB_name"))
               : NULL;
}

static bool read_slots(const struct element *job, int64_t *slots, GError **error)
{
    return (g_ascii_isdigit(*element_child_text(job, "JB_job_number")) &&
            *element_child_text(job, "JB_name") && *element_child_text(job, "JB_owner") &&
            batch_number(element_child_text(job, "slots"), slots)) ||
           element_misread(job, error);
}

/* Some of qstat's failures are XML too, and exit with 0. */
static struct element *parse_listing(const char *text, GError **error)
{
    owned(element) top = xml_parse(text, "job_info", error);
    g_autoptr(GPtrArray) queues = element_find_all(top, "queue_info");

    if (top && queues->len == 0) {
        batch_misread(text, error);
        return NULL;
    }
    return g_steal_pointer(&top);
}

bool gridengine_read_jobs(const char *text, const char *owners, GArray *jobs, GError **error)
{
    owned(element) top = parse_listing(text, error);
    g_autoptr(GPtrArray) listed = element_find_all(top, "job_list");

    for (unsigned i = 0; i < listed->len; i++) {
        const char *letters = element_child_text(listed->pdata[i], "state");
        const char *token = job_token(listed->pdata[i], owners);
        int64_t slots;
        if (!read_slots(listed->pdata[i], &slots, error))
            return false;
        if (!token)
            continue;
        struct local_job job = {
            .id = g_strdup(element_child_text(listed->pdata[i], "JB_job_number")),
            .run = strchr(letters, 'R') != NULL,
            .state = job_state(letters),
            .cancelled = strchr(letters, 'd') != NULL,
            .detail = g_strdup(letters),
            .owner = g_strdup(element_child_text(listed->pdata[i], "JB_owner")),
        };
        g_strlcpy(job.token, token, sizeof job.token);
        g_array_append_val(jobs, job);
    }
    return top != NULL;
}

bool gridengine_is_in_error(const struct local_job *job)
{
    return job->state == LOCAL_HELD && strchr(job->detail, 'E');
}

bool gridengine_read_queue(const char *text, const char *owners, struct local_queue *queue,
                           GError **error)
{
    owned(element) top = parse_listing(text, error);
    g_autoptr(GPtrArray) listed = element_find_all(top, "job_list");

    for (unsigned i = 0; i < listed->len; i++) {
        int64_t slots = 0;
        if (!read_slots(listed->pdata[i], &slots, error))
            return false;
        if (!job_token(listed->pdata[i], owners))
            batch_count_job(queue, job_state(element_child_text(listed->pdata[i], "state")), slots);
    }
    return top != NULL;
}

/* 0 if it is no time. */
static int64_t read_time(const struct element *element, const char *name)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time =
        g_date_time_new_from_iso8601(element_child_text(element, name), utc);

    return time ? g_date_time_to_unix(time) * 1000 : 0;
}

static const char *requested(const struct element *job, const char *name)
{
    for (unsigned i = 0; name && i < job->children->len; i++) {
        const struct element *child = job->children->pdata[i];
        if (g_str_equal(child->name, "hard_request") &&
            g_str_equal(element_attribute(child, "name"), name))
            return child->text->str;
    }
    return "";
}

static int64_t consumed(const struct consumable *consumable, double asked, int64_t slots)
{
    double amount =
        (asked > 0 ? asked : consumable->fallback) * (consumable->per_slot ? (double)slots : 1);

    /* Up, but for what rounding a slot's share may have left. */
    return amount > 0 && amount < 1e12 ? (int64_t)(amount + 0.99) : 0;
}

static bool read_use(const struct element *job, const struct layout *layout, const char *owners,
                     struct node *node, GError **error)
{
    const char *token = job_token(job, owners);
    int64_t start = read_time(job, "JAT_start_time");
    int64_t limit = batch_seconds(requested(job, "h_rt"));
    struct node_use use = {.until = start && limit ? start + limit * 1000 : 0};
    struct resources *amount = &use.amount;

    if (!read_slots(job, &amount->cpus, error))
        return false;
    amount->memory_mib = consumed(
        &layout->memory, gridengine_mib(requested(job, layout->memory.name)), amount->cpus);
    amount->gpus = consumed(&layout->gpus, g_ascii_strtod(requested(job, layout->gpus.name), NULL),
                            amount->cpus);
    if (ONE_OF(requested(job, layout->exclusive), "true", "TRUE", "1"))
        *amount = node->total;
    g_strlcpy(use.token, token ? token : "", sizeof use.token);
    node_add_use(node, &use);
    return true;
}

/* What a host's instances of the layout's queues add up to. */
struct tally {
    int64_t slots;
    int64_t most_slots;
    int64_t open_slots; /* unused, in instances that take jobs now */
};

struct node_reading {
    const struct layout *layout;
    GArray *nodes;
    GArray *tallies;       /* in the same order */
    GHashTable *positions; /* a host's name to its position + 1 */
};

/* A host that is merely busy is in alarm too. */
static enum node_state instance_state(const char *letters)
{
    if (strspn(letters, "aAdDsSCco") < strlen(letters))
        return NODE_DOWN;
    return strspn(letters, "aA") < strlen(letters) ? NODE_DRAINED : NODE_UP;
}

static uint64_t queue_bit(const struct layout *layout, const char *instance)
{
    g_autofree char *name = g_strndup(instance, strcspn(instance, "@"));

    for (unsigned i = 0; i < layout->queues->len; i++)
        if (g_str_equal(g_array_index(layout->queues, struct cluster_queue, i).name, name))
            return UINT64_C(1) << i;
    return 0;
}

static unsigned host_position(struct node_reading *reading, const char *host)
{
    if (!g_hash_table_contains(reading->positions, host)) {
        struct node node = {g_strdup(host), NODE_DOWN};
        g_array_append_val(reading->nodes, node);
        g_array_set_size(reading->tallies, reading->nodes->len);
        g_hash_table_insert(reading->positions, node.name, GUINT_TO_POINTER(reading->nodes->len));
    }
    return GPOINTER_TO_UINT(g_hash_table_lookup(reading->positions, host)) - 1;
}

static bool read_instance(struct node_reading *reading, const struct element *instance,
                          GError **error)
{
    const char *name = element_child_text(instance, "name");
    const char *letters = element_child_text(instance, "state");
    uint64_t bit = queue_bit(reading->layout, name);
    int64_t total;
    int64_t used;

    if (!strchr(name, '@') || !batch_number(element_child_text(instance, "slots_total"), &total) ||
        !batch_number(element_child_text(instance, "slots_used"), &used))
        return element_misread(instance, error);
    if (!bit || total == 0)
        return true;
    unsigned position = host_position(reading, strchr(name, '@') + 1);
    struct node *node = &g_array_index(reading->nodes, struct node, position);
    struct tally *tally = &g_array_index(reading->tallies, struct tally, position);
    node->partitions |= bit;
    node->state = MIN(node->state, instance_state(letters));
    tally->slots += total;
    tally->most_slots = MAX(tally->most_slots, total);
    tally->open_slots += *letters ? 0 : MAX(total - used, 0);
    return true;
}

/* Queues may divide a host's processors among them, or each offer them all. */
static struct resources host_total(const struct host *host, const struct tally *tally)
{
    struct resources total = host ? host->total : (struct resources){0};
    int64_t shared = MAX(host ? host->processors : 0, tally->most_slots);

    total.cpus = MIN(tally->slots, total.cpus ? total.cpus : shared);
    return total;
}

static bool read_uses(const GPtrArray *instances, const struct layout *layout, const char *owners,
                      GArray *nodes, GError **error)
{
    g_autoptr(GHashTable) index = node_index_new(nodes);

    for (unsigned i = 0; i < instances->len; i++) {
        const char *name = element_child_text(instances->pdata[i], "name");
        struct node *node = g_hash_table_lookup(index, strchr(name, '@') + 1);
        g_autoptr(GPtrArray) jobs = element_find_all(instances->pdata[i], "job_list");
        for (unsigned j = 0; node && j < jobs->len; j++)
            if (!read_use(jobs->pdata[j], layout, owners, node, error))
                return false;
    }
    return true;
}

bool gridengine_read_nodes(const char *text, const struct layout *layout, const char *owners,
                           struct capacity *capacity, GError **error)
{
    owned(element) top = parse_listing(text, error);
    g_autoptr(GPtrArray) instances = element_find_all(top, "Queue-List");
    g_autoptr(GArray) tallies = g_array_new(FALSE, TRUE, sizeof(struct tally));
    g_autoptr(GHashTable) positions = g_hash_table_new(g_str_hash, g_str_equal);
    GArray *nodes = capacity->nodes;
    struct node_reading reading = {layout, nodes, tallies, positions};

    for (unsigned i = 0; i < instances->len; i++)
        if (!read_instance(&reading, instances->pdata[i], error))
            return false;
    for (unsigned i = 0; i < nodes->len; i++) {
        struct node *node = &g_array_index(nodes, struct node, i);
        node->total = host_total(g_hash_table_lookup(layout->hosts, node->name),
                                 &g_array_index(tallies, struct tally, i));
    }
    if (!top || !read_uses(instances, layout, owners, nodes, error))
        return false;
    for (unsigned i = 0; i < nodes->len; i++) {
        struct node *node = &g_array_index(nodes, struct node, i);
        batch_count_free(node);
        node->free.cpus = MIN(node->free.cpus, g_array_index(tallies, struct tally, i).open_slots);
    }
    layout_add_partitions(layout, capacity);
    if (layout->memory.name)
        capacity->memory_mib_per_cpu = layout->memory.per_slot && layout->memory.fallback >= 1
                                           ? (int64_t)layout->memory.fallback
                                           : batch_memory_share(nodes);
    return true;
}

static void clear_reservation(void *item)
{
    struct advance_reservation *reservation = item;

    g_free(reservation->id);
    g_free(reservation->owner);
    g_free(reservation->account);
    g_free(reservation->window.name);
    g_free(reservation->window.nodes);
    g_strfreev(reservation->options);
}

/* An option whose value lists an attribute of each `name`, or two joined by "=". */
static void add_list(GStrvBuilder *options, const char *option, const struct element *summary,
                     const char *name, const char *const *attributes)
{
    g_autoptr(GPtrArray) items = element_find_all(summary, name);
    g_autoptr(GString) list = g_string_new(NULL);

    for (unsigned i = 0; i < items->len; i++)
        for (const char *const *attribute = attributes; *attribute; attribute++)
            g_string_append_printf(list, "%c%s", attribute == attributes ? ',' : '=',
                                   element_attribute(items->pdata[i], *attribute));
    if (list->len) {
        g_strv_builder_add(options, option);
        g_strv_builder_add(options, list->str + 1);
    }
}

static GStrv reservation_options(const struct element *summary)
{
    g_autoptr(GStrvBuilder) options = g_strv_builder_new();
    g_autoptr(GPtrArray) parallel = element_find_all(summary, "granted_parallel_environment");

    add_list(options, "-q", summary, "granted_slots", WORDS("queue_instance"));
    add_list(options, "-l", summary, "resource", WORDS("name", "type"));
    add_list(options, "-u", summary, "acl", WORDS("user"));
    if (parallel->len) {
        g_strv_builder_add(options, "-pe");
        g_strv_builder_add(options, element_child_text(parallel->pdata[0], "parallel_environment"));
        g_strv_builder_add(options, element_child_text(parallel->pdata[0], "slots"));
    }
    return g_strv_builder_end(options);
}

static bool read_granted(const struct element *summary, struct site_reservation *window)
{
    g_autoptr(GPtrArray) granted = element_find_all(summary, "granted_slots");
    g_autoptr(GString) hosts = g_string_new(NULL);

    for (unsigned i = 0; i < granted->len; i++) {
        const char *at = strchr(element_attribute(granted->pdata[i], "queue_instance"), '@');
        int64_t slots;
        if (!at || !batch_number(element_attribute(granted->pdata[i], "slots"), &slots))
            return false;
        window->cpus += slots;
        if (!batch_listed(hosts->str, at + 1))
            g_string_append_printf(hosts, "%s%s", hosts->len ? "," : "", at + 1);
    }
    window->nodes = hosts->len ? g_strdup(hosts->str) : NULL;
    return true;
}

GArray *gridengine_read_reservations(const char *text, GError **error)
{
    owned(element) top = xml_parse(text, "qrstat", error);
    g_autoptr(GPtrArray) summaries = element_find_all(top, "ar_summary");
    g_autoptr(GArray) all = owning_array_new(sizeof(struct advance_reservation), clear_reservation);

    for (unsigned i = 0; i < summaries->len; i++) {
        const struct element *summary = summaries->pdata[i];
        const char *id = element_child_text(summary, "id");
        const char *name = element_child_text(summary, "name");
        struct advance_reservation each = {g_strdup(id),
                                           g_strdup(element_child_text(summary, "owner")),
                                           g_strdup(element_child_text(summary, "account")),
                                           {g_strdup(*name ? name : id),
                                            read_time(summary, "start_time"),
                                            read_time(summary, "end_time")},
                                           g_str_equal(element_child_text(summary, "state"), "d"),
                                           reservation_options(summary)};
        bool understood = g_ascii_isdigit(*id) && each.window.start && each.window.end &&
                          read_granted(summary, &each.window);
        g_array_append_val(all, each);
        if (!understood) {
            element_misread(summary, error);
            return NULL;
        }
    }
    return top ? g_steal_pointer(&all) : NULL;
}
