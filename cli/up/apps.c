/* Does what an operator and each site's admin would. Both steps are safe to repeat. */
#include "cli/up/apps.h"

#include "cli/catalogue.h"
#include "cli/up/part.h"

struct expected {
    struct http *http;
    const char *route;
    const char *site;
};

static json_t *find_or_add(struct http *http, const char *source, GError **error)
{
    g_autofree char *path = catalogue_route(source, NULL);
    json_t *known = path ? http_json(http, "GET", path, NULL, REPEAT_SAFE, NULL) : NULL;

    return known ? known : catalogue_add(http, source, false, error);
}

static bool is_offered(void *data, GError **error)
{
    const struct expected *expected = data;
    g_autoptr(json_t) template =
        http_json(expected->http, "GET", expected->route, NULL, REPEAT_SAFE, error);
    const json_t *site;
    size_t index;

    json_array_foreach (json_object_get(template, "sites"), index, site)
        if (g_strcmp0(json_string_value(site), expected->site) == 0)
            return true;
    return false;
}

static bool declare(const struct layout *layout, struct http *http, const char *site,
                    const char *name, GError **error)
{
    g_autofree char *dir = g_build_filename(layout->state, "sites", site, NULL);
    g_autofree char *path = catalogue_route(name, NULL);
    const char *const argv[] = {layout->gateway, "app", name, "--dir", dir, NULL};
    owned(part) gateway = part_new_gateway(layout, site);

    return launch_run(&(struct launch){&layout->jobs, dir, layout->home, argv}, NULL, error) &&
           part_await(gateway, is_offered, &(struct expected){http, path, site}, error);
}

bool apps_install(const struct layout *layout, const struct plan *plan, struct http *http,
                  const char *text, GError **error)
{
    const char *colon = g_file_test(text, G_FILE_TEST_IS_REGULAR) ? NULL : strchr(text, ':');
    g_autofree char *only = colon ? g_strndup(text, (gsize)(colon - text)) : NULL;
    g_autoptr(GPtrArray) sites = g_ptr_array_new();

    for (unsigned i = 0; i < plan->sites->len; i++) {
        const struct site_plan *site = plan->sites->pdata[i];

        if (!only || g_str_equal(only, site->name))
            g_ptr_array_add(sites, site->name);
    }
    if (only && sites->len == 0)
        return fail(error, ERR_USAGE, _("--app %s: no --site is called \"%s\""), text, only);
    g_autoptr(json_t) template = find_or_add(http, colon ? colon + 1 : text, error);

    for (unsigned i = 0; template && i < sites->len; i++)
        if (!declare(layout, http, sites->pdata[i], json_get_text(template, "name"), error))
            return false;
    return template != NULL;
}
