/* Paging, long polls and the checks that come before them. */
#include "cli/query.h"

#include "common/text.h"

void job_filter_clear(struct job_filter *filter)
{
    g_strfreev(filter->states);
    g_free(filter->user);
    g_free(filter->name);
    g_free(filter->site);
    g_free(filter->queue);
    g_free(filter->account);
    g_free(filter->array);
    g_free(filter->after);
}

static bool check_states(const char *list, GError **error)
{
    g_auto(GStrv) states = g_strsplit(*list ? list : ",", ",", -1);

    for (char **state = states; *state; state++) {
        if (enum_from_name(job_state_names, *state) >= 0)
            continue;

        g_autofree char *all = g_strjoinv(", ", (char **)job_state_names);
        const char *nearest = text_nearest(*state, job_state_names);
        error_set(error, ERR_USAGE, _("unknown state \"%s\""), *state);
        error_detail(error, _("The states are %s."), all);
        if (nearest)
            error_hint(error, _("Did you mean %s?"), nearest);
        return false;
    }
    return true;
}

static bool states_join(char *const *states, char **list, GError **error)
{
    g_autofree char *typed = states ? g_strjoinv(",", (char **)states) : NULL;

    *list = typed ? g_ascii_strdown(typed, -1) : NULL;
    return !*list || check_states(*list, error);
}

bool state_choice_settle(struct state_choice *choice, GError **error)
{
    g_autofree char *typed = NULL;

    if (!states_join(choice->typed, &typed, error))
        return false;
    choice->list =
        choice->failed ? g_strjoin(",", FAILED_STATES, typed, NULL) : g_steal_pointer(&typed);
    return true;
}

void state_choice_clear(struct state_choice *choice)
{
    g_strfreev(choice->typed);
    g_free(choice->list);
}

static bool check_site(struct client *client, const char *name, GError **error)
{
    g_autofree char *path = route("sites", name, NULL);
    g_autoptr(json_t) site = client_get(client, path, error);

    return site != NULL;
}

/* An entry without a state has only what differs from the job before. */
static long visit_page(const json_t *entries, job_visitor *visit, void *context)
{
    json_t *job = NULL, *entry;
    size_t index;

    json_array_foreach (entries, index, entry) {
        if (json_object_get(entry, "state"))
            job = entry;
        else
            json_object_update(job, entry);
        visit(job, context);
    }
    return (long)json_array_size(entries);
}

long query_jobs(struct client *client, const struct job_filter *filter, job_visitor *visit,
                void *context, GError **error)
{
    g_autofree char *states = NULL;
    g_autoptr(GString) path = g_string_new(NULL);
    long count = 0;

    if (!states_join(filter->states, &states, error))
        return -1;
    g_string_printf(path, "/v1/jobs?compact=true&all=%s", filter->all || states ? "true" : "false");
    route_add_parameter(path, "state", states);
    route_add_parameter(path, "user", filter->user);
    route_add_parameter(path, "name", filter->name);
    route_add_parameter(path, "site", filter->site);
    route_add_parameter(path, "queue", filter->queue);
    route_add_parameter(path, "account", filter->account);
    route_add_parameter(path, "array", filter->array);
    if (filter->limit)
        g_string_append_printf(path, "&limit=%d", filter->limit);

    const size_t length = path->len;
    route_add_parameter(path, "after", filter->after);
    for (;;) {
        g_autoptr(json_t) page = client_get(client, path->str, error);

        if (!page)
            return -1;
        count += visit_page(json_object_get(page, "jobs"), visit, context);
        /* Only now, since jobs outlast a site that was removed. */
        if (count == 0 && filter->site && !check_site(client, filter->site, error))
            return -1;
        if (!json_get_text(page, "next") || filter->limit)
            return count;
        route_add_parameter(g_string_truncate(path, length), "after", json_get_text(page, "next"));
    }
}

json_t *query_job(struct client *client, const char *id, GError **error)
{
    struct job_id parsed;

    if (!job_id_parse(id, &parsed, error))
        return NULL;

    g_autofree char *path = route("jobs", id, NULL);
    return client_get(client, path, error);
}

static bool all_final(const json_t *jobs)
{
    const json_t *job;
    size_t index;

    json_array_foreach (jobs, index, job) {
        if (!job_state_is_final(job_state_of(job)))
            return false;
    }
    return true;
}

/* A watcher's requests may keep the centre busy for one part in this many. */
enum { WATCH_THRIFT = 20 };

struct vigil {
    int64_t deadline_us;
    job_watcher *watch; /* or NULL */
    void *context;
    int64_t step_s;
    json_t *jobs;  /* of the pages that are done */
    size_t unread; /* ids of the pages to come */
};

static void show_watcher(struct vigil *vigil, json_t *page, int64_t overrun_us)
{
    g_autoptr(json_t) so_far = json_copy(vigil->jobs);

    json_array_extend(so_far, page);
    const int wanted_s = vigil->watch(so_far, vigil->unread, vigil->context);
    vigil->step_s = MIN(MAX(wanted_s, overrun_us * WATCH_THRIFT / G_USEC_PER_SEC), HTTP_MAX_WAIT_S);
}

static bool await_page(struct client *client, json_t *ids, struct vigil *vigil, GError **error)
{
    const int64_t deadline_us = vigil->deadline_us;

    for (;;) {
        int64_t asked_us = g_get_monotonic_time();
        int64_t left_us = MAX(deadline_us - asked_us, 0);
        int64_t left_s = left_us / G_USEC_PER_SEC + (left_us % G_USEC_PER_SEC > 0);
        int64_t wait_s = MIN(left_s, vigil->step_s);

        if (deadline_us > 0)
            client_set_patience(client, deadline_us == G_MAXINT64 ? PATIENCE_ENDLESS : (int)left_s);

        g_autoptr(json_t) reply = client_send(
            client, "POST", "/v1/jobs/wait",
            json_pack("{sO si}", "ids", ids, "wait_s", (int)wait_s), REPEAT_SAFE, error);
        if (!reply && client_recover(client, error))
            continue;
        if (!reply)
            return false;

        json_t *jobs = json_object_get(reply, "jobs");
        int64_t now_us = g_get_monotonic_time();
        if (all_final(jobs) || now_us >= deadline_us) {
            json_array_extend(vigil->jobs, jobs);
            return true;
        }
        if (vigil->watch)
            show_watcher(vigil, jobs, now_us - asked_us - wait_s * G_USEC_PER_SEC);
        client_renew(client);
    }
}

json_t *query_watch(struct client *client, const json_t *ids, int64_t deadline_us,
                    job_watcher *watch, void *context, GError **error)
{
    g_autoptr(json_t) jobs = json_array();
    struct vigil vigil = {deadline_us, watch, context, watch ? 1 : HTTP_MAX_WAIT_S, jobs};

    for (size_t start = 0; start < json_array_size(ids); start += IDS_PER_REQUEST) {
        g_autoptr(json_t) page = query_id_page(ids, start);

        vigil.unread = json_array_size(ids) - start - json_array_size(page);
        if (!await_page(client, page, &vigil, error))
            return NULL;
    }
    return g_steal_pointer(&jobs);
}

json_t *query_await(struct client *client, const json_t *ids, int64_t deadline_us, GError **error)
{
    return query_watch(client, ids, deadline_us, NULL, NULL, error);
}

json_t *query_ids(char *const *words, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(json_t) ids = json_array();

    for (; *words; words++) {
        struct job_id id;

        if (!job_id_parse(*words, &id, error))
            return NULL;

        struct job_id_text text = job_id_format(id);
        if (g_hash_table_add(seen, g_strdup(text.text)))
            json_array_append_new(ids, json_string(text.text));
    }
    return g_steal_pointer(&ids);
}

json_t *query_id_page(const json_t *ids, size_t start)
{
    json_t *page = json_array();

    for (size_t i = start; i < MIN(json_array_size(ids), start + IDS_PER_REQUEST); i++)
        json_array_append(page, json_array_get(ids, i));
    return page;
}

char *query_user(struct client *client, GError **error)
{
    g_autoptr(json_t) caller = client_get(client, "/v1/whoami", error);

    return caller ? g_strdup(json_get_text(caller, "name")) : NULL;
}

const char *job_last_message(const json_t *job)
{
    const json_t *attempts = json_object_get(job, "attempts");

    return json_get_text(json_array_get(attempts, json_array_size(attempts) - 1), "message");
}

enum job_state job_state_of(const json_t *job)
{
    const char *name = json_get_text(job, "state");
    int state = name ? enum_from_name(job_state_names, name) : -1;

    /* A state that only a newer centre has is taken to be unfinished. */
    return state < 0 ? JOB_PENDING : (enum job_state)state;
}

bool job_is_array(const json_t *job)
{
    return json_is_object(json_object_get(job, "array")) && !strchr(json_get_text(job, "id"), '_');
}

bool job_check_array(const json_t *job, GError **error)
{
    if (job_is_array(job))
        return true;
    error_set(error, ERR_INVALID_INPUT, _("job %s is not an array"), json_get_text(job, "id"));
    error_hint(error, _("`grid show %s` shows it."), json_get_text(job, "id"));
    return false;
}
