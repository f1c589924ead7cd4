/* Triggers change the table of stamps with all that is remembered here, but for silence, which
 * comes with time and so is asked each time. Stamps and facts are read in one snapshot. Stamps of
 * two servers cannot be compared, so all is forgotten with the connection. */
#include "metasched/store/outlook.h"

#include "metasched/store/fleet.h"
#include "metasched/store/live_settings.h"
#include "metasched/store/sql.h"

enum { TERMS_KEPT = 4096 };

#define IS_SILENT "(silent OR $1 > 0 AND heard_at < now() - $1 * interval '1s')"

#define STAMP                                                                                      \
    " concat(ARRAY(SELECT xact FROM stamps), ARRAY(SELECT id FROM sites WHERE " IS_SILENT          \
    ")) AS stamp"

struct memory {
    struct outlook outlook;
    char *stamp;         /* of all of it */
    json_t *site_stamps; /* by name */
    GHashTable *terms;   /* by the arguments of terms_load() */
};

static struct memory *memory_new(void)
{
    struct memory *memory = g_new0(struct memory, 1);

    memory->outlook.sites = g_ptr_array_new_with_free_func((GDestroyNotify)site_free);
    memory->site_stamps = json_object();
    memory->terms =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)terms_free);
    return memory;
}

void memory_free(struct memory *memory)
{
    if (!memory)
        return;
    g_ptr_array_unref(memory->outlook.sites);
    g_free(memory->stamp);
    json_decref(memory->site_stamps);
    g_hash_table_unref(memory->terms);
    g_free(memory);
}
DEFINE_OWNED(memory, memory_free)

static char *read_stamp(struct store *store, const struct tunables *settings, GError **error)
{
    g_autoptr(json_t) row = sql_row(store, error, "SELECT" STAMP, "i", settings->site_timeout_s);

    return g_strdup(json_get_text(row, "stamp"));
}

static json_t *read_site_stamps(struct store *store, const struct tunables *settings,
                                GError **error)
{
    return sql_rows(store, error,
                    "SELECT id, name, concat(id, " IS_SILENT ", xacts) AS stamp,"
                    " id IN (SELECT site_id FROM parts WHERE NOT released) AS booked"
                    " FROM sites JOIN members USING (id) LEFT JOIN (SELECT member_id AS id,"
                    "  array_agg(xact) AS xacts FROM stamps GROUP BY 1) stamped USING (id)"
                    " WHERE removed_at IS NULL",
                    "i", settings->site_timeout_s);
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(struct site *const *)a)->name, (*(struct site *const *)b)->name);
}

/* Moves the sites that have not changed from `old`, and returns the ids of the others. */
static json_t *keep_sites(struct memory *memory, struct memory *old, const json_t *rows,
                          enum outlook_need need)
{
    g_autoptr(json_t) unread = json_object();
    json_t *ids = json_array(), *row;
    const char *name;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        row = json_array_get(rows, i);
        json_object_set(unread, json_get_text(row, "name"), row);
        json_object_set(memory->site_stamps, json_get_text(row, "name"),
                        json_object_get(row, "stamp"));
    }
    for (guint i = old->outlook.sites->len; i-- > 0;) {
        const struct site *site = old->outlook.sites->pdata[i];

        row = json_object_get(unread, site->name);
        if (!json_equal(json_object_get(row, "stamp"),
                        json_object_get(old->site_stamps, site->name)) ||
            (need == OUTLOOK_ENCLAVES && (json_get_bool(row, "booked") || site->parts->len > 0)))
            continue;
        json_object_del(unread, site->name);
        g_ptr_array_add(memory->outlook.sites, g_ptr_array_steal_index_fast(old->outlook.sites, i));
    }
    json_object_foreach (unread, name, row)
        json_array_append(ids, json_object_get(row, "id"));
    return ids;
}

static struct memory *refresh(struct store *store, struct memory *old, enum outlook_need need,
                              GError **error)
{
    owned(transaction) transaction = transaction_begin_snapshot(store, error);
    owned(memory) memory = memory_new();
    struct tunables *settings = &memory->outlook.settings;

    if (transaction && live_settings_load(store, settings, error))
        memory->stamp = read_stamp(store, settings, error);
    g_autoptr(json_t) rows = memory->stamp ? read_site_stamps(store, settings, error) : NULL;

    if (!rows)
        return NULL;
    g_autoptr(json_t) ids = keep_sites(memory, old, rows, need);

    if (json_array_size(ids) > 0) {
        GPtrArray *read = fleet_load(store, ids, FLEET_SIZES, settings->site_timeout_s, error);

        if (!read)
            return NULL;
        g_ptr_array_extend_and_steal(memory->outlook.sites, read);
    }
    g_ptr_array_sort(memory->outlook.sites, by_name);
    return g_steal_pointer(&memory);
}

const struct outlook *outlook_get(struct store *store, enum outlook_need need, GError **error)
{
    owned(memory) old = store->memory ? g_steal_pointer(&store->memory) : memory_new();

    if (old->stamp && need == OUTLOOK_PLAIN) {
        g_autofree char *stamp = read_stamp(store, &old->outlook.settings, error);

        if (!stamp)
            return NULL;
        if (g_str_equal(stamp, old->stamp))
            store->memory = g_steal_pointer(&old);
    }
    if (!store->memory)
        store->memory = refresh(store, old, need, error);
    return store->memory ? &store->memory->outlook : NULL;
}

const struct outlook *outlook_get_for(struct store *store, enum outlook_need need,
                                      const struct member *user, struct allowance *allowance,
                                      GError **error)
{
    const struct memory *old = store->memory;
    g_autoptr(json_t) row = sql_row(store, error, "SELECT" STAMP "," ALLOWANCE_OF("$2"), "ii",
                                    old ? old->outlook.settings.site_timeout_s : 0, user->id);

    if (!row)
        return NULL;
    const bool is_current =
        old && need == OUTLOOK_PLAIN && g_strcmp0(json_get_text(row, "stamp"), old->stamp) == 0;
    const struct outlook *outlook = is_current ? &old->outlook : outlook_get(store, need, error);

    allowance->user = *user;
    if (outlook)
        allowance_from_row(row, outlook->settings.user_limits, allowance);
    return outlook;
}

struct terms *outlook_terms(struct store *store, int64_t user, bool by_operator, const char *queue,
                            const char *account, GError **error)
{
    GHashTable *kept = store->memory->terms;
    g_autofree char *key = g_strdup_printf("%ld %d %s/%s", (long)user, by_operator,
                                           queue ? queue : "", account ? account : "");
    struct terms *terms = g_hash_table_lookup(kept, key);

    if (!terms) {
        terms = terms_load(store, user, by_operator, queue, account, error);
        if (!terms)
            return NULL;
        if (g_hash_table_size(kept) >= TERMS_KEPT)
            g_hash_table_remove_all(kept);
        g_hash_table_insert(kept, g_steal_pointer(&key), terms);
    }
    json_incref(terms->rules);
    return g_memdup2(terms, sizeof *terms);
}
