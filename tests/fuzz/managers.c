/* What the batch managers print: a reader either fails, or gives what the centre will take in a
 * report. A report that it refused would hold back the results of the whole site. Where a case
 * reads the output of several commands, form feeds separate them. */
#include "adapters/gridengine_output.h"
#include "adapters/htcondor_output.h"
#include "adapters/lsf_output.h"
#include "adapters/pbs_output.h"
#include "adapters/slurm_holding.h"
#include "adapters/slurm_output.h"
#include "tests/fuzz/fuzz.h"

#define NOW INT64_C(1772373600000)
#define OWNERS "grid,1000"
#define SEPARATOR "|"
#define SPOOL "/spool"
#define TOKEN "0123456789abcdef0123456789abcdef"

/* All that a survey of a site collects. */
struct site {
    GArray *jobs;
    struct capacity capacity;
    struct local_queue queue;
    GArray *reservations;
    json_t *tokens; /* by id */
    GError *error;
};

static struct site site_new(void)
{
    return (struct site){local_job_array_new(),
                         {node_array_new(), .partitions = partition_array_new()},
                         .reservations = site_reservation_array_new(),
                         .tokens = json_pack("{s:s}", "7", TOKEN)};
}

static void check_nodes(const GArray *nodes)
{
    GError *error = NULL;
    g_autoptr(json_t) sent = nodes_to_json(nodes);
    const char *name;
    const json_t *json;

    json_object_foreach (sent, name, json) {
        struct node received;

        node_from_json(json, &received, &error);
        g_assert_no_error(error);
        node_clear(&received);
    }
    for (guint i = 0; i < nodes->len; i++) {
        const struct node *node = &g_array_index(nodes, struct node, i);

        g_assert_true(node->free.cpus >= 0 && node->free.cpus <= node->total.cpus);
        g_assert_true(node->free.gpus >= 0 && node->free.gpus <= node->total.gpus);
        g_assert_true(node->free.memory_mib >= 0 &&
                      node->free.memory_mib <= node->total.memory_mib);
    }
}

static void check_status(const struct site *site)
{
    GError *error = NULL;
    const struct site_status status = {.memory_mib_per_cpu = site->capacity.memory_mib_per_cpu,
                                       .max_time_s = site->capacity.max_time_s,
                                       .queue = site->queue,
                                       .offer.partitions = site->capacity.partitions,
                                       .reservations = site->reservations};
    g_autoptr(json_t) sent = site_status_to_json(&status);
    struct site_status received;

    site_status_from_json(sent, &received, &error);
    g_assert_no_error(error);
    site_status_clear(&received);
}

/* Checks what the readers have found, if they say that they `understood`, and frees it. */
static void site_finish(struct site *site, bool understood)
{
    if (fuzz_outcome(understood, &site->error)) {
        for (guint i = 0; i < site->jobs->len; i++) {
            const struct local_job *job = &g_array_index(site->jobs, struct local_job, i);

            g_assert_true(text_is_hex(job->token, TOKEN_LENGTH) && job->owner);

            /* It becomes an argument of the manager's commands. */
            g_assert_true(g_ascii_isdigit(*job->id));
        }
        check_nodes(site->capacity.nodes);
        check_status(site);
    }
    g_array_unref(site->jobs);
    g_array_unref(site->capacity.nodes);
    g_array_unref(site->capacity.partitions);
    g_array_unref(site->reservations);
    json_decref(site->tokens);
}

static void slurm_jobs(char *text)
{
    struct site site = site_new();

    site_finish(&site, slurm_read_jobs(text, SEPARATOR, SPOOL, site.jobs, &site.error));
}

static void slurm_queue(char *text)
{
    struct site site = site_new();

    site_finish(&site, slurm_read_queue(text, SEPARATOR, OWNERS, &site.queue, &site.error));
}

/* The partitions that are wanted, sinfo, squeue, and the settings. */
static void slurm_nodes(char *rest)
{
    struct site site = site_new();
    const char *wanted = fuzz_next(&rest);
    const bool understood = slurm_read_nodes(fuzz_next(&rest), SEPARATOR, *wanted ? wanted : NULL,
                                             &site.capacity, &site.error) &&
                            slurm_read_uses(fuzz_next(&rest), SEPARATOR, OWNERS, SPOOL,
                                            site.capacity.nodes, &site.error);

    site.capacity.memory_mib_per_cpu = slurm_read_memory(rest, rest).mib_per_cpu;
    site_finish(&site, understood);
}

/* The reservations, and the nodes' cores. */
static void slurm_reservations(char *rest)
{
    struct site site = site_new();
    const char *listing = fuzz_next(&rest);
    g_autoptr(GArray) booked = booked_node_array_new();
    auto_holding held = holding_read(listing, "r");
    auto_holding wanted = {0};

    batch_share_of(booked, "n1")->cpus = 3;
    if (fuzz_outcome(holding_measure(rest, SEPARATOR, booked, &wanted, &site.error), &site.error) &&
        held.cores && holding_same_cores(&held, &wanted))
        g_assert_true(holding_meets(&held, "n1"));
    site_finish(&site, slurm_read_reservations(listing, site.reservations, &site.error));
}

static void pbs_jobs(char *text)
{
    struct site site = site_new();
    g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);

    fuzz_outcome(pbs_read_ids(text, ids, &site.error), &site.error);
    g_autoptr(json_t) records = pbs_read_records(text, "Jobs", &site.error);

    pbs_count_queue(records, site.tokens, &site.queue);
    site_finish(&site, records && pbs_read_jobs(records, OWNERS, site.jobs, &site.error));
}

static void pbs_reservations(char *text)
{
    struct site site = site_new();
    g_autoptr(json_t) records = pbs_read_records(text, "", &site.error);
    bool understood = records;
    const char *id;
    const json_t *record;

    json_object_foreach (records, id, record) {
        struct site_reservation window;

        understood = understood && pbs_read_reservation(id, record, &window, &site.error);
        if (understood)
            g_array_append_val(site.reservations, window);
    }
    site_finish(&site, understood);
}

/* The server, the queues, the vnodes and their jobs. */
static void pbs_nodes(char *rest)
{
    struct site site = site_new();
    GError **error = &site.error;
    g_autoptr(json_t) servers = pbs_read_records(fuzz_next(&rest), "Server", error);
    g_autoptr(json_t) queues = servers ? pbs_read_records(fuzz_next(&rest), "Queue", error) : NULL;
    g_autoptr(json_t) vnodes = queues ? pbs_read_records(fuzz_next(&rest), "nodes", error) : NULL;
    g_autoptr(json_t) jobs = vnodes ? pbs_read_records(rest, "Jobs", error) : NULL;
    const struct pbs_survey survey = {json_object_iter_value(json_object_iter(servers)), queues,
                                      vnodes, jobs, site.tokens};

    pbs_lets_reserve(survey.server, "grid");
    site_finish(&site, jobs && pbs_read_capacity(&survey, NULL, &site.capacity, error));
}

static void lsf_jobs(char *text)
{
    struct site site = site_new();
    g_autoptr(json_t) records = lsf_read_records(text, &site.error);

    lsf_count_queue(records, site.tokens, &site.queue);
    site_finish(&site, records && lsf_read_jobs(records, OWNERS, site.jobs, &site.error));
}

static void lsf_reservations(char *text)
{
    struct site site = site_new();
    g_autoptr(GTimeZone) zone = g_time_zone_new_offset(-8 * 3600);
    g_autoptr(GArray) all = lsf_read_reservations(text, NOW, zone, &site.error);

    for (guint i = 0; all && i < all->len; i++) {
        const struct lsf_reservation *each = &g_array_index(all, struct lsf_reservation, i);
        const struct site_reservation window =
            batch_window(each->id, each->start, each->end, each->hosts);

        g_array_append_val(site.reservations, window);
    }
    site_finish(&site, all);
}

/* The settings, lshosts, bqueues, bhosts and bjobs. */
static void lsf_nodes(char *rest)
{
    struct site site = site_new();
    GError **error = &site.error;
    const char *settings = fuzz_next(&rest);
    g_autoptr(json_t) memory = lsf_read_memory(fuzz_next(&rest), error);
    g_autoptr(json_t) queues = memory ? lsf_read_records(fuzz_next(&rest), error) : NULL;
    g_autoptr(json_t) hosts = queues ? lsf_read_records(fuzz_next(&rest), error) : NULL;
    g_autoptr(json_t) running = hosts ? lsf_read_records(rest, error) : NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    struct lsf_layout layout = {queues, memory};
    const struct lsf_survey survey = {&layout, hosts, running, site.tokens, NOW};

    lsf_read_parameters(settings, settings, &layout);
    lsf_queue_hosts(json_array_get(queues, 0), names, names);
    site_finish(&site, running && lsf_read_capacity(&survey, &site.capacity, error));
}

static void gridengine_jobs(char *text)
{
    struct site site = site_new();

    site_finish(&site, gridengine_read_jobs(text, OWNERS, site.jobs, &site.error) &&
                           gridengine_read_queue(text, OWNERS, &site.queue, &site.error));
}

static void gridengine_reservations(char *text)
{
    struct site site = site_new();
    g_autoptr(GArray) all = gridengine_read_reservations(text, &site.error);

    for (guint i = 0; all && i < all->len; i++) {
        struct site_reservation *window = &g_array_index(all, struct advance_reservation, i).window;

        g_array_append_vals(site.reservations, window, 1);
        *window = (struct site_reservation){0};
    }
    site_finish(&site, all);
}

/* qconf's complexes, scheduler, hosts, queues and a parallel environment, and then qstat. */
static void gridengine_nodes(char *rest)
{
    struct site site = site_new();
    GError **error = &site.error;
    owned(layout) layout = layout_new();
    const struct request request = {.tasks = 4, .cpus_per_task = 2, .memory_mib = 512};
    const bool laid_out = layout_read_complexes(layout, fuzz_next(&rest), error) &&
                          layout_read_scheduler(layout, fuzz_next(&rest), error) &&
                          layout_read_hosts(layout, fuzz_next(&rest), error) &&
                          layout_read_queues(layout, fuzz_next(&rest), error) &&
                          layout_read_environment(layout, fuzz_next(&rest), error);

    if (laid_out) {
        g_auto(GStrv) options = layout_options(layout, &request, (char *[]){NULL}, error);

        fuzz_outcome(options, error);
    }
    site_finish(&site,
                laid_out && gridengine_read_nodes(rest, layout, OWNERS, &site.capacity, error));
}

/* The jobs, and then the slots if there are any. */
static void htcondor(char *rest)
{
    struct site site = site_new();
    const struct grid_jobs grid = {OWNERS, SPOOL};
    const char *jobs = fuzz_next(&rest);
    bool has_whole = false;

    site_finish(&site, htcondor_read_jobs(jobs, &grid, site.jobs, &site.error) &&
                           htcondor_read_queue(jobs, &grid, &site.queue, &site.error) &&
                           (!*rest || htcondor_read_nodes(rest, jobs, &grid, &site.capacity,
                                                          &has_whole, &site.error)));
}

static void submit_reply(char *text)
{
    const struct submit_replies *const all[] = {&slurm_submit_replies, &pbs_submit_replies,
                                                &lsf_submit_replies, &gridengine_submit_replies,
                                                &htcondor_submit_replies};

    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        g_autofree char *id = batch_find(all[i]->id, text);

        g_assert_true(!id || (g_ascii_isdigit(*id) && !strpbrk(id, " \n")));
        g_assert_cmpint(batch_judge(all[i], text), !=, SUBMIT_ACCEPTED);
    }
}

void fuzz_target(GString *input)
{
    static const struct fuzz_case cases[] = {
        {"slurm-jobs", slurm_jobs},
        {"slurm-queue", slurm_queue},
        {"slurm-nodes", slurm_nodes},
        {"slurm-reservations", slurm_reservations},
        {"pbs-jobs", pbs_jobs},
        {"pbs-nodes", pbs_nodes},
        {"pbs-reservations", pbs_reservations},
        {"lsf-jobs", lsf_jobs},
        {"lsf-nodes", lsf_nodes},
        {"lsf-reservations", lsf_reservations},
        {"gridengine-jobs", gridengine_jobs},
        {"gridengine-nodes", gridengine_nodes},
        {"gridengine-reservations", gridengine_reservations},
        {"htcondor", htcondor},
        {"submit-reply", submit_reply},
    };

    fuzz_choose(cases, G_N_ELEMENTS(cases), input);
}
