/* A stale attempt is dropped, and comes back if it is still live. */
#include "metasched/store/mirror.h"

#include "metasched/store/facts.h"
#include "metasched/store/image.h"
#include "metasched/store/mirror_check.h"
#include "metasched/store/sql.h"
#include "metasched/store/transitions.h"

struct mirror {
    GHashTable *images; /* by site */
};

struct mirror *mirror_new(void)
{
    const struct mirror mirror = {
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)image_free)};

    return g_memdup2(&mirror, sizeof mirror);
}

void mirror_free(struct mirror *mirror)
{
    if (!mirror)
        return;
    g_hash_table_unref(mirror->images);
    g_free(mirror);
}

static struct image *image_of(const struct mirror *mirror, int64_t site)
{
    return g_hash_table_lookup(mirror->images, &site);
}

static void add_all(json_t *set, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        json_object_set_new(set, json_string_value(json_array_get(list, i)), json_null());
}

void mirror_note_nodes(struct mirror *mirror, int64_t site, const json_t *names)
{
    struct image *image = image_of(mirror, site);

    if (!image)
        return;
    image->all_nodes_stale |= json_is_null(names);
    add_all(image->stale_nodes, names);
}

void mirror_note_attempts(struct mirror *mirror, int64_t site, const json_t *tokens)
{
    const struct image *image = image_of(mirror, site);

    if (image)
        add_all(image->stale_attempts, tokens);
}

void mirror_forget(struct mirror *mirror, int64_t site)
{
    g_hash_table_remove(mirror->images, &site);
}

#define NODES_WHERE                                                                                \
    "SELECT site_id, name, state, cpus, memory_mib, gpus, cpus_free, memory_mib_free, gpus_free,"  \
    " partitions, nullif(uses, '[]') FROM nodes WHERE "

static struct resources read_resources(struct cells *cells)
{
    struct resources resources;

    resources.cpus = cells_int(cells);
    resources.memory_mib = cells_int(cells);
    resources.gpus = cells_int(cells);
    return resources;
}

static struct node read_node(struct cells *cells)
{
    struct node node = {.name = g_strdup(cells_text(cells))};

    node.state = cells_enum(cells, node_state_names);
    node.total = read_resources(cells);
    node.free = read_resources(cells);
    node.partitions = (uint64_t)cells_int(cells);
    g_autoptr(json_t) uses = cells_json(cells);

    node.uses = node_uses_from_json(uses, node.total);
    return node;
}

static bool add_node(struct cells *cells, void *mirror, G_GNUC_UNUSED GError **error)
{
    struct image *image = image_of(mirror, cells_int(cells));

    image_add_node(image, read_node(cells));
    return true;
}

/* A new one changes the others' places. */
static bool replace_node(struct cells *cells, void *mirror, G_GNUC_UNUSED GError **error)
{
    struct image *image = image_of(mirror, cells_int(cells));

    image->all_nodes_stale |= !image_replace_node(image, read_node(cells));
    return true;
}

static bool read_stale_nodes(struct mirror *mirror, struct store *store, const GPtrArray *images,
                             GError **error)
{
    g_autoptr(json_t) wanted = json_array();

    for (size_t i = 0; i < images->len; i++) {
        struct image *image = images->pdata[i];

        if (!image->all_nodes_stale && json_object_size(image->stale_nodes) > 0)
            json_array_append_new(wanted,
                                  json_pack("[I, O]", (json_int_t)image->site, image->stale_nodes));
        json_decref(image->stale_nodes);
        image->stale_nodes = json_object();
    }
    return json_array_size(wanted) == 0 ||
           sql_stream(store, error, replace_node, mirror,
                      "SELECT n.* FROM jsonb_array_elements($1) AS site(pair),"
                      " jsonb_object_keys(pair->1) AS given(key), LATERAL (" NODES_WHERE
                      " (site_id, name) = ((pair->0)::bigint, key) OFFSET 0) n",
                      "j", wanted);
}

static bool read_all_nodes(struct mirror *mirror, struct store *store, const GPtrArray *images,
                           GError **error)
{
    for (size_t i = 0; i < images->len; i++) {
        struct image *image = images->pdata[i];

        if (!image->all_nodes_stale)
            continue;
        image_drop_nodes(image);
        image->all_nodes_stale = false;
        if (!sql_stream(store, error, add_node, mirror,
                        NODES_WHERE "site_id = $1 ORDER BY name COLLATE \"C\"", "i", image->site))
            return false;
    }
    return true;
}

/* Triggers note each change to what this reads. */
#define ATTEMPTS_WHERE                                                                             \
    "SELECT site_id, a.token, part, to_ms(dispatched_at), cpus, memory_mib, gpus,"                 \
    " to_ms(started_at + suspended_for), to_ms(suspended_at), counted, grace_s, phase, want,"      \
    " yields_to IS NOT NULL, grace_s IS NOT NULL, suspend, job.*"                                  \
    " FROM attempts a, LATERAL (SELECT parked AND NOT counted AND wish = 'none'," FACT_COLUMNS "," \
    "  coalesce(sent_request, request) || course," REFUSALS_COLUMN                                 \
    "  FROM jobs j, elements e WHERE j.id = a.job_id"                                              \
    "  AND (e.job_id, e.element) = (a.job_id, a.element) OFFSET 0) job WHERE "

static enum run_state read_state(struct cells *cells, enum phase phase)
{
    const enum order_want want = cells_enum(cells, order_want_names);
    const bool yields = cells_bool(cells);
    const bool graced = cells_bool(cells);
    const bool suspend = cells_bool(cells);
    const bool waits = cells_bool(cells);

    if (phase < PHASE_RUNNING)
        return !waits ? RUN_STARTING : want == WANT_RUN ? RUN_PARKED : RUN_RECALLED;
    if (want == WANT_CANCEL || (yields && graced))
        return RUN_LEAVING;
    return yields || suspend ? RUN_SUSPENDED : RUN_RUNNING;
}

static bool add_attempt(struct cells *cells, void *mirror, GError **error)
{
    struct image *image = image_of(mirror, cells_int(cells));
    owned(kept_attempt) attempt = g_new0(struct kept_attempt, 1);
    struct live_attempt *live = &attempt->live;

    g_strlcpy(attempt->token, cells_text(cells), sizeof attempt->token);
    attempt->part = g_strdup(cells_text(cells));
    attempt->dispatched_at = cells_int(cells);
    live->size = read_resources(cells);
    live->started_at = cells_int(cells);
    attempt->suspended_at = cells_int(cells);
    live->cpus_freed = attempt->suspended_at != 0;
    live->counted = cells_bool(cells);
    live->grace_s = cells_int(cells);
    const enum phase phase = cells_enum(cells, phase_names);

    attempt->exited = phase == PHASE_EXITED;
    live->state = read_state(cells, phase);
    live->job = job_facts_from_cells(cells);
    g_autoptr(json_t) request = cells_json(cells);
    g_autoptr(json_t) refused_by = cells_json(cells);

    if (!request_from_json(request, UNKNOWN_IGNORED, &live->request, error))
        return false;
    if (live->state < RUN_STARTING)
        request_exclude(&live->request, refused_by);
    image_add_attempt(image, g_steal_pointer(&attempt));
    return true;
}

static bool read_attempts(struct mirror *mirror, struct store *store, const GPtrArray *images,
                          GError **error)
{
    g_autoptr(json_t) wanted = json_array();

    for (size_t i = 0; i < images->len; i++) {
        struct image *image = images->pdata[i];
        const char *token;
        const json_t *unused;

        if (image->all_attempts_stale &&
            !sql_stream(store, error, add_attempt, mirror,
                        ATTEMPTS_WHERE "site_id = $1 AND outcome IS NULL", "i", image->site))
            return false;
        image->all_attempts_stale = false;
        json_object_foreach (image->stale_attempts, token, unused) {
            image_drop_attempt(image, token);
            json_array_append_new(wanted, json_string(token));
        }
        json_object_clear(image->stale_attempts);
    }
    /* No index of live attempts must seem to serve this. */
    return json_array_size(wanted) == 0 ||
           sql_stream(store, error, add_attempt, mirror,
                      "SELECT a.* FROM jsonb_array_elements_text($1) AS given(key), LATERAL "
                      "(" ATTEMPTS_WHERE "a.token = key AND outcome || '' IS NULL OFFSET 0) a",
                      "j", wanted);
}

static GPtrArray *refresh(struct mirror *mirror, struct store *store, const GPtrArray *sites,
                          GError **error)
{
    g_autoptr(GPtrArray) images = g_ptr_array_new();

    for (size_t i = 0; i < sites->len; i++) {
        const struct site *site = sites->pdata[i];
        struct image *image = image_of(mirror, site->id);

        if (!image) {
            image = image_new(site->id);
            g_hash_table_insert(mirror->images, &image->site, image);
        }
        g_ptr_array_add(images, image);
    }
    return read_stale_nodes(mirror, store, images, error) &&
                   read_all_nodes(mirror, store, images, error) &&
                   read_attempts(mirror, store, images, error)
               ? g_steal_pointer(&images)
               : NULL;
}

bool mirror_furnish(struct mirror *mirror, struct store *store, const GPtrArray *sites,
                    GError **error)
{
    g_autoptr(GPtrArray) images = refresh(mirror, store, sites, error);

    if (images && mirror_is_checked()) {
        owned(mirror) other = mirror_new();
        g_autoptr(GPtrArray) fresh = refresh(other, store, sites, error);

        if (!fresh)
            return false;
        mirror_check(images, fresh);
    }
    for (size_t i = 0; images && i < images->len; i++)
        image_furnish(images->pdata[i], sites->pdata[i], time_now());
    return images != NULL;
}
