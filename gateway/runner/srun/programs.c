/* Finding programs, and giving up. */
#include "gateway/runner/srun/srun.h"

#include "common/front_ends.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void refuse(const char *format, ...)
{
    char text[MESSAGE_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, "srun: error: %s\n", text);
    _exit(1);
}

bool program_contains(const char *file, const char *text, size_t size, size_t limit)
{
    int fd = open(file, O_RDONLY | O_CLOEXEC);
    struct stat info;

    if (fd < 0)
        return false;
    if (fstat(fd, &info) == 0 && (size_t)info.st_size < limit)
        limit = info.st_size;

    void *bytes = mmap(NULL, limit, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (bytes == MAP_FAILED)
        return false;

    bool found = memmem(bytes, limit, text, size);
    munmap(bytes, limit);
    return found;
}

/* The mark stands here without the NUL that would make this program look like a front end. */
static bool is_ours(const char *file)
{
    static const char mark[] = FRONT_END_MARK "?";

    return program_contains(file, mark, strlen(FRONT_END_MARK), SIZE_MAX);
}

static char *search(const char *name, const char *path, bool foreign)
{
    for (; path && *path; path += strcspn(path, ":"), path += *path == ':') {
        int length = (int)strcspn(path, ":");
        char *file = length ? format("%.*s/%s", length, path, name) : format("./%s", name);
        struct stat info;

        if (stat(file, &info) == 0 && S_ISREG(info.st_mode) && access(file, X_OK) == 0 &&
            !(foreign && is_ours(file)))
            return file;
        free(file);
    }
    return NULL;
}

char *program_find(const char *name, const char *path)
{
    return search(name, path, false);
}

char *program_of_site(const char *name)
{
    char *file = search(name, getenv(SITE_PATH), true);

    return file ? file : search(name, getenv("PATH"), true);
}
