/* A parent always exists before its child, so the links can form no cycle. */
#include "metasched/store/parents.h"

#include "metasched/store/expiry.h"
#include "metasched/store/jobs.h"
#include "metasched/store/sql.h"

enum { BATCH_MAX_LINKS = 1000000, LINKS_AT_ONCE = 10000 };

struct link {
    int child; /* its position in the batch */
    enum dependency_type type;
    struct job_id parent; /* or a number of 0, and then: */
    int position;
    bool hands_files;
};

struct parentage {
    GArray *links; /* by child */
};

struct search {
    struct store *store;
    const struct member *user;
    const GPtrArray *specs;
    GHashTable *earlier; /* by name, a GArray of the positions so far */
    json_t *stored;      /* by name, the rows of the jobs that it means; and by id, that one's */
    GArray *links;
    int child;
    guint first_link; /* of the child */
};

bool spec_has_parents(const struct spec *spec)
{
    return spec->dependencies->len > 0 || spec->parent_inputs->len > 0;
}

void parentage_free(struct parentage *parentage)
{
    if (!parentage)
        return;
    g_array_unref(parentage->links);
    g_free(parentage);
}

static bool check_corresponds(const struct search *search, const struct indices *theirs,
                              const char *label, GError **error)
{
    const struct indices *own = ((const struct spec *)search->specs->pdata[search->child])->array;

    if (!own || !theirs) {
        error_set(error, ERR_INVALID_INPUT,
                  own ? _("aftercorr is between arrays, and %s is none")
                      : _("aftercorr is between arrays, and the job that waits for %s is none"),
                  label);
        error_hint(error, _("afterok waits for a whole job."));
        return false;
    }
    const int32_t missing = indices_find_missing(theirs, own);

    return missing < 0 || fail(error, ERR_INVALID_INPUT,
                               _("aftercorr cannot be met: %s has no element %d"), label, missing);
}

static bool add_link(struct search *search, struct link link, GError **error)
{
    if (search->links->len - search->first_link >= DEPENDENCIES_MAX)
        return fail(error, ERR_TOO_LARGE, _("a job can name at most %d parents"), DEPENDENCIES_MAX);
    if (search->links->len >= BATCH_MAX_LINKS)
        return fail(error, ERR_TOO_LARGE, _("a batch can have at most %d dependencies"),
                    BATCH_MAX_LINKS);
    link.child = search->child;
    g_array_append_val(search->links, link);
    return true;
}

static bool link_position(struct search *search, enum dependency_type type, int position,
                          GError **error)
{
    if (position >= search->child)
        return fail(error, ERR_INVALID_INPUT, _("position %d is no earlier job of the batch"),
                    position);
    const struct spec *parent = search->specs->pdata[position];
    g_autofree char *label = g_strdup_printf(_("\"%.100s\""), parent->name);

    return (type != DEPEND_AFTERCORR || check_corresponds(search, parent->array, label, error)) &&
           add_link(search, (struct link){.type = type, .parent = {0, NO_ELEMENT}, position},
                    error);
}

/* `row` has the parent's id, and its indices if it is a whole array. */
static bool link_stored(struct search *search, enum dependency_type type, const json_t *row,
                        GError **error)
{
    const struct job_id id = row_job_id(row);

    if (type == DEPEND_AFTERCORR) {
        const char *text = json_get_text(row, "indices");
        owned(indices) theirs = text ? indices_parse(text, NULL) : NULL;
        g_autofree char *label = g_strdup_printf(_("job %s"), job_id_format(id).text);

        if (!check_corresponds(search, theirs, label, error))
            return false;
    }
    return add_link(search, (struct link){.type = type, .parent = id, NO_POSITION}, error);
}

static bool link_id(struct search *search, enum dependency_type type, struct job_id id,
                    GError **error)
{
    const json_t *row =
        json_object_get(json_object_get(search->stored, "ids"), job_id_format(id).text);

    if (row)
        return link_stored(search, type, row, error);
    job_not_found(id, error);
    g_prefix_error(error, "%s", _("cannot wait for a parent: "));
    return false;
}

static bool link_name(struct search *search, enum dependency_type type, const char *name,
                      GError **error)
{
    const GArray *earlier = g_hash_table_lookup(search->earlier, name);
    const json_t *rows = json_object_get(json_object_get(search->stored, "names"), name);

    if (!earlier && json_array_size(rows) == 0)
        return fail(error, ERR_NOT_FOUND,
                    _("cannot wait for a parent: you have no job named \"%.100s\""), name);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        if (!(earlier && json_get_bool(row, "finished")) && !link_stored(search, type, row, error))
            return false;
    }
    for (guint i = 0; earlier && i < earlier->len; i++)
        if (!link_position(search, type, g_array_index(earlier, int, i), error))
            return false;
    return true;
}

static bool link_parent(struct search *search, enum dependency_type type,
                        const struct job_dependency *parent, GError **error)
{
    if (parent->name)
        return link_name(search, type, parent->name, error);
    return parent->job.number ? link_id(search, type, parent->job, error)
                              : link_position(search, type, parent->position, error);
}

/* Files come with a link that the job has to that parent, or else with a new one. `after` will not
 * do, since there are no files yet. */
static bool link_files(struct search *search, const struct job_dependency *parent, GError **error)
{
    struct link *found = NULL;
    bool given = false;

    for (guint i = search->first_link; i < search->links->len; i++) {
        struct link *link = &g_array_index(search->links, struct link, i);
        const bool same = link->parent.element == parent->job.element;

        if (link->parent.number != parent->job.number || link->position != parent->position)
            continue;
        given |= same || (link->parent.element == NO_ELEMENT && link->type != DEPEND_AFTERCORR);
        if (same && link->type != DEPEND_AFTER && (!found || link->type == DEPEND_AFTERCORR))
            found = link;
    }
    if (!found && !link_parent(search, given ? DEPEND_AFTERANY : DEPEND_AFTEROK, parent, error))
        return false;
    if (!found)
        found = &g_array_index(search->links, struct link, search->links->len - 1);
    found->hands_files = true;
    return true;
}

static bool link_child(struct search *search, const struct spec *spec, GError **error)
{
    search->first_link = search->links->len;
    if (spec->parent_inputs->len > 0 && spec->request.in_place)
        return fail(error, ERR_INVALID_INPUT,
                    _("a job that runs in place cannot be given another job's files"));
    for (guint i = 0; i < spec->dependencies->len; i++) {
        const struct job_dependency *parent =
            &g_array_index(spec->dependencies, struct job_dependency, i);

        if (!link_parent(search, parent->type, parent, error))
            return false;
    }
    for (guint i = 0; i < spec->parent_inputs->len; i++)
        if (!link_files(search, &g_array_index(spec->parent_inputs, struct job_dependency, i),
                        error))
            return false;
    return true;
}

static void collect_named(const GArray *parents, GArray *ids, json_t *names)
{
    for (guint i = 0; i < parents->len; i++) {
        const struct job_dependency *parent = &g_array_index(parents, struct job_dependency, i);

        if (parent->name)
            json_object_set_new(names, parent->name, json_true());
        else if (parent->job.number)
            g_array_append_val(ids, parent->job);
    }
}

#define INDICES_OF_J "CASE WHEN j.is_array THEN j.spec->>'array' END"

static json_t *load_named(const struct search *search, GError **error)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(struct job_id));
    g_autoptr(json_t) names = json_object();

    for (guint i = 0; i < search->specs->len; i++) {
        const struct spec *spec = search->specs->pdata[i];

        collect_named(spec->dependencies, ids, names);
        collect_named(spec->parent_inputs, ids, names);
    }
    if (ids->len == 0 && json_object_size(names) == 0)
        return json_object();
    g_autoptr(json_t) given = sql_job_ids(ids);

    return sql_row(
        search->store, error,
        "SELECT (SELECT json_object_agg(job_id_text(job_id, element), parent) FROM (" FOR_EACH_GIVEN
        "   SELECT given.*, CASE WHEN given.element < 0 THEN " INDICES_OF_J " END AS indices"
        "   FROM element_at(given.job_id, given.element) e JOIN jobs j ON j.id = e.job_id"
        "   WHERE $2::bigint = 0 OR user_id = $2" END_EACH ") parent) AS ids,"
        " (SELECT json_object_agg(wanted, (SELECT json_agg(parent) FROM (SELECT * FROM ("
        "    SELECT job_id, element, finished_at IS NOT NULL AS finished, " INDICES_OF_J
        "     AS indices, bool_and(finished_at IS NOT NULL) OVER () AND id = max(id) OVER ()"
        "     AS latest FROM jobs j, element_at(id, -1) WHERE user_id = $3 AND name = wanted) named"
        "   WHERE latest OR NOT finished ORDER BY job_id LIMIT $5) parent))"
        "  FROM jsonb_object_keys($4) wanted) AS names",
        "jiijn", given, viewer_limit(search->user), search->user->id, names, DEPENDENCIES_MAX + 1);
}

static void remember_name(struct search *search, char *name)
{
    if (!g_hash_table_contains(search->earlier, name))
        g_hash_table_insert(search->earlier, name, g_array_new(FALSE, FALSE, sizeof(int)));
    g_array_append_val(g_hash_table_lookup(search->earlier, name), search->child);
}

struct parentage *parentage_find(struct store *store, const struct member *user,
                                 const GPtrArray *specs, const json_t *known_keys, GError **error)
{
    owned(parentage) parentage = g_new(struct parentage, 1);
    g_autoptr(GHashTable) earlier =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);

    parentage->links = g_array_new(FALSE, FALSE, sizeof(struct link));
    struct search search = {store, user, specs, earlier, .links = parentage->links};
    g_autoptr(json_t) stored = load_named(&search, error);

    if (!stored)
        return NULL;
    search.stored = stored;
    for (; (guint)search.child < specs->len; search.child++) {
        const struct spec *spec = specs->pdata[search.child];

        if (spec->key && json_object_get(known_keys, spec->key))
            continue;
        if (!link_child(&search, spec, error)) {
            if (specs->len > 1)
                error_set_index(error, search.child);
            return NULL;
        }
        remember_name(&search, spec->name);
    }
    return g_steal_pointer(&parentage);
}

static json_int_t number_at(const json_t *entries, int position)
{
    return g_ascii_strtoll(json_get_text(json_array_get(entries, (size_t)position), "id"), NULL,
                           10);
}

static json_int_t parent_number(const struct link *link, const json_t *entries)
{
    return link->parent.number ? link->parent.number : number_at(entries, link->position);
}

/* A parent that is changing is waited for, and one that changes later sees its new children. */
static bool lock_parents(struct store *store, const GArray *links, const json_t *entries,
                         GError **error)
{
    g_autoptr(json_t) numbers = json_array();

    for (guint i = 0; i < links->len; i++) {
        const struct link *link = &g_array_index(links, struct link, i);

        if (link->parent.number ||
            json_get_bool(json_array_get(entries, (size_t)link->position), "repeated"))
            json_array_append_new(numbers, json_integer(parent_number(link, entries)));
    }
    return json_array_size(numbers) == 0 ||
           sql_run(store, error,
                   "SELECT FROM elements WHERE job_id = " ANY_NUMBER " AND element = -1"
                   " ORDER BY job_id FOR SHARE",
                   "j", numbers);
}

/* With the parents' locks, under which none can expire. */
static bool check_files_remain(struct store *store, const GArray *links, const json_t *entries,
                               GError **error)
{
    g_autoptr(json_t) numbers = json_array();

    for (guint i = 0; i < links->len; i++) {
        const struct link *link = &g_array_index(links, struct link, i);

        if (link->hands_files &&
            !json_get_bool(json_array_get(entries, (size_t)link->child), "repeated"))
            json_array_append_new(numbers, json_integer(parent_number(link, entries)));
    }
    if (json_array_size(numbers) == 0)
        return true;
    g_autoptr(json_t) row = sql_row(store, error,
                                    "SELECT id AS source, expired_at AS removed_at FROM jobs"
                                    " WHERE id = " ANY_NUMBER " AND expired_at IS NOT NULL",
                                    "j", numbers);

    return row && check_not_expired(row, error);
}

bool parentage_save(struct store *store, const struct parentage *parentage, const json_t *entries,
                    GError **error)
{
    const GArray *links = parentage->links;

    if (!lock_parents(store, links, entries, error) ||
        !check_files_remain(store, links, entries, error))
        return false;
    for (guint first = 0; first < links->len; first += LINKS_AT_ONCE) {
        g_autoptr(json_t) rows = json_array();

        for (guint i = first; i < MIN(first + LINKS_AT_ONCE, links->len); i++) {
            const struct link *link = &g_array_index(links, struct link, i);

            if (json_get_bool(json_array_get(entries, (size_t)link->child), "repeated"))
                continue;
            json_array_append_new(rows, json_pack("{s:I, s:i, s:s, s:I, s:i, s:b}", "job_id",
                                                  number_at(entries, link->child), "number", (int)i,
                                                  "type", dependency_type_names[link->type],
                                                  "parent_job", parent_number(link, entries),
                                                  "parent_element", link->parent.element,
                                                  "hands_files", link->hands_files));
        }
        if (!sql_run(store, error,
                     "INSERT INTO dependencies"
                     " SELECT * FROM jsonb_populate_recordset(NULL::dependencies, $1)",
                     "j", rows))
            return false;
    }
    return true;
}
