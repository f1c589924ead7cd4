/* The commands that a job finds on its PATH: links to the runner, in the attempt's folder. */
#include "gateway/runner/runner.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool command_install(const struct run *run, const char *name)
{
    char self[PATH_MAX] = "";
    char link[sizeof SPOOL_BIN "/" + NAME_MAX];

    snprintf(link, sizeof link, SPOOL_BIN "/%s", name);
    return readlink("/proc/self/exe", self, sizeof self - 1) >= 0 &&
           (mkdirat(run->folder, SPOOL_BIN, S_IRWXU) == 0 || errno == EEXIST) &&
           (symlinkat(self, run->folder, link) == 0 || errno == EEXIST);
}

bool command_find_job(struct run *run, const char *link)
{
    size_t size = 0;

    run->path = dirname(dirname(format("%s", link)));
    run->folder = open(run->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    char *job = file_read(run->folder, SPOOL_JOB, SPOOL_MAX_JOB, &size);
    return job && record_parse(job, size, &run->job);
}
