/* Reading how a Grid Engine cluster is set up. */
#include "adapters/gridengine_layout.h"

#include "adapters/batch_capacity.h"

enum { USUAL_DURATION_OFFSET_S = 60 };
enum { COMPLEX_NAME, COMPLEX_CONSUMABLE = 5, COMPLEX_DEFAULT };

static void clear_queue(void *item)
{
    struct cluster_queue *queue = item;

    g_free(queue->name);
    g_strfreev(queue->environments);
}

static void clear_environment(void *item)
{
    g_free(((struct environment *)item)->name);
}

static void clear_layout(void *item)
{
    struct layout *layout = item;

    g_free(layout->memory.name);
    g_free(layout->gpus.name);
    g_free(layout->exclusive);
    g_array_unref(layout->queues);
    g_array_unref(layout->environments);
    g_hash_table_unref(layout->hosts);
}

struct layout *layout_new(void)
{
    struct layout *layout = g_atomic_rc_box_new0(struct layout);

    layout->queues = owning_array_new(sizeof(struct cluster_queue), clear_queue);
    layout->environments = owning_array_new(sizeof(struct environment), clear_environment);
    layout->hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return layout;
}

struct layout *layout_ref(struct layout *layout)
{
    return g_atomic_rc_box_acquire(layout);
}

void layout_unref(struct layout *layout)
{
    g_atomic_rc_box_release_full(layout, clear_layout);
}

double gridengine_mib(const char *text)
{
    static const char units[] = "kmgt";
    char *end;
    double bytes = g_ascii_strtod(text, &end);
    const char *unit = *end ? strchr(units, g_ascii_tolower(*end)) : NULL;

    for (const char *step = units; unit && step <= unit; step++)
        bytes *= g_ascii_isupper(*end) ? 1024 : 1000;
    return bytes > 0 && bytes < 1e18 ? bytes / (1 << 20) : 0;
}

/* The columns of the first of `names` that jobs can ask for and use up, or NULL. */
static GStrv find_consumable(const char *text, const char *const *names)
{
    for (; *names; names++) {
        g_autofree char *pattern = g_strdup_printf(
            "(?i)^(%s(?: +\\S+){3} +(?:YES|FORCED) +(?:YES|JOB|HOST) +\\S+)", *names);
        g_autofree char *line = batch_find(pattern, text);
        if (line)
            return g_regex_split_simple(" +", line, G_REGEX_RAW, 0);
    }
    return NULL;
}

static struct consumable consumable_of(char *const *columns, double fallback)
{
    return (struct consumable){g_strdup(columns[COMPLEX_NAME]),
                               g_str_equal(columns[COMPLEX_CONSUMABLE], "YES"), fallback};
}

bool layout_read_complexes(struct layout *layout, const char *text, GError **error)
{
    g_auto(GStrv) slots = find_consumable(text, WORDS("slots"));
    g_auto(GStrv) memory =
        find_consumable(text, WORDS("m_mem_free", "mem_free", "virtual_free", "h_vmem"));
    g_auto(GStrv) gpus = find_consumable(text, WORDS("gpu", "gpus", "ngpus"));

    if (!slots)
        return batch_misread(text, error);
    if (memory)
        layout->memory = consumable_of(memory, gridengine_mib(memory[COMPLEX_DEFAULT]));
    if (gpus)
        layout->gpus = consumable_of(gpus, g_ascii_strtod(gpus[COMPLEX_DEFAULT], NULL));
    layout->exclusive = batch_find("^(\\w+) +\\S+ +BOOL +EXCL +YES ", text);
    return true;
}

/* The objects of a listing, each of which begins with the line of `key`. */
static GStrv split_objects(const char *text, const char *key, GError **error)
{
    g_autofree char *pattern = g_strdup_printf("\n(?=%s )", key);

    if (g_str_has_prefix(text, key))
        return g_regex_split_simple(pattern, text, G_REGEX_RAW, 0);
    batch_misread(text, error);
    return NULL;
}

/* Both give "" for what is not there. */
static char *field(const char *object, const char *key)
{
    g_autofree char *pattern = g_strdup_printf("^%s +(.*?) *$", key);
    char *value = batch_find(pattern, object);

    return value ? value : g_strdup("");
}

static char *listed_value(const char *list, const char *name)
{
    g_autofree char *pattern = g_strdup_printf("(?:^|[, ])%s=([^, ]*)", name ? name : "");
    char *value = name ? batch_find(pattern, list) : NULL;

    return value ? value : g_strdup("");
}

bool layout_read_scheduler(struct layout *layout, const char *text, GError **error)
{
    g_autofree char *parameters = field(text, "params");
    g_autofree char *offset = listed_value(parameters, "(?i)duration_offset");

    layout->duration_offset_s = *offset ? batch_seconds(offset) : USUAL_DURATION_OFFSET_S;
    return *parameters || batch_misread(text, error);
}

static int64_t leading_count(const char *text)
{
    return CLAMP(g_ascii_strtoll(text, NULL, 10), 0, REQUEST_MAX_CPUS);
}

static struct host read_host(const struct layout *layout, const char *object)
{
    g_autofree char *set = field(object, "complex_values");
    g_autofree char *measured = field(object, "load_values");
    g_autofree char *processors = field(object, "processors");
    g_autofree char *slots = listed_value(set, "slots");
    g_autofree char *gpus = listed_value(set, layout->gpus.name);
    g_autofree char *memory = listed_value(set, layout->memory.name);
    g_autofree char *installed = listed_value(measured, "mem_total");

    return (struct host){leading_count(processors),
                         {leading_count(slots),
                          (int64_t)gridengine_mib(*memory ? memory : installed),
                          leading_count(gpus)}};
}

bool layout_read_hosts(struct layout *layout, const char *text, GError **error)
{
    g_auto(GStrv) objects = split_objects(text, "hostname", error);

    for (char **object = objects; object && *object; object++) {
        struct host host = read_host(layout, *object);
        g_hash_table_insert(layout->hosts, field(*object, "hostname"),
                            g_memdup2(&host, sizeof host));
    }
    return objects != NULL;
}

/* A queue's value is followed by those for some of its hosts, as in "4,[n1=8],[@big=16]". */
static GStrv all_values(const char *object, const char *key)
{
    g_autofree char *value = field(object, key);

    return g_regex_split_simple("(?:\\[[^=]*=|[], ])+", value, G_REGEX_RAW, 0);
}

/* The longest that any host allows. INT64_MAX: no limit. */
static int64_t time_limit(const char *object, const char *key)
{
    g_auto(GStrv) values = all_values(object, key);
    int64_t longest = 0;

    for (char **value = values; *value && **value; value++)
        longest = MAX(longest, batch_seconds(*value) ? batch_seconds(*value) : INT64_MAX);
    return longest ? longest : INT64_MAX;
}

static struct cluster_queue read_queue(const char *object)
{
    struct cluster_queue queue = {field(object, "qname"),
                                  .environments = all_values(object, "pe_list")};
    g_auto(GStrv) slots = all_values(object, "slots");
    int64_t hard = time_limit(object, "h_rt");
    int64_t soft = time_limit(object, "s_rt");
    int64_t limit = MIN(hard, soft);

    if (limit < INT64_MAX)
        queue.max_time_s = MAX(limit - GRIDENGINE_TIME_MARGIN_S, 1);
    for (char **count = slots; *count; count++)
        queue.most_slots = MAX(queue.most_slots, leading_count(*count));
    return queue;
}

bool layout_read_queues(struct layout *layout, const char *text, GError **error)
{
    g_auto(GStrv) objects = split_objects(text, "qname", error);

    for (char **object = objects; object && *object; object++) {
        g_autofree char *type = field(*object, "qtype");
        if (!strstr(type, "BATCH") || layout->queues->len == SITE_MAX_PARTITIONS)
            continue;
        struct cluster_queue queue = read_queue(*object);
        g_array_append_val(layout->queues, queue);
    }
    return objects != NULL;
}

bool layout_read_environment(struct layout *layout, const char *text, GError **error)
{
    g_autofree char *rule = field(text, "allocation_rule");
    g_autofree char *slots = field(text, "slots");
    struct environment environment = {0};

    if (g_str_equal(rule, "$pe_slots"))
        environment.rule = RULE_ONE_HOST;
    else if (g_str_equal(rule, "$fill_up"))
        environment.rule = RULE_FILL_UP;
    else if (g_str_equal(rule, "$round_robin"))
        environment.rule = RULE_ROUND_ROBIN;
    else if (!batch_number(rule, &environment.rule))
        return batch_misread(text, error);
    if (leading_count(slots) == 0)
        return true;

    /* Others may be meant for one program, and start it. */
    environment.name = field(text, "pe_name");
    if (ONE_OF(environment.name, "smp", "mpi"))
        g_array_prepend_val(layout->environments, environment);
    else
        g_array_append_val(layout->environments, environment);
    return true;
}

static struct partition partition_of(const struct layout *layout, const struct cluster_queue *queue)
{
    struct partition partition = {g_strdup(queue->name), queue->max_time_s, .max_nodes = 1,
                                  .max_cpus = 1};

    for (unsigned i = 0; i < layout->environments->len; i++) {
        const struct environment *each =
            &g_array_index(layout->environments, struct environment, i);
        if (!g_strv_contains((const char *const *)queue->environments, each->name))
            continue;
        if (each->rule != RULE_ONE_HOST)
            return (struct partition){partition.name, partition.max_time_s};
        partition.max_cpus = MAX(queue->most_slots, 1);
    }
    return partition;
}

void layout_add_partitions(const struct layout *layout, struct capacity *capacity)
{
    for (unsigned i = 0; i < layout->queues->len; i++) {
        struct partition partition =
            partition_of(layout, &g_array_index(layout->queues, struct cluster_queue, i));
        batch_add_partition(capacity, &partition);
    }
}
