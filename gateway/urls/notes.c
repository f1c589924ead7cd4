/* A folder for each attempt, with a file for each note. */
#include "gateway/urls/notes.h"

#include "gateway/folder.h"

#include <unistd.h>

json_t *notes_read(const char *dir, const char *token, const char *name)
{
    g_autofree char *path = g_build_filename(dir, FOLDER_TRANSFERS, token, name, NULL);

    return json_load_file(path, 0, NULL);
}

bool notes_write(const char *dir, const char *token, const char *name, const json_t *note,
                 GError **error)
{
    g_autofree char *folder = g_build_filename(dir, FOLDER_TRANSFERS, token, NULL);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = json_dumps(note, JSON_COMPACT);
    const GFileSetContentsFlags flags =
        G_FILE_SET_CONTENTS_CONSISTENT |
        (g_str_equal(name, NOTE_CREDENTIALS) ? G_FILE_SET_CONTENTS_DURABLE : 0);

    if (g_mkdir_with_parents(folder, 0700) != 0)
        return fail_errno(error, _("could not make the folder %s"), folder);
    return g_file_set_contents_full(path, text, -1, flags, 0600, error);
}

void notes_forget(const char *dir, const char *token, const char *name)
{
    g_autofree char *path = g_build_filename(dir, FOLDER_TRANSFERS, token, name, NULL);

    unlink(path);
}

void notes_forget_all(const char *dir, const char *token)
{
    g_autofree char *folder = g_build_filename(dir, FOLDER_TRANSFERS, token, NULL);
    g_autoptr(GDir) notes = g_dir_open(folder, 0, NULL);

    for (const char *name; notes && (name = g_dir_read_name(notes));)
        notes_forget(dir, token, name);
    rmdir(folder);
}

void notes_keep_only(const char *dir, const json_t *tokens)
{
    g_autofree char *top = g_build_filename(dir, FOLDER_TRANSFERS, NULL);
    g_autoptr(GDir) folders = g_dir_open(top, 0, NULL);

    for (const char *token; folders && (token = g_dir_read_name(folders));)
        if (!json_object_get(tokens, token))
            notes_forget_all(dir, token);
}
