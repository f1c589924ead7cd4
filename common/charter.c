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

struct charter *charter_new(void)
{
    struct charter *charter = g_new(struct charter, 1);

    charter->tunables = tunables_initial();
    charter->accounts = owning_array_new(sizeof(struct holder), holder_clear);
    charter->users = owning_array_new(sizeof(struct holder), holder_clear);
    charter->queues = owning_array_new(sizeof(struct queue_rules), queue_rules_clear);
    return charter;
}

void charter_free(struct charter *charter)
{
    if (!charter)
        return;
    g_array_unref(charter->accounts);
    g_array_unref(charter->users);
    g_array_unref(charter->queues);
    g_free(charter);
}
