/* `grid down`: stops a private federation and keeps its state. The gateways go first, so that the
 * centre hears that they are stopping. */
#include "cli/up/up.h"

#include "cli/up/centre.h"
#include "cli/up/part.h"

#include <signal.h>

static bool stop(const struct layout *layout, const char *name, int signal, GError **error)
{
    owned(part) part = part_new(layout, name);

    return part_stop(part, signal, error);
}

static bool stop_parts(const struct layout *layout, char *const *parts, GError **error)
{
    for (; *parts; parts++) {
        if (g_str_has_prefix(*parts, "gateway-") && !stop(layout, *parts, SIGTERM, error))
            return false;
    }
    return stop(layout, scheduler_names[PAIR_STANDBY], SIGTERM, error) &&
           stop(layout, scheduler_names[PAIR_FIRST], SIGTERM, error) &&
           stop(layout, api_names[PAIR_STANDBY], SIGTERM, error) &&
           stop(layout, api_names[PAIR_FIRST], SIGTERM, error) &&
           stop(layout, "postgres", SIGINT, error); /* after SIGTERM it would wait for clients */
}

/* Returns -1 if the centre cannot say. */
static int64_t count_jobs_at_sites(const struct layout *layout)
{
    owned(http) http = centre_connect(layout, NULL);
    g_autoptr(json_t) reply =
        http ? http_json(http, "GET", "/v1/sites", NULL, REPEAT_SAFE, NULL) : NULL;
    const json_t *sites = json_object_get(reply, "sites");
    int64_t count = 0;

    for (size_t i = 0; i < json_array_size(sites); i++)
        count += json_get_int(json_array_get(sites, i), "jobs");
    return reply ? count : -1;
}

int down_run(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *dir = NULL;
    const GOptionEntry options[] = {
        {"dir", 0, 0, G_OPTION_ARG_FILENAME, &dir, N_("As given to `grid up`"), "DIR"},
        {NULL},
    };
    const struct command_syntax syntax = {.options = options};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    owned(layout) layout = arguments ? layout_open(dir, LAYOUT_EXISTING, error) : NULL;

    if (!layout)
        return COMMAND_FAILED;

    g_auto(GStrv) parts = parts_thaw(layout);
    int64_t jobs = count_jobs_at_sites(layout);
    if (!stop_parts(layout, parts, error))
        return COMMAND_FAILED;

    print_note(_("The federation is down. Its state is kept in %s."), layout->dir);
    if (jobs > 0)
        print_note(ngettext("%ld job is still at its site and goes on. `grid up` collects it, or "
                            "lets you cancel it.",
                            "%ld jobs are still at their sites and go on. `grid up` collects them, "
                            "or lets you cancel them.",
                            (unsigned long)jobs),
                   (long)jobs);
    else if (jobs < 0)
        print_note(_("Any job that had reached a site goes on."));
    return EXIT_DONE;
}
