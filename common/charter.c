/* Making and freeing a charter. */
#include "common/charter.h"

static void holder_clear(void *holder)
{
    g_free(((struct holder *)holder)->name);
}

static void queue_rules_clear(void *data)
{
    struct queue_rules *rules = data;

    g_free(rules->name);
    g_strfreev(rules->sites);
}

static void licence_clear(void *data)
{
    struct licence *licence = data;

    g_free(licence->name);
    g_strfreev(licence->sites);
}

char *licence_shortage(const struct licence *licence, int64_t used, int64_t count)
{
    if (count > licence->total)
        return g_strdup_printf(_("it needs %ld of the licence \"%s\", and the federation has %ld"),
                               (long)count, licence->name, (long)licence->total);
    if (used + count > licence->total)
        return g_strdup_printf(_("it waits for %ld of the licence \"%s\": %ld in use, of %ld"),
                               (long)count, licence->name, (long)used, (long)licence->total);
    return NULL;
}

struct charter *charter_new(void)
{
    struct charter *charter = g_new(struct charter, 1);

    charter->tunables = tunables_initial();
    charter->accounts = owning_array_new(sizeof(struct holder), holder_clear);
    charter->full_users = g_array_new(FALSE, FALSE, sizeof(int64_t));
    charter->users = owning_array_new(sizeof(struct holder), holder_clear);
    charter->queues = owning_array_new(sizeof(struct queue_rules), queue_rules_clear);
    charter->licences = owning_array_new(sizeof(struct licence), licence_clear);
    return charter;
}

void charter_free(struct charter *charter)
{
    if (!charter)
        return;
    g_array_unref(charter->accounts);
    g_array_unref(charter->users);
    g_array_unref(charter->full_users);
    g_array_unref(charter->queues);
    g_array_unref(charter->licences);
    g_free(charter);
}
