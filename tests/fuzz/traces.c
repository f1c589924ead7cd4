/* Traces, plain or gzip: the jobs that are kept fit their site and are in order, and the simulator
 * can run and measure them. */
#include "metasched/sim/metrics.h"
#include "metasched/sim/replay.h"
#include "tests/fuzz/fuzz.h"

enum { CPUS = 64, SIMULATED_MAX = 8 };

static void simulate(const struct workload *workload)
{
    GError *error = NULL;
    const struct replay_options options = {tunables_initial()};
    g_autofree struct fate *fates = replay(workload, &options, &error);

    g_assert_no_error(error);
    for (guint i = 0; i < workload->jobs->len; i++)
        g_assert_cmpint(fates[i].start, >=,
                        g_array_index(workload->jobs, struct trace_job, i).submit);
    g_autoptr(json_t) metrics = metrics_measure("default", workload, fates);

    g_assert_nonnull(metrics);
}

void fuzz_target(GString *input)
{
    GError *error = NULL;
    g_autofree char *path = fuzz_file("trace", input->str, input->len);
    g_autofree char *site = g_strdup_printf("%s:%d", path, CPUS);
    owned(workload) workload = workload_load((char *[]){site, NULL}, 0, &error);
    int64_t latest = 0;

    if (!fuzz_outcome(workload, &error))
        return;
    g_assert_cmpuint(workload->jobs->len, >, 0);
    for (guint i = 0; i < workload->jobs->len; i++) {
        const struct trace_job *job = &g_array_index(workload->jobs, struct trace_job, i);

        g_assert_true(job->cpus > 0 && job->cpus <= CPUS);
        g_assert_true(job->run > 0 && job->run <= job->limit);
        g_assert_true(job->user > 0 && job->user <= workload->users);
        g_assert_cmpint(job->submit, >=, latest);
        latest = job->submit;
    }
    if (workload->jobs->len <= SIMULATED_MAX)
        simulate(workload);
}
