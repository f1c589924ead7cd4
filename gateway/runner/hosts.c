/* How the job's tasks lie on its hosts, read in the site manager's terms and written in those of
 * the script's dialect. */
#include "gateway/runner/runner.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void add_to(struct hosts *hosts, const char *name, long amount)
{
    for (int i = 0; i < hosts->count; i++)
        if (strcmp(hosts->items[i].name, name) == 0)
            hosts->items[i].tasks += (int)amount;
}

/* Such as "4(x2),3", in the order of the hosts. */
static void read_slurm_counts(struct hosts *hosts, const char *text)
{
    for (int i = 0; text && i < hosts->count; text = strchr(text, ','), text += !!text) {
        char *end;
        long tasks = strtol(text, &end, 10);

        for (long times = strncmp(end, "(x", 2) == 0 ? strtol(end + 2, NULL, 10) : 1;
             times > 0 && i < hosts->count; times--)
            hosts->items[i++].tasks = (int)tasks;
    }
}

/* Reads "HOST AMOUNT" again and again, as `pattern` says. Closes the stream. */
static void read_amounts(struct hosts *hosts, FILE *stream, const char *pattern)
{
    char name[256];
    char amount[16];

    while (stream && fscanf(stream, pattern, name, amount) == 2)
        add_to(hosts, name, strtol(amount, NULL, 10));
    if (stream)
        fclose(stream);
}

/* The same for a host's name once for each task. */
static void read_names(struct hosts *hosts, FILE *stream)
{
    char name[256];

    while (stream && fscanf(stream, "%255s", name) == 1)
        add_to(hosts, name, 1);
    if (stream)
        fclose(stream);
}

static FILE *open_named_by(const char *variable)
{
    const char *path = getenv(variable);

    return path ? fopen(path, "re") : NULL;
}

/* Returns how much of what the manager counts is one task. */
static int ask_manager(struct hosts *hosts, const char *manager)
{
    char *slots = getenv("LSB_MCPU_HOSTS");

    if (strcmp(manager, "slurm") == 0) {
        read_slurm_counts(hosts, getenv("SLURM_TASKS_PER_NODE"));
        return 1;
    }
    if (strcmp(manager, "pbs") == 0) {
        read_names(hosts, open_named_by("PBS_NODEFILE"));
        return 1;
    }
    if (strcmp(manager, "sge") == 0)
        read_amounts(hosts, open_named_by("PE_HOSTFILE"), "%255s %15s%*[^\n]");
    else if (slots)
        read_amounts(hosts, fmemopen(slots, strlen(slots), "r"), "%255s %15s");
    return hosts->cpus_per_task;
}

/* Where the manager's figures do not add up, it was asked for equal nodes. */
static void spread(struct hosts *hosts, const struct record *job)
{
    const int tasks = (int)record_number(job, "tasks", 1);
    const char *manager = record_get(job, "manager");
    const int unit = hosts->count > 1 && manager ? ask_manager(hosts, manager) : 1;
    int sum = 0;

    for (int i = 0; i < hosts->count; i++)
        sum += hosts->items[i].tasks /= unit;
    for (int i = 0; sum != tasks && i < hosts->count; i++)
        hosts->items[i].tasks = tasks / hosts->count + (i < tasks % hosts->count);
}

typedef void writer(FILE *out, const struct run *run);

static int cpus_of(const struct run *run, int host)
{
    return run->hosts.items[host].tasks * run->hosts.cpus_per_task;
}

static void write_names(FILE *out, const struct run *run)
{
    for (int i = 0; i < run->hosts.count; i++)
        fprintf(out, "%s\n", run->hosts.items[i].name);
}

static void write_first(FILE *out, const struct run *run)
{
    fprintf(out, "%s\n", run->hosts.items[0].name);
}

static void write_count(FILE *out, const struct run *run)
{
    fprintf(out, "%d\n", run->hosts.count);
}

static void write_cpus_here(FILE *out, const struct run *run)
{
    fprintf(out, "%d\n", cpus_of(run, 0));
}

static void write_runs(FILE *out, const struct hosts *hosts, int factor)
{
    for (int i = 0, next = 0; i < hosts->count; i = next) {
        while (next < hosts->count && hosts->items[next].tasks == hosts->items[i].tasks)
            next++;
        fprintf(out, next - i > 1 ? "%d(x%d)\n" : "%d\n", hosts->items[i].tasks * factor, next - i);
    }
}

static void write_task_counts(FILE *out, const struct run *run)
{
    write_runs(out, &run->hosts, 1);
}

static void write_cpu_counts(FILE *out, const struct run *run)
{
    write_runs(out, &run->hosts, run->hosts.cpus_per_task);
}

static void write_shares(FILE *out, const struct run *run)
{
    for (int i = 0; i < run->hosts.count; i++)
        fprintf(out, "%s %d\n", run->hosts.items[i].name, run->hosts.items[i].tasks);
}

static void write_ranks(FILE *out, const struct run *run)
{
    const int64_t fixed = record_number(&run->job, "ranks_per_node", 0);

    for (int i = 0; i < run->hosts.count; i++)
        for (int64_t left = fixed ? fixed : run->hosts.items[i].tasks; left > 0; left--)
            fprintf(out, "%s\n", run->hosts.items[i].name);
}

static void write_slots(FILE *out, const struct run *run)
{
    for (int i = 0; i < run->hosts.count; i++)
        for (int left = cpus_of(run, i); left > 0; left--)
            fprintf(out, "%s\n", run->hosts.items[i].name);
}

static void write_slot_counts(FILE *out, const struct run *run)
{
    for (int i = 0; i < run->hosts.count; i++)
        fprintf(out, "%s %d\n", run->hosts.items[i].name, cpus_of(run, i));
}

static void write_queues(FILE *out, const struct run *run)
{
    for (int i = 0; i < run->hosts.count; i++)
        fprintf(out, "%1$s %2$d grid@%1$s UNDEFINED\n", run->hosts.items[i].name, cpus_of(run, i));
}

static char *render(const struct run *run, writer *write_lines, size_t *size)
{
    char *text = NULL;
    FILE *out = open_memstream(&text, size);

    if (!out)
        abort();
    write_lines(out, run);
    if (fclose(out) != 0)
        abort();
    return text;
}

static bool save(const struct run *run, const char *name, writer *write_lines)
{
    size_t size;
    char *text = render(run, write_lines, &size);
    bool saved = file_write(run->folder, name, text, size);

    free(text);
    return saved;
}

bool hosts_survey(struct run *run, char *const *names)
{
    static char own_name[HOST_NAME_MAX + 1];
    struct hosts *hosts = &run->hosts;

    for (hosts->count = 1; names[0] && names[hosts->count];)
        hosts->count++;
    hosts->items = calloc(hosts->count, sizeof *hosts->items);
    hosts->cpus_per_task = (int)record_number(&run->job, "cpus_per_task", 1);
    if (!hosts->items || hosts->cpus_per_task < 1 || gethostname(own_name, HOST_NAME_MAX) != 0)
        return false;
    for (int i = 0; i < hosts->count; i++)
        hosts->items[i].name = names[i] ? names[i] : own_name;
    spread(hosts, &run->job);
    return save(run, SPOOL_NODES, write_names) && save(run, SPOOL_SHARES, write_shares);
}

static const struct form {
    const char *key; /* of the description, whose values name the variables */
    writer *write_lines;
    char separator; /* for the lines; 0: they go in a file, which the variables name */
} forms[] = {
    {"host_count", write_count, ','},
    {"host_list", write_names, ','},
    {"first_host", write_first, ','},
    {"cpus_here", write_cpus_here, ','},
    {"task_counts", write_task_counts, ','},
    {"cpu_counts", write_cpu_counts, ','},
    {"slot_list", write_slots, ' '},
    {"slot_counts", write_slot_counts, ' '},
    {"rank_file", write_ranks},
    {"slot_file", write_slots},
    {"queue_file", write_queues},
};

static char *value_in(const struct run *run, const struct form *form)
{
    size_t size;

    if (!form->separator)
        return save(run, form->key, form->write_lines) ? format("%s/%s", run->path, form->key)
                                                       : NULL;
    char *text = render(run, form->write_lines, &size);
    text[size - (size > 0)] = '\0';
    for (char *end = text; (end = strchr(end, '\n'));)
        *end = form->separator;
    return text;
}

bool hosts_export(const struct run *run)
{
    enum {
        MAX_VALUE_BYTES = 100000
    }; /* with more, no program could start; LSF leaves it out too */

    for (const struct form *form = forms; form < forms + sizeof forms / sizeof *forms; form++) {
        const char *name = record_get(&run->job, form->key);
        char *value = name ? value_in(run, form) : NULL;

        if (name && !value)
            return false;
        for (; name && strlen(value) < MAX_VALUE_BYTES;
             name = record_next(&run->job, form->key, name))
            setenv(name, value, 1);
        free(value);
    }
    return true;
}
