/* Which of the job's hosts get a step's tasks. Steps that run side by side keep apart by a lock on
 * one byte for each CPU, which ends with the srun that holds it. */
#include "gateway/runner/srun/srun.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The file begins with the next step's id, whose lock is held while CPUs are taken. */
enum { FIRST_CPU = sizeof(int), RETRY_US = 50000 };

static int least(int a, int b)
{
    return a < b ? a : b;
}

static int cpus_of(const struct hosts *hosts, int host)
{
    return hosts->items[host].tasks * hosts->cpus_per_task;
}

static bool is_listed(const char *list, const char *name)
{
    for (; *list; list += strcspn(list, ","), list += *list == ',')
        if (strcspn(list, ",") == strlen(name) && strncmp(list, name, strlen(name)) == 0)
            return true;
    return false;
}

static bool is_eligible(const struct step *step, int host)
{
    const struct step_options *options = &step->options;
    const char *name = step->run.hosts.items[host].name;

    return host >= options->first_node &&
           (!options->node_list || is_listed(options->node_list, name)) &&
           !(options->excluded && is_listed(options->excluded, name));
}

/* Returns the job's CPUs. */
static int64_t settle_size(struct step *step)
{
    const struct step_options *options = &step->options;
    const struct hosts *hosts = &step->run.hosts;
    int64_t cpus = 0;
    int64_t tasks = 0;

    for (int host = 0, taken = 0; host < hosts->count; host++) {
        cpus += cpus_of(hosts, host);
        if (is_eligible(step, host) && (!options->nodes || taken++ < options->nodes))
            tasks += options->tasks_per_node ? options->tasks_per_node : hosts->items[host].tasks;
    }
    if (tasks == 0)
        refuse("none of the nodes that the step names is the job's");
    step->tasks = options->tasks ? options->tasks : tasks > INT32_MAX ? INT32_MAX : (int)tasks;
    step->cpus_per_task = options->cpus_per_task ? options->cpus_per_task
                          : (int64_t)step->tasks * hosts->cpus_per_task <= cpus
                              ? hosts->cpus_per_task
                              : 1;
    return cpus;
}

/* Turns each host's free CPUs into the tasks that it can take, and leaves those the step may use.
 */
static bool choose_hosts(const struct step *step, int *room)
{
    const struct step_options *options = &step->options;
    const int count = step->run.hosts.count;
    int usable = 0;

    for (int host = 0; host < count; host++) {
        room[host] = options->overcommit ? step->tasks : room[host] / step->cpus_per_task;
        if (options->tasks_per_node)
            room[host] = least(room[host], options->tasks_per_node);
        if (!is_eligible(step, host))
            room[host] = 0;
        usable += room[host] > 0;
    }

    const int wanted = least(options->nodes, step->tasks);
    for (; wanted && usable > wanted; usable--) {
        int smallest = -1;
        for (int host = 0; host < count; host++)
            if (room[host] && (smallest < 0 || room[host] <= room[smallest]))
                smallest = host;
        room[smallest] = 0;
    }
    return usable >= wanted;
}

/* Deals the tasks out in turn. Uses up `room`, which has each host's free CPUs. */
static bool fit(struct step *step, int *room)
{
    int left = step->tasks;

    memset(step->shares, 0, step->run.hosts.count * sizeof *step->shares);
    if (!choose_hosts(step, room))
        return false;
    for (int before = 0; left && left != before;) {
        before = left;
        for (int host = 0; left && host < step->run.hosts.count; host++) {
            if (step->shares[host] < room[host]) {
                step->shares[host]++;
                left--;
            }
        }
    }
    return left == 0;
}

static bool fit_in_job(struct step *step, int *room)
{
    for (int host = 0; host < step->run.hosts.count; host++)
        room[host] = cpus_of(&step->run.hosts, host);
    return fit(step, room);
}

/* Where the file system has no locks, every CPU looks free. */
static bool lock(int fd, int command, short type, off_t byte)
{
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};

    return fcntl(fd, command, &range) == 0 || (errno != EAGAIN && errno != EACCES);
}

/* Takes every free CPU, and gives back those that the step does not get. */
static bool take_cpus(struct step *step, int fd, int *room, bool *held)
{
    const struct hosts *hosts = &step->run.hosts;
    off_t cpu = 0;

    lock(fd, F_SETLKW, F_WRLCK, 0);
    for (int host = 0; host < hosts->count; host++) {
        room[host] = 0;
        for (int i = 0; i < cpus_of(hosts, host); i++, cpu++)
            room[host] += held[cpu] = lock(fd, F_SETLK, F_WRLCK, FIRST_CPU + cpu);
    }

    const bool fits = fit(step, room);
    cpu = 0;
    for (int host = 0; host < hosts->count; host++) {
        int64_t kept = fits ? (int64_t)step->shares[host] * step->cpus_per_task : 0;
        for (int i = 0; i < cpus_of(hosts, host); i++, cpu++)
            if (held[cpu] && kept-- <= 0)
                lock(fd, F_SETLK, F_UNLCK, FIRST_CPU + cpu);
    }
    lock(fd, F_SETLK, F_UNLCK, 0);
    return fits;
}

static int draw_id(int fd)
{
    int id = 0;

    lock(fd, F_SETLKW, F_WRLCK, 0);
    if (pread(fd, &id, sizeof id, 0) != sizeof id)
        id = 0;
    if (pwrite(fd, &(int){id + 1}, sizeof id, 0) != sizeof id)
        refuse("cannot write to the site's spool: %s", strerror(errno));
    lock(fd, F_SETLK, F_UNLCK, 0);
    return id;
}

void step_place(struct step *step)
{
    const struct hosts *hosts = &step->run.hosts;
    const int64_t cpus = settle_size(step);
    int *room = allocate(hosts->count, sizeof *room);
    bool *held = allocate(cpus, sizeof *held);
    const int fd = openat(step->run.folder, SPOOL_SRUN_LOCKS, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    step->shares = allocate(hosts->count, sizeof *step->shares);
    if (!fit_in_job(step, room))
        refuse("%d tasks of %d CPUs, laid out as asked, do not fit the job's %ld CPUs on %d nodes",
               step->tasks, step->cpus_per_task, (long)cpus, hosts->count);
    step->id = draw_id(fd);
    if (step->options.exclusive) {
        while (!take_cpus(step, fd, room, held))
            usleep(RETRY_US);
    } else if (hosts->count > 1 && (int64_t)step->tasks * step->cpus_per_task < cpus &&
               !take_cpus(step, fd, room, held)) {
        fit_in_job(step, room);
    }
    free(room);
    free(held);
}
