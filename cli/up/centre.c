/* Initialising and starting a private centre. client.conf is written last, so that an interrupted
 * `grid up` is finished by the next. */
#include "cli/up/centre.h"

#include "cli/client.h"
#include "cli/up/part.h"
#include "cli/up/postgres.h"
#include "security/membership.h"

#define OPERATOR "admin"

/* The scheduler has no port to ask, so its log tells when it is at work. */
#define SCHEDULER_READY "this scheduler leads"

struct centre {
    const struct layout *layout;
    char *config;
    char *url;
    char *listen; /* the API's option, or NULL */
};

static bool run_metasched(const struct centre *centre, const char *const *argv, char **output,
                          GError **error)
{
    const struct launch launch = {&centre->layout->centre, centre->layout->centre_dir, NULL, argv};

    return launch_run(&launch, output, error);
}

/* Leaves `*invitation` NULL if the operator is signed in already. */
static bool invite_operator(const struct centre *centre, char **invitation, GError **error)
{
    const struct layout *layout = centre->layout;
    g_autofree char *database = postgres_url(layout);
    const char *const init[] = {layout->metasched, "init",   "--config", centre->config,
                                "--database",      database, "--url",    centre->url,
                                "--operator",      OPERATOR, NULL};
    const char *const invite[] = {layout->metasched, "invite",       OPERATOR,
                                  "--config",        centre->config, NULL};

    if (g_file_test(layout->client_config, G_FILE_TEST_EXISTS) ||
        run_metasched(centre, init, invitation, error))
        return true;
    /* A failed init leaves its settings file only if there was a federation already. */
    if (!g_file_test(centre->config, G_FILE_TEST_EXISTS))
        return false;
    g_clear_error(error);
    return run_metasched(centre, invite, invitation, error);
}

static bool start_service(const struct centre *centre, struct part *part, const char *service,
                          const char *option, GError **error)
{
    const struct layout *layout = centre->layout;
    const char *const argv[] = {layout->metasched, service, "--config",
                                centre->config,    option,  NULL};
    const struct launch launch = {&layout->centre, layout->centre_dir, NULL, argv};

    return part_start(part, &launch, error);
}

static bool api_answers(void *http, GError **error)
{
    g_autoptr(json_t) reply = http_json(http, "GET", "/v1/authority", NULL, REPEAT_SAFE, error);

    return reply != NULL;
}

static bool scheduler_leads(void *part, GError **error G_GNUC_UNUSED)
{
    g_autofree char *log = part_read_log(part);

    return !log || strstr(log, SCHEDULER_READY);
}

static bool start_services(const struct centre *centre, GError **error)
{
    owned(part) api = part_new(centre->layout, "api");
    owned(part) scheduler = part_new(centre->layout, "scheduler");
    char *const urls[] = {centre->url, NULL};
    owned(http) nobody = http_new(urls, NULL, NULL);

    return start_service(centre, api, "api", centre->listen, error) &&
           start_service(centre, scheduler, "scheduler", NULL, error) &&
           part_await(api, api_answers, nobody, error) &&
           part_await(scheduler, scheduler_leads, scheduler, error);
}

static bool sign_in(const struct layout *layout, const char *invitation, GError **error)
{
    owned(enrolment) enrolment =
        membership_join(invitation, MEMBER_USER, &(struct detour){0}, layout->client_config, error);

    return enrolment && settings_write(layout->client_config, enrolment->settings, error);
}

struct http *centre_connect(const struct layout *layout, GError **error)
{
    static const char *const known[] = {CLIENT_SETTINGS, NULL};
    owned(settings) settings = settings_load(layout->client_config, known, error);

    return settings ? membership_connect(settings, error) : NULL;
}

struct http *centre_start(const struct layout *layout, const struct plan *plan, GError **error)
{
    g_autofree char *config = g_build_filename(layout->centre_dir, "centre.conf", NULL);
    g_autofree char *url = plan_url(plan);
    g_autofree char *invitation = NULL;
    g_autofree char *listen = plan->listening == LISTEN_ALL
                                  ? g_strdup_printf("--listen=0.0.0.0:%d", (int)plan->port)
                                  : NULL;
    const struct centre centre = {layout, config, url, listen};

    if (!invite_operator(&centre, &invitation, error) || !start_services(&centre, error) ||
        (invitation && !sign_in(layout, invitation, error)))
        return NULL;

    owned(http) http = centre_connect(layout, error);
    if (!http)
        return NULL;
    http_set_patience(http, 30, NULL); /* an API may still be finding its database again */

    g_autoptr(json_t) users = http_json(http, "GET", "/v1/users", NULL, REPEAT_SAFE, error);
    if (!users && !error_is_transient(*error))
        error_hint(error, _("To sign in afresh, remove %s and run `grid up` again."),
                   layout->client_config);
    return users ? g_steal_pointer(&http) : NULL;
}
