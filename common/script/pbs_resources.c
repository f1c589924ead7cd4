/* A chunk counts as a node. A request's nodes are all alike, so each is made as the largest. */
#include "common/script/pbs_resources.h"

#include "common/units.h"

enum { MAX_PARTS = 1000 };

static bool read_size(const char *text, int64_t *bytes, GError **error)
{
    enum { WORD_BYTES = 8 };
    g_auto(GStrv) size = directive_groups("^([0-9]+)([kmgtp]?)(?:b|(w))?$", text);

    if (size)
        return directive_read_bytes(
            size[1], directive_unit(size[2], 1024) * (*size[3] ? WORD_BYTES : 1), bytes, error);
    error_set(error, ERR_INVALID_INPUT, _("\"%s\" is not a size as PBS writes it"), text);
    error_hint(error, _("Write a whole number with kb, mb, gb or tb, such as 1536mb."));
    return false;
}

/* Torque also takes days. */
static bool read_walltime(struct script *script, const char *text, GError **error)
{
    static const int units[] = {24 * 3600, 3600, 60, 1};
    g_auto(GStrv) time = directive_groups("^([0-9]+(:[0-9]+){0,3})(\\.[0-9]+)?$", text);
    size_t first = G_N_ELEMENTS(units) - 1;
    int64_t seconds;

    if (!time) {
        error_set(error, ERR_INVALID_INPUT, _("not a time as PBS writes it"));
        error_hint(error, _("Write seconds or H:MM:SS, such as 2:00:00."));
        return false;
    }
    for (const char *at = time[1]; *at; at++)
        first -= *at == ':';
    if (!directive_read_clock(time[1], units + first, &seconds, error))
        return false;
    directive_set_time(script, seconds);
    return true;
}

static bool read_gpus(const char *text, int *gpus, GError **error)
{
    *gpus = 0;
    return g_str_equal(text, "0") || directive_read_count(text, REQUEST_MAX_GPUS, gpus, error);
}

/* What is neither an amount of the job's nor its time. */
static bool read_other(struct reading *reading, const char *item, const char *name,
                       const char *value, GError **error)
{
    static const struct {
        const char *names;
        enum treatment treatment;
        const char *reason;
    } known[] = {
        {"arch|host|hostlist|vnode|vntype|opsys|partition|qos|nodeset|flags|other|aoe|eoe|"
         "job_priority",
         PASSED_OVER, why_home},
        {"advres", PASSED_OVER, why_reservations},
        {"cput|pcput|file|nice|vmem|signal|exclusive_process|exclusive_thread|shared|default|"
         "reseterr|accelerator",
         PASSED_OVER, why_tuning},
        {"min_walltime|soft_walltime|minwclimit", PASSED_OVER, why_full_time},
        {"prologue|epilogue", REFUSED, why_scripts},
        {"mpp(width|nppn|depth|mem)|size|tpn|nodect|trl", REFUSED,
         N_("state the size with select or nodes")},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        g_autofree char *pattern = g_strdup_printf("^(%s)$", known[i].names);

        if (directive_matches(pattern, name))
            return reading_say(reading, item, known[i].treatment, _(known[i].reason));
    }
    return reading_need(reading, name, value, error);
}

struct part {
    int count;
    int cpus;
    int ranks;
    int threads;
    int gpus;
    int64_t bytes;
};

static bool read_property(struct reading *reading, const char *item, bool is_chunk,
                          struct part *part, GError **error)
{
    g_auto(GStrv) halves = g_strsplit(item, "=", 2);
    const char *name = halves[0];

    if (!name || (is_chunk && !halves[1]))
        return fail(error, ERR_INVALID_INPUT, _("expected NAME=VALUE, not \"%s\""), item);

    const char *value = halves[1] ? halves[1] : "";
    if (g_str_equal(name, is_chunk ? "ncpus" : "ppn"))
        return directive_read_count(value, REQUEST_MAX_CPUS, &part->cpus, error);
    if (g_str_equal(name, is_chunk ? "ppn" : "ncpus") || (!is_chunk && g_str_equal(name, "mem")) ||
        g_str_equal(name, "walltime"))
        return fail(error, ERR_INVALID_INPUT, _("%s cannot stand in %s"), name,
                    is_chunk ? "select" : "nodes");
    if (halves[1] && directive_matches("^n?gpus$", name))
        return read_gpus(value, &part->gpus, error);
    if (g_str_equal(name, "mem"))
        return read_size(value, &part->bytes, error);
    if (g_str_equal(name, "mpiprocs"))
        return directive_read_count(value, REQUEST_MAX_NODES, &part->ranks, error);
    if (g_str_equal(name, "ompthreads"))
        return directive_read_count(value, REQUEST_MAX_CPUS, &part->threads, error);
    return read_other(reading, item, name, halves[1], error);
}

static bool add_part(struct pbs_nodes *nodes, const struct part *part, bool is_chunk,
                     GError **error)
{
    if (nodes->count + part->count > REQUEST_MAX_NODES)
        return fail(error, ERR_INVALID_INPUT, _("more than %d nodes"), REQUEST_MAX_NODES);
    if ((double)nodes->bytes + (double)part->bytes * part->count > (double)SIZE_MAX_MIB * MIB)
        return fail(error, ERR_INVALID_INPUT, _("the size is too large"));
    if (nodes->count == 0)
        nodes->threads = part->threads;
    nodes->count += part->count;
    nodes->cpus += (int64_t)part->cpus * part->count;
    nodes->gpus += (int64_t)part->gpus * part->count;
    nodes->bytes += part->bytes * part->count;
    nodes->most_cpus = MAX(nodes->most_cpus, part->cpus);
    nodes->most_ranks = MAX(nodes->most_ranks, is_chunk ? MAX(part->ranks, 1) : part->cpus);
    nodes->most_gpus = MAX(nodes->most_gpus, part->gpus);
    nodes->most_bytes = MAX(nodes->most_bytes, part->bytes);
    nodes->states_ranks |= part->ranks > 0;
    return true;
}

/* [COUNT:]NAME=VALUE:... for a chunk; COUNT or HOST, then :PROPERTY... for Torque's nodes. */
static bool read_part(struct reading *reading, const char *text, bool is_chunk,
                      struct pbs_nodes *nodes, GError **error)
{
    g_auto(GStrv) items = g_strsplit(text, ":", MAX_PARTS);
    struct part part = {.count = 1, .cpus = 1};
    char **item = items;

    if (!*item)
        return fail(error, ERR_INVALID_INPUT, _("a part of the list is empty"));
    if (!is_chunk && directive_matches("^[a-z][\\w.-]*$", *item))
        reading_say(reading, *item++, PASSED_OVER, _(why_home));
    else if (!strchr(*item, '=') &&
             !directive_read_count(*item++, REQUEST_MAX_NODES, &part.count, error))
        return false;
    for (; *item; item++)
        if (!read_property(reading, *item, is_chunk, &part, error))
            return false;
    return add_part(nodes, &part, is_chunk, error);
}

static bool read_nodes(struct reading *reading, const char *value, bool is_chunk,
                       struct pbs_nodes *nodes, GError **error)
{
    g_auto(GStrv) halves = g_strsplit(value, "#", 2);
    g_auto(GStrv) parts = g_strsplit(halves[0], "+", MAX_PARTS);

    *nodes = (struct pbs_nodes){0};
    if (!*parts || (halves[1] && !directive_matches("^(excl|shared)$", halves[1])))
        return fail(error, ERR_INVALID_INPUT, _("only #excl or #shared can follow the nodes"));
    reading->script->spec->request.exclusive |= g_strcmp0(halves[1], "excl") == 0;
    for (char **part = parts; *part; part++)
        if (!read_part(reading, *part, is_chunk, nodes, error))
            return false;
    if (nodes->cpus != nodes->count * nodes->most_cpus ||
        nodes->gpus != nodes->count * nodes->most_gpus ||
        nodes->bytes / nodes->count != nodes->most_bytes)
        reading_say(reading, NULL, HONOURED,
                    _("a job's nodes are alike, so each gets as much as the largest"));
    return true;
}

static bool read_place(struct pbs_resources *resources, struct reading *reading, const char *value,
                       GError **error)
{
    g_auto(GStrv) words = g_strsplit(value, ":", MAX_PARTS);

    resources->packed = false;
    for (char **word = words; *word; word++) {
        if (directive_matches("^excl(host)?$", *word))
            reading->script->spec->request.exclusive = true;
        else if (directive_matches("^pack$", *word))
            resources->packed = true;
        else if (directive_matches("^(free|group=.+)$", *word))
            reading_say(reading, *word, PASSED_OVER, _("each chunk gets a node of its own"));
        else if (!directive_matches("^(v?scatter|shared)$", *word))
            return fail(error, ERR_INVALID_INPUT, _("\"%s\" is no way to place chunks"), *word);
    }
    return true;
}

/* Moab's NAME:COUNT%NAME+COUNT. */
static bool read_licences(struct reading *reading, const char *value, GError **error)
{
    g_autofree char *list = g_strdelimit(g_strdelimit(g_strdup(value), "+", ':'), "%", ',');

    return request_add_licences(&reading->script->spec->request, list, error);
}

static bool read_features(struct reading *reading, const char *value, GError **error)
{
    g_auto(GStrv) names = g_strsplit(value, ":", MAX_PARTS);

    for (char **name = names; *name; name++)
        if (!reading_need(reading, *name, NULL, error))
            return false;
    return true;
}

static bool read_valued(struct pbs_resources *resources, struct reading *reading, const char *item,
                        const char *name, const char *value, GError **error)
{
    const struct {
        const char *name;
        int *count;
        int64_t *bytes;
    } amounts[] = {
        {"ncpus", &resources->cpus},
        {"mpiprocs", &resources->ranks},
        {"procs", &resources->procs},
        {"mem", NULL, &resources->bytes},
        {"pmem", NULL, &resources->cpu_bytes},
        {"vmem", NULL, &resources->virtual_bytes},
        {"pvmem", NULL, &resources->virtual_cpu_bytes},
    };

    if (directive_matches("^(ncpus|mpiprocs|procs|v?mem|n?gpus|nodes)$", name)) {
        g_free(resources->of_whole_job);
        resources->of_whole_job = g_strdup_printf(_("line %d: -l %s"), reading->line, item);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(amounts); i++) {
        if (!g_str_equal(name, amounts[i].name))
            continue;
        if (amounts[i].count)
            return directive_read_count(value, REQUEST_MAX_CPUS, amounts[i].count, error);
        if (g_str_has_suffix(name, "vmem"))
            reading_say(reading, item, HONOURED,
                        _("it is the job's memory, if no other is stated"));
        else if (directive_matches("^[0-9]{1,6}$", value))
            reading_say(reading, item, HONOURED, _("a size without a unit is in bytes"));
        return read_size(value, amounts[i].bytes, error);
    }
    if (g_str_equal(name, "select") || g_str_equal(name, "nodes"))
        return read_nodes(reading, value, *name == 's',
                          *name == 's' ? &resources->select : &resources->nodes, error);
    if (directive_matches("^(max_)?walltime$", name))
        return read_walltime(reading->script, value, error);
    if (directive_matches("^n?gpus$", name))
        return read_gpus(value, &resources->gpus, error);
    if (g_str_equal(name, "place"))
        return read_place(resources, reading, value, error);
    if (directive_matches("^(software|gres)$", name))
        return read_licences(reading, value, error);
    if (g_str_equal(name, "feature"))
        return read_features(reading, value, error);
    if (g_str_equal(name, "ppn"))
        return fail(error, ERR_INVALID_INPUT, _("ppn belongs to nodes, as in nodes=1:ppn=%s"),
                    value);
    if (!g_str_equal(name, "naccesspolicy"))
        return read_other(reading, item, name, value, error);
    return directive_matches("^single(job|task)$", value)
               ? flag_exclusive(reading, NULL, error)
               : reading_say(reading, item, PASSED_OVER, _(why_layout));
}

bool pbs_resources_read(struct pbs_resources *resources, struct reading *reading, const char *list,
                        GError **error)
{
    g_auto(GStrv) items = flag_items(list);

    if (g_strv_length(items) > MAX_PARTS)
        return fail(error, ERR_TOO_LARGE, _("more than %d resources"), MAX_PARTS);
    for (char **item = items; *item; item++) {
        g_auto(GStrv) halves = directive_groups("^([a-z][\\w-]*)=(.+)$", *item);

        /* Some sites have this switch for starting in the submit folder, as every job does. */
        if (g_str_equal(*item, "wd"))
            continue;
        if (!halves)
            return fail(error, ERR_INVALID_INPUT, _("expected NAME=VALUE, not \"%s\""), *item);

        g_autofree char *name = g_ascii_strdown(halves[1], -1);
        if (!read_valued(resources, reading, *item, name, halves[2], error))
            return false;
    }
    return true;
}

/* The nodes that the resources of the whole job stand for, beside or without Torque's `nodes`. */
static struct pbs_nodes nodes_of_job(const struct pbs_resources *resources)
{
    struct pbs_nodes nodes = resources->nodes;
    const int64_t count = MAX(nodes.count, 1);

    nodes.cpus = MAX(MAX(nodes.cpus, resources->cpus), MAX(resources->procs, 1));
    nodes.gpus = MAX(nodes.gpus, resources->gpus);
    nodes.most_cpus = saturate(MAX(nodes.most_cpus, divide_up(nodes.cpus, count)));
    nodes.most_gpus = saturate(MAX(nodes.most_gpus, divide_up(nodes.gpus, count)));
    nodes.most_ranks = resources->ranks                  ? resources->ranks
                       : nodes.count || resources->procs ? nodes.most_cpus
                                                         : 1;
    nodes.bytes = resources->bytes;
    nodes.most_bytes = divide_up(nodes.bytes, count);
    return nodes;
}

static struct pbs_nodes pack(struct pbs_nodes nodes)
{
    nodes.most_ranks = saturate(nodes.most_ranks * nodes.count);
    nodes.most_cpus = saturate(nodes.cpus);
    nodes.most_gpus = saturate(nodes.gpus);
    nodes.most_bytes = nodes.bytes;
    nodes.count = 1;
    return nodes;
}

/* A rank is a task if the ranks share a node's CPUs evenly. Otherwise each CPU is one. */
static void settle_tasks(const struct pbs_nodes *nodes, bool loose, struct spec *spec)
{
    struct request *request = &spec->request;
    const bool even = nodes->most_cpus % nodes->most_ranks == 0;
    const int tasks = even ? nodes->most_ranks : nodes->most_cpus;

    request->nodes = nodes->count || loose ? (int)nodes->count : tasks > 1;
    request->tasks = saturate(tasks * MAX(nodes->count, 1));
    request->tasks_per_node = request->nodes ? tasks : 0;
    request->cpus_per_task = nodes->most_cpus / tasks;
    request->gpus = nodes->most_gpus;
    spec->ranks_per_node = even ? 0 : nodes->most_ranks;
}

static void settle_memory(const struct pbs_resources *resources, const struct pbs_nodes *nodes,
                          bool loose, struct script *script)
{
    struct request *request = &script->spec->request;
    const bool stated = nodes->bytes || resources->cpu_bytes;
    const int64_t each_cpu = stated ? resources->cpu_bytes : resources->virtual_cpu_bytes;
    const int64_t whole = stated ? nodes->bytes : resources->virtual_bytes;
    const int64_t of_cpus =
        (int64_t)MIN((double)each_cpu * (double)nodes->cpus, (double)SIZE_MAX_MIB * MIB);

    request->memory_per = of_cpus > whole || (loose && whole) ? MEMORY_PER_CPU : MEMORY_PER_NODE;
    if (request->memory_per == MEMORY_PER_CPU)
        request->memory_mib = divide_up(MAX(each_cpu, divide_up(whole, nodes->cpus)), MIB);
    else
        request->memory_mib =
            divide_up(MAX(nodes->most_bytes, divide_up(whole, MAX(nodes->count, 1))), MIB);
    script->totals.memory_mib = stated ? divide_up(MAX(whole, of_cpus), MIB) : 0;
}

bool pbs_resources_settle(const struct pbs_resources *resources, struct script *script,
                          GError **error)
{
    const bool selects = resources->select.count > 0;
    const bool loose = resources->procs && !resources->nodes.count;
    struct pbs_nodes nodes = selects ? resources->select : nodes_of_job(resources);

    if (selects && resources->of_whole_job) {
        error_set(error, ERR_INVALID_INPUT, _("%s: this cannot stand beside select"),
                  resources->of_whole_job);
        error_hint(error, _("State it for each chunk, as in select=2:ncpus=8:mem=12gb."));
        return false;
    }
    script->totals = (struct totals){nodes.count, nodes.cpus, .gpus = nodes.gpus};
    script->states_cpus = selects || nodes.count || resources->cpus || resources->procs;
    if (selects && (nodes.threads || nodes.states_ranks)) {
        g_autofree char *threads = g_strdup_printf(
            "%d", nodes.threads ? nodes.threads : MAX(nodes.most_cpus / nodes.most_ranks, 1));
        script->spec->env = g_environ_setenv(script->spec->env, "OMP_NUM_THREADS", threads, false);
    }
    if (selects && resources->packed)
        nodes = pack(nodes);
    settle_tasks(&nodes, loose, script->spec);
    settle_memory(resources, &nodes, loose, script);
    return true;
}
