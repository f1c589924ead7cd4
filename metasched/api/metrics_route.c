/* Prometheus's metrics. Labels are names that operators give, or fixed words.
 * Only the metrics named api_ are of this process; every API gives the same others. */
#include "metasched/api/handlers.h"
#include "metasched/api/refusals.h"
#include "metasched/api/traffic.h"
#include "metasched/api/waiting.h"
#include "metasched/store/gauges.h"
#include "metasched/store/notifications.h"
#include "metasched/store/services.h"

#define MIB 1048576.0

struct field_metric {
    const char *field;
    const char *name;
    const char *help;
};

static void expose_centre(struct exposition *out, const json_t *gauges)
{
    static const struct field_metric metrics[] = {
        {"waiting_jobs", "jobs_waiting", "Pending and held jobs. An array counts once."},
        {"users", "users", "Users of the federation."},
        {"full_users", "users_over_storage", "Users whose jobs wait because they store too much."},
        {"stored_bytes", "stored_bytes",
         "Users' inputs, scripts and results, as their limits count."},
        {"database_bytes", "database_size_bytes", "What the database takes on its disk."},
        {"replicas", "database_replicas", "Replicas that follow the database."},
        {"synchronous", "database_synchronous", "1 if every commit waits for a replica."},
        {"recovering", "recovering", "1 while a restore waits for the sites, and no job starts."},
        {"backed_up_at", "last_backup_timestamp_seconds", "When the last backup was made, or 0."},
    };
    const json_t *row;
    size_t index;

    for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++)
        expose_single(out, metrics[i].name, metrics[i].help,
                      json_object_get(gauges, metrics[i].field));
    expose_gauge(
        out, "certificate_expiry_timestamp_seconds",
        "When a site's or operator's latest certificate expires, or an authority's first.");
    json_array_foreach (json_object_get(gauges, "certificates"), index, row)
        expose_sample(out, (double)json_get_int(row, "at"), "kind", json_get_text(row, "kind"),
                      "name", json_get_text(row, "name"), LABELS_END);
    expose_gauge(
        out, "crl_expiry_timestamp_seconds",
        "When an outside authority's first revocation list goes stale; 0 if one is missing.");
    json_array_foreach (json_object_get(gauges, "crls"), index, row)
        expose_sample(out, (double)json_get_int(row, "at"), "authority", json_get_text(row, "name"),
                      LABELS_END);
}

static json_t *measure_site(const struct site *site)
{
    const struct resources total = site_total(site), room = site_room(site);

    return json_pack("{s:I, s:I, s:I, s:I, s:f, s:f, s:I, s:I, s:I}", "cpus", total.cpus,
                     "cpus_free", room.cpus, "gpus", total.gpus, "gpus_free", room.gpus, "memory",
                     (double)total.memory_mib * MIB, "memory_free", (double)room.memory_mib * MIB,
                     "local_waiting", site->status.queue.waiting_jobs, "local_running",
                     site->status.queue.running_jobs, "reported_at", site->reported_at / 1000);
}

/* `rows` has an object for each value of the label. */
static void expose_by(struct exposition *out, const char *label, json_t *rows,
                      const struct field_metric *metrics)
{
    const char *name;
    const json_t *row;

    for (; metrics->name; metrics++) {
        expose_gauge(out, metrics->name, metrics->help);
        json_object_foreach (rows, name, row)
            expose_sample(out, json_number_value(json_object_get(row, metrics->field)), label, name,
                          LABELS_END);
    }
}

static void expose_sites(struct exposition *out, const GPtrArray *sites)
{
    static const struct field_metric metrics[] = {
        {"cpus", "site_cpus", "A site's CPUs."},
        {"cpus_free", "site_cpus_free", "Those that it last reported free."},
        {"gpus", "site_gpus", "A site's GPUs."},
        {"gpus_free", "site_gpus_free", "Those that it last reported free."},
        {"memory", "site_memory_bytes", "A site's memory."},
        {"memory_free", "site_memory_free_bytes", "What it last reported free."},
        {"local_waiting", "site_local_jobs_waiting", "Waiting jobs of a site's own users."},
        {"local_running", "site_local_jobs_running", "Running jobs of a site's own users."},
        {"reported_at", "site_last_report_timestamp_seconds",
         "When it last told of a change, or 0."},
        {NULL},
    };
    g_autoptr(json_t) rows = json_object();

    expose_gauge(out, "site_state", "1 for the state that a site is in, and 0 for the others.");
    for (size_t i = 0; i < sites->len; i++) {
        const struct site *site = sites->pdata[i];

        json_object_set_new(rows, site->name, measure_site(site));
        for (enum site_state state = 0; site_state_names[state]; state++)
            expose_sample(out, site->state == state, "site", site->name, "state",
                          site_state_names[state], LABELS_END);
    }
    expose_by(out, "site", rows, metrics);
}

static const char *find_leader(const json_t *services)
{
    const json_t *service;
    size_t index;

    json_array_foreach (services, index, service)
        if (g_str_equal(json_get_text(service, "state"), "leading"))
            return json_get_text(service, "name");
    return NULL;
}

static void expose_services(struct exposition *out, const json_t *services)
{
    static const char *const kinds_and_states[][2] = {{"api", "serving"},
                                                      {"api", "silent"},
                                                      {"scheduler", "leading"},
                                                      {"scheduler", "standby"},
                                                      {"scheduler", "silent"}};
    const json_t *service;
    size_t index;

    expose_gauge(out, "services", "The centre's processes.");
    for (size_t i = 0; i < G_N_ELEMENTS(kinds_and_states); i++) {
        const char *kind = kinds_and_states[i][0], *state = kinds_and_states[i][1];
        int count = 0;

        json_array_foreach (services, index, service)
            count += g_str_equal(json_get_text(service, "kind"), kind) &&
                     g_str_equal(json_get_text(service, "state"), state);
        expose_sample(out, count, "kind", kind, "state", state, LABELS_END);
    }
}

/* Only what the leader holds now is true. */
static void expose_census(struct exposition *out, const json_t *census)
{
    static const struct field_metric of_queues[] = {
        {"waiting", "queue_jobs_ready", "Jobs that wait for nothing but their turn and room."},
        {"longest_wait_s", "queue_longest_wait_seconds",
         "The longest wait of a ready job that is the next of its user and shape."},
        {"running", "queue_jobs_running", "Jobs that start, run or are suspended at sites."},
        {"cpus", "queue_cpus_used", "Their CPUs."},
        {NULL},
    };
    static const struct field_metric of_sites[] = {
        {"running", "site_jobs_running", "The grid's jobs that start, run or are suspended there."},
        {"cpus", "site_cpus_used", "Their CPUs."},
        {NULL},
    };

    expose_by(out, "queue", json_object_get(census, "queues"), of_queues);
    expose_by(out, "site", json_object_get(census, "sites"), of_sites);
}

static void expose_schedulers(struct exposition *out, const json_t *rows, const char *leader)
{
    const json_t *row, *census = NULL, *count;
    const char *outcome;
    size_t index;

    expose_gauge(out, "scheduler_leading", "1 if this scheduler leads.");
    json_array_foreach (rows, index, row) {
        const bool leads = g_strcmp0(json_get_text(row, "name"), leader) == 0;

        expose_sample(out, leads, "scheduler", json_get_text(row, "name"), LABELS_END);
        if (leads)
            census = json_object_get(json_object_get(row, "figures"), "census");
    }
    expose_histogram(out, "scheduler_cycle_duration_seconds",
                     "A scheduling cycle, with the commit of its decisions.");
    json_array_foreach (rows, index, row) {
        const struct histogram cycles =
            histogram_from_json(json_object_get(json_object_get(row, "figures"), "cycles"));

        expose_buckets(out, &cycles, "scheduler", json_get_text(row, "name"), LABELS_END);
    }
    expose_counter(out, "scheduler_dispatches_total", "Decisions to send a job to a site.");
    json_array_foreach (rows, index, row)
        expose_sample(out, (double)json_get_int(json_object_get(row, "figures"), "dispatches"),
                      "scheduler", json_get_text(row, "name"), LABELS_END);
    expose_counter(out, "attempts_ended_total", "Attempts that have ended, by how.");
    json_array_foreach (rows, index, row)
        json_object_foreach (json_object_get(json_object_get(row, "figures"), "ended"), outcome,
                             count)
            expose_sample(out, json_number_value(count), "scheduler", json_get_text(row, "name"),
                          "outcome", outcome, LABELS_END);
    expose_census(out, census);
}

static void expose_notifications(struct exposition *out, json_t *counts, const json_t *mail_trouble)
{
    static const struct field_metric metrics[] = {
        {"pending", "notifications_pending", "Notifications that are yet to be delivered."},
        {"failed", "notifications_failed", "Those that were given up in the last day."},
        {NULL},
    };

    expose_by(out, "kind", counts, metrics);
    expose_gauge(out, "mail_failing",
                 "1 if a mail has failed three times, and none was sent since.");
    expose_sample(out, json_is_object(mail_trouble), LABELS_END);
}

static void expose_process(struct exposition *out, const struct call *call)
{
    expose_gauge(out, "api_info", "The release of this API process.");
    expose_sample(out, 1, "version", GRIDSPAN_VERSION, LABELS_END);
    expose_gauge(out, "api_public_certificate_expiry_timestamp_seconds",
                 "When the certificate that this process shows to browsers expires.");
    if (*call->centre->public_expiry_s)
        expose_sample(out, (double)*call->centre->public_expiry_s, LABELS_END);
    expose_counter(out, "api_refused_sign_ins_total", "Sign-ins that this process has refused.");
    expose_sample(out, (double)refusals_total(call->centre->refusals), LABELS_END);
    traffic_expose(call->centre->traffic, out);
}

bool show_metrics(struct call *call, GError **error)
{
    struct tunables settings;
    g_autoptr(GPtrArray) sites = sites_now(call->store, NULL, FLEET_CAPACITY, &settings, error);
    g_autoptr(json_t) gauges = sites ? gauges_read(call->store, error) : NULL;
    g_autoptr(json_t) services = gauges ? services_list(call->store, error) : NULL;
    g_autoptr(json_t) schedulers = services ? gauges_of_schedulers(call->store, error) : NULL;
    g_autoptr(json_t) mail = schedulers ? notifications_mail_trouble(call->store, error) : NULL;

    if (!mail)
        return false;
    struct exposition out = {g_string_new(NULL)};

    expose_centre(&out, gauges);
    expose_sites(&out, sites);
    expose_services(&out, services);
    expose_schedulers(&out, schedulers, find_leader(services));
    expose_notifications(&out, json_object_get(gauges, "notifications"), mail);
    expose_process(&out, call);
    call->reply = g_string_free_to_bytes(out.text);
    call->reply_type = EXPOSITION_TYPE;
    return true;
}
