/* A TMPDIR of the attempt's own, beneath the site's, so that a script which tidies up takes nothing
 * from other jobs. */
#include "gateway/runner/runner.h"

#include <ftw.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OPEN_FOLDERS = 16 };

void scratch_make(struct scratch *scratch, bool spans_nodes)
{
    const char *site = getenv("TMPDIR");
    struct stat info;

    /* A site's TMPDIR that does not work is left for the job to meet, and then for the probe. */
    if (!site || *site != '/' || stat(site, &info) != 0 ||
        snprintf(scratch->own, sizeof scratch->own, "%s/grid-XXXXXX", site) >= PATH_MAX ||
        !mkdtemp(scratch->own))
        return;
    scratch->site = site;
    scratch->site_mode = info.st_mode & ALLPERMS;

    /* The other nodes would not have it. */
    if (!spans_nodes)
        setenv("TMPDIR", scratch->own, 1);
}

void scratch_mend_site(const struct scratch *scratch)
{
    if (scratch->site && mkdir(scratch->site, S_IRWXU) == 0)
        chmod(scratch->site, scratch->site_mode);
}

static int unlock(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)place;
    if ((kind == FTW_D || kind == FTW_DNR) && (info->st_mode & S_IRWXU) != S_IRWXU)
        chmod(path, S_IRWXU);
    return 0;
}

static int discard(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    remove(path);
    return 0;
}

void tree_remove(const char *path)
{
    nftw(path, unlock, OPEN_FOLDERS, FTW_PHYS | FTW_MOUNT);
    nftw(path, discard, OPEN_FOLDERS, FTW_PHYS | FTW_MOUNT | FTW_DEPTH);
}

void scratch_remove(const struct scratch *scratch)
{
    if (scratch->site && rmdir(scratch->own) != 0)
        tree_remove(scratch->own);
}
