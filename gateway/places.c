/* Declaring storage and datasets, and handing them to jobs. No I/O. */
#include "gateway/places.h"

#include "common/storage.h"
#include "common/units.h"

void places_clear(struct places *places)
{
    g_clear_pointer(&places->storage, g_strfreev);
    g_clear_pointer(&places->datasets, g_array_unref);
}

static bool check_new_dataset(const GArray *datasets, const char *name, GError **error)
{
    g_autofree char *variable = dataset_variable(name);

    if (datasets->len == SITE_MAX_DATASETS)
        return fail(error, ERR_TOO_LARGE, _("there may be at most %d"), SITE_MAX_DATASETS);
    for (size_t i = 0; i < datasets->len; i++) {
        const char *other = g_array_index(datasets, struct dataset, i).name;
        g_autofree char *others = dataset_variable(other);

        if (g_str_equal(variable, others))
            return fail(error, ERR_INVALID_INPUT, _("\"%s\" already has the variable %s"), other,
                        variable);
    }
    return text_check_name(name, error);
}

bool places_add_dataset(struct places *places, const char *name, const char *text, GError **error)
{
    g_auto(GStrv) halves = g_strsplit_set(*text ? text : " ", ";,", 2);
    g_autofree char *folder = storage_parse_folder(g_strstrip(halves[0]), error);
    int64_t size_mib = 0;

    if (!places->datasets)
        places->datasets = dataset_array_new();
    if (!folder || !check_new_dataset(places->datasets, name, error) ||
        (halves[1] && *g_strstrip(halves[1]) && !parse_size(halves[1], &size_mib, error)))
        return false;
    datasets_add(places->datasets, name, folder, size_mib);
    return true;
}

void places_template(const struct places *places, GString *text)
{
    g_string_append(text, "\n[storage]\n"
                          "# Where the nodes mount storage that submitters mount too, so that jobs "
                          "may run in place.\n"
                          "# One name means the same files at every site and for every user.\n"
                          "#campus-projects = /gpfs/projects\n");
    for (char **mount = places->storage; mount && *mount; mount++) {
        g_auto(GStrv) halves = g_strsplit(*mount, "=", 2);

        g_string_append_printf(text, "%s = %s\n",
                               storage_is_machine(halves[0]) ? STORAGE_OF_MACHINE : halves[0],
                               halves[1]);
    }
    g_string_append(text, "\n[datasets]\n"
                          "# Folders that jobs ask for with --dataset, with their sizes if known.\n"
                          "#survey-2024 = /data/surveys/2024; 3T\n");
}

/* A stream's name within the job's folder goes with that folder, wherever the site mounts it. */
static void make_relative(char *name, const char *folder)
{
    if (!name || !g_str_has_prefix(name, folder) || name[strlen(folder)] != '/')
        return;

    const char *rest = name + strlen(folder) + strspn(name + strlen(folder), "/");
    memmove(name, rest, strlen(rest) + 1);
}

void places_localise(const struct places *places, struct spec *spec)
{
    char *folder = storage_find_folder(places->storage, spec->request.storage);

    if (folder) {
        make_relative(spec->stdout_name, spec->request.in_place);
        make_relative(spec->stderr_name, spec->request.in_place);
        g_free(spec->request.in_place);
        spec->request.in_place = folder;
    }
    for (char **name = spec->request.datasets; name && *name; name++) {
        const struct dataset *dataset = datasets_find(places->datasets, *name);
        g_autofree char *variable = dataset_variable(*name);

        if (dataset)
            spec->env = g_environ_setenv(spec->env, variable, dataset->folder, true);
    }
}
