/* Datasets and storage, over all sites. */
#include "info-service/whereabouts.h"

#include "common/storage.h"

enum { NAMES_SHOWN = 8 };

bool whereabouts_shares_folder(const struct site *site, const struct request *request)
{
    g_autofree char *folder = storage_find_folder(site->status.offer.storage, request->storage);

    return folder || !request->in_place;
}

static bool check_dataset(const GPtrArray *sites, const char *name, GError **error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();

    for (size_t s = 0; s < sites->len; s++) {
        const GArray *datasets = ((struct site *)sites->pdata[s])->status.offer.datasets;

        if (datasets_find(datasets, name))
            return true;
        for (size_t i = 0; datasets && i < datasets->len; i++)
            g_ptr_array_add(known, g_array_index(datasets, struct dataset, i).name);
    }
    g_ptr_array_add(known, NULL);
    const char *nearest = text_nearest(name, (const char *const *)known->pdata);

    error_set(error, ERR_UNPLACEABLE, _("no site has the dataset \"%s\""), name);
    if (nearest)
        error_hint(error, _("Did you mean \"%s\"? \"grid datasets\" lists them."), nearest);
    else
        error_hint(error, _("\"grid datasets\" lists them."));
    return false;
}

/* Those that a user could name in their settings. */
static char *describe_storage(const GPtrArray *sites)
{
    GString *text = g_string_new(NULL);

    for (size_t s = 0, shown = 0; s < sites->len; s++) {
        const struct site *site = sites->pdata[s];

        for (char **mount = site->status.offer.storage; mount && *mount; mount++) {
            g_auto(GStrv) halves = g_strsplit(*mount, "=", 2);

            if (!storage_is_machine(halves[0]) && shown++ < NAMES_SHOWN)
                g_string_append_printf(text, _("%sSite \"%s\" has \"%s\" at %.200s."),
                                       text->len ? " " : "", site->name, halves[0], halves[1]);
        }
    }
    return g_string_free(text, FALSE);
}

static bool check_folder(const GPtrArray *sites, const struct request *request, GError **error)
{
    for (size_t i = 0; i < sites->len; i++)
        if (whereabouts_shares_folder(sites->pdata[i], request))
            return true;
    g_autofree char *declared = describe_storage(sites);

    error_set(error, ERR_UNPLACEABLE, _("no site shares the folder \"%s\""), request->in_place);
    if (*declared) {
        error_detail(error, "%s", declared);
        error_hint(error, _("If the folder is on such a storage, say where this machine mounts it: "
                            "add NAME = FOLDER to [storage] in your client.conf. Otherwise move it "
                            "there, or send it with \"grid submit\", without --in-place."));
    } else {
        error_hint(error, _("Have a site's admin declare its storage in [storage] of gateway.conf, "
                            "or send the folder with \"grid submit\", without --in-place."));
    }
    return false;
}

bool whereabouts_check(const GPtrArray *sites, const struct request *request, GError **error)
{
    if (sites->len == 0)
        return true;
    for (char **name = request->datasets; name && *name; name++)
        if (!check_dataset(sites, *name, error))
            return false;
    return check_folder(sites, request, error);
}
