/* Finding the storages on which a folder lies. */
#include "cli/storage.h"

#include "cli/client.h"
#include "cli/paths.h"
#include "common/storage.h"

GStrv storage_client_mounts(GError **error)
{
    owned(settings) settings = client_load_settings(error);
    GStrv mounts = settings ? storage_read_mounts(settings, error) : NULL;
    g_autofree char *machine = storage_machine_name();

    return mounts ? g_environ_setenv(mounts, machine, "/", true) : NULL;
}

bool storage_run_in(struct request *request, const char *folder, GError **error)
{
    g_autofree char *real = realpath(folder, NULL);

    if (!real)
        return fail_errno(error, _("cannot run in %s"), folder);

    g_auto(GStrv) mounts = storage_client_mounts(error);

    if (!mounts)
        return false;
    g_clear_pointer(&request->storage, g_strfreev);
    for (char **mount = mounts; *mount; mount++) {
        g_auto(GStrv) halves = g_strsplit(*mount, "=", 2);
        g_autofree char *root = realpath(halves[1], NULL);
        g_autofree char *below = root ? path_below(root, real) : NULL;

        if (below)
            request->storage = g_environ_setenv(request->storage, halves[0], below, true);
    }
    g_free(request->in_place);
    request->in_place = g_steal_pointer(&real);
    return true;
}
