/* Joining and starting the gateways of a private federation. A site has joined once its
 * gateway.conf exists. */
#include "cli/up/sites.h"

#include "cli/up/part.h"
#include "common/command.h"
#include "common/storage.h"

#include <signal.h>
#include <stdio.h>

struct site {
    const struct layout *layout;
    const struct site_plan *plan;
    struct http *http;
    bool restored; /* the centre has just been */
    struct part *gateway;
    char *dir;
    char *route;
    char *stale_report; /* the time of the last report by an earlier gateway, or NULL */
};

static struct site *site_new(const struct layout *layout, const struct site_plan *plan,
                             struct http *http, bool restored)
{
    struct site *site = g_new(struct site, 1);

    *site = (struct site){
        .layout = layout,
        .plan = plan,
        .http = http,
        .restored = restored,
        .gateway = part_new_gateway(layout, plan->name),
        .dir = g_build_filename(layout->state, "sites", plan->name, NULL),
        .route = g_strconcat("/v1/sites/", plan->name, NULL),
    };
    return site;
}

static void site_free(void *data)
{
    struct site *site = data;

    part_free(site->gateway);
    g_free(site->dir);
    g_free(site->route);
    g_free(site->stale_report);
    g_free(site);
}

static json_t *describe(const struct site *site, GError **error)
{
    return http_json(site->http, "GET", site->route, NULL, REPEAT_SAFE, error);
}

static bool has_joined(const struct site *site)
{
    g_autofree char *config = g_build_filename(site->dir, "gateway.conf", NULL);

    return g_file_test(config, G_FILE_TEST_EXISTS);
}

/* A site of this name that never reported is left over from a join that was interrupted. One that
 * did is another machine's, whose certificates a new invitation would revoke, unless the backup
 * was restored into a new folder. */
static json_t *invite(const struct site *site, GError **error)
{
    g_autoptr(json_t) known = describe(site, NULL);
    g_autoptr(json_t) body = json_pack("{ss}", "name", site->plan->name);
    g_autofree char *again = g_strconcat(site->route, "/invite", NULL);

    if (known && (site->restored || !json_get_text(known, "reported_at")))
        return http_json(site->http, "POST", again, NULL, REPEAT_SAFE, error);
    return http_json(site->http, "POST", "/v1/sites", body, REPEAT_UNSAFE, error);
}

static bool run_join(const struct site *site, const char *invitation, GError **error)
{
    g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(argv, g_strdup(site->layout->gateway));
    g_ptr_array_add(argv, g_strdup("join"));
    g_ptr_array_add(argv, g_strdup(invitation));
    g_ptr_array_add(argv, g_strdup("--storage=" STORAGE_OF_MACHINE "=/"));
    g_ptr_array_add(argv, g_strdup("--url-schemes=https, http, s3, sftp, ftp, ftps"));
    g_ptr_array_add(argv, g_strdup("--url-networks=127.0.0.0/8, ::1"));
    g_ptr_array_add(argv, g_strconcat("--dir=", site->dir, NULL));
    g_ptr_array_add(argv, g_strconcat("--adapter=", site->plan->adapter, NULL));
    if (site->plan->cpus)
        g_ptr_array_add(argv, g_strdup_printf("--cpus=%d", (int)site->plan->cpus));
    for (char **variable = site->plan->environment; *variable; variable++)
        g_ptr_array_add(argv, g_strconcat("--env=", *variable, NULL));
    g_ptr_array_add(argv, NULL);

    const struct launch launch = {&site->layout->jobs, site->dir, site->layout->home,
                                  (const char *const *)argv->pdata};
    return launch_run(&launch, NULL, error);
}

static bool join(const struct site *site, GError **error)
{
    if (!account_make_folder(&site->layout->jobs, site->dir, 0700, error))
        return false;

    g_autoptr(json_t) reply = invite(site, error);
    if (!reply)
        return false;
    if (run_join(site, json_get_text(reply, "invitation"), error))
        return true;
    json_decref(http_json(site->http, "DELETE", site->route, NULL, REPEAT_UNSAFE, NULL));
    return false;
}

/* Its folder is moved aside, so that the name can be used again and no job's files are lost. */
static bool retire(const struct site *site, GError **error)
{
    g_autofree char *kept = g_strconcat(site->dir, "~XXXXXX", NULL);

    if (!part_stop(site->gateway, SIGTERM, error))
        return false;
    if (!g_mkdtemp(kept) || rename(site->dir, kept) < 0)
        return fail_errno(error, _("cannot move %s"), site->dir);
    print_note(_("Site %s has left the federation. Its files are now in %s."), site->plan->name,
               kept);
    return true;
}

static bool run_gateway(const struct site *site, GError **error)
{
    const char *const argv[] = {site->layout->gateway, "run", "--dir", site->dir, NULL};
    const struct launch launch = {&site->layout->jobs, site->dir, site->layout->home, argv};

    return part_start(site->gateway, &launch, error);
}

static bool is_known(void *site, GError **error G_GNUC_UNUSED)
{
    g_autoptr(json_t) known = describe(site, NULL);

    return known != NULL;
}

enum start { START_DONE, START_FAILED, START_NOT_JOINED, START_LEFT };

static enum start start_site(struct site *site, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (!has_joined(site) && !join(site, error)) {
        g_prefix_error(error, _("could not add site \"%s\": "), site->plan->name);
        return START_NOT_JOINED;
    }

    /* One that was added since the backup is taken back when its gateway calls. */
    if (site->restored && !is_known(site, NULL) && run_gateway(site, NULL))
        part_await(site->gateway, is_known, site, NULL);

    g_autoptr(json_t) before = describe(site, &failure);
    if (!before && error_code(failure) == ERR_NOT_FOUND)
        return retire(site, error) ? START_LEFT : START_FAILED;
    if (!before) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return START_FAILED;
    }
    if (!part_is_running(site->gateway))
        site->stale_report = g_strdup(json_get_text(before, "reported_at"));
    return run_gateway(site, error) ? START_DONE : START_FAILED;
}

static bool has_reported(void *data, GError **error)
{
    const struct site *site = data;
    g_autoptr(json_t) now = describe(site, error);
    const char *state = json_get_text(now, "state");
    const char *reason = json_get_text(now, "reason");
    const char *reported = json_get_text(now, "reported_at");
    bool fresh = reported && g_strcmp0(reported, site->stale_report) != 0;

    if (!state || g_str_equal(state, "unreachable") || !(fresh || g_str_equal(state, "paused")))
        return false;
    if (reason)
        print_note(_("Site %s is %s: %s"), site->plan->name, state, reason);
    return true;
}

bool sites_start(const struct layout *layout, struct plan *plan, struct http *http, bool restored,
                 GError **error)
{
    g_autoptr(GPtrArray) started = g_ptr_array_new_with_free_func(site_free);

    while (started->len < plan->sites->len) {
        unsigned index = started->len;

        g_ptr_array_add(started, site_new(layout, plan->sites->pdata[index], http, restored));

        enum start outcome = start_site(started->pdata[index], error);
        if (outcome == START_NOT_JOINED || outcome == START_LEFT) {
            g_ptr_array_remove_index(started, index);
            g_ptr_array_remove_index(plan->sites, index);
            if (!plan_save(plan, layout, outcome == START_LEFT ? error : NULL))
                return false;
        }
        if (outcome == START_NOT_JOINED || outcome == START_FAILED)
            return false;
    }
    for (unsigned i = 0; i < started->len; i++) {
        struct site *site = started->pdata[i];

        if (!part_await(site->gateway, has_reported, site, error))
            return false;
    }
    return true;
}
