/* A step's plan is a record with all that a task needs, on whichever host it starts.
 *
 * `program`, `arg`...: the command. `folder`: where to run. `env`...: srun's environment, with the
 * step's variables. `restricted`: a task gets only Slurm's, MPI's and those in `only`....
 * `place`...: for each rank, its node, its number there, and the host. `label`: the width of ranks.
 * `input`, `output`, `error`: patterns. `input_rank`: the one that gets srun's stdin. */
#include "gateway/runner/srun/srun.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void put_taken(struct record_writer *writer, const char *key, char *value)
{
    record_put(writer, key, value);
    free(value);
}

static void set_all(const char *const *names, int value)
{
    for (; *names; names++)
        putenv(format("%s=%d", *names, value));
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static void put_places(struct record_writer *writer, const struct step *step)
{
    char *names = format("%s", "");
    int node = 0;

    for (int host = 0; host < step->run.hosts.count; host++) {
        const char *name = step->run.hosts.items[host].name;

        for (int local = 0; local < step->shares[host]; local++)
            put_taken(writer, "place", format("%d %d %s", node, local, name));
        if (step->shares[host]) {
            char *longer = format("%s%s%s", names, node++ ? "," : "", name);
            free(names);
            names = longer;
        }
    }
    setenv("SLURM_STEP_NODELIST", names, 1);
    free(names);
    set_all(NAMES("SLURM_NNODES", "SLURM_STEP_NUM_NODES"), node);
    set_all(NAMES("SLURM_NTASKS", "SLURM_NPROCS", "SLURM_STEP_NUM_TASKS"), step->tasks);
    set_all(NAMES("SLURM_STEP_ID", "SLURM_STEPID"), step->id);
    set_all(NAMES("SLURM_CPUS_PER_TASK"), step->cpus_per_task);
}

/* ALL, NONE, or a list of NAME and NAME=VALUE that may begin with ALL. */
static void put_variables(struct record_writer *writer, const char *export)
{
    char *items = format("%s", export ? export : "ALL");
    char *rest;
    bool all = false;

    for (char **variable = environ; *variable; variable++)
        record_put(writer, "env", *variable);
    for (char *item = strtok_r(items, ",", &rest); item; item = strtok_r(NULL, ",", &rest)) {
        all |= strcasecmp(item, "ALL") == 0;
        record_put(writer, "env", strchr(item, '=') ? item : NULL);
        put_taken(writer, "only", format("%.*s=", (int)strcspn(item, "="), item));
    }
    record_put(writer, "restricted", all ? NULL : "1");
    free(items);
}

/* As srun does, it also looks in the current folder. */
static char *find_command(const char *name)
{
    char *found = strchr(name, '/') ? NULL : program_find(name, getenv("PATH"));

    return found ? found : format("%s%s", strchr(name, '/') ? "" : "./", name);
}

/* Tasks add to their files, since several may share one. */
static void empty_files(const struct step *step)
{
    const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (step->options.append ? 0 : O_TRUNC);
    struct place place;

    if (!step->options.output && !step->options.error)
        return;
    for (int rank = 0; plan_place(&step->plan, rank, &place); rank++) {
        for (const char *const *key = NAMES("output", "error"); *key; key++) {
            char *name = plan_file_name(&step->plan, *key, &place);

            if (name && close(open(name, flags, DEFFILEMODE)) != 0)
                refuse("cannot write to %s", name);
            free(name);
        }
    }
}

static void write_plan(struct record_writer *writer, const struct step *step)
{
    const struct step_options *options = &step->options;
    const bool one_reader = options->input && !options->input[strspn(options->input, "0123456789")];

    record_begin(writer);
    put_places(writer, step);
    put_taken(writer, "program", find_command(options->command[0]));
    for (char **word = options->command; *word; word++)
        record_put(writer, "arg", *word);
    put_taken(writer, "folder", get_current_dir_name());
    if (options->label)
        record_put_number(writer, "label", snprintf(NULL, 0, "%d", step->tasks - 1));
    record_put(writer, one_reader ? "input_rank" : "input", options->input);
    record_put(writer, "output", options->output);
    record_put(writer, "error", options->error ? options->error : options->output);
    put_variables(writer, options->export);
    record_end(writer);
}

void plan_make(struct step *step)
{
    struct record_writer writer;

    if (step->options.folder && chdir(step->options.folder) != 0)
        refuse("cannot enter %s: %s", step->options.folder, strerror(errno));
    if (step->options.folder)
        putenv(format("PWD=%s", realpath(".", (char[PATH_MAX]){0})));
    write_plan(&writer, step);
    step->plan_text = format("%s", writer.text);
    if (!record_parse(writer.text, writer.size, &step->plan))
        abort();
    empty_files(step);
}

const char *plan_save(struct step *step)
{
    if (step->plan_file)
        return step->plan_file;
    step->plan_file =
        format("%s/" SPOOL_BIN "/step-%d-%d", step->run.path, step->id, (int)getpid());
    if (!file_write(AT_FDCWD, step->plan_file, step->plan_text, strlen(step->plan_text)))
        refuse("cannot write to the site's spool: %s", strerror(errno));
    return step->plan_file;
}

bool plan_place(const struct record *plan, int rank, struct place *place)
{
    const char *text = record_get(plan, "place");
    char *end;

    for (int i = 0; text && i < rank; i++)
        text = record_next(plan, "place", text);
    if (!text || rank < 0)
        return false;
    place->rank = rank;
    place->node = (int)strtol(text, &end, 10);
    place->local = (int)strtol(end, &end, 10);
    snprintf(place->host, sizeof place->host, "%s", end + (*end == ' '));
    return true;
}

static const char *variable_or(const char *name, const char *fallback)
{
    return getenv(name) ? getenv(name) : fallback;
}

static char *value_of(char letter, const struct place *place)
{
    const char *job = variable_or("GRID_JOB_ID", "0");

    switch (letter) {
    case 't':
        return format("%d", place->rank);
    case 'n':
        return format("%d", place->node);
    case 'N':
        return format("%s", place->host);
    case 's':
        return format("%s", variable_or("SLURM_STEP_ID", "0"));
    case 'j':
        return format("%s", job);
    case 'J':
        return format("%s.%s", job, variable_or("SLURM_STEP_ID", "0"));
    case 'A':
        return format("%.*s", (int)strcspn(job, "_"), job);
    case 'a':
        return format("%s", variable_or("GRID_ARRAY_INDEX", "4294967294"));
    case 'x':
        return format("%s", variable_or("SLURM_JOB_NAME", "job"));
    case 'u':
        return format("%s", variable_or("USER", "user"));
    case '%':
        return format("%%");
    default:
        return NULL;
    }
}

char *plan_file_name(const struct record *plan, const char *key, const struct place *place)
{
    enum { MAX_WIDTH = 10 };
    const char *at = record_get(plan, key);
    char *name = NULL;
    size_t size;
    FILE *out = at ? open_memstream(&name, &size) : NULL;

    for (; out && *at; at++) {
        const char *letter = at + 1 + strspn(at + 1, "0123456789");
        char *value = *at == '%' ? value_of(*letter, place) : NULL;

        if (!value) {
            putc(*at, out);
            continue;
        }
        long width = isdigit((unsigned char)*value) ? strtol(at + 1, NULL, 10) : 0;
        for (long length = (long)strlen(value); length < width && length < MAX_WIDTH; length++)
            putc('0', out);
        fputs(value, out);
        free(value);
        at = letter;
    }
    if (out)
        fclose(out);
    return name;
}
