/* `grid-gateway app`: declares an application. It only appends to the settings file, which so keeps
 * its owner and all that its admin wrote. */
#include "gateway/commands.h"

#include "common/application.h"
#include "common/tree.h"
#include "gateway/config.h"
#include "gateway/folder.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static bool declare(const char *dir, const char *label, GError **error)
{
    g_autofree char *path = g_build_filename(dir, FOLDER_SETTINGS, NULL);
    owned(config) config = config_load(dir, error);

    if (!config)
        return false;
    g_auto(GStrv) labels = installed_labels(config->rules->installed);

    if (application_is_among(labels, label))
        return true;
    if (!installed_add(config->rules->installed, label, "yes", NULL))
        return fail(error, ERR_WRONG_STATE, _("%s says \"no\" to %s; change that line"), path,
                    label);
    auto_fd fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);

    return (fd >= 0 && dprintf(fd, "\n[applications]\n%s = yes\n", label) > 0 && fsync(fd) == 0) ||
           fail_errno(error, _("cannot write %s"), path);
}

int command_app(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *given = NULL;
    const GOptionEntry entries[] = {DIR_OPTION(&given), {NULL}};
    g_auto(GStrv) labels =
        command_parse(command, argc, argv, &(struct command_syntax){entries, 1, -1}, error);
    g_autofree char *dir = labels ? folder_resolve(given) : NULL;

    if (!dir)
        return COMMAND_FAILED;
    for (char **label = labels; *label; label++)
        if (!application_check_label(*label, error))
            return COMMAND_FAILED;
    for (char **label = labels; *label; label++)
        if (!declare(dir, *label, error))
            return COMMAND_FAILED;
    return command_reload(command, 3, (char *[]){argv[0], "--dir", dir, NULL}, error);
}
