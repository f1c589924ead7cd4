/* The job's processes. The runner is a subreaper, so they all descend from it, whatever sessions
 * they make and however their parents die. */
#include "gateway/runner/runner.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, counted as in proc(5). */
enum { FIELD_NAME = 2, FIELD_PARENT = 4, FIELD_CAUGHT = 34 };

struct process {
    pid_t pid;
    pid_t parent;
    unsigned long long caught; /* bit N-1: it has a handler for signal N */
};

struct processes {
    struct process *items;
    size_t count;
};

static bool read_process(int proc, const char *pid, struct process *process)
{
    char path[NAME_MAX + sizeof "/stat"];
    char text[2048] = "";

    *process = (struct process){.pid = (pid_t)strtol(pid, NULL, 10)};
    snprintf(path, sizeof path, "%s/stat", pid);
    int fd = process->pid > 0 ? openat(proc, path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);

    /* The name may hold spaces and brackets, so count from its end. */
    const char *at = size > 0 ? strrchr(text, ')') : NULL;
    for (int field = FIELD_NAME; at; field++, at = strchr(at + 1, ' ')) {
        if (field == FIELD_PARENT)
            process->parent = (pid_t)strtol(at, NULL, 10);
        if (field == FIELD_CAUGHT) {
            process->caught = strtoull(at, NULL, 10);
            return true;
        }
    }
    return false;
}

static struct processes read_processes(void)
{
    struct processes all = {0};
    size_t room = 0;
    DIR *proc = opendir("/proc");

    if (!proc)
        return all;
    for (const struct dirent *entry; (entry = readdir(proc));) {
        if (all.count == room) {
            room = room * 2 + 256;
            struct process *grown = reallocarray(all.items, room, sizeof *grown);
            if (!grown)
                break;
            all.items = grown;
        }
        all.count += read_process(dirfd(proc), entry->d_name, &all.items[all.count]);
    }
    closedir(proc);
    return all;
}

/* Walks down from the runner, parents first, and returns how many processes it signalled. */
static size_t walk(int signal, bool handlers_only)
{
    struct processes all = read_processes();
    pid_t *parents = calloc(all.count + 1, sizeof *parents);
    size_t known = 0;
    size_t signalled = 0;

    if (parents)
        parents[known++] = getpid();
    for (size_t next = 0; next < known; next++) {
        for (size_t i = 0; i < all.count; i++) {
            struct process *process = &all.items[i];
            if (process->parent != parents[next])
                continue;
            process->parent = -1;
            bool handles = process->caught >> (signal - 1) & 1;
            if (!handlers_only || handles)
                signalled += kill(process->pid, signal) == 0;
            if (!handlers_only || !handles)
                parents[known++] = process->pid;
        }
    }
    free(parents);
    free(all.items);
    return signalled;
}

bool descendants_include(pid_t pid)
{
    int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct process process = {.parent = pid};
    char name[sizeof "-2147483648"];

    if (proc < 0)
        return false;
    do
        snprintf(name, sizeof name, "%d", (int)process.parent);
    while (read_process(proc, name, &process) && process.parent != getpid());
    close(proc);
    return process.parent == getpid();
}

void descendants_signal(int signal)
{
    walk(signal, false);
}

void descendants_stop(void)
{
    size_t before = 0;

    for (size_t count; (count = walk(SIGSTOP, false)) != before;)
        before = count;
}

void descendants_deliver(pid_t script, int signal)
{
    if (signal == SIGKILL || signal == SIGSTOP || signal == SIGTSTP || signal == SIGCONT)
        walk(signal, false);
    else if (walk(signal, true) == 0 && script > 0)
        kill(script, signal);
}
