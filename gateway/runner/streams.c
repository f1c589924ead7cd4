/* The script's three streams. A job in place writes straight to the files that it named, as under
 * Slurm, and the runner copies what they gain to the spool. In the spool each has a limit. */
#include "gateway/runner/runner.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK_BYTES = 64 * 1024, ROUND_BYTES = 16 << 20 };

static char *full_path(const struct run *run, const char *name)
{
    const char *folder = record_get(&run->job, "folder");
    char *path = *name == '/' ? format("%s", name) : format("%s/%s", folder, name);

    for (const char *mark; (mark = strstr(path, NODE_MARK));) {
        char *filled =
            format("%.*s%s%s", (int)(mark - path), path, run->hosts.items[0].name, mark + 1);
        free(path);
        path = filled;
    }
    return path;
}

static void make_parents(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, ACCESSPERMS);
        *slash = '/';
    }
}

/* Does not wait for the reader of a pipe, since the time limit is not yet watched. */
static int open_named(const struct run *run, char *path)
{
    const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK | O_NOCTTY |
                      (record_get(&run->job, "append") ? 0 : O_TRUNC);
    int fd = open(path, flags, DEFFILEMODE);

    if (fd < 0 && errno == ENOENT) {
        make_parents(path);
        fd = open(path, flags, DEFFILEMODE);
    }
    if (fd >= 0)
        fcntl(fd, F_SETFL, O_APPEND);
    return fd;
}

static bool same_file(int a, int b)
{
    struct stat first, second;

    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static void divert(struct run *run, struct streams *streams, int stream, const char *name)
{
    char *path = full_path(run, name);
    int fd = open_named(run, path);
    struct stat info;

    if (fd < 0) {
        streams->cause = errno;
        streams->refused = path;
        return;
    }
    bool merged = stream == STDERR_FILENO && same_file(fd, streams->fds[STDOUT_FILENO]);
    int from = !merged && fstat(fd, &info) == 0 && S_ISREG(info.st_mode)
                   ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                   : -1;
    if (from >= 0)
        run->mirrors[stream - 1] = (struct mirror){true, .from = from, .done = info.st_size};
    close(streams->fds[stream]);
    streams->fds[stream] = fd;
    free(path);
}

bool streams_open(struct run *run, struct streams *streams)
{
    static const char *const names[] = {NULL, SPOOL_STDOUT, SPOOL_STDERR};
    const int append = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW;
    const char *folder = record_get(&run->job, "folder");

    for (int i = 0; i < 3; i++) {
        streams->fds[i] = names[i] ? openat(run->folder, names[i], append, 0600)
                                   : open("/dev/null", O_RDONLY | O_CLOEXEC);
        if (streams->fds[i] < 0 ||
            (names[i] && (run->spooled[i - 1] = fcntl(streams->fds[i], F_DUPFD_CLOEXEC, 0)) < 0))
            return false;
    }
    /* A folder that is not there is not made: it fails the job when the script enters it. */
    for (int i = 1; i < 3 && !streams->refused && folder && access(folder, X_OK) == 0; i++) {
        const char *name = record_get(&run->job, names[i]);
        if (name)
            divert(run, streams, i, name);
    }
    return true;
}

/* Up to a size that is fixed now, since other jobs may go on writing there. */
static void copy_news(struct mirror *mirror, int to, off_t room, off_t most)
{
    static char block[BLOCK_BYTES];
    struct stat info;

    if (fstat(mirror->from, &info) != 0)
        return;
    if (info.st_size < mirror->done)
        mirror->done = 0; /* the script has emptied it */
    mirror->cut |= info.st_size - mirror->done > room;
    for (off_t left = MIN(MIN(info.st_size - mirror->done, room), most); left > 0;) {
        ssize_t size = pread(mirror->from, block, MIN(left, BLOCK_BYTES), mirror->done);
        if (size <= 0 || (size = write(to, block, size)) <= 0)
            return;
        mirror->done += size;
        left -= size;
    }
}

static void tend(struct run *run, off_t most)
{
    const off_t limit = record_number(&run->job, "max_output", INT64_MAX);
    struct stat info;

    for (int i = 0; i < 2; i++) {
        if (fstat(run->spooled[i], &info) != 0)
            continue;
        if (run->mirrors[i].active)
            copy_news(&run->mirrors[i], run->spooled[i], limit - info.st_size, most);
        else if (info.st_size > limit && ftruncate(run->spooled[i], limit) == 0)
            run->flooded = true;
    }
}

void streams_tend(struct run *run)
{
    tend(run, ROUND_BYTES);
}

void streams_close(struct run *run)
{
    tend(run, INT64_MAX);
    if ((run->mirrors[0].cut || run->mirrors[1].cut) && !*run->message)
        snprintf(
            run->message, sizeof run->message,
            MESSAGE("only the first part of its output was stored; its own files have all of it"));

    /* NFS shows a file to other machines only once it is closed. */
    for (int i = 0; i < 2; i++)
        close(run->spooled[i]);
}
