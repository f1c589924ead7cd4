/* Reading the map, and the checks that every local account in it must pass. */
#include "security/account_map.h"

#include "common/settings.h"
#include "common/text.h"

#include <grp.h>
#include <pwd.h>
#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAP_FOLDER "/etc/gridspan/accounts"
#define SPOOL "site.spool"
#define POOL "pool.accounts"

/* Below the first are the system's own, and the others are systemd's dynamic ones and nobody. */
enum { FIRST_ORDINARY_UID = 1000, FIRST_DYNAMIC_UID = 61184, LAST_NOBODY_UID = 65535 };
enum { PASSWD_BUFFER_BYTES = 16384 };

struct account_map {
    char *path;
    struct settings *file;
    uid_t gateway;
    gid_t gateway_group;
    char *spool;
    GStrv users;
    GStrv accounts;
    GStrv pool;
    GHashTable *sources; /* each local account to the first setting that names it */
    GStrv locals;
};

void account_map_free(struct account_map *map)
{
    g_free(map->path);
    settings_free(map->file);
    g_free(map->spool);
    g_strfreev(map->users);
    g_strfreev(map->accounts);
    g_strfreev(map->pool);
    g_free(map->locals);
    g_hash_table_unref(map->sources);
    g_free(map);
}

/* From the top down, so that nothing can be replaced once it has passed. */
static bool check_guarded(const char *path, GError **error)
{
    g_autofree char *above = g_path_get_dirname(path);
    struct stat info;

    if (!g_str_equal(path, "/") && !check_guarded(above, error))
        return false;
    if (lstat(path, &info) != 0)
        return fail_errno(error, _("cannot read %s"), path);
    if (S_ISLNK(info.st_mode))
        return fail(error, ERR_INVALID_SETTINGS, _("%s must not be a link"), path);
    return (info.st_uid == 0 && !(info.st_mode & (S_IWGRP | S_IWOTH))) ||
           fail(error, ERR_INVALID_SETTINGS,
                _("%s must belong to root, and be writable by no one else"), path);
}

static bool add_local(struct account_map *map, const char *name, const char *setting,
                      GError **error)
{
    const bool known = g_hash_table_contains(map->sources, name);

    if (!g_regex_match_simple("^[A-Za-z0-9_][A-Za-z0-9_.@-]*$", name, 0, 0))
        return fail(error, ERR_INVALID_INPUT, _("\"%.100s\" is not the name of one local account"),
                    name);
    if (known && g_str_equal(setting, POOL))
        return fail(error, ERR_INVALID_INPUT,
                    _("\"%s\" is named twice, and an account of the pool cannot be shared"), name);
    if (!known)
        g_hash_table_insert(map->sources, g_strdup(name), g_strdup(setting));
    return true;
}

static bool read_section(struct account_map *map, const char *section, GStrv *names, GError **error)
{
    *names = settings_section(map->file, section);
    for (char **name = *names; *name; name++) {
        char *equals = strchr(*name, '=');

        *equals = '\0';
        g_autofree char *setting = g_strconcat(section, ".", *name, NULL);
        if (!text_check_name(*name, error) || !add_local(map, equals + 1, setting, error)) {
            settings_blame(map->file, setting, error);
            return false;
        }
    }
    return true;
}

static bool read_pool(struct account_map *map, GError **error)
{
    const char *text = settings_text(map->file, POOL);
    g_auto(GStrv) words = g_strsplit_set(text ? text : "", ";, \t", -1);
    g_autoptr(GStrvBuilder) pool = g_strv_builder_new();

    for (char **word = words; *word; word++) {
        if (**word && !add_local(map, *word, POOL, error)) {
            settings_blame(map->file, POOL, error);
            return false;
        }
        if (**word)
            g_strv_builder_add(pool, *word);
    }
    map->pool = g_strv_builder_end(pool);
    return true;
}

static bool read_map(struct account_map *map, GError **error)
{
    const char *spool = settings_text(map->file, SPOOL);

    if (!spool || !g_path_is_absolute(spool)) {
        error_set(error, ERR_INVALID_SETTINGS,
                  _("it must be the full path of the gateway's spool"));
        settings_blame(map->file, SPOOL, error);
        return false;
    }
    map->spool = g_canonicalize_filename(spool, "/");
    if (!read_section(map, "users", &map->users, error) ||
        !read_section(map, "accounts", &map->accounts, error) || !read_pool(map, error))
        return false;
    map->locals = (GStrv)g_hash_table_get_keys_as_array(map->sources, NULL);
    return *map->locals ||
           fail(error, ERR_INVALID_SETTINGS, _("%s names no local account"), map->path);
}

struct account_map *account_map_load(uid_t gateway, GError **error)
{
    static const char *const known[] = {SPOOL, "users.*", "accounts.*", POOL, NULL};
    char buffer[PASSWD_BUFFER_BYTES];
    struct passwd entry;
    struct passwd *found = NULL;

    if (gateway == 0 || getpwuid_r(gateway, &entry, buffer, sizeof buffer, &found) != 0 || !found) {
        error_set(error, ERR_INVALID_SETTINGS,
                  _("to map accounts, the gateway needs an account of its own that is not root"));
        return NULL;
    }
    owned(account_map) map = g_new0(struct account_map, 1);
    map->path = g_strconcat(MAP_FOLDER "/", entry.pw_name, ".conf", NULL);
    map->gateway = gateway;
    map->gateway_group = entry.pw_gid;
    map->sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    map->file = check_guarded(map->path, error) ? settings_load(map->path, known, error) : NULL;
    return map->file && read_map(map, error) ? g_steal_pointer(&map) : NULL;
}

const char *account_map_path(const struct account_map *map)
{
    return map->path;
}

const char *account_map_spool(const struct account_map *map)
{
    return map->spool;
}

const char *account_map_find(const struct account_map *map, const char *user, const char *account)
{
    g_autofree char *by_user = g_strconcat("users.", user, NULL);
    g_autofree char *by_account = g_strconcat("accounts.", account, NULL);
    const char *local = settings_text(map->file, by_user);

    return local ? local : settings_text(map->file, by_account);
}

GStrv account_map_users(const struct account_map *map)
{
    return map->users;
}

GStrv account_map_accounts(const struct account_map *map)
{
    return map->accounts;
}

GStrv account_map_pool(const struct account_map *map)
{
    return map->pool;
}

GStrv account_map_locals(const struct account_map *map)
{
    return map->locals;
}

static bool look_up(const char *name, struct local_account *account, GError **error)
{
    char buffer[PASSWD_BUFFER_BYTES];
    struct passwd entry;
    struct passwd *found = NULL;

    if (getpwnam_r(name, &entry, buffer, sizeof buffer, &found) != 0)
        return fail(error, ERR_PROGRAM, _("could not look up the local account \"%s\""), name);
    if (!found)
        return fail(error, ERR_NOT_FOUND, _("there is no local account \"%s\""), name);
    account->uid = entry.pw_uid;
    account->gid = entry.pw_gid;
    do
        account->groups = g_renew(gid_t, account->groups, account->group_count + 1);
    while (getgrouplist(name, account->gid, account->groups, &account->group_count) < 0);

    /* A folder's owner is known by number, and must lead back to the name in the map. */
    return (getpwuid_r(account->uid, &entry, buffer, sizeof buffer, &found) == 0 && found &&
            g_str_equal(entry.pw_name, name)) ||
           fail(error, ERR_FORBIDDEN, _("\"%s\" is a second name of uid %u"), name,
                (unsigned)account->uid);
}

static bool is_in_group(const struct local_account *account, gid_t group)
{
    for (int i = 0; i < account->group_count; i++)
        if (account->groups[i] == group)
            return true;
    return false;
}

static const char *find_objection(const struct account_map *map,
                                  const struct local_account *account)
{
    if (account->uid == 0)
        return _("it is root");
    if (account->uid == map->gateway)
        return _("it is the gateway's own");
    if (account->uid < FIRST_ORDINARY_UID || account->uid >= INT32_MAX ||
        (account->uid >= FIRST_DYNAMIC_UID && account->uid <= LAST_NOBODY_UID))
        return _("it is a system account");
    if (is_in_group(account, 0))
        return _("it is in root's group");

    /* The spool is open to the group that the gateway runs with, which may not be its usual one. */
    return is_in_group(account, map->gateway_group) || is_in_group(account, getgid())
               ? _("it is in the gateway's group")
               : NULL;
}

bool account_map_admit(const struct account_map *map, const char *name,
                       struct local_account *account, GError **error)
{
    const char *setting = g_hash_table_lookup(map->sources, name);
    g_autoptr(GError) cause = NULL;

    *account = (struct local_account){0};
    if (!setting)
        return fail(error, ERR_FORBIDDEN, _("%s does not name the local account \"%.100s\""),
                    map->path, name);
    if (look_up(name, account, &cause) && find_objection(map, account))
        error_set(&cause, ERR_FORBIDDEN, _("no job may run as \"%s\": %s"), name,
                  find_objection(map, account));
    if (!cause)
        return true;
    const enum error_code code = error_code(cause);
    settings_blame(map->file, setting, &cause);
    error_recode(&cause, code);
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}
