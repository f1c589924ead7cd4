/* grid-checkpoint, by which a job says that its checkpoint files are whole. They are copied to a
 * draft, which gets its number only when all of it is on disk. So whenever job or node dies, every
 * numbered folder is whole, and the job may overwrite its own files as soon as this returns.
 * What the centre could not store is refused first, since it would displace a good one here. */
#include "gateway/runner/hooks.h"
#include "gateway/runner/runner.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define VARIABLE "GRID_CHECKPOINT"

enum { FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW, COPY_STEP = 1 << 30 };

struct copy {
    const struct record *job;
    int from; /* the job's folder */
    int to;   /* the draft, or -1 while the files are only measured */
    size_t files;
    size_t entries; /* with folders */
    int64_t bytes;
};

/* `cause` may be NULL for errno's. Returns false. */
static bool refuse(const char *what, const char *cause)
{
    fprintf(stderr, CHECKPOINT_COMMAND ": no checkpoint was made: %s: %s\n", what,
            cause ? cause : strerror(errno));
    return false;
}

static DIR *open_listing(int at, const char *path)
{
    int fd = openat(at, path, FOLDER_FLAGS);

    return fd < 0 ? NULL : fdopendir(fd);
}

int checkpoint_latest(const struct run *run)
{
    DIR *all = open_listing(run->folder, SPOOL_CHECKPOINTS);
    int latest = 0;

    if (!all)
        return 0;
    for (const struct dirent *entry; (entry = readdir(all));)
        if (checkpoint_number(entry->d_name) > latest)
            latest = checkpoint_number(entry->d_name);
    closedir(all);
    return latest;
}

bool checkpoint_install(const struct run *run)
{
    if (!record_get(&run->job, "checkpoint"))
        return true;
    putenv(format(VARIABLE "=%s/" SPOOL_BIN "/" CHECKPOINT_COMMAND, run->path));
    return command_install(run, CHECKPOINT_COMMAND);
}

static bool is_taken(const struct record *job, const char *path)
{
    for (const char *pattern = NULL; (pattern = record_next(job, "checkpoint", pattern));)
        if (fnmatch(pattern, path, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
            return true;
    return false;
}

/* Whether a pattern could match something below the folder. */
static bool is_on_the_way(const struct record *job, const char *path)
{
    bool found = false;

    for (const char *pattern = NULL; (pattern = record_next(job, "checkpoint", pattern));)
        for (const char *slash = pattern; !found && (slash = strchr(slash, '/')); slash++) {
            char *head = format("%.*s", (int)(slash - pattern), pattern);

            found = fnmatch(head, path, FNM_PATHNAME) == 0;
            free(head);
        }
    return found;
}

static bool pour(int from, int to, const char *path)
{
    struct stat before, after;
    ssize_t sent = 0;

    if (fstat(from, &before) != 0)
        return refuse(path, NULL);
    hook_pause("checkpoint-before-copy");
    for (off_t done = 0; done < before.st_size;)
        if ((sent = sendfile(to, from, &done, COPY_STEP)) <= 0)
            break;
    if (sent < 0 || fstat(from, &after) != 0 ||
        futimens(to, (struct timespec[]){before.st_atim, before.st_mtim}) != 0 || fsync(to) != 0)
        return refuse(path, NULL);
    return (after.st_size == before.st_size && after.st_mtim.tv_sec == before.st_mtim.tv_sec &&
            after.st_mtim.tv_nsec == before.st_mtim.tv_nsec) ||
           refuse(path, "it changed while it was being copied");
}

static bool copy_file(struct copy *copy, const char *path, mode_t mode)
{
    int from = openat(copy->from, path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

    if (from < 0)
        return refuse(path, NULL);
    int to = openat(copy->to, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                    S_IRUSR | S_IWUSR | (mode & S_IXUSR));
    bool copied = to >= 0 ? pour(from, to, path) : refuse(path, NULL);

    if (to >= 0)
        close(to);
    close(from);
    return copied;
}

static bool sync_folder(int at, const char *path)
{
    int fd = openat(at, path, FOLDER_FLAGS);

    if (fd < 0)
        return refuse(path, NULL);
    bool synced = fsync(fd) == 0 || errno == EINVAL || refuse(path, NULL);

    close(fd);
    return synced;
}

/* The runner has no library, and a node need not have a locale for mbstowcs(). */
static bool is_utf8(const char *text)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};

    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        const int more = (*at >= 0xc0) + (*at >= 0xe0) + (*at >= 0xf0);

        if (*at >= 0xf8 || (*at & 0xc0) == 0x80)
            return false;
        uint32_t code = *at++ & (0x7fU >> more);

        for (int i = 0; i < more; i++) {
            if ((*at & 0xc0) != 0x80)
                return false;
            code = code << 6 | (*at++ & 0x3f);
        }
        if (code < least[more] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
            return false;
    }
    return true;
}

static bool admit(struct copy *copy, const char *path, const struct stat *info)
{
    const int64_t size = S_ISREG(info->st_mode) ? info->st_size : 0;

    if (!is_utf8(path))
        return refuse(path, "its name is not UTF-8");
    if (strlen(path) > CHECKPOINT_MAX_PATH)
        return refuse(path, format("a path can have at most %d bytes", CHECKPOINT_MAX_PATH));
    if (++copy->entries > CHECKPOINT_MAX_ENTRIES)
        return refuse(path, format("a checkpoint can have at most %d files and folders",
                                   CHECKPOINT_MAX_ENTRIES));
    if (size > ((int64_t)CHECKPOINT_MAX_GIB << 30) - copy->bytes)
        return refuse(path, format("a checkpoint can have at most %d GiB", CHECKPOINT_MAX_GIB));
    copy->files += S_ISREG(info->st_mode);
    copy->bytes += size;
    return true;
}

static bool copy_folder(struct copy *copy, const char *folder);

/* The length of a path bounds the recursion. */
static bool copy_entry(struct copy *copy, const char *path)
{
    const bool taken = is_taken(copy->job, path), writing = copy->to >= 0;
    const size_t earlier = copy->entries;
    struct stat info;

    if (!taken && !is_on_the_way(copy->job, path))
        return true;
    if (fstatat(copy->from, path, &info, AT_SYMLINK_NOFOLLOW) != 0)
        return refuse(path, NULL);
    if (S_ISREG(info.st_mode))
        return !taken ||
               (admit(copy, path, &info) && (!writing || copy_file(copy, path, info.st_mode)));
    if (!S_ISDIR(info.st_mode))
        return (!taken && !S_ISLNK(info.st_mode)) || refuse(path, "it is a link or special file");
    if (writing && mkdirat(copy->to, path, S_IRWXU) != 0)
        return refuse(path, NULL);
    if (!copy_folder(copy, path))
        return false;
    if (taken || copy->entries > earlier)
        return admit(copy, path, &info);
    if (writing)
        unlinkat(copy->to, path, AT_REMOVEDIR);
    return true;
}

static bool copy_folder(struct copy *copy, const char *folder)
{
    const bool top = strcmp(folder, ".") == 0;
    DIR *listing = open_listing(copy->from, folder);
    bool copied = true;

    if (!listing)
        return refuse(folder, NULL);
    while (copied) {
        errno = 0;
        const struct dirent *entry = readdir(listing);

        if (!entry) {
            copied = errno == 0 || refuse(folder, NULL);
            break;
        }
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        char *path = top ? format("%s", entry->d_name) : format("%s/%s", folder, entry->d_name);

        copied = copy_entry(copy, path);
        free(path);
    }
    closedir(listing);
    return copied && (copy->to < 0 || sync_folder(copy->to, folder));
}

static bool fill_draft(const struct run *run, const char *draft)
{
    const char *folder = record_get(&run->job, "folder");
    struct copy copy = {&run->job, folder ? open(folder, FOLDER_FLAGS) : -1,
                        open(draft, FOLDER_FLAGS)};
    struct copy measure = {&run->job, copy.from, -1};
    bool filled = copy.from >= 0 && copy.to >= 0
                      ? copy_folder(&measure, ".") && copy_folder(&copy, ".")
                      : refuse("the job's folder", NULL);

    close(copy.from);
    close(copy.to);
    return filled && (copy.files > 0 || refuse("--checkpoint", "it matches no file"));
}

/* Returns 0 on failure. A rename does not replace a folder that has contents, so two that race get
 * different numbers. */
static int give_number(const struct run *run, const char *draft)
{
    for (int number = checkpoint_latest(run) + 1; number < CHECKPOINT_NUMBERS; number++) {
        char name[sizeof SPOOL_CHECKPOINTS "/-2147483648"];

        snprintf(name, sizeof name, SPOOL_CHECKPOINTS "/%d", number);
        if (renameat(AT_FDCWD, draft, run->folder, name) == 0)
            return number;
        if (errno != EEXIST && errno != ENOTEMPTY)
            break;
    }
    refuse("the spool", NULL);
    return 0;
}

/* Each loses its number before any of its files. The one that the gateway is storing stays, or a
 * job that makes them faster than they travel would never have one stored. */
static void remove_earlier(const struct run *run, int latest)
{
    size_t size;
    char *text = file_read(run->folder, SPOOL_CHECKPOINT_WANTED, SPOOL_MAX_RECORD, &size);
    const long wanted = text ? strtol(text, NULL, 10) : 0;
    DIR *all = open_listing(run->folder, SPOOL_CHECKPOINTS);

    free(text);
    if (!all)
        return;
    for (const struct dirent *entry; (entry = readdir(all));) {
        const int number = checkpoint_number(entry->d_name);

        if (number == 0 || number >= latest || number == wanted)
            continue;
        char *aside = format("%s/" SPOOL_CHECKPOINTS "/%d" SPOOL_GONE_SUFFIX, run->path, number);

        if (renameat(dirfd(all), entry->d_name, AT_FDCWD, aside) == 0)
            tree_remove(aside);
        free(aside);
    }
    closedir(all);
}

static bool make_checkpoint(const struct run *run)
{
    char *draft = format("%s/" SPOOL_CHECKPOINTS "/draft-XXXXXX", run->path);
    const bool made = mkdtemp(draft) || refuse("the spool", NULL);
    const int number = made && fill_draft(run, draft) ? give_number(run, draft) : 0;

    if (made && !number)
        tree_remove(draft);
    free(draft);
    if (!number || !sync_folder(run->folder, SPOOL_CHECKPOINTS))
        return false;
    remove_earlier(run, number);
    return true;
}

int checkpoint_main(int argc, char **argv)
{
    static struct run run;

    if (argc > 1) {
        fputs("usage: " CHECKPOINT_COMMAND "\n"
              "Keeps a copy of the job's --checkpoint files, which must be whole now.\n",
              stderr);
        return 2;
    }
    if (!command_find_job(&run, getenv(VARIABLE) ? getenv(VARIABLE) : argv[0]))
        return !refuse("cannot find the job that this runs in", "keep the variable " VARIABLE);
    umask(S_IRWXG | S_IRWXO);
    return make_checkpoint(&run) ? 0 : 1;
}
