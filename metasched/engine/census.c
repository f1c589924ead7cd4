/* A parked job counts as waiting, though it has a run. */
#include "metasched/engine/census.h"

#include "metasched/engine/internal.h"

struct headcount {
    int64_t waiting;
    int64_t waiting_since; /* 0: none waits */
    int64_t running;
    int64_t cpus;
};

struct census {
    const GArray *rules;      /* the charter's queues */
    struct headcount *queues; /* as those, and one more for a queue that was removed */
};

static struct headcount *of_queue(const struct census *census, int64_t id)
{
    size_t i = 0;

    while (i < census->rules->len && g_array_index(census->rules, struct queue_rules, i).id != id)
        i++;
    return &census->queues[i];
}

static void count_group(const struct job_facts *first, size_t jobs, void *context)
{
    struct headcount *count = of_queue(context, first->queue);
    const int64_t since = MAX(first->queued_at, first->ready_at);

    count->waiting += (int64_t)jobs;
    if (!count->waiting_since || since < count->waiting_since)
        count->waiting_since = since;
}

static void count_runs(const struct census *census, const struct site *site, struct headcount *sum)
{
    for (size_t i = 0; i < site->runs->len; i++) {
        const struct run *run = site->runs->pdata[i];

        if (run_waits(run))
            continue;
        struct headcount *queue = of_queue(census, run->job.queue);

        queue->running++;
        queue->cpus += run->size.cpus;
        sum->running++;
        sum->cpus += run->size.cpus;
    }
    for (size_t i = 0; site->enclaves && i < site->enclaves->len; i++)
        count_runs(census, site->enclaves->pdata[i], sum);
}

static json_t *headcount_to_json(const struct headcount *count, int64_t now)
{
    const int64_t waited_ms = count->waiting_since ? MAX(now - count->waiting_since, 0) : 0;

    return json_pack("{s:I, s:I, s:I, s:I}", "waiting", (json_int_t)count->waiting,
                     "longest_wait_s", (json_int_t)(waited_ms / 1000), "running",
                     (json_int_t)count->running, "cpus", (json_int_t)count->cpus);
}

json_t *engine_census(const struct engine *engine)
{
    const GArray *rules = engine->charter->queues;
    g_autofree struct headcount *counts = g_new0(struct headcount, rules->len + 1);
    struct census census = {rules, counts};
    json_t *queues = json_object(), *sites = json_object();

    queue_survey(engine->queue, count_group, &census);
    for (size_t i = 0; i < engine->seats->len; i++) {
        const struct site *site = ((const struct seat *)engine->seats->pdata[i])->site;
        struct headcount sum = {0};

        if (!site || site->part)
            continue;
        count_runs(&census, site, &sum);
        json_object_set_new(sites, site->name, headcount_to_json(&sum, 0));
    }
    for (size_t i = 0; i < rules->len; i++)
        json_object_set_new(queues, g_array_index(rules, struct queue_rules, i).name,
                            headcount_to_json(&counts[i], engine_time(engine)));
    return json_pack("{s:o, s:o}", "queues", queues, "sites", sites);
}
