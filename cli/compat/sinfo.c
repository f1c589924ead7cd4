/* sinfo. A row is a queue with some of its nodes: those that look alike in the chosen columns. */
#include "cli/compat/arguments.h"
#include "cli/compat/job_values.h"
#include "cli/compat/notation.h"
#include "cli/compat/partitions.h"

#include <inttypes.h>

#define PLAIN_FORMAT "%#P %.5a %.10l %.6D %.6t %N"
#define SUMMARY_FORMAT "%#P %.5a %.10l %.16F %N"
#define LONG_FORMAT "%#P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %N"
#define NODE_FORMAT "%#N  %.6D %.#P %6t"
#define LONG_NODE_FORMAT "%#N  %.6D %.#P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E"

/* The letters of the columns that sum up a row's nodes, and so do not tell rows apart. */
#define SUMS "ACDFN"

struct invocation {
    const char *partitions, *sites, *states, *format, *named_format, *sort;
    const char *no_header, *lengthy, *summary, *by_node;
};

static const json_t *nodes_of(const json_t *row)
{
    return json_object_get(row, "nodes");
}

static const json_t *first_node(const json_t *row)
{
    return json_array_get(nodes_of(row), 0);
}

static enum node_standing standing_of(const json_t *node)
{
    return (enum node_standing)json_get_int(node, "slurm_state");
}

static char *partition(const json_t *row)
{
    return g_strconcat(json_get_text(row, "name"), json_get_bool(row, "default") ? "*" : "", NULL);
}

static char *duration_in(const json_t *row, const char *field)
{
    return json_get_int(row, field) ? notation_brief_duration(json_get_int(row, field)) : NULL;
}

static char *time_limit(const json_t *row)
{
    return duration_in(row, "max_time_s");
}

static char *default_time(const json_t *row)
{
    return duration_in(row, "default_time_s");
}

static char *node_count(const json_t *row)
{
    return job_number_text((int64_t)json_array_size(nodes_of(row)));
}

static char *node_list(const json_t *row)
{
    return partitions_node_list(nodes_of(row));
}

static char *brief_state(const json_t *row)
{
    return first_node(row) ? g_strdup(node_states[standing_of(first_node(row))].brief) : NULL;
}

static char *whole_state(const json_t *row)
{
    return first_node(row) ? g_strdup(node_states[standing_of(first_node(row))].whole) : NULL;
}

static char *host(const json_t *row)
{
    return g_strdup(json_get_text(first_node(row), "name"));
}

static char *site(const json_t *row)
{
    return g_strdup(json_get_text(first_node(row), "site"));
}

static char *reason(const json_t *row)
{
    return g_strdup(json_get_text(first_node(row), "reason"));
}

static char *cpus(const json_t *row)
{
    return job_number_text(json_get_int(first_node(row), "cpus"));
}

static char *layout(const json_t *row)
{
    return g_strdup_printf("%" PRId64 ":1:1", json_get_int(first_node(row), "cpus"));
}

static char *memory(const json_t *row)
{
    return job_number_text(json_get_int(first_node(row), "memory_mib"));
}

static char *free_memory(const json_t *row)
{
    return job_number_text(json_get_int(first_node(row), "memory_mib_free"));
}

static char *gres(const json_t *row)
{
    const int64_t gpus = json_get_int(first_node(row), "gpus");

    return gpus ? g_strdup_printf("gpu:%" PRId64, gpus) : NULL;
}

static char *features(const json_t *row)
{
    GString *text = g_string_new(NULL);
    const json_t *feature;
    size_t index;

    json_array_foreach (json_object_get(first_node(row), "features"), index, feature) {
        g_string_append_printf(text, "%s%s", index ? "," : "", json_string_value(feature));
    }
    return g_string_free(text, text->len == 0);
}

struct tally {
    int64_t allocated, idle, other;
};

static char *format_tally(struct tally tally)
{
    return g_strdup_printf("%" PRId64 "/%" PRId64 "/%" PRId64 "/%" PRId64, tally.allocated,
                           tally.idle, tally.other, tally.allocated + tally.idle + tally.other);
}

static struct tally tally_nodes(const json_t *row)
{
    struct tally tally = {0};
    const json_t *node;
    size_t index;

    json_array_foreach (nodes_of(row), index, node) {
        if (standing_of(node) == STANDING_IDLE)
            tally.idle++;
        else if (standing_of(node) >= STANDING_MIXED || standing_of(node) == STANDING_DRAINING)
            tally.allocated++;
        else
            tally.other++;
    }
    return tally;
}

static char *nodes_by_state(const json_t *row)
{
    return format_tally(tally_nodes(row));
}

static char *nodes_in_service(const json_t *row)
{
    const struct tally tally = tally_nodes(row);

    return g_strdup_printf("%" PRId64 "/%" PRId64, tally.allocated, tally.idle);
}

static char *cpus_by_state(const json_t *row)
{
    struct tally tally = {0};
    const json_t *node;
    size_t index;

    json_array_foreach (nodes_of(row), index, node) {
        const int64_t all = json_get_int(node, "cpus");
        const int64_t unused =
            standing_of(node) == STANDING_DOWN ? all : json_get_int(node, "cpus_free");

        tally.allocated += all - unused;
        *(standing_of(node) >= STANDING_MIXED ? &tally.idle : &tally.other) += unused;
    }
    return format_tally(tally);
}

static const struct column_kind kinds[] = {
    {"AVAIL", NULL, NULL, "up", 'a', .name = "Available"},
    {"CPUS", NULL, cpus, NULL, 'c'},
    {"TMP_DISK", NULL, NULL, "0", 'd', .name = "Disk"},
    {"FREE_MEM", NULL, free_memory, NULL, 'e', .name = "FreeMem"},
    {"AVAIL_FEATURES", NULL, features, "(null)", 'f', .name = "Features"},
    {"GROUPS", NULL, NULL, "all", 'g'},
    {"OVERSUBSCRIBE", NULL, NULL, "NO", 'h'},
    {"TIMELIMIT", NULL, time_limit, "infinite", 'l', .name = "Time"},
    {"MEMORY", NULL, memory, NULL, 'm'},
    {"HOSTNAMES", NULL, host, NULL, 'n', .name = "NodeHost"},
    {"PRIO_TIER", "tier", NULL, NULL, 'p', .name = "PriorityTier"},
    {"ROOT", NULL, NULL, "no", 'r'},
    {"JOB_SIZE", NULL, NULL, "1-infinite", 's', .name = "Size"},
    {"STATE", NULL, brief_state, "n/a", 't', .name = "StateCompact"},
    {"WEIGHT", NULL, NULL, "1", 'w'},
    {"S:C:T", NULL, layout, NULL, 'z', .name = "SocketCoreThread"},
    {"NODES(A/I)", NULL, nodes_in_service, NULL, 'A', .name = "NodeAI"},
    {"CPUS(A/I/O/T)", NULL, cpus_by_state, NULL, 'C', .name = "CPUsState"},
    {"NODES", NULL, node_count, NULL, 'D'},
    {"REASON", NULL, reason, "none", 'E'},
    {"NODES(A/I/O/T)", NULL, nodes_by_state, NULL, 'F', .name = "NodeAIOT"},
    {"GRES", NULL, gres, "(null)", 'G'},
    {"DEFAULTTIME", NULL, default_time, "n/a", 'L'},
    {"NODELIST", NULL, node_list, NULL, 'N'},
    {"PARTITION", NULL, partition, NULL, 'P'},
    {"PARTITION", "name", NULL, NULL, 'R', .name = "PartitionName"},
    {"STATE", NULL, whole_state, "n/a", 'T', .name = "StateLong"},
    {"CLUSTER", NULL, site, "N/A", 'V'},
    {NULL},
};

static bool parse(int argc, char **argv, struct invocation *in, GError **error)
{
    const char *no_effect;
    const struct tool_option options[] = {
        {"all", 'a', no_argument, &no_effect},
        {"clusters", 'M', required_argument, &in->sites},
        {"dead", 'd', no_argument},
        {"exact", 'e', no_argument, &no_effect},
        {"federation", 0, no_argument, &no_effect},
        {"format", 'o', required_argument, &in->format},
        {"Format", 'O', required_argument, &in->named_format},
        {"iterate", 'i', required_argument},
        {"json", 0, no_argument},
        {"list-reasons", 'R', no_argument},
        {"long", 'l', no_argument, &in->lengthy},
        {"Node", 'N', no_argument, &in->by_node},
        {"nodes", 'n', required_argument},
        {"noheader", 'h', no_argument, &in->no_header},
        {"partition", 'p', required_argument, &in->partitions, "SINFO_PARTITION"},
        {"reservation", 'T', no_argument},
        {"sort", 'S', required_argument, &in->sort, "SINFO_SORT"},
        {"states", 't', required_argument, &in->states},
        {"summarize", 's', no_argument, &in->summary},
        {NULL},
    };
    char **words = arguments_parse(argc, argv, options, error);

    return words && (!*words || fail(error, ERR_USAGE, "Unrecognized option: %s", *words));
}

static struct columns *choose_columns(const struct invocation *in, GError **error)
{
    const char *format = in->format;

    if (in->named_format && !format)
        return columns_from_names(kinds, in->named_format, error);
    if (!format && in->by_node)
        format = in->lengthy ? LONG_NODE_FORMAT : NODE_FORMAT;
    if (!format)
        format = in->summary   ? SUMMARY_FORMAT
                 : in->lengthy ? LONG_FORMAT
                               : g_getenv("SINFO_FORMAT");
    return columns_from_letters(kinds, format ? format : PLAIN_FORMAT, error);
}

/* Gives a set of enum node_standing. */
static bool parse_states(const char *list, unsigned *states, GError **error)
{
    g_auto(GStrv) words = tool_split(list);

    *states = words ? 0 : ~0U;
    for (char **word = words; word && *word; word++) {
        unsigned named = 0;

        for (int i = 0; i < STANDING_COUNT; i++)
            if (g_ascii_strcasecmp(*word, node_states[i].brief) == 0 ||
                g_ascii_strncasecmp(*word, node_states[i].whole, strlen(*word)) == 0)
                named |= 1U << i;
        if (!named)
            return fail(error, ERR_USAGE, "Bad state string: \"%s\"", *word);
        *states |= named;
    }
    return true;
}

struct grouping {
    const char *letters;
    bool by_node;
    json_t *rows;
    GHashTable *by_key;  /* the rows */
    GHashTable *counted; /* a row's key with a node's address, since queues share nodes */
};

static char *key_of(const struct grouping *grouping, const json_t *row)
{
    GString *key = g_string_new(NULL);

    if (grouping->by_node)
        g_string_printf(key, "%s %p", json_get_text(row, "name"), (const void *)first_node(row));
    for (const struct column_kind *kind = kinds; kind->heading; kind++) {
        g_autofree char *value =
            strchr(grouping->letters, kind->letter) && !strchr(SUMS, kind->letter)
                ? column_value(kind, row)
                : NULL;

        g_string_append_printf(key, "\n%s", value ? value : "");
    }
    return g_string_free(key, FALSE);
}

/* `node` is NULL for a queue that has none to show. */
static void place(const struct grouping *grouping, json_t *queue, json_t *node)
{
    g_autoptr(json_t) row = json_copy(queue);

    json_object_set_new(row, "nodes", json_pack("[O*]", node));

    g_autofree char *key = key_of(grouping, row);
    const json_t *alike = g_hash_table_lookup(grouping->by_key, key);
    if (!g_hash_table_add(grouping->counted, g_strdup_printf("%s %p", key, (void *)node)))
        return;
    if (alike) {
        json_array_append(json_object_get(alike, "nodes"), node);
    } else {
        json_array_append(grouping->rows, row);
        g_hash_table_insert(grouping->by_key, g_steal_pointer(&key), row);
    }
}

static json_t *group(const json_t *queues, const struct invocation *in, const char *letters,
                     unsigned states)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) counted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const struct grouping grouping = {letters, in->by_node != NULL, json_array(), by_key, counted};
    json_t *queue, *node;
    size_t index, position;

    json_array_foreach (queues, index, queue) {
        bool shown = in->by_node;

        json_array_foreach (nodes_of(queue), position, node) {
            if (states & 1U << standing_of(node)) {
                place(&grouping, queue, node);
                shown = true;
            }
        }
        if (!shown)
            place(&grouping, queue, NULL);
    }
    return grouping.rows;
}

int sinfo_main(int argc, char **argv, GError **error)
{
    struct invocation in = {0};
    unsigned states;

    if (!parse(argc, argv, &in, error) || !parse_states(in.states, &states, error))
        return EXIT_FAILURE;

    owned(columns) columns = choose_columns(&in, error);
    owned(client) client = columns ? client_open(error) : NULL;
    g_autoptr(json_t) queues =
        client ? partitions_load(client, in.partitions, in.sites, error) : NULL;
    g_autoptr(json_t) rows = queues ? group(queues, &in, columns_letters(columns), states) : NULL;

    if (!rows || !columns_sort(kinds, in.sort ? in.sort : in.by_node ? "V,N" : "", rows, error))
        return EXIT_FAILURE;
    if (in.lengthy && !in.no_header)
        tool_print_date();
    columns_print(columns, rows, !in.no_header);
    return EXIT_SUCCESS;
}
