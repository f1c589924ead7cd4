/* The shares of the spool, and their sum. */
#include "gateway/quota.h"

struct quota {
    GMutex lock;        /* guards the rest */
    GHashTable *shares; /* token to int64_t */
    int64_t sum;
};

struct quota *quota_new(void)
{
    struct quota *quota = g_new0(struct quota, 1);

    g_mutex_init(&quota->lock);
    quota->shares = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return quota;
}

void quota_free(struct quota *quota)
{
    g_hash_table_unref(quota->shares);
    g_mutex_clear(&quota->lock);
    g_free(quota);
}

static int64_t sum_without(const struct quota *quota, const char *token)
{
    const int64_t *share = g_hash_table_lookup(quota->shares, token);

    return quota->sum - (share ? *share : 0);
}

bool quota_reserve(struct quota *quota, const char *token, int64_t bytes, int64_t limit)
{
    HOLD_LOCK(&quota->lock);
    const int64_t sum = sum_without(quota, token) + bytes;

    if (limit && sum > limit)
        return false;
    quota->sum = sum;
    g_hash_table_insert(quota->shares, g_strdup(token), g_memdup2(&bytes, sizeof bytes));
    return true;
}

void quota_forget(struct quota *quota, const char *token)
{
    HOLD_LOCK(&quota->lock);

    quota->sum = sum_without(quota, token);
    g_hash_table_remove(quota->shares, token);
}

int64_t quota_share(struct quota *quota, const char *token)
{
    HOLD_LOCK(&quota->lock);

    return quota->sum - sum_without(quota, token);
}

int64_t quota_sum(struct quota *quota)
{
    HOLD_LOCK(&quota->lock);

    return quota->sum;
}
