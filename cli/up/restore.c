/* The backup reaches the centre's account as a descriptor, since that may not read its path. */
#include "cli/up/restore.h"

#include "cli/up/part.h"
#include "cli/up/postgres.h"
#include "common/command.h"

#include <fcntl.h>

int restore_open(const char *path, GError **error)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        error_set_errno(error, _("could not read the backup \"%s\""), path);
    return fd;
}

bool restore_check_down(const struct layout *layout, GError **error)
{
    g_auto(GStrv) names = parts_thaw(layout);
    g_autofree char *down = layout_down_command(layout);

    for (char **name = names; *name; name++) {
        owned(part) part = part_new(layout, *name);

        if (part_is_running(part)) {
            error_set(error, ERR_WRONG_STATE, _("cannot restore a federation that is running"));
            error_hint(error, _("Stop it first: %s"), down);
            return false;
        }
    }
    return true;
}

/* The backup may be of a federation that had another port. */
static bool fill(const struct layout *layout, const struct plan *plan, int backup, GError **error)
{
    g_autofree char *database = postgres_url(layout);
    g_autofree char *url = plan_url(plan, PAIR_FIRST);
    const char *const restore[] = {layout->metasched, "restore", "-", "--config=centre.conf",
                                   "--database",      database,  NULL};
    const char *const move[] = {layout->metasched, "url", "--config=centre.conf",
                                "--force",         url,   NULL};

    print_note(_("Restoring the backup"));
    return launch_run(&(struct launch){&layout->centre, layout->centre_dir, NULL, restore, backup},
                      NULL, error) &&
           launch_run(&(struct launch){&layout->centre, layout->centre_dir, NULL, move}, NULL,
                      error);
}

bool restore_database(const struct layout *layout, const struct plan *plan, int backup,
                      GError **error)
{
    g_autofree char *kept = NULL;

    if (!postgres_set_aside(layout, &kept, error))
        return false;
    if (postgres_start(layout, error) && fill(layout, plan, backup, error)) {
        if (kept)
            print_note(_("The earlier database is kept in %s."), kept);
        return true;
    }
    if (postgres_put_back(layout, kept, NULL))
        error_hint(error, _("Nothing was restored, and any earlier database is as it was."));
    else if (kept)
        error_hint(error, _("The earlier database is now in %s."), kept);
    return false;
}
