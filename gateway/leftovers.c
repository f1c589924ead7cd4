/* Retention at the site: old history of the journals, and folders in the spool that no attempt has.
 * Those were kept for a user's files, or are of attempts that a lost journal knew.
 *
 * It looks only while the gateway is in charge, and spares what the centre or the journal holds to
 * be live, so no folder is taken from an attempt whose order has yet to arrive. */
#include "gateway/gateway.h"

#include "common/text.h"
#include "gateway/binding.h"

enum { FOLDERS_AT_ONCE = 20, LONGEST_PAUSE_S = 3600, SPOOL_MAX_ENTRIES = 1000000 };

struct sweep {
    struct task task;
    time_t folders_before;
    time_t history_before;
    json_t *needed; /* by token */
    int removed;
};

/* Another gateway that still uses the spool has attempts of which this one knows nothing. */
static bool is_shared(const struct sweep *sweep, const GArray *entries)
{
    const char *own = account_spool_mark(sweep->task.gateway->account);

    for (unsigned i = 0; i < entries->len; i++) {
        const struct folder_entry *entry = &g_array_index(entries, struct folder_entry, i);

        if (g_str_has_prefix(entry->name, SPOOL_MARK_PREFIX) && g_strcmp0(entry->name, own) != 0 &&
            entry->info.st_mtime >= sweep->folders_before - BINDING_REFRESH_S)
            return true;
    }
    return false;
}

static bool remove_if_left(struct sweep *sweep, const struct folder_entry *entry, bool shared,
                           GError **error)
{
    const struct gateway *gateway = sweep->task.gateway;
    g_autofree char *token = g_strndup(entry->name, TOKEN_LENGTH);
    g_autofree char *aside = g_strconcat(token, SPOOL_GONE_SUFFIX, NULL);
    const char *suffix = entry->name + strlen(token);
    const bool ended = g_str_equal(suffix, SPOOL_KEPT_SUFFIX) || g_str_equal(entry->name, aside);

    if (!S_ISDIR(entry->info.st_mode) || !text_is_hex(token, TOKEN_LENGTH) ||
        !(ended || (!*suffix && !shared)) || json_object_get(sweep->needed, token) ||
        entry->info.st_ctime >= sweep->folders_before)
        return true;
    if (!account_rename(gateway->account, entry->name, aside, error) ||
        !spool_clean(gateway->spool, token, error))
        return false;
    sweep->removed++;
    return true;
}

static void prune_history(const struct sweep *sweep, const char *journal)
{
    g_autofree char *dir = g_build_filename(sweep->task.gateway->config->dir, journal, NULL);

    journal_prune_history(dir, sweep->history_before);
}

/* One folder that cannot be removed does not hold up the others. */
static bool run(struct task *base, GError **error)
{
    struct sweep *sweep = (struct sweep *)base;

    prune_history(sweep, FOLDER_JOURNAL);
    prune_history(sweep, FOLDER_PARTS);

    g_autoptr(GArray) entries = account_list(base->gateway->account, "", SPOOL_MAX_ENTRIES, error);
    const bool shared = entries && is_shared(sweep, entries);
    bool sound = entries != NULL;

    for (unsigned i = 0; entries && i < entries->len && sweep->removed < FOLDERS_AT_ONCE; i++)
        sound &= remove_if_left(sweep, &g_array_index(entries, struct folder_entry, i), shared,
                                sound ? error : NULL);
    return sound;
}

static void finish(struct task *base, const GError *error)
{
    const struct sweep *sweep = (struct sweep *)base;
    struct gateway *gateway = base->gateway;

    if (error)
        log_warning(NULL, gateway->site, "old folders stay in the spool: %s", error->message);
    if (sweep->removed)
        log_info(NULL, gateway->site, "removed %d old folders from the spool", sweep->removed);
    gateway->swept_at = sweep->removed == FOLDERS_AT_ONCE ? 0 : g_get_monotonic_time();
    json_decref(sweep->needed);
}

static json_t *needed_tokens(const struct gateway *gateway)
{
    g_autoptr(GList) tokens = g_hash_table_get_keys(gateway->attempts);
    json_t *needed = json_object();

    for (const GList *item = tokens; item; item = item->next)
        json_object_set_new(needed, item->data, json_true());
    for (size_t i = 0; i < json_array_size(gateway->live); i++) {
        const char *token = json_string_value(json_array_get(gateway->live, i));

        if (token && !journal_was_retired(gateway->journal, token))
            json_object_set_new(needed, token, json_true());
    }
    return needed;
}

void leftovers_tick(struct gateway *gateway)
{
    const struct rules *rules = gateway->rules;
    const int64_t pause = MIN(rules->folders_kept_s, LONGEST_PAUSE_S) * G_TIME_SPAN_SECOND;
    const time_t now = time(NULL);

    if (!gateway->in_charge || gateway->troubles[TROUBLE_JOURNAL] ||
        (gateway->swept_at && gateway->swept_at > g_get_monotonic_time() - pause))
        return;
    struct sweep *sweep = g_new0(struct sweep, 1);

    *sweep = (struct sweep){{run, finish, gateway},
                            now - rules->folders_kept_s,
                            now - rules->history_kept_s,
                            needed_tokens(gateway)};
    gateway->swept_at = INT64_MAX;
    work_add(gateway->work, LANE_CLEAN, &sweep->task);
}
