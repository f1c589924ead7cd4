/* Asking the manager as the accounts that hold the jobs. */
#include "gateway/holders.h"

#include "common/log.h"

static struct manager view_as(const struct manager *manager, const struct account *account)
{
    struct manager view = *manager;

    view.account = account;
    return view;
}

bool holders_view(const struct manager *manager, const char *token, struct manager *view,
                  GError **error)
{
    *view = view_as(manager, account_holding(manager->account, token, error));
    return view->account != NULL;
}

bool holders_cancel_everywhere(const struct manager *manager, const char *token, GError **error)
{
    g_autoptr(GPtrArray) accounts = account_and_mapped(manager->account);
    bool done = true;

    for (unsigned i = 0; i < accounts->len; i++) {
        struct manager view = view_as(manager, accounts->pdata[i]);
        done = view.adapter->cancel(&view, token, done ? error : NULL) && done;
    }
    return done;
}

static gboolean is_held_by(G_GNUC_UNUSED void *token, void *holder, void *account)
{
    return holder == account;
}

/* `unseen` maps tokens to their holders. A holder is believed only about its own. */
static void poll_as(struct manager view, GHashTable *unseen, GArray *jobs, GHashTable *unknown)
{
    g_autoptr(GArray) own = local_job_array_new();
    g_autoptr(GError) error = NULL;

    if (!view.adapter->poll(&view, own, &error)) {
        g_autoptr(GList) tokens = g_hash_table_get_keys(unseen);
        log_warning(NULL, NULL, "could not poll as \"%s\": %s", account_name(view.account),
                    error->message);
        for (const GList *item = tokens; item; item = item->next)
            if (g_hash_table_lookup(unseen, item->data) == view.account)
                g_hash_table_add(unknown, item->data);
    }
    for (unsigned i = 0; !error && i < own->len; i++) {
        struct local_job *job = &g_array_index(own, struct local_job, i);
        if (g_hash_table_lookup(unseen, job->token) == view.account) {
            g_array_append_vals(jobs, job, 1);
            *job = (struct local_job){0};
        }
    }
}

/* Another account's job must neither stand in for an attempt's own, nor keep its holder from being
 * asked. */
static void drop_namesakes(GHashTable *holders, GArray *jobs)
{
    for (unsigned i = jobs->len; i-- > 0;) {
        const struct local_job *job = &g_array_index(jobs, struct local_job, i);
        const struct account *holder = g_hash_table_lookup(holders, job->token);
        if (holder && !local_job_is_of(job, holder))
            g_array_remove_index(jobs, i);
    }
}

bool holders_poll(struct manager *manager, const GPtrArray *tokens, GArray *jobs,
                  GHashTable *unknown, GError **error)
{
    g_autoptr(GHashTable) unseen = g_hash_table_new(g_str_hash, g_str_equal);

    /* This also makes the holders known, so that the first poll asks about them. */
    for (unsigned i = 0; i < tokens->len; i++) {
        const struct account *holder = account_holding(manager->account, tokens->pdata[i], NULL);
        if (!holder)
            g_hash_table_add(unknown, tokens->pdata[i]);
        else if (holder != manager->account)
            g_hash_table_insert(unseen, tokens->pdata[i], (void *)holder);
    }
    if (!manager->adapter->poll(manager, jobs, error))
        return false;
    drop_namesakes(unseen, jobs);
    for (unsigned i = 0; i < jobs->len; i++)
        g_hash_table_remove(unseen, g_array_index(jobs, struct local_job, i).token);
    for (unsigned i = 0; i < tokens->len; i++) {
        void *holder = g_hash_table_lookup(unseen, tokens->pdata[i]);
        if (!holder)
            continue;
        poll_as(view_as(manager, holder), unseen, jobs, unknown);
        g_hash_table_foreach_remove(unseen, is_held_by, holder);
    }
    return true;
}
