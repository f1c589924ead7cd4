/* The table and the schedule. */
#include "metasched/sim/report.h"

#include "common/language.h"
#include "common/table.h"
#include "common/tree.h"
#include "common/units.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

static void add_row(struct table *table, const char *name, const json_t *metrics)
{
    static const char *const whole_numbers[] = {"cpus",       "jobs",       "mean_wait_s",
                                                "p95_wait_s", "p99_wait_s", "max_wait_s"};

    table_add(table, name);
    for (size_t i = 0; i < G_N_ELEMENTS(whole_numbers); i++)
        table_add_printf(table, "%.0f", metric(metrics, whole_numbers[i]));
    table_add_printf(table, "%.2f", metric(metrics, "mean_bounded_slowdown"));
    table_add_printf(table, "%.0f%%", 100 * metric(metrics, "moved"));
    table_add_printf(table, "%.1f%%", 100 * metric(metrics, "utilisation"));
}

static void print_classes(const json_t *metrics)
{
    static const char *const fields[] = {"jobs",       "cpu_hours",  "mean_wait_s",
                                         "p99_wait_s", "max_wait_s", "mean_turnaround_s"};
    const char *const classes[][2] = {{"high_value", _("value from 0.5")}, {"others", _("others")}};
    owned(table) table =
        table_new((const char *const[]){_("USERS"), _(">JOBS"), _(">CPU-HOURS"), _(">MEAN WAIT"),
                                        _(">P99"), _(">LONGEST"), _(">MEAN TURNAROUND"), NULL});

    for (size_t row = 0; row < G_N_ELEMENTS(classes); row++) {
        table_add(table, translated(classes[row][1]));
        for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
            table_add_printf(table, "%.0f",
                             metric(json_object_get(metrics, classes[row][0]), fields[i]));
    }
    putchar('\n');
    table_print(table);
}

void report_print(const json_t *metrics)
{
    const json_t *sites = json_object_get(metrics, "sites");
    const json_t *forecasts = json_object_get(metrics, "expected_starts");
    owned(table) table = table_new((const char *const[]){
        _("SITE"), _(">CPUS"), _(">JOBS"), _(">MEAN WAIT"), _(">P95"), _(">P99"), _(">LONGEST"),
        _(">SLOWDOWN"), _(">MOVED"), _(">UTILISATION"), NULL});
    g_autofree char *median = format_duration(json_get_int(forecasts, "median_error_s"));
    g_autofree char *p90 = format_duration(json_get_int(forecasts, "p90_error_s"));

    for (size_t i = 0; i < json_array_size(sites); i++)
        add_row(table, json_get_text(json_array_get(sites, i), "trace"), json_array_get(sites, i));
    add_row(table, translated(_("all")), metrics);
    table_print(table);
    if (json_object_get(metrics, "high_value"))
        print_classes(metrics);
    printf(translated(
               _("\nPolicy: %s. Waits are seconds, of each site's own users wherever they ran.\n")),
           json_get_text(metrics, "policy"));
    if (metric(forecasts, "jobs") > 0)
        printf(
            translated(_(
                "Expected starts of %.0f sampled jobs that waited: off by %s at the median and %s "
                "at p90; "
                "%.0f%% started no later.\n")),
            metric(forecasts, "jobs"), median, p90, 100 * metric(forecasts, "not_late"));
}

/* In place, so that a pipe or /dev/stdout can be named. */
bool report_write(const char *path, const char *text, GError **error)
{
    auto_fd fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

    return (fd >= 0 && fd_write_all(fd, text, strlen(text))) ||
           fail_errno(error, _("cannot write \"%s\""), path);
}

bool report_write_schedule(const char *path, const struct workload *workload,
                           const struct fate *fates, GError **error)
{
    g_autoptr(GString) text = g_string_new("home,job,submit,start,end,cpus,site\n");

    for (size_t i = 0; i < workload->jobs->len; i++) {
        const struct trace_job *job = &g_array_index(workload->jobs, struct trace_job, i);

        g_string_append_printf(
            text, "%d,%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%d\n", job->home,
            job->number, job->submit, fates[i].start, fates[i].start + job->run, job->cpus,
            fates[i].site);
    }
    return report_write(path, text->str, error);
}
