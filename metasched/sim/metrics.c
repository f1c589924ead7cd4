/* Percentiles are nearest-rank. Bounded slowdown is max(1, (wait + run) / max(run, 10 s)). */
#include "metasched/sim/metrics.h"

#include "info-service/timeline.h"

enum { ALL_SITES = -1, SLOWDOWN_BOUND_S = 10, HOUR_S = 3600 };
#define HIGH_VALUE 0.5

double metric(const json_t *metrics, const char *name)
{
    return json_number_value(json_object_get(metrics, name));
}

static json_int_t percentile(const GArray *sorted, size_t percent)
{
    return sorted->len ? g_array_index(sorted, int64_t, (sorted->len * percent + 99) / 100 - 1) : 0;
}

/* Of the jobs whose home is `site`, and the utilisation of that site by all jobs. */
static json_t *measure_site(const struct workload *workload, const struct fate *fates, int site)
{
    const struct trace_job *jobs = &g_array_index(workload->jobs, struct trace_job, 0);
    g_autoptr(GArray) waits = g_array_new(FALSE, FALSE, sizeof(int64_t));
    double waited = 0, slowdown = 0, moved = 0, work = 0;
    int64_t last_end = 0, cpus = 0;

    for (size_t i = 0; i < workload->jobs->len; i++) {
        const int64_t wait = fates[i].start - jobs[i].submit;

        last_end = MAX(last_end, fates[i].start + jobs[i].run);
        if (site == ALL_SITES || site == fates[i].site)
            work += (double)jobs[i].cpus * (double)jobs[i].run;
        if (site != ALL_SITES && site != jobs[i].home)
            continue;
        g_array_append_val(waits, wait);
        waited += (double)wait;
        slowdown +=
            MAX(1, (double)(wait + jobs[i].run) / (double)MAX(jobs[i].run, SLOWDOWN_BOUND_S));
        moved += fates[i].site != jobs[i].home;
    }
    for (int i = 0; i < (int)workload->sites->len; i++)
        cpus += site == ALL_SITES || site == i
                    ? g_array_index(workload->sites, struct trace_site, i).cpus
                    : 0;
    g_array_sort(waits, compare_times);
    const double count = MAX(waits->len, 1);

    return json_pack("{s:I, s:i, s:f, s:I, s:I, s:I, s:f, s:f, s:f}", "cpus", (json_int_t)cpus,
                     "jobs", (int)waits->len, "mean_wait_s", waited / count, "p95_wait_s",
                     percentile(waits, 95), "p99_wait_s", percentile(waits, 99), "max_wait_s",
                     percentile(waits, 100), "mean_bounded_slowdown", slowdown / count,
                     "utilisation", work / (double)cpus / (double)(last_end - jobs[0].submit),
                     "moved", moved / count);
}

static json_t *measure_forecasts(const struct workload *workload, const struct fate *fates)
{
    g_autoptr(GArray) errors = g_array_new(FALSE, FALSE, sizeof(int64_t));
    double kept = 0;

    for (size_t i = 0; i < workload->jobs->len; i++) {
        const int64_t error = ABS(fates[i].start - fates[i].expected_start);

        if (fates[i].expected_start < 0)
            continue;
        g_array_append_val(errors, error);
        kept += fates[i].start <= fates[i].expected_start;
    }
    g_array_sort(errors, compare_times);
    return json_pack("{s:i, s:I, s:I, s:f}", "jobs", (int)errors->len, "median_error_s",
                     percentile(errors, 50), "p90_error_s", percentile(errors, 90), "not_late",
                     kept / MAX(errors->len, 1));
}

static json_t *measure_class(const struct workload *workload, const struct fate *fates, bool high)
{
    g_autoptr(GArray) waits = g_array_new(FALSE, FALSE, sizeof(int64_t));
    double waited = 0, ran = 0, work = 0;

    for (size_t i = 0; i < workload->jobs->len; i++) {
        const struct trace_job *job = &g_array_index(workload->jobs, struct trace_job, i);
        const int64_t wait = fates[i].start - job->submit;

        if ((fates[i].value >= HIGH_VALUE) != high)
            continue;
        g_array_append_val(waits, wait);
        waited += (double)wait;
        ran += (double)job->run;
        work += (double)job->cpus * (double)job->run;
    }
    g_array_sort(waits, compare_times);
    const double count = MAX(waits->len, 1);

    return json_pack("{s:i, s:f, s:f, s:f, s:I, s:I}", "jobs", (int)waits->len, "cpu_hours",
                     work / HOUR_S, "mean_wait_s", waited / count, "mean_turnaround_s",
                     (waited + ran) / count, "p99_wait_s", percentile(waits, 99), "max_wait_s",
                     percentile(waits, 100));
}

json_t *metrics_by_value(const struct workload *workload, const struct fate *fates)
{
    return json_pack("{s:o, s:o}", "high_value", measure_class(workload, fates, true), "others",
                     measure_class(workload, fates, false));
}

json_t *metrics_measure(const char *policy, const struct workload *workload,
                        const struct fate *fates)
{
    json_t *metrics = json_pack("{s:s}", "policy", policy);
    json_t *sites = json_array();

    json_object_update_new(metrics, measure_site(workload, fates, ALL_SITES));
    for (int i = 0; i < (int)workload->sites->len; i++) {
        g_autofree char *name =
            g_path_get_basename(g_array_index(workload->sites, struct trace_site, i).path);
        json_t *site = json_pack("{s:i, s:o}", "site", i, "trace", json_from_text(name));

        json_object_update_new(site, measure_site(workload, fates, i));
        json_array_append_new(sites, site);
    }
    json_object_set_new(metrics, "sites", sites);
    json_object_set_new(metrics, "expected_starts", measure_forecasts(workload, fates));
    return metrics;
}
