/* Initialising and starting a private centre. client.conf is written last, so that an interrupted
 * `grid up` is finished by the next. */
#include "cli/up/centre.h"

#include "cli/client.h"
#include "cli/up/part.h"
#include "cli/up/postgres.h"
#include "security/membership.h"

#define OPERATOR "admin"

/* The scheduler has no port to ask, so its log tells when it leads, or knows that another does. */
#define SCHEDULER_READY "scheduler leads"

const char *const api_names[] = {[PAIR_FIRST] = "api", [PAIR_STANDBY] = "api-2"};
const char *const scheduler_names[] = {[PAIR_FIRST] = "scheduler", [PAIR_STANDBY] = "scheduler-2"};

struct centre {
    const struct layout *layout;
    const struct plan *plan;
    char *config;
    char *urls[PAIR_STANDBY + 1]; /* the standby's may be NULL */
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
    const char *const init[] = {layout->metasched,
                                "init",
                                "--config",
                                centre->config,
                                "--database",
                                database,
                                "--operator",
                                OPERATOR,
                                "--url",
                                centre->urls[PAIR_FIRST],
                                centre->plan->standby ? "--url" : NULL,
                                centre->urls[PAIR_STANDBY],
                                NULL};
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

/* For a standby that is added later. Members learn of it at their next request. */
static bool announce_standby(const struct centre *centre, GError **error)
{
    owned(part) api = part_new(centre->layout, api_names[PAIR_STANDBY]);
    const char *const argv[] = {
        centre->layout->metasched,  "url", "--config", centre->config, centre->urls[PAIR_FIRST],
        centre->urls[PAIR_STANDBY], NULL};

    return !centre->plan->standby || part_is_running(api) ||
           run_metasched(centre, argv, NULL, error);
}

static bool start_service(const struct centre *centre, struct part *part, const char *service,
                          const char *name, const char *option, GError **error)
{
    const struct layout *layout = centre->layout;
    const char *const argv[] = {layout->metasched, service, "--config", centre->config,
                                "--name",          name,    option,     NULL};
    const struct launch launch = {&layout->centre, layout->centre_dir, NULL, argv};

    return part_start(part, &launch, error);
}

static bool api_answers(void *http, GError **error)
{
    g_autoptr(json_t) reply = http_json(http, "GET", "/v1/authority", NULL, REPEAT_SAFE, error);

    return reply != NULL;
}

static bool scheduler_is_ready(void *part, GError **error G_GNUC_UNUSED)
{
    g_autofree char *log = part_read_log(part);

    return !log || strstr(log, SCHEDULER_READY);
}

static bool start_pair(const struct centre *centre, enum pair pair, GError **error)
{
    owned(part) api = part_new(centre->layout, api_names[pair]);
    owned(part) scheduler = part_new(centre->layout, scheduler_names[pair]);
    char *const urls[] = {centre->urls[pair], NULL};
    owned(http) nobody = http_new(urls, NULL, NULL);
    g_autofree char *listen = g_strdup_printf(
        "--listen=%s:%d", centre->plan->listening == LISTEN_ALL ? "0.0.0.0" : "127.0.0.1",
        (int)(centre->plan->port + pair));

    return start_service(centre, api, "api", api_names[pair], listen, error) &&
           start_service(centre, scheduler, "scheduler", scheduler_names[pair], NULL, error) &&
           part_await(api, api_answers, nobody, error) &&
           part_await(scheduler, scheduler_is_ready, scheduler, error);
}

static bool sign_in(const struct layout *layout, const char *invitation, GError **error)
{
    owned(enrolment) enrolment =
        membership_join(invitation, MEMBER_USER, &(struct detour){0}, layout->client_config, error);

    return enrolment && settings_write(layout->client_config, enrolment->settings, error);
}

static struct settings *load_client(const struct layout *layout, GError **error)
{
    static const char *const known[] = {CLIENT_SETTINGS, NULL};

    return settings_load(layout->client_config, known, error);
}

struct http *centre_connect(const struct layout *layout, GError **error)
{
    owned(settings) settings = load_client(layout, error);

    return settings ? membership_connect(settings, error) : NULL;
}

/* So that the first operator knows of a new standby before it is needed. */
static bool learn_urls(const struct centre *centre, GError **error)
{
    char *const urls[] = {centre->urls[PAIR_STANDBY], NULL};
    owned(settings) settings = load_client(centre->layout, error);
    owned(http) nobody = http_new(urls, NULL, NULL);
    bool changed;

    return settings && api_answers(nobody, error) &&
           membership_follow(settings, http_stamp(nobody), &changed, error);
}

struct http *centre_start(const struct layout *layout, const struct plan *plan, GError **error)
{
    g_autofree char *config = g_build_filename(layout->centre_dir, "centre.conf", NULL);
    g_autofree char *url = plan_url(plan, PAIR_FIRST);
    g_autofree char *standby_url = plan->standby ? plan_url(plan, PAIR_STANDBY) : NULL;
    g_autofree char *invitation = NULL;
    const struct centre centre = {layout, plan, config, {url, standby_url}};

    if (!invite_operator(&centre, &invitation, error) || !announce_standby(&centre, error) ||
        !start_pair(&centre, PAIR_FIRST, error) ||
        (plan->standby && !start_pair(&centre, PAIR_STANDBY, error)) ||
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
    return users && (!plan->standby || learn_urls(&centre, error)) ? g_steal_pointer(&http) : NULL;
}
