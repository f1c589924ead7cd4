/* The id is the name of an empty file, which needs no room in a full spool. */
#include "gateway/binding.h"

#include "common/settings.h"
#include "common/text.h"
#include "common/tree.h"
#include "gateway/folder.h"
#include "gateway/spool.h"

#include <time.h>
#include <unistd.h>

enum { ID_BYTES = 16 };

static bool has_unfinished(struct journal *journal)
{
    const char *token;
    json_t *entry;

    json_object_foreach (journal_entries(journal), token, entry)
        if (!json_get_text(entry, "outcome"))
            return true;
    return false;
}

/* An attempt whose folder is gone may have run. A claim that names no runner makes it end as lost,
 * and not as one that never started. */
static bool write_off_missing(const struct account *account, struct journal *journal,
                              GError **error)
{
    const char *token;
    json_t *entry;

    json_object_foreach (journal_entries(journal), token, entry) {
        if (json_get_text(entry, "outcome") || !json_get_bool(entry, "intended"))
            continue;
        g_autofree char *path = g_build_filename(token, SPOOL_JOB, NULL);
        auto_fd description = account_open(account, path, ACCESS_READ, NULL);
        if (description < 0 && !(account_make_folder(account, token, error) &&
                                 account_publish(account, token, SPOOL_CLAIM, "", error)))
            return false;
    }
    return true;
}

static bool adopt(struct account *account, const char *dir, struct journal *journal, GError **error)
{
    g_autofree char *path = g_build_filename(dir, FOLDER_SPOOL_ID, NULL);
    g_autofree char *id = text_random_hex(ID_BYTES);
    g_autofree char *mark = g_strconcat(SPOOL_MARK_PREFIX, id, NULL);

    account_expect_mark(account, NULL);
    if (!spool_make(account, error) || !write_off_missing(account, journal, error))
        return false;

    auto_fd fd = account_open(account, mark, ACCESS_WRITE, NULL);
    if (fd < 0 || fsync(fd) != 0)
        return fail_errno(error, _("could not write to the spool %s"), account_spool(account));
    if (!settings_write(path, mark, error))
        return false;
    account_expect_mark(account, mark);
    return true;
}

bool binding_recall(struct account *account, const char *dir, GError **error)
{
    g_autofree char *path = g_build_filename(dir, FOLDER_SPOOL_ID, NULL);
    g_autofree char *mark = NULL;

    if (!g_file_get_contents(path, &mark, NULL, error))
        return false;
    account_expect_mark(account, g_strstrip(mark));
    return true;
}

bool binding_establish(struct account *account, const char *dir, struct journal *journal,
                       GError **error)
{
    struct disk_room room;

    if (!folder_has_mark(dir, FOLDER_SPOOL_ID))
        return adopt(account, dir, journal, error);
    return binding_recall(account, dir, error) &&
           (has_unfinished(journal) || account_measure(account, &room, NULL) ||
            adopt(account, dir, journal, error));
}

void binding_refresh(const struct account *account)
{
    const char *mark = account_spool_mark(account);
    auto_fd fd = mark ? account_open(account, mark, ACCESS_READ, NULL) : -1;
    struct stat info;

    if (fd >= 0 && fstat(fd, &info) == 0 && time(NULL) - info.st_mtime > BINDING_REFRESH_S)
        futimens(fd, NULL);
}
