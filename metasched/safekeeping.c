/* The commands that save the database, and start again from what was saved. */
#include "metasched/api/command_record.h"
#include "metasched/backup_file.h"
#include "metasched/commands.h"
#include "metasched/setup.h"
#include "metasched/store/recovery.h"

#include <glib/gstdio.h>

int run_backup(const struct command *command, int argc, char **argv, GError **error)
{
    auto_setup setup = {0};
    const GOptionEntry options[] = {SETUP_OPTIONS(setup), {NULL}};
    g_auto(GStrv) arguments =
        command_parse(command, argc, argv, &(struct command_syntax){options, 1, 1}, error);
    owned(store) store = arguments ? setup_connect(&setup, error) : NULL;
    owned(command_record) record =
        store ? command_record_begin(store, arguments, false, error) : NULL;
    owned(backup_file) file = record ? backup_file_create(arguments[0], error) : NULL;
    const struct frame_sink sink = backup_file_sink(file);
    int64_t made_at;

    if (!file || !backup_write(store, &sink, &made_at, error) || !backup_file_keep(file, error) ||
        !backup_note(store, made_at, error))
        return COMMAND_FAILED;
    print_note(_("Made the backup. It holds the authority's key and all users' files: guard it."));
    return EXIT_DONE;
}

static int announce_recovery(struct store *store, bool json, GError **error)
{
    g_autoptr(json_t) recovery = recovery_describe(store, error);

    if (!recovery)
        return COMMAND_FAILED;
    if (json)
        print_json(recovery);
    print_note(
        _("The database is as it was at %s, and new jobs are numbered from %s. Once the API "
          "and the scheduler run, the sites tell what they ran since, and then work goes on. "
          "\"grid admin recovery\" shows it."),
        json_get_text(recovery, "since"), json_get_text(recovery, "first_job"));
    return EXIT_DONE;
}

static bool restore(struct store *store, struct backup_file *file, GError **error)
{
    const struct frame_source source = backup_file_source(file);
    g_autoptr(GError) damage = NULL;

    if (backup_restore(store, &source, error))
        return true;
    if (error_code(*error) == ERR_ALREADY_EXISTS) {
        error_hint(error,
                   _("A restore needs an empty database. Make one, and name it with --database."));
    } else if (!backup_file_verify(file, &damage)) {
        /* The database meets garbled rows before the checksum is due. */
        g_clear_error(error);
        g_propagate_error(error, g_steal_pointer(&damage));
    }
    return false;
}

int run_restore(const struct command *command, int argc, char **argv, GError **error)
{
    auto_setup setup = {0};
    bool json, written = false;
    const GOptionEntry options[] = {SETUP_OPTIONS(setup), {NULL}};
    g_auto(GStrv) arguments = command_parse(
        command, argc, argv, &(struct command_syntax){options, 1, 1, .json = &json}, error);
    owned(backup_file) file = arguments ? backup_file_open(arguments[0], error) : NULL;
    owned(store) store = file && (setup.database || setup_load(&setup, error))
                             ? store_new(setup.database, error)
                             : NULL;

    if (!store || !store_connect(store, error) || !setup_write(&setup, &written, error))
        return COMMAND_FAILED;
    if (restore(store, file, error)) {
        owned(command_record) record = command_record_begin(store, arguments, false, error);

        return record ? announce_recovery(store, json, error) : COMMAND_FAILED;
    }
    if (written)
        g_unlink(setup.config);
    return COMMAND_FAILED;
}

int run_recover(const struct command *command, int argc, char **argv, GError **error)
{
    auto_setup setup = {0};
    bool json;
    const GOptionEntry options[] = {SETUP_OPTIONS(setup), {NULL}};
    g_auto(GStrv) arguments =
        command_parse(command, argc, argv, &(struct command_syntax){options, .json = &json}, error);
    owned(store) store = arguments ? setup_connect(&setup, error) : NULL;
    owned(command_record) record = store ? command_record_begin(store, NULL, false, error) : NULL;

    return record && recovery_begin(store, error) ? announce_recovery(store, json, error)
                                                  : COMMAND_FAILED;
}
