/* Slurm reserves either whole nodes, or a number of cores on each node. For a few seconds after it
 * has made the second kind, it lists only their sum. */
#include "adapters/slurm_holding.h"

#include "adapters/batch_output.h"
#include "common/hostlist.h"

enum { SHAPE_NODE, SHAPE_CPUS, SHAPE_SOCKETS, SHAPE_CORES, SHAPE_COLUMNS };
const char *const holding_node_columns[] = {"NodeList", "CPUs", "Sockets", "Cores", NULL};

void holding_clear(struct holding *holding)
{
    json_decref(holding->cores);
    g_free(holding->users);
    g_free(holding->flags);
    *holding = (struct holding){0};
}

static char *find_line(const char *listing, const char *name)
{
    g_autofree char *opening = g_strconcat("ReservationName=", name, " StartTime=", NULL);

    for (const char *at = listing; (at = strstr(at, opening)); at++)
        if (at == listing || at[-1] == '\n')
            return g_strndup(at, strcspn(at, "\n"));
    return NULL;
}

static int64_t listed_cores(const char *line, const char *node)
{
    g_autofree char *opening = g_strconcat(" NodeName=", node, " CoreIDs=", NULL);
    const char *ids = strstr(line, opening);

    if (!ids)
        return CORES_UNLISTED;
    ids += strlen(opening);
    g_autofree char *ranges = g_strdup_printf("core[%.*s]", (int)strcspn(ids, " "), ids);
    g_autoptr(GPtrArray) cores = hostlist_expand(ranges);
    return cores->len ? (int64_t)cores->len : CORES_UNLISTED;
}

struct holding holding_read(const char *listing, const char *name)
{
    g_autofree char *line = find_line(listing, name);

    if (!line)
        return (struct holding){0};
    g_autofree char *list = batch_find(" Nodes=([^( ]\\S*)", line);
    g_autoptr(GPtrArray) nodes = hostlist_expand(list ? list : "");
    struct holding holding = {
        .cores = json_object(),
        .core_count = batch_find_number(" CoreCnt=(\\d+)", line),
        .start_s = batch_find_number(" StartTime=(\\d+) ", line),
        .end_s = batch_find_number(" EndTime=(\\d+) ", line),
        .users = batch_find("(?| Users=(\\S*)|()$)", line),
        .flags = batch_find("(?| Flags=(\\S*)|()$)", line),
    };

    /* Slurm puts a reservation of cores into a partition, and Gridspan no other. */
    bool whole = strstr(line, " PartitionName=(null)") != NULL;
    for (unsigned i = 0; i < nodes->len; i++) {
        int64_t cores = whole             ? CORES_ALL
                        : nodes->len == 1 ? holding.core_count
                                          : listed_cores(line, nodes->pdata[i]);
        json_object_set_new(holding.cores, nodes->pdata[i], json_integer(cores));
    }
    return holding;
}

struct measuring {
    json_t *cpus; /* that are asked of each node which is yet to be seen */
    struct holding *holding;
    bool partial;
};

/* A node has a row for each of its partitions. Its CPUs may be threads. */
static bool measure_node(char *const *fields, void *context)
{
    struct measuring *measuring = context;
    const char *name = fields[SHAPE_NODE];
    int64_t cpus;
    int64_t sockets;
    int64_t cores;

    if (!json_object_get(measuring->cpus, name))
        return true;
    if (!batch_number(fields[SHAPE_CPUS], &cpus) ||
        !batch_number(fields[SHAPE_SOCKETS], &sockets) ||
        !batch_number(fields[SHAPE_CORES], &cores) || cores > REQUEST_MAX_CPUS ||
        sockets > REQUEST_MAX_CPUS || sockets * cores == 0)
        return false;
    cores *= sockets;
    int64_t threads = MAX(cpus / cores, 1);
    int64_t needed = MAX((json_get_int(measuring->cpus, name) + threads - 1) / threads, 1);
    measuring->partial |= needed != cores;
    measuring->holding->core_count += needed;
    json_object_set_new(measuring->holding->cores, name, json_integer(needed));
    json_object_del(measuring->cpus, name);
    return true;
}

bool holding_measure(char *text, const char *separator, const GArray *booked,
                     struct holding *holding, GError **error)
{
    g_autoptr(json_t) cpus = json_object();
    struct measuring measuring = {cpus, holding};
    const char *name;
    json_t *cores;

    holding->cores = json_object();
    for (unsigned i = 0; i < booked->len; i++) {
        const struct booked_node *node = &g_array_index(booked, struct booked_node, i);
        json_object_set_new(cpus, node->name,
                            json_integer(json_get_int(cpus, node->name) + node->amount.cpus));
    }
    if (!batch_read_rows(text, separator, SHAPE_COLUMNS, measure_node, &measuring, error))
        return false;
    if (json_object_size(cpus) > 0)
        return fail(error, ERR_NOT_FOUND, _("Slurm has no node \"%s\""),
                    json_object_iter_key(json_object_iter(cpus)));
    json_object_foreach (measuring.partial ? NULL : holding->cores, name, cores)
        json_integer_set(cores, CORES_ALL);
    return true;
}

static bool has_count(const struct holding *holding, int64_t count)
{
    const char *name;
    const json_t *cores;

    json_object_foreach (holding->cores, name, cores)
        if (json_integer_value(cores) == count)
            return true;
    return false;
}

bool holding_is_whole(const struct holding *holding)
{
    return has_count(holding, CORES_ALL);
}

bool holding_is_listed(const struct holding *holding)
{
    return !has_count(holding, CORES_UNLISTED);
}

bool holding_same_cores(const struct holding *a, const struct holding *b)
{
    const char *name;
    const json_t *cores;

    if (holding_is_listed(a) && holding_is_listed(b))
        return json_equal(a->cores, b->cores);
    json_object_foreach (a->cores, name, cores)
        if (!json_object_get(b->cores, name))
            return false;
    return json_object_size(a->cores) == json_object_size(b->cores) &&
           a->core_count == b->core_count;
}

bool holding_meets(const struct holding *holding, const char *nodes)
{
    g_autoptr(GPtrArray) names = hostlist_expand(nodes ? nodes : "");

    for (unsigned i = 0; i < names->len; i++)
        if (json_object_get(holding->cores, names->pdata[i]))
            return true;
    return false;
}

char *holding_nodes(const struct holding *holding)
{
    GString *list = g_string_new(NULL);
    const char *name;
    const json_t *cores;

    json_object_foreach (holding->cores, name, cores)
        g_string_append_printf(list, "%s%s", list->len ? "," : "", name);
    return g_string_free(list, FALSE);
}

char *holding_core_counts(const struct holding *holding)
{
    GString *list = g_string_new(NULL);
    const char *name;
    const json_t *cores;

    json_object_foreach (holding->cores, name, cores)
        g_string_append_printf(list, "%s%" JSON_INTEGER_FORMAT, list->len ? "," : "",
                               json_integer_value(cores));
    return g_string_free(list, FALSE);
}
