/* The gateway's side of the map of accounts. The helper checks again whatever is chosen here. */
#include "gateway/mapping.h"

#include "common/log.h"
#include "common/text.h"
#include "gateway/folder.h"

#include <stdlib.h>
#include <unistd.h>

enum { SPOOL_MODE = 0775, FOLDER_MODE = 0700 };

static bool is_trusted(uid_t owner)
{
    return owner == 0 || owner == geteuid();
}

static bool refuse_changeable(const char *path, GError **error)
{
    error_set(error, ERR_INVALID_SETTINGS,
              _("whoever can change %s could replace the spool, and run as any mapped account"),
              path);
    error_hint(error, _("Give it to root, and make it sticky or writable by root alone."));
    return false;
}

/* Every account runs the spool's runner. What is away is checked by the start that finds it. */
static bool check_above(const char *path, GError **error)
{
    g_autofree char *above = g_path_get_dirname(path);
    struct stat info;

    if (g_str_equal(path, above))
        return true;
    if (lstat(path, &info) == 0 && S_ISLNK(info.st_mode) && !is_trusted(info.st_uid))
        return refuse_changeable(path, error);
    if (stat(above, &info) == 0 &&
        (!is_trusted(info.st_uid) ||
         ((info.st_mode & (S_IWGRP | S_IWOTH)) && !(info.st_mode & S_ISVTX))))
        return refuse_changeable(above, error);
    return check_above(above, error);
}

static bool check_spool(const struct account_map *map, const struct config *config, GError **error)
{
    g_autofree char *inside = g_strconcat(config->dir, "/", NULL);
    g_autofree char *real = realpath(config->spool, NULL);

    if (g_str_has_prefix(config->spool, inside)) {
        error_set(error, ERR_INVALID_SETTINGS,
                  _("jobs under mapped accounts cannot reach the spool %s"), config->spool);
        error_hint(error, _("Set `spool` to a folder outside the gateway's own."));
        return false;
    }
    if (!check_above(config->spool, error) || (real && !check_above(real, error)))
        return false;
    return g_str_equal(account_map_spool(map), config->spool) ||
           fail(error, ERR_INVALID_SETTINGS, _("%s names the spool %s, and the gateway's is %s"),
                account_map_path(map), account_map_spool(map), config->spool);
}

static bool check_helper(const struct config *config, const char *local, GError **error)
{
    owned(account) account = account_new(config->spool, NULL);

    account_use_helper(account, config->account_helper);
    return account_assume(account, local, error) != NULL;
}

/* An account that has been deleted must not keep the gateway from starting again. */
static bool check_accounts(const struct account_map *map, const struct config *config,
                           GError **error)
{
    const char *good = NULL;

    for (char **name = account_map_locals(map); *name; name++) {
        g_autoptr(GError) cause = NULL;
        struct local_account account;

        if (account_map_admit(map, *name, &account, &cause))
            good = *name;
        g_free(account.groups);
        if (cause && error_code(cause) == ERR_FORBIDDEN) {
            error_set(error, ERR_INVALID_SETTINGS, "%s", cause->message);
            return false;
        }
        if (cause)
            log_warning(NULL, NULL, "%s", cause->message);
    }
    return !good || check_helper(config, good, error);
}

struct account_map *mapping_load(const struct config *config, GError **error)
{
    owned(account_map) map = account_map_load(geteuid(), error);

    return map && check_spool(map, config, error) && check_accounts(map, config, error)
               ? g_steal_pointer(&map)
               : NULL;
}

bool mapping_prepare_folders(const struct config *config, GError **error)
{
    if (chmod(config->dir, FOLDER_MODE) != 0)
        return fail_errno(error, _("cannot make %s private"), config->dir);

    /* One that is away is put right by the start that finds it again. */
    return access(config->spool, F_OK) != 0 ||
           (chown(config->spool, geteuid(), getegid()) == 0 &&
            chmod(config->spool, SPOOL_MODE) == 0) ||
           fail_errno(error, _("the spool %s must belong to the gateway"), config->spool);
}

GStrv mapping_all_accounts(const struct account_map *map)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    g_strv_builder_add(names, g_get_user_name());
    for (char **name = map ? account_map_locals(map) : NULL; name && *name; name++)
        g_strv_builder_add(names, *name);
    return g_strv_builder_end(names);
}

/* A line for each account that the user has had: one that leaves the pool may come back. */
static GStrv read_lease(const char *leases, const char *user, GError **error)
{
    g_autofree char *path = g_build_filename(leases, user, NULL);
    g_autofree char *text = NULL;
    g_autoptr(GError) cause = NULL;

    if (g_file_get_contents(path, &text, NULL, &cause))
        return g_strsplit_set(g_strstrip(text), " \t\r\n", -1);
    if (g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        return g_new0(char *, 1);
    error_set(error, ERR_FILE, "%s", cause->message);
    return NULL;
}

static GHashTable *read_leased(const char *leases, GError **error)
{
    g_autoptr(GHashTable) leased = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    if (g_mkdir_with_parents(leases, FOLDER_MODE) != 0) {
        error_set_errno(error, _("cannot make the folder %s"), leases);
        return NULL;
    }
    g_autoptr(GDir) users = g_dir_open(leases, 0, error);
    for (const char *user; users && (user = g_dir_read_name(users));) {
        g_auto(GStrv) had = read_lease(leases, user, error);
        if (!had)
            return NULL;
        for (char **account = had; *account; account++)
            g_hash_table_add(leased, g_strdup(*account));
    }
    return users ? g_steal_pointer(&leased) : NULL;
}

static char *take_lease(GStrv pool, const char *leases, const char *user, GStrv had, GError **error)
{
    g_autoptr(GHashTable) leased = read_leased(leases, error);
    g_autofree char *path = g_build_filename(leases, user, NULL);

    if (!leased)
        return NULL;
    while (*pool && g_hash_table_contains(leased, *pool))
        pool++;
    if (!*pool) {
        error_set(error, ERR_FORBIDDEN, _("its pool has no local account left for the user \"%s\""),
                  user);
        return NULL;
    }
    g_autofree char *earlier = g_strjoinv("\n", had);
    g_autofree char *lines = g_strconcat(*pool, "\n", earlier, *had ? "\n" : "", NULL);
    return settings_write(path, lines, error) ? g_strdup(*pool) : NULL;
}

char *mapping_choose(const struct account_map *map, const char *dir, const struct order *order,
                     GError **error)
{
    const char *named = account_map_find(map, order->user, order->account);
    g_autofree char *leases = g_build_filename(dir, FOLDER_POOL, NULL);
    GStrv pool = account_map_pool(map);

    if (named)
        return g_strdup(named);
    if (!*pool || !text_check_name(order->user, NULL)) {
        error_set(error, ERR_FORBIDDEN, _("it has no local account for the user \"%s\""),
                  order->user);
        return NULL;
    }
    g_auto(GStrv) had = read_lease(leases, order->user, error);
    for (char **account = had; had && *account; account++)
        if (names_have(pool, *account))
            return g_strdup(*account);
    return had ? take_lease(pool, leases, order->user, had, error) : NULL;
}
