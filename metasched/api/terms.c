/* A limit on what runs at once also bounds one job, which could otherwise wait for ever. */
#include "metasched/api/terms.h"

#include "info-service/prospects.h"
#include "metasched/store/transitions.h"

static int64_t default_time(const struct terms *terms, const struct tunables *settings)
{
    const int64_t own = json_get_int(terms->rules, "default_time_s"),
                  most = json_get_int(terms->rules, "max_time_s");

    return own ? own : MIN(settings->default_time_s, most ? most : INT64_MAX);
}

static int default_cpus(const struct terms *terms)
{
    return (int)MAX(json_get_int(terms->rules, "default_cpus"), 1);
}

void terms_fill_defaults(const struct terms *terms, const struct tunables *settings,
                         const json_t *given, struct request *request)
{
    const int64_t memory = json_get_int(terms->rules, "default_memory_mib_per_cpu");

    if (!request->time_s)
        request->time_s = default_time(terms, settings);
    if (request->tasks == 1 && !json_get_int(given, "cpus_per_task") &&
        !json_get_int(given, "cpus"))
        request->cpus_per_task = default_cpus(terms);
    if (!request->memory_mib && memory) {
        request->memory_mib = memory;
        request->memory_per = MEMORY_PER_CPU;
    }
}

json_t *terms_describe_defaults(const struct terms *terms, const struct tunables *settings)
{
    return json_pack("{s:s, s:i, s:I, s:O}", "queue", terms->queue, "cpus", default_cpus(terms),
                     "time_s", (json_int_t)default_time(terms, settings), "memory_mib_per_cpu",
                     json_object_get(terms->rules, "default_memory_mib_per_cpu"));
}

static char *format_count(int64_t count)
{
    return g_strdup_printf("%ld", (long)count);
}

static bool check_maximums(const struct terms *terms, const struct request *request, GError **error)
{
    const struct {
        const char *rule;
        int64_t need;
        const char *what;
        char *(*format)(int64_t);
    } limits[] = {
        {"max_time_s", request->time_s, _("time"), format_duration},
        {"max_memory_mib", request_memory_mib(request), _("memory"), format_size},
        {"max_cpus", request_cpus(request), _("CPUs"), format_count},
        {"max_gpus", request_gpus(request), _("GPUs"), format_count},
        {"user_max_cpus", request_cpus(request), _("CPUs for each user"), format_count},
        {"user_max_gpus", request_gpus(request), _("GPUs for each user"), format_count},
        {"account_max_cpus", request_cpus(request), _("CPUs for each account"), format_count},
        {"account_max_gpus", request_gpus(request), _("GPUs for each account"), format_count},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        const int64_t most = json_get_int(terms->rules, limits[i].rule);

        if (!most || limits[i].need <= most)
            continue;
        g_autofree char *needed = limits[i].format(limits[i].need);
        g_autofree char *allowed = limits[i].format(most);

        error_set(error, ERR_UNPLACEABLE, _("the job is too large for the queue \"%s\""),
                  terms->queue);
        error_detail(error, _("Its limit on %s is %s, and the job asks for %s."), limits[i].what,
                     allowed, needed);
        error_hint(error, _("Ask for less, or use another queue. \"grid queues\" lists them."));
        return false;
    }
    return true;
}

json_t *terms_check(const struct terms *terms, const GPtrArray *sites,
                    const struct request *request, GError **error)
{
    const json_t *barred = json_object_get(terms->rules, "barred");
    auto_request narrowed;

    request_copy(&narrowed, request);
    if (!check_maximums(terms, request, error) || !prospects_check(sites, request, error))
        return NULL;
    request_exclude(&narrowed, barred);
    if (json_array_size(barred) > 0 && !prospects_exist(sites, &narrowed)) {
        error_set(error, ERR_UNPLACEABLE, _("cannot place the job on any site of the queue \"%s\""),
                  terms->queue);
        error_hint(error, _("Use another queue. \"grid queues\" shows their sites."));
        return NULL;
    }
    g_autofree char *obstacle = prospects_obstacle(sites, &narrowed);

    return json_from_text(obstacle);
}
