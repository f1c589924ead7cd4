/* A front end is known by a mark in its file, since a copy keeps neither its place nor a link. */
#include "common/front_ends.h"

#include <glib.h>

static const char *const names[] = {"sacct", "sacctmgr", "sbatch", "scancel", "scontrol",
                                    "sinfo", "squeue",   "srun",   NULL};

/* Every program that links this file has it, and of those only the front ends have these names. */
static const char mark[] = FRONT_END_MARK;

bool front_ends_include(const char *program)
{
    return g_strv_contains(names, program);
}

bool front_end_is(const char *file)
{
    g_autofree char *name = g_path_get_basename(file);
    g_autoptr(GMappedFile) mapped =
        front_ends_include(name) && g_file_test(file, G_FILE_TEST_IS_REGULAR)
            ? g_mapped_file_new(file, FALSE, NULL)
            : NULL;
    const char *bytes = mapped ? g_mapped_file_get_contents(mapped) : NULL;

    return bytes && memmem(bytes, g_mapped_file_get_length(mapped), mark, sizeof mark);
}

char *front_ends_bypass(const char *program, const char *path)
{
    g_auto(GStrv) folders = g_strsplit(path ? path : "", ":", -1);

    for (char **folder = folders; *folder; folder++) {
        g_autofree char *file = g_build_filename(*folder, program, NULL);

        if (g_file_test(file, G_FILE_TEST_IS_EXECUTABLE) && !front_end_is(file))
            return g_steal_pointer(&file);
    }
    return NULL;
}

static bool holds_front_end(const char *folder)
{
    for (const char *const *name = names; *name; name++) {
        g_autofree char *file = g_build_filename(folder, *name, NULL);

        if (front_end_is(file))
            return true;
    }
    return false;
}

char *front_ends_demote(const char *path)
{
    g_auto(GStrv) folders = g_strsplit(path, ":", -1);
    g_autoptr(GPtrArray) ordered = g_ptr_array_new();
    int others = 0;

    for (char **folder = folders; *folder; folder++)
        g_ptr_array_insert(ordered, holds_front_end(*folder) ? -1 : others++, *folder);
    g_ptr_array_add(ordered, NULL);
    return g_strjoinv(":", (char **)ordered->pdata);
}
