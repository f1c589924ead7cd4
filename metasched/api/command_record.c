/* Such a command signs in to the database alone, so its actor is an account of the machine. Of its
 * options only --force is kept, since --database can hold a password. */
#include "metasched/api/command_record.h"

#include "common/text.h"
#include "metasched/store/audit.h"
#include "security/redaction.h"

struct command_record {
    struct store *store;
    int64_t id;
    GError **error;
    bool withheld;
};

struct command_record *command_record_begin(struct store *store, char *const *arguments,
                                            bool forced, GError **error)
{
    const char *sudoer = g_getenv("SUDO_USER");
    g_autofree char *actor = g_strconcat(g_get_user_name(), "@", g_get_host_name(), NULL);
    g_autoptr(json_t) given =
        json_pack("{s:o*, s:o*, s:o*}", "arguments",
                  names_empty(arguments) ? NULL : json_from_strings(arguments), "force",
                  forced ? json_true() : NULL, "sudo_user", sudoer ? json_from_text(sudoer) : NULL);
    bool withheld = false;
    g_autoptr(json_t) request = json_object_size(given) ? json_redact(given, &withheld) : NULL;
    struct command_record record = {store, 0, error, withheld};

    if (!audit_begin(store,
                     &(struct audit_action){actor, "database", NULL, g_get_prgname(), request},
                     &record.id, error))
        return NULL;
    return g_memdup2(&record, sizeof record);
}

void command_record_end(struct command_record *record)
{
    const GError *failure = *record->error;

    if (!failure || !error_is_transient(failure))
        audit_end(record->store, record->id, failure, record->withheld, NULL);
    g_free(record);
}
