/* `grid-gateway join`. Everything that can be checked is checked before the invitation is spent. */
#include "gateway/commands.h"

#include "common/storage.h"
#include "gateway/config.h"
#include "gateway/folder.h"
#include "gateway/spool.h"
#include "security/membership.h"

#include <stdio.h>
#include <unistd.h>

enum { ADAPTER, SPOOL, CPUS, MEMORY, GPUS, PARTITION, ACCOUNT, SCHEMES, NETWORKS, CHOICES };

static const struct {
    const char *option;
    const char *setting;
} choices[CHOICES] = {
    [ADAPTER] = {"adapter", "site.adapter"},
    [SPOOL] = {"spool", "site.spool"},
    [CPUS] = {"cpus", "local.cpus"},
    [MEMORY] = {"memory", "local.memory"},
    [GPUS] = {"gpus", "local.gpus"},
    [PARTITION] = {"partition", "manager.partition"},
    [ACCOUNT] = {"account", "manager.account"},
    [SCHEMES] = {"url-schemes", "transfers.schemes"},
    [NETWORKS] = {"url-networks", "transfers.networks"},
};

struct options {
    char *dir;
    char *texts[CHOICES];
    GStrv storage;
    GStrv variables;
    struct detour detour;
    bool json;
};

static void options_clear(struct options *options)
{
    g_free(options->dir);
    for (size_t i = 0; i < CHOICES; i++)
        g_free(options->texts[i]);
    g_strfreev(options->storage);
    g_strfreev(options->variables);
    detour_clear(&options->detour);
}

static GStrv parse(const struct command *command, int argc, char **argv, struct options *options,
                   GError **error)
{
#define CHOICE(which, help, value)                                                                 \
    {                                                                                              \
        choices[which].option, 0, 0, G_OPTION_ARG_FILENAME, &options->texts[which], help, value    \
    }
    const GOptionEntry entries[] = {
        DIR_OPTION(&options->dir),
        CHOICE(ADAPTER,
               N_("local, slurm, htcondor, gridengine, pbs or lsf (default: the one found here)"),
               "NAME"),
        CHOICE(SPOOL, N_("Where jobs run; every node must see it (default: DIR/spool)"), "DIR"),
        {"storage", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->storage,
         N_("Storage that submitters mount too; may be repeated"), "NAME=DIR"},
        {"env", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->variables,
         N_("A variable for the manager's commands; may be repeated"), "KEY=VALUE"},
        CHOICE(CPUS, N_("For local: the CPUs to offer (default: all)"), "N"),
        CHOICE(MEMORY, N_("For local: the memory to offer (default: all)"), "SIZE"),
        CHOICE(GPUS, N_("For local: the GPUs to offer (default: none)"), "N"),
        CHOICE(PARTITION, N_("The partition that jobs go to"), "NAME"),
        CHOICE(ACCOUNT, N_("The local account that is charged"), "NAME"),
        CHOICE(SCHEMES, N_("Of the URLs that jobs may stage (default: https, s3, sftp)"), "LIST"),
        CHOICE(NETWORKS, N_("Private networks that those URLs may lead to (default: none)"),
               "LIST"),
        DETOUR_OPTIONS(&options->detour),
        {NULL},
    };
    const struct command_syntax syntax = {entries, 1, 1, .json = &options->json};

    return command_parse(command, argc, argv, &syntax, error);
}

static void make_absolute(char **path)
{
    g_autofree char *given = *path;

    *path = given ? g_canonicalize_filename(given, NULL) : NULL;
}

/* The gateway may later be started by cron, which sets none of these. */
static bool remember_environment(struct config *config, GError **error)
{
    const struct adapter *adapter = config->adapter;

    if (!adapter_is_installed(adapter, config->environment)) {
        error_set(error, ERR_NOT_FOUND, _("cannot find %s"), adapter->program);
        error_hint(error, _("Put it on the PATH, or give --env PATH=..."));
        return false;
    }
    config->environment = adapter_keep_variables(adapter, config->environment);
    return true;
}

static bool add_storage(struct config *config, const char *mount, GError **error)
{
    g_auto(GStrv) halves = g_strsplit(mount, "=", 2);

    if (!strchr(mount, '='))
        return fail(error, ERR_USAGE, _("--storage: \"%s\" is not NAME=DIR"), mount);
    if (storage_add_mount(&config->rules->places.storage, halves[0], halves[1], error))
        return true;
    g_prefix_error(error, "--storage: ");
    error_recode(error, ERR_USAGE);
    return false;
}

static bool choose(struct config *config, struct options *options, GHashTable *values,
                   GError **error)
{
    char **texts = options->texts;
    bool sized = texts[CPUS] || texts[MEMORY] || texts[GPUS];

    for (char **variable = options->variables; variable && *variable; variable++)
        if (!config_add_variable(config, *variable, error))
            return false;
    if (!texts[ADAPTER])
        texts[ADAPTER] =
            g_strdup((sized ? &local_adapter : adapter_detect(config->environment))->name);
    make_absolute(&texts[SPOOL]);
    for (char **mount = options->storage; mount && *mount; mount++)
        if (!add_storage(config, *mount, error))
            return false;

    for (size_t i = 0; i < CHOICES; i++) {
        if (texts[i] && !config_set(config, choices[i].setting, texts[i], error)) {
            g_prefix_error(error, "--%s: ", choices[i].option);
            error_recode(error, ERR_USAGE);
            return false;
        }
        g_hash_table_insert(values, (char *)choices[i].setting, texts[i]);
    }
    return remember_environment(config, error);
}

static bool prepare_folders(const struct config *config, GError **error)
{
    g_autofree char *journal = g_build_filename(config->dir, FOLDER_JOURNAL, "log", NULL);
    owned(account) account = account_new(config->spool, config->environment);

    if (g_mkdir_with_parents(config->dir, 0700) != 0)
        return fail_errno(error, _("cannot make the folder %s"), config->dir);

    /* The journal of a site that left would pause the new one. */
    if (folder_has_mark(config->dir, FOLDER_LEFT)) {
        g_autofree char *aside = g_strconcat(journal, ".left", NULL);
        rename(journal, aside);
    }
    owned(spool) spool = spool_make(account, error) ? spool_open(account, NULL, error) : NULL;
    return spool && spool_check(spool, error) && spool_check_links(spool, error);
}

static bool has_choices(const struct options *options)
{
    for (size_t i = 0; i < CHOICES; i++)
        if (options->texts[i])
            return true;
    return options->storage || options->variables || options->detour.via || options->detour.proxy;
}

static void print_summary(const struct config *config, const char *site, const char *path)
{
    g_autoptr(json_t) summary =
        json_pack("{s:o, s:s, s:o}", "site", json_from_text(site), "adapter", config->adapter->name,
                  "settings", json_from_text(path));

    print_json(summary);
}

/* Only the credentials change. A gateway that is running takes them up by itself. */
static bool rejoin(const struct options *options, const char *dir, const char *path,
                   const char *invitation, GError **error)
{
    if (has_choices(options)) {
        error_set(error, ERR_ALREADY_EXISTS, _("a site has already joined in %s"), dir);
        error_hint(error, _("Choose another folder with --dir. To join that site again, with its "
                            "settings and jobs, give only the invitation."));
        return false;
    }
    owned(config) config = config_load(dir, error);
    g_autofree char *site =
        config ? membership_rejoin(invitation, MEMBER_SITE, config->file, error) : NULL;

    if (!site && error_code(*error) == ERR_INVITATION_REFUSED)
        error_detail(error, _("A site has already joined in %s; --dir chooses another folder."),
                     dir);
    if (!site)
        return false;
    if (options->json)
        print_summary(config, site, path);
    print_note(_("Joined again as the site \"%s\". Its settings and jobs are kept."), site);
    return true;
}

static bool join(struct options *options, const char *invitation, GError **error)
{
    g_autofree char *dir = folder_resolve(options->dir);
    g_autofree char *path = g_build_filename(dir, FOLDER_SETTINGS, NULL);
    g_autoptr(GHashTable) values = g_hash_table_new(g_str_hash, g_str_equal);
    owned(config) config = config_new(dir);

    if (folder_has_mark(dir, FOLDER_SETTINGS))
        return rejoin(options, dir, path, invitation, error);
    if (!folder_check_joiner(options->dir, error) ||
        !detour_check_options(&options->detour, error) || !choose(config, options, values, error) ||
        !prepare_folders(config, error))
        return false;
    owned(enrolment) enrolment =
        membership_join(invitation, MEMBER_SITE, &options->detour, path, error);
    if (!enrolment)
        return false;
    g_autofree char *sections = config_template(config, values);
    g_autofree char *text = g_strdup_printf(
        "# The Gridspan site \"%s\". After a change, run `grid-gateway reload`.\n"
        "# Without `account_helper`, jobs can read the gateway's key and each other's files.\n\n"
        "%s%s",
        enrolment->name, enrolment->settings, sections);
    if (!folder_set_mark(dir, FOLDER_LEFT, false, error) || !settings_write(path, text, error))
        return false;

    g_autofree char *quoted = g_shell_quote(dir);
    if (options->json)
        print_summary(config, enrolment->name, path);
    print_note(_("Joined as the site \"%s\", with the adapter %s. The settings are in %s."),
               enrolment->name, config->adapter->name, path);
    if (config->adapter->limits)
        print_note("%s", _(config->adapter->limits));
    if (geteuid() == 0)
        print_note(_("Jobs run under the gateway's account, so do not run it as root."));
    if (folder_is_service(dir))
        print_note(_("Next: sudo systemctl enable --now gridspan-gateway"));
    else
        print_note(_("Next: grid-gateway start%s%s"), options->dir ? " --dir " : "",
                   options->dir ? quoted : "");
    return true;
}

int command_join(const struct command *command, int argc, char **argv, GError **error)
{
    __attribute__((cleanup(options_clear))) struct options options = {0};
    g_auto(GStrv) arguments = parse(command, argc, argv, &options, error);

    return arguments && join(&options, arguments[0], error) ? EXIT_DONE : COMMAND_FAILED;
}
