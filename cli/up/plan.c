/* Reading, merging and keeping the plan of a private federation. */
#include "cli/up/plan.h"

#include "common/json.h"
#include "common/settings.h"
#include "common/text.h"
#include "common/tree.h"
#include "common/units.h"

#include <netinet/in.h>
#include <sys/socket.h>

enum { MAX_SITES = 100, MAX_CPUS = 1000000, MAX_VARIABLES = 1000, MAX_VARIABLE_BYTES = 1 << 17 };

/* Below the kernel's range for outgoing connections, which could take a port while it is down. */
enum { FIRST_CHOSEN_PORT = 20000, LAST_CHOSEN_PORT = 29999, PORT_TRIES = 100 };

static const char *const adapters[] = {"local", "slurm", "htcondor", "gridengine",
                                       "pbs",   "lsf",   NULL};

static const char *const listenings[] = {"", "loopback", "all", NULL};

static void site_plan_free(void *data)
{
    struct site_plan *site = data;

    g_free(site->name);
    g_free(site->adapter);
    g_strfreev(site->environment);
    g_free(site);
}

static struct plan *plan_new(void)
{
    struct plan *plan = g_new0(struct plan, 1);

    plan->sites = g_ptr_array_new_with_free_func(site_plan_free);
    return plan;
}

void plan_free(struct plan *plan)
{
    g_ptr_array_unref(plan->sites);
    g_free(plan);
}

/* Takes `environment`. */
static void add_site(struct plan *plan, const char *name, const char *adapter, int64_t cpus,
                     GStrv environment)
{
    struct site_plan *site = g_new(struct site_plan, 1);

    *site = (struct site_plan){g_strdup(name), g_strdup(adapter), cpus,
                               environment ? environment : g_new0(char *, 1)};
    g_ptr_array_add(plan->sites, site);
}

static struct site_plan *find_site(const struct plan *plan, const char *name)
{
    for (unsigned i = 0; i < plan->sites->len; i++) {
        struct site_plan *site = plan->sites->pdata[i];

        if (g_str_equal(site->name, name))
            return site;
    }
    return NULL;
}

static bool parse_site(struct plan *plan, const char *text, GError **error)
{
    g_auto(GStrv) fields = g_strsplit(text, ":", 3);
    int64_t cpus = 0;

    if (g_strv_length(fields) < 2)
        return fail(error, ERR_USAGE, _("expected NAME:ADAPTER or NAME:ADAPTER:CPUS"));
    if (!text_check_name(fields[0], error) ||
        (fields[2] && !parse_integer(fields[2], 1, MAX_CPUS, &cpus, error)))
        return false;
    if (!g_strv_contains(adapters, fields[1])) {
        g_autofree char *known = g_strjoinv(", ", (char **)adapters);

        error_set(error, ERR_UNSUPPORTED, _("there is no adapter \"%s\""), fields[1]);
        error_hint(error, _("The adapters are: %s."), known);
        return false;
    }
    if (find_site(plan, fields[0]))
        return fail(error, ERR_USAGE, _("site \"%s\" is given twice"), fields[0]);
    add_site(plan, fields[0], fields[1], cpus, NULL);
    return true;
}

static bool parse_variable(struct plan *plan, const char *text, GError **error)
{
    g_autoptr(GRegex) form =
        g_regex_new("^([^:]+):([A-Za-z_][A-Za-z0-9_]*)=([^\\r\\n]*)\\z", 0, 0, NULL);

    if (!g_utf8_validate(text, -1, NULL) || !g_regex_match(form, text, 0, NULL))
        return fail(error, ERR_USAGE, _("expected NAME:KEY=VALUE, as one line of UTF-8"));

    g_auto(GStrv) fields = g_regex_split(form, text, 0);
    struct site_plan *site = find_site(plan, fields[1]);
    if (!site)
        return fail(error, ERR_USAGE, _("no --site is called \"%s\""), fields[1]);
    site->environment = g_environ_setenv(site->environment, fields[2], fields[3], true);
    return true;
}

struct plan *plan_parse(const char *port, const char *listen, char *const *sites,
                        char *const *site_env, GError **error)
{
    owned(plan) plan = plan_new();

    if (port && !parse_integer(port, 1024, UINT16_MAX, &plan->port, error)) {
        g_prefix_error(error, "--port: ");
        return NULL;
    }
    int listening = listen ? enum_from_name(listenings, listen) : LISTEN_UNSAID;
    if (listen && listening <= LISTEN_UNSAID) {
        error_set(error, ERR_USAGE, _("--listen: expected loopback or all, not \"%s\""), listen);
        return NULL;
    }
    plan->listening = listening;
    for (; sites && *sites; sites++) {
        if (!parse_site(plan, *sites, error)) {
            g_prefix_error(error, "--site %s: ", *sites);
            return NULL;
        }
    }
    for (; site_env && *site_env; site_env++) {
        if (!parse_variable(plan, *site_env, error)) {
            g_prefix_error(error, "--site-env %s: ", *site_env);
            return NULL;
        }
    }
    return g_steal_pointer(&plan);
}

static bool read_site(struct plan *plan, const json_t *object, GError **error)
{
    struct reader reader = reader_begin(object, error);

    reader_require(&reader, "name");
    reader_require(&reader, "adapter");

    const char *name = reader_text(&reader, "name", NAME_MAX_LENGTH);
    const char *adapter = reader_text(&reader, "adapter", NAME_MAX_LENGTH);
    int64_t cpus = reader_int(&reader, "cpus", 0, MAX_CPUS, 0);

    add_site(plan, name, adapter, cpus,
             reader_strings(&reader, "environment", MAX_VARIABLES, MAX_VARIABLE_BYTES));
    return reader_end(&reader, UNKNOWN_REFUSED) && text_check_name(name, error);
}

static bool read_plan(struct plan *plan, const char *path, GError **error)
{
    g_autoptr(GString) text = text_read_file(path, 16 << 20, error);
    g_autoptr(json_t) object = text ? json_parse(text->str, text->len, error) : NULL;

    if (!object)
        return false;

    struct reader reader = reader_begin(object, error);
    reader_require(&reader, "port");
    plan->port = reader_int(&reader, "port", 1, UINT16_MAX, 0);
    plan->listening = reader_enum(&reader, "listen", listenings, LISTEN_LOOPBACK);
    plan->standby = reader_bool(&reader, "standby", false);

    const json_t *sites = reader_array(&reader, "sites", MAX_SITES);
    if (!reader_end(&reader, UNKNOWN_REFUSED))
        return false;
    for (size_t i = 0; i < json_array_size(sites); i++) {
        if (!read_site(plan, json_array_get(sites, i), error))
            return false;
    }
    return true;
}

static char *plan_path(const struct layout *layout)
{
    return g_build_filename(layout->dir, "federation.json", NULL);
}

struct plan *plan_load(const struct layout *layout, GError **error)
{
    g_autofree char *path = plan_path(layout);
    owned(plan) plan = plan_new();

    if (g_file_test(path, G_FILE_TEST_EXISTS) && !read_plan(plan, path, error)) {
        g_prefix_error(error, "%s: ", path);
        return NULL;
    }
    return g_steal_pointer(&plan);
}

bool plan_save(const struct plan *plan, const struct layout *layout, GError **error)
{
    g_autofree char *path = plan_path(layout);
    json_t *sites = json_array();
    g_autoptr(json_t) object =
        json_pack("{sI ss sb so}", "port", (json_int_t)plan->port, "listen",
                  listenings[plan->listening], "standby", plan->standby, "sites", sites);

    for (unsigned i = 0; i < plan->sites->len; i++) {
        const struct site_plan *site = plan->sites->pdata[i];

        json_array_append_new(sites,
                              json_pack("{ss ss sI so}", "name", site->name, "adapter",
                                        site->adapter, "cpus", (json_int_t)site->cpus,
                                        "environment", json_from_strings(site->environment)));
    }

    g_autofree char *text = json_dumps(object, JSON_INDENT(2));
    return settings_write(path, text, error);
}

static bool port_is_free(int64_t port)
{
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons((uint16_t)port),
                                        .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    const int yes = 1;
    auto_fd fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    return setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
           bind(fd, (const struct sockaddr *)&address, sizeof address) == 0;
}

static int64_t choose_port(void)
{
    int64_t port;
    int tries = 0;

    do
        port = g_random_int_range(FIRST_CHOSEN_PORT, LAST_CHOSEN_PORT + 1);
    while (!(port_is_free(port) && port_is_free(port + PAIR_STANDBY)) && ++tries < PORT_TRIES);
    return port;
}

enum pair plan_last_pair(const struct plan *plan)
{
    return plan->standby ? PAIR_STANDBY : PAIR_FIRST;
}

bool plan_check_port(const struct plan *plan, enum pair pair, GError **error)
{
    if (plan->port + pair > UINT16_MAX)
        return fail(error, ERR_USAGE, _("a standby needs the port after %d"), (int)plan->port);
    if (port_is_free(plan->port + pair))
        return true;
    error_set_errno(error, _("could not listen on port %d"), (int)(plan->port + pair));
    error_hint(error, _("Stop what uses it. A new federation can have another --port."));
    return false;
}

/* What `asked` leaves unsaid does not count against it. */
static bool agrees(const struct site_plan *site, const struct site_plan *asked)
{
    for (char **variable = asked->environment; *variable; variable++) {
        if (!g_strv_contains((const char *const *)site->environment, *variable))
            return false;
    }
    return g_str_equal(site->adapter, asked->adapter) &&
           (asked->cpus == 0 || asked->cpus == site->cpus);
}

bool plan_merge(struct plan *plan, const struct plan *asked, GError **error)
{
    if (plan->port == 0) {
        plan->port = asked->port ? asked->port : choose_port();
        plan->listening = LISTEN_LOOPBACK;
        if (asked->sites->len == 0)
            add_site(plan, "local", "local", 0, NULL);
    } else if (asked->port && asked->port != plan->port) {
        error_set(error, ERR_WRONG_STATE, _("cannot move this federation from port %d"),
                  (int)plan->port);
        error_hint(error, _("Leave out --port, or make a new federation with another --dir."));
        return false;
    }
    plan->standby |= asked->standby;
    if (asked->listening != LISTEN_UNSAID)
        plan->listening = asked->listening;
    for (unsigned i = 0; i < asked->sites->len; i++) {
        const struct site_plan *wanted = asked->sites->pdata[i];
        const struct site_plan *site = find_site(plan, wanted->name);

        if (!site) {
            add_site(plan, wanted->name, wanted->adapter, wanted->cpus,
                     g_strdupv(wanted->environment));
        } else if (!agrees(site, wanted)) {
            error_set(error, ERR_ALREADY_EXISTS, _("site \"%s\" was made with other options"),
                      site->name);
            error_hint(error, _("Edit state/sites/%s/gateway.conf in the federation's folder."),
                       site->name);
            return false;
        }
    }
    return plan->sites->len <= MAX_SITES ||
           fail(error, ERR_TOO_LARGE, _("a private federation has at most %d sites"), MAX_SITES);
}

char *plan_url(const struct plan *plan, enum pair pair)
{
    return g_strdup_printf("https://127.0.0.1:%d", (int)(plan->port + pair));
}
