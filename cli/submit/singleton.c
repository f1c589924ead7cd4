/* The centre has no such dependency, so it becomes one on each job that it means. */
#include "cli/submit/singleton.h"

#include "cli/query.h"
#include "common/script/dialect.h"

static void depend_on(const json_t *parent, void *script)
{
    directive_depend(script, "afterany", json_get_text(parent, "id"));
}

bool singleton_resolve(struct client *client, struct script *script, const char *name,
                       GError **error)
{
    auto_job_filter filter = {.user = query_user(client, error), .name = g_strdup(name)};

    return filter.user && query_jobs(client, &filter, depend_on, script, error) >= 0;
}
