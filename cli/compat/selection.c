/* The centre narrows by one value of each list, and the rest is chosen here. */
#include "cli/compat/selection.h"

#include "cli/compat/allocation.h"
#include "cli/compat/job_values.h"
#include "cli/compat/notation.h"
#include "cli/compat/state.h"
#include "cli/compat/tool.h"
#include "cli/query.h"
#include "cli/view.h"
#include "common/array.h"
#include "common/text.h"
#include "common/units.h"

#include <unistd.h>

enum { CANCELLED_ROWS_MAX = 1000 };

struct search {
    struct client *client;
    const struct selection *selection;
    const char *users; /* grid users */
    json_t *found;
    GError *failure; /* of a visitor, which cannot stop the listing */
};

static bool add_elements(const char *item, json_t *ids)
{
    const char *bracket = strstr(item, "_[");
    g_autofree char *number = g_strndup(item, bracket - item);
    g_autofree char *inner = g_strndup(bracket + 2, strcspn(bracket + 2, "%]"));
    owned(indices) indices = g_str_has_suffix(item, "]") ? indices_parse(inner, NULL) : NULL;
    struct job_id id;

    if (!indices || !job_id_parse(number, &id, NULL))
        return false;
    for (int32_t rank = 0; rank < indices_count(indices); rank++) {
        id.element = indices_at(indices, rank);
        json_array_append_new(ids, json_string(job_id_format(id).text));
    }
    return true;
}

static bool add_item(const char *item, json_t *ids)
{
    struct job_id id;

    if (strstr(item, "_["))
        return add_elements(item, ids);
    return job_id_parse(allocation_federation_id(item), &id, NULL) &&
           json_array_append_new(ids, json_string(job_id_format(id).text)) == 0;
}

char *selection_ids(const char *list, json_t *ids)
{
    g_auto(GStrv) items = g_regex_split_simple("[,\\s](?![^[]*])", list, G_REGEX_RAW, 0);

    for (char **item = items; *item; item++)
        if (**item && !add_item(*item, ids))
            return g_strdup(*item);
    return NULL;
}

static bool is_login_name(const char *name)
{
    g_autofree char *uid = g_strdup_printf("%u", (unsigned)getuid());

    return g_str_equal(name, g_get_user_name()) || g_strcmp0(name, g_getenv("USER")) == 0 ||
           g_str_equal(name, uid);
}

char *selection_users(struct client *client, const char *list, GError **error)
{
    g_auto(GStrv) names = tool_split(list);

    for (char **name = names; *name; name++) {
        char *user = is_login_name(*name) ? query_user(client, error) : g_strdup(*name);

        if (!user)
            return NULL;
        g_free(*name);
        *name = user;
    }
    return g_strjoinv(",", names);
}

static bool is_listed(const char *list, const json_t *job, const char *field)
{
    g_auto(GStrv) items = tool_split(list);

    return !items || names_have(items, json_get_text(job, field));
}

static bool is_recent(const struct selection *selection, const json_t *job)
{
    const int64_t end = view_read_time(job, "finished_at");

    return !end || end >= selection->finished_since;
}

/* A list has nothing of a job's attempts, and Slurm's state for a failure depends on the last. */
static void add_last_attempt(struct search *search, json_t *job)
{
    if (search->failure || !json_get_text(job, "site") ||
        !(search->selection->with_attempts || job_state_of(job) == JOB_FAILED))
        return;

    g_autoptr(json_t) details =
        query_job(search->client, json_get_text(job, "id"), &search->failure);
    job_take_last_attempt(job, details);
}

static bool runs_as_selected(struct search *search, json_t *job)
{
    const struct selection *selection = search->selection;

    if (!is_listed(selection->sites, job, "site") ||
        !(states_in_federation(selection->states) & 1U << job_state_of(job)))
        return false;
    add_last_attempt(search, job);
    return selection->states & 1U << state_of(job);
}

static void consider(const json_t *listed, void *context)
{
    struct search *search = context;
    const struct selection *selection = search->selection;
    g_autoptr(json_t) job = json_copy((json_t *)listed);

    if (is_listed(search->users, job, "user") && is_listed(selection->names, job, "name") &&
        is_listed(selection->queues, job, "queue") &&
        is_listed(selection->accounts, job, "account") && is_recent(selection, job) &&
        (job_is_array(job) || runs_as_selected(search, job)))
        json_array_append(search->found, job);
}

/* What was found; or NULL, with the first error. */
static json_t *conclude(struct search *search, bool done, GError **error)
{
    g_autoptr(GError) failure = search->failure;

    if (done && !failure)
        return json_incref(search->found);
    if (done)
        g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}

/* Halves a list of which the centre does not know every id. */
static bool find_some(struct search *search, const struct job_id *first, size_t count,
                      GError **error)
{
    g_autoptr(json_t) ids = json_array();
    g_autoptr(GError) cause = NULL;
    const json_t *job;
    size_t index;

    for (size_t i = 0; i < count; i++)
        json_array_append_new(ids, json_string(job_id_format(first[i]).text));

    g_autoptr(json_t) jobs = query_await(search->client, ids, 0, &cause);
    json_array_foreach (jobs, index, job) {
        consider(job, search);
    }
    if (jobs)
        return true;
    if (error_code(cause) == ERR_NOT_FOUND)
        return count == 1 || (find_some(search, first, count / 2, error) &&
                              find_some(search, first + count / 2, count - count / 2, error));
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

static int compare_ids(const void *a, const void *b)
{
    return job_id_compare(*(const struct job_id *)a, *(const struct job_id *)b);
}

/* In order, and each once: an element is also within its array. */
static bool find_ids(struct search *search, GError **error)
{
    const size_t count = json_array_size(search->selection->ids);
    g_autofree struct job_id *ids = g_new0(struct job_id, count + 1);
    size_t kept = 0;

    for (size_t i = 0; i < count; i++)
        job_id_parse(json_string_value(json_array_get(search->selection->ids, i)), &ids[i], NULL);
    qsort(ids, count, sizeof *ids, compare_ids);
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || ids[kept - 1].number != ids[i].number ||
            (ids[kept - 1].element != NO_ELEMENT && ids[kept - 1].element != ids[i].element))
            ids[kept++] = ids[i];
    return find_some(search, ids, kept, error);
}

static char *sole_item(const char *list)
{
    return list && !strchr(list, ',') ? g_strdup(list) : NULL;
}

static bool find_all(struct search *search, GError **error)
{
    const struct selection *selection = search->selection;
    auto_job_filter filter = {.all = (selection->states & ~STATES_UNFINISHED) != 0,
                              .user = sole_item(search->users),
                              .name = sole_item(selection->names)};

    return query_jobs(search->client, &filter, consider, search, error) >= 0;
}

json_t *selection_jobs(struct client *client, const struct selection *selection, GError **error)
{
    g_autoptr(json_t) jobs = json_array();
    g_autofree char *users =
        selection->users ? selection_users(client, selection->users, error) : NULL;
    struct search search = {client, selection, users, jobs};
    const bool done = (users || !selection->users) &&
                      (selection->ids ? find_ids(&search, error) : find_all(&search, error));

    return conclude(&search, done, error);
}

/* `states` is a set of enum job_state. The array's counts cannot narrow it: they are older. */
static bool visit_elements(struct client *client, const json_t *array, unsigned states,
                           job_visitor *visit, void *context, GError **error)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    for (enum job_state state = 0; job_state_names[state]; state++)
        if (states & 1U << state)
            g_strv_builder_add(names, job_state_names[state]);

    auto_job_filter filter = {.states = g_strv_builder_end(names),
                              .array = g_strdup(json_get_text(array, "id"))};
    return !filter.states[0] || query_jobs(client, &filter, visit, context, error) >= 0;
}

static void add_index(const json_t *element, void *indices)
{
    struct job_id id;

    if (job_id_parse(json_get_text(element, "id"), &id, NULL))
        g_array_append_val((GArray *)indices, id.element);
}

/* Asks for the elements in that state or for all others, whichever are fewer. */
static GArray *indices_in_state(struct client *client, const json_t *job, enum job_state state,
                                GError **error)
{
    const json_t *array = json_object_get(job, "array");
    const int64_t count = json_get_int(json_object_get(array, "counts"), job_state_names[state]);
    const bool few = count <= json_get_int(array, "size") / 2;
    g_autoptr(GArray) listed = g_array_new(FALSE, FALSE, sizeof(int32_t));
    owned(indices) all = indices_parse(json_get_text(array, "indices"), error);

    if (!all || (count > 0 && !visit_elements(client, job, few ? 1U << state : ~(1U << state),
                                              add_index, listed, error)))
        return NULL;
    if (few)
        return g_steal_pointer(&listed);

    GArray *rest = g_array_new(FALSE, FALSE, sizeof(int32_t));
    guint next = 0;
    for (int32_t rank = 0; rank < indices_count(all); rank++) {
        const int32_t index = indices_at(all, rank);

        if (next < listed->len && g_array_index(listed, int32_t, next) == index)
            next++;
        else
            g_array_append_val(rest, index);
    }
    return rest;
}

static json_t *unplaced_row(const json_t *job, enum job_state state, char *taken_id)
{
    g_autofree char *id = taken_id;
    json_t *row = json_copy((json_t *)job);

    json_object_update_new(row, json_pack("{ss ss sn sn sn}", "id", id, "state",
                                          job_state_names[state], "site", "started_at", "nodes"));
    return row;
}

static bool refuse_elements(GError **error)
{
    return fail(error, ERR_TOO_LARGE, _("cannot give a row each to more than %d elements"),
                SELECTION_MAX_ELEMENTS);
}

/* The elements in one state, with nothing of a run. */
static bool add_unplaced(const struct search *search, const json_t *job, enum job_state state,
                         GError **error)
{
    const char *id = json_get_text(job, "id");
    const int limit = (int)json_get_int(json_object_get(job, "array"), "limit");
    g_autoptr(GArray) indices = indices_in_state(search->client, job, state, error);

    if (!indices || indices->len == 0)
        return indices != NULL;
    if (!search->selection->each_element) {
        g_autofree char *ranges = notation_indices(indices);
        g_autofree char *tasks =
            limit ? g_strdup_printf("%s%%%d", ranges, limit) : g_strdup(ranges);
        json_t *row = unplaced_row(job, state, g_strdup_printf("%s_[%s]", id, tasks));

        json_object_set_new(row, "tasks", json_string(tasks));
        return json_array_append_new(search->found, row) == 0;
    }
    if (indices->len > SELECTION_MAX_ELEMENTS)
        return refuse_elements(error);
    for (guint i = 0; i < indices->len; i++)
        json_array_append_new(
            search->found,
            unplaced_row(job, state,
                         g_strdup_printf("%s_%d", id, g_array_index(indices, int32_t, i))));
    return true;
}

/* Slurm keeps one record for the elements that were cancelled before they started. The centre does
 * not count those apart, and a million rows would take minutes. */
static unsigned states_sharing_a_row(const json_t *job)
{
    const json_t *counts = json_object_get(json_object_get(job, "array"), "counts");
    const bool many = json_get_int(counts, job_state_names[JOB_CANCELLED]) > CANCELLED_ROWS_MAX;

    return 1U << JOB_PENDING | 1U << JOB_HELD | (many ? 1U << JOB_CANCELLED : 0);
}

/* Those that wait are asked for first, so that one which starts meanwhile is not missed by both. */
static bool add_array(struct search *search, const json_t *job, GError **error)
{
    const struct selection *selection = search->selection;
    const unsigned states = states_in_federation(selection->states);
    const unsigned shared = states & states_sharing_a_row(job);
    g_autoptr(json_t) rows = json_array();
    const struct search unplaced = {search->client, selection, NULL, rows};

    for (enum job_state state = 0; !selection->sites && job_state_names[state]; state++)
        if (shared & 1U << state && !add_unplaced(&unplaced, job, state, error))
            return false;
    if (json_array_size(search->found) + json_array_size(rows) > SELECTION_MAX_ELEMENTS &&
        selection->each_element)
        return refuse_elements(error);
    return visit_elements(search->client, job, states & ~shared, consider, search, error) &&
           json_array_extend(search->found, rows) == 0;
}

json_t *selection_rows(struct client *client, const struct selection *selection, GError **error)
{
    g_autoptr(json_t) jobs = selection_jobs(client, selection, error);
    g_autoptr(json_t) rows = json_array();
    struct search search = {client, selection, NULL, rows};
    json_t *job;
    size_t index;

    json_array_foreach (jobs, index, job) {
        if (!job_is_array(job))
            json_array_append(rows, job);
        else if (!add_array(&search, job, error))
            return conclude(&search, false, error);
    }
    return conclude(&search, jobs != NULL, error);
}
