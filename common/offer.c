/* Judging a job by a site's terms, and those terms to and from JSON. */
#include "common/offer.h"

#include "common/application.h"
#include "common/protocol.h"
#include "common/storage.h"
#include "common/text.h"

static void partition_clear(void *data)
{
    struct partition *partition = data;

    g_free(partition->name);
    g_strfreev(partition->queues);
    g_strfreev(partition->barred_queues);
}

static void site_counter_clear(void *data)
{
    struct site_counter *counter = data;

    g_free(counter->name);
    g_strfreev(counter->includes);
}

GArray *partition_array_new(void)
{
    return owning_array_new(sizeof(struct partition), partition_clear);
}

GArray *site_counter_array_new(void)
{
    return owning_array_new(sizeof(struct site_counter), site_counter_clear);
}

void offer_copy(struct offer *to, const struct offer *from)
{
    *to = *from;
    to->users = g_strdupv(from->users);
    to->accounts = g_strdupv(from->accounts);
    to->denied_users = g_strdupv(from->denied_users);
    to->features = g_strdupv(from->features);
    to->partitions = from->partitions ? g_array_ref(from->partitions) : NULL;
    to->counters = from->counters ? g_array_ref(from->counters) : NULL;
    to->datasets = from->datasets ? g_array_ref(from->datasets) : NULL;
    to->storage = g_strdupv(from->storage);
    to->applications = g_strdupv(from->applications);
    url_rules_copy(&to->urls, &from->urls);
}

void offer_clear(struct offer *offer)
{
    g_strfreev(offer->users);
    g_strfreev(offer->accounts);
    g_strfreev(offer->denied_users);
    g_strfreev(offer->features);
    g_clear_pointer(&offer->partitions, g_array_unref);
    g_clear_pointer(&offer->counters, g_array_unref);
    g_clear_pointer(&offer->datasets, g_array_unref);
    g_strfreev(offer->storage);
    g_strfreev(offer->applications);
    url_rules_clear(&offer->urls);
    *offer = (struct offer){0};
}

const struct site_counter *offer_find_counter(const struct offer *offer, const char *name)
{
    for (size_t i = 0; offer->counters && i < offer->counters->len; i++)
        if (g_ascii_strcasecmp(g_array_index(offer->counters, struct site_counter, i).name, name) ==
            0)
            return &g_array_index(offer->counters, struct site_counter, i);
    return NULL;
}

/* A bare NAME is also met by NAME=VALUE. */
static bool has_feature(const struct offer *offer, const char *wanted)
{
    const size_t length = strlen(wanted);

    for (char **feature = offer->features; feature && *feature; feature++)
        if (g_ascii_strncasecmp(*feature, wanted, length) == 0 &&
            ((*feature)[length] == '\0' || (*feature)[length] == '='))
            return true;
    return false;
}

static char *explain_needs(const struct offer *offer, const struct request *request)
{
    if (request->application && !application_is_among(offer->applications, request->application))
        return g_strdup_printf(_("it lacks the application %s"), request->application);
    for (char **feature = request->features; feature && *feature; feature++)
        if (!has_feature(offer, *feature))
            return g_strdup_printf(_("it lacks the feature \"%s\""), *feature);
    for (char **origin = request->origins; origin && *origin; origin++) {
        char *refusal = url_rules_refusal(&offer->urls, *origin);

        if (refusal)
            return refusal;
    }
    for (char **dataset = request->datasets; dataset && *dataset; dataset++)
        if (!datasets_find(offer->datasets, *dataset))
            return g_strdup_printf(_("it lacks the dataset \"%s\""), *dataset);
    for (size_t i = 0; i < needs_count(request->counters); i++) {
        const struct counter_need *need = needs_at(request->counters, i);
        const struct site_counter *counter = offer_find_counter(offer, need->name);

        if (!counter)
            return g_strdup_printf(_("it has no counter \"%s\""), need->name);
        if (counter->total && counter->total < need->amount)
            return g_strdup_printf(_("it has %ld of \"%s\", and the job needs %ld"),
                                   (long)counter->total, need->name, (long)need->amount);
    }
    return NULL;
}

int64_t offer_cpus(const struct offer *offer, const struct request *request)
{
    const int64_t cpus = request_cpus(request);

    if (!request->exclusive || !offer->node_cpus)
        return cpus;
    const int64_t fewest = (cpus + offer->node_cpus - 1) / offer->node_cpus;
    return MAX(request->nodes, fewest) * offer->node_cpus;
}

char *offer_refusal(const struct offer *offer, const char *user, const char *account,
                    const struct request *request)
{
    const bool chooses = !names_empty(offer->users) || !names_empty(offer->accounts);

    if (user &&
        (names_have(offer->denied_users, user) ||
         (chooses && !names_have(offer->users, user) && !names_have(offer->accounts, account))))
        return g_strdup_printf(_("it takes no jobs of the user \"%s\""), user);
    if (offer->max_cpus && offer_cpus(offer, request) > offer->max_cpus)
        return g_strdup_printf(_("it gives the grid at most %ld CPUs, and the job needs %ld"),
                               (long)offer->max_cpus, (long)offer_cpus(offer, request));
    return explain_needs(offer, request);
}

bool partition_admits(const struct partition *partition, const char *queue,
                      const struct request *request)
{
    return (!queue || names_empty(partition->queues) || names_have(partition->queues, queue)) &&
           !names_have(partition->barred_queues, queue) &&
           (!partition->max_time_s || request->time_s <= partition->max_time_s) &&
           (!partition->max_nodes || request->nodes <= partition->max_nodes) &&
           (!partition->max_cpus || request_cpus(request) <= partition->max_cpus);
}

json_t *offer_to_json(const struct offer *offer)
{
    json_t *partitions = json_array(), *counters = json_array();

    for (size_t i = 0; offer->partitions && i < MIN(offer->partitions->len, SITE_MAX_PARTITIONS);
         i++) {
        const struct partition *p = &g_array_index(offer->partitions, struct partition, i);

        json_array_append_new(partitions, json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "name",
                                                    json_from_message(p->name), "max_time_s",
                                                    json_from_count(p->max_time_s), "max_nodes",
                                                    json_from_count(p->max_nodes), "max_cpus",
                                                    json_from_count(p->max_cpus), "queues",
                                                    json_from_strings(p->queues), "barred_queues",
                                                    json_from_strings(p->barred_queues)));
    }
    for (size_t i = 0; offer->counters && i < offer->counters->len; i++) {
        const struct site_counter *c = &g_array_index(offer->counters, struct site_counter, i);

        json_array_append_new(
            counters, json_pack("{s:o, s:I, s:o, s:o}", "name", json_from_message(c->name), "free",
                                (json_int_t)MAX(c->free, 0), "total", json_from_count(c->total),
                                "includes", json_from_strings(c->includes)));
    }
    return json_pack(
        "{s:I, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "max_waiting",
        (json_int_t)offer->max_waiting, "max_jobs", json_from_count(offer->max_jobs), "max_cpus",
        json_from_count(offer->max_cpus), "node_cpus", json_from_count(offer->node_cpus), "users",
        json_from_strings(offer->users), "accounts", json_from_strings(offer->accounts),
        "denied_users", json_from_strings(offer->denied_users), "features",
        json_from_strings(offer->features), "partitions", partitions, "counters", counters,
        "datasets", datasets_to_json(offer->datasets), "storage", storage_to_json(offer->storage),
        "urls", url_rules_to_json(&offer->urls), "applications",
        json_from_strings(offer->applications));
}

static bool add_partition(const json_t *json, GArray *partitions, GError **error)
{
    struct reader in = reader_begin(json, error);
    struct partition partition;

    reader_require(&in, "name");
    partition.name = g_strdup(reader_text(&in, "name", REPORT_MAX_TEXT));
    partition.max_time_s = reader_int(&in, "max_time_s", 0, INT64_MAX, 0);
    partition.max_nodes = reader_int(&in, "max_nodes", 0, INT64_MAX, 0);
    partition.max_cpus = reader_int(&in, "max_cpus", 0, INT64_MAX, 0);
    partition.queues = reader_strings(&in, "queues", SITE_MAX_NAMES, NAME_MAX_LENGTH);
    partition.barred_queues = reader_strings(&in, "barred_queues", SITE_MAX_NAMES, NAME_MAX_LENGTH);
    g_array_append_val(partitions, partition);
    return reader_end(&in, UNKNOWN_IGNORED);
}

static bool add_counter(const json_t *json, GArray *counters, GError **error)
{
    struct reader in = reader_begin(json, error);
    struct site_counter counter;

    reader_require(&in, "name");
    counter.name = g_strdup(reader_text(&in, "name", NAME_MAX_LENGTH));
    counter.free = reader_int(&in, "free", 0, COUNTER_MAX, 0);
    counter.total = reader_int(&in, "total", 0, COUNTER_MAX, 0);
    counter.includes = reader_strings(&in, "includes", SIZE_MAX, TOKEN_LENGTH);
    g_array_append_val(counters, counter);
    return reader_end(&in, UNKNOWN_IGNORED);
}

bool offer_from_json(const json_t *json, struct offer *offer, GError **error)
{
    *offer = (struct offer){0};
    if (!json)
        return true;
    struct reader in = reader_begin(json, error);
    const json_t *partitions = reader_array(&in, "partitions", SITE_MAX_PARTITIONS);
    const json_t *counters = reader_array(&in, "counters", SITE_MAX_NAMES);
    const json_t *datasets = reader_array(&in, "datasets", SITE_MAX_DATASETS);
    const json_t *urls = reader_object(&in, "urls");

    offer->max_waiting = reader_int(&in, "max_waiting", 0, INT32_MAX, 0);
    offer->max_jobs = reader_int(&in, "max_jobs", 0, INT64_MAX, 0);
    offer->max_cpus = reader_int(&in, "max_cpus", 0, INT64_MAX, 0);
    offer->node_cpus = reader_int(&in, "node_cpus", 0, REQUEST_MAX_CPUS, 0);
    offer->users = reader_strings(&in, "users", SITE_MAX_NAMES, NAME_MAX_LENGTH);
    offer->accounts = reader_strings(&in, "accounts", SITE_MAX_NAMES, NAME_MAX_LENGTH);
    offer->denied_users = reader_strings(&in, "denied_users", SITE_MAX_NAMES, NAME_MAX_LENGTH);
    offer->features = reader_strings(&in, "features", SITE_MAX_NAMES, FEATURE_MAX_BYTES);
    offer->partitions = partition_array_new();
    offer->counters = site_counter_array_new();
    offer->datasets = dataset_array_new();
    offer->applications =
        reader_strings(&in, "applications", SITE_MAX_NAMES, APPLICATION_MAX_LABEL);
    offer->storage = storage_from_json(&in, "storage");
    bool read = reader_end(&in, UNKNOWN_IGNORED) &&
                datasets_from_json(datasets, offer->datasets, error) &&
                url_rules_from_json(urls, &offer->urls, error);

    for (size_t i = 0; read && i < json_array_size(partitions); i++)
        read = add_partition(json_array_get(partitions, i), offer->partitions, error);
    for (size_t i = 0; read && i < json_array_size(counters); i++)
        read = add_counter(json_array_get(counters, i), offer->counters, error);
    return read;
}
