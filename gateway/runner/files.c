/* Whole files in the attempt's folder, which the job can tamper with. */
#include "gateway/runner/runner.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CAREFUL = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK };

static char *read_open_file(int fd, size_t limit, size_t *size)
{
    struct stat info;

    if (fstat(fd, &info) != 0)
        return NULL;
    if (!S_ISREG(info.st_mode) || (size_t)info.st_size > limit) {
        errno = EFBIG;
        return NULL;
    }
    char *text = calloc(info.st_size + 1, 1);
    for (*size = 0; text && *size < (size_t)info.st_size;) {
        ssize_t got = read(fd, text + *size, info.st_size - *size);
        if (got <= 0)
            break;
        *size += got;
    }
    return text;
}

char *file_read(int folder, const char *name, size_t limit, size_t *size)
{
    int fd = openat(folder, name, O_RDONLY | CAREFUL);

    if (fd < 0)
        return NULL;
    char *text = read_open_file(fd, limit, size);
    close(fd);
    return text;
}

bool file_write(int folder, const char *name, const char *text, size_t size)
{
    int fd = openat(folder, name, O_WRONLY | O_CREAT | CAREFUL, 0600);
    size_t done = 0;

    if (fd < 0)
        return false;
    while (done < size) {
        ssize_t written = write(fd, text + done, size - done);
        if (written <= 0)
            break;
        done += written;
    }
    bool whole = done == size && ftruncate(fd, (off_t)size) == 0;
    return close(fd) == 0 && whole;
}
