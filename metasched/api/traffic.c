/* Counted by a route's pattern and never by a request's path, so no caller can add a label. */
#include "metasched/api/traffic.h"

#include "metasched/api/routes.h"

enum { STATUS_LIMIT = 600 };

struct tally {
    const char *method;
    const char *path;
    int64_t replies[STATUS_LIMIT];
    struct histogram durations;
};

struct traffic {
    GMutex lock;
    GHashTable *tallies; /* by route */
};

struct traffic *traffic_new(void)
{
    struct traffic *traffic = g_new(struct traffic, 1);

    g_mutex_init(&traffic->lock);
    traffic->tallies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return traffic;
}

void traffic_free(struct traffic *traffic)
{
    g_hash_table_unref(traffic->tallies);
    g_mutex_clear(&traffic->lock);
    g_free(traffic);
}

void traffic_note(struct traffic *traffic, const struct route *route, unsigned status,
                  int64_t worked_us)
{
    HOLD_LOCK(&traffic->lock);
    struct tally *tally = g_hash_table_lookup(traffic->tallies, route);

    if (!tally) {
        tally = g_new0(struct tally, 1);
        tally->method = route ? route->method : "other";
        tally->path = route ? route->path : "other";
        g_hash_table_insert(traffic->tallies, (void *)route, tally);
    }
    tally->replies[MIN(status, STATUS_LIMIT - 1)]++;
    if (worked_us > 0)
        histogram_add(&tally->durations, worked_us);
}

void traffic_expose(struct traffic *traffic, struct exposition *out)
{
    HOLD_LOCK(&traffic->lock);
    g_autoptr(GList) tallies = g_hash_table_get_values(traffic->tallies);

    expose_counter(out, "api_requests_total", "Requests that this API process has answered.");
    for (const GList *item = tallies; item; item = item->next) {
        const struct tally *tally = item->data;

        for (int status = 0; status < STATUS_LIMIT; status++) {
            g_autofree char *code = tally->replies[status] ? g_strdup_printf("%d", status) : NULL;

            if (code)
                expose_sample(out, (double)tally->replies[status], "method", tally->method, "route",
                              tally->path, "code", code, LABELS_END);
        }
    }
    expose_histogram(out, "api_request_duration_seconds",
                     "From a request's arrival to its reply, less the wait of a long poll.");
    for (const GList *item = tallies; item; item = item->next) {
        const struct tally *tally = item->data;

        expose_buckets(out, &tally->durations, "method", tally->method, "route", tally->path,
                       LABELS_END);
    }
}
