/* The store's hook of test builds. */
#include "metasched/store/late_commit.h"

#include "metasched/store/sql.h"

static void *commit(void *connection)
{
    g_usleep(G_USEC_PER_SEC);
    PQclear(PQexec(connection, "COMMIT"));
    PQfinish(connection);
    return NULL;
}

bool commits_late(void)
{
    return g_getenv("GRID_TEST_LATE_COMMIT") != NULL;
}

bool late_commit(struct store *store)
{
    if (!commits_late())
        return false;
    g_thread_unref(g_thread_new("commit", commit, g_steal_pointer(&store->connection)));
    return true;
}
