/* The gateway's private folder. */
#include "gateway/folder.h"

#include "common/settings.h"
#include "common/text.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER_STATUS "status.json"
#define FOLDER_STOCK "resources.last"

#define SERVICE_FOLDER "/var/lib/gridspan/gateway"

static bool owns_service_folder(void)
{
    struct stat info;

    return stat(SERVICE_FOLDER, &info) == 0 && info.st_uid == geteuid();
}

bool folder_is_service(const char *dir)
{
    return g_str_equal(dir, SERVICE_FOLDER);
}

char *folder_resolve(const char *option)
{
    const char *dir = option ? option : g_getenv("GRID_GATEWAY_DIR");

    if (dir && *dir)
        return g_canonicalize_filename(dir, NULL);
    if (owns_service_folder())
        return g_strdup(SERVICE_FOLDER);
    return g_build_filename(g_get_user_data_dir(), "gridspan", "gateway", NULL);
}

static void point_at_service(GError **error)
{
    error_detail(error, _("For the service, run \"sudo -u gridspan-gateway %s\"."),
                 g_get_prgname());
}

bool folder_check_joiner(const char *option, GError **error)
{
    if (option || g_getenv("GRID_GATEWAY_DIR") || geteuid() != 0 ||
        access(SERVICE_FOLDER, F_OK) != 0)
        return true;
    error_set(error, ERR_USAGE, _("root cannot join for the gateway's service"));
    point_at_service(error);
    error_hint(error, _("For another gateway, name its folder with --dir."));
    return false;
}

bool folder_check_joined(const char *dir, GError **error)
{
    g_autofree char *path = g_build_filename(dir, FOLDER_SETTINGS, NULL);

    if (access(path, R_OK) == 0)
        return true;
    if (errno != ENOENT)
        return fail_errno(error, _("cannot read %s"), path);
    error_set(error, ERR_NOT_FOUND, _("no site has joined in %s"), dir);
    if (!folder_is_service(dir) && access(SERVICE_FOLDER, F_OK) == 0)
        point_at_service(error);
    error_hint(error, _("Run \"grid-gateway join INVITATION\", or name the folder with --dir."));
    return false;
}

bool folder_become_owner(const char *dir, GError **error)
{
    struct stat info;

    if (geteuid() != 0 || stat(dir, &info) != 0 || info.st_uid == 0)
        return true;
    const struct passwd *owner = getpwuid(info.st_uid);
    if (!owner)
        return fail(error, ERR_NOT_FOUND, _("the owner of %s has no account"), dir);
    return (initgroups(owner->pw_name, owner->pw_gid) == 0 && setgid(owner->pw_gid) == 0 &&
            setuid(info.st_uid) == 0 && prctl(PR_SET_DUMPABLE, 1) == 0) ||
           fail_errno(error, _("cannot become the owner of %s"), dir);
}

bool folder_has_mark(const char *dir, const char *mark)
{
    g_autofree char *path = g_build_filename(dir, mark, NULL);

    return access(path, F_OK) == 0;
}

bool folder_set_mark(const char *dir, const char *mark, bool present, GError **error)
{
    g_autofree char *path = g_build_filename(dir, mark, NULL);

    if (present)
        return settings_write(path, "", error);
    return unlink(path) == 0 || errno == ENOENT || fail_errno(error, _("cannot remove %s"), path);
}

GStrv folder_list_evicted(const char *dir)
{
    g_autofree char *path = g_build_filename(dir, FOLDER_EVICTED, NULL);
    g_autoptr(GDir) marks = g_dir_open(path, 0, NULL);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    for (const char *name; marks && (name = g_dir_read_name(marks));)
        if (g_str_equal(name, EVICTED_ALL) || text_check_name(name, NULL))
            g_strv_builder_add(names, name);
    return g_strv_builder_end(names);
}

bool folder_set_evicted(const char *dir, const char *user, bool evicted, GError **error)
{
    g_autofree char *mark = g_build_filename(FOLDER_EVICTED, user, NULL);

    return folder_set_mark(dir, mark, evicted, error);
}

bool folder_reopen(const char *dir, GError **error)
{
    g_auto(GStrv) users = folder_list_evicted(dir);

    for (char **user = users; *user; user++)
        if (!folder_set_evicted(dir, *user, false, error))
            return false;
    return folder_set_mark(dir, FOLDER_DRAINING, false, error);
}

char *folder_settings_digest(const char *dir)
{
    g_autofree char *path = g_build_filename(dir, FOLDER_SETTINGS, NULL);
    g_autofree char *text = NULL;
    size_t size;

    return g_file_get_contents(path, &text, &size, NULL) ? text_sha256(text, size) : NULL;
}

void folder_write_status(const char *dir, const json_t *status)
{
    g_autofree char *path = g_build_filename(dir, FOLDER_STATUS, NULL);
    g_autofree char *draft = g_strconcat(path, ".new", NULL);

    if (json_dump_file(status, draft, 0) != 0 || rename(draft, path) != 0)
        unlink(path);
}

json_t *folder_read_status(const char *dir)
{
    g_autofree char *path = g_build_filename(dir, FOLDER_STATUS, NULL);
    json_t *status = json_load_file(path, 0, NULL);

    return status ? status : json_object();
}

void folder_write_stock(const char *dir, const char *output)
{
    g_autofree char *path = g_build_filename(dir, FOLDER_STOCK, NULL);
    g_autoptr(GString) before = folder_read_stock(dir);

    if (!g_str_equal(before->str, output))
        g_file_set_contents(path, output, -1, NULL);
}

GString *folder_read_stock(const char *dir)
{
    g_autofree char *path = g_build_filename(dir, FOLDER_STOCK, NULL);
    g_autofree char *text = NULL;

    g_file_get_contents(path, &text, NULL, NULL);
    return g_string_new(text);
}
