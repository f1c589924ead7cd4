/* Asking Slurm, and keeping its controller's time, which need not be this machine's. */
#include "adapters/slurm_cluster.h"

#include "common/units.h"

GString *slurm_query(const struct manager *manager, GPtrArray *command, GError **error)
{
    return batch_run(manager, command, WORDS("SLURM_TIME_FORMAT=%s"), NULL, error);
}

/* A width of 0 keeps fields whole, and --all includes hidden partitions. */
GString *slurm_query_table(const struct manager *manager, GPtrArray *command,
                           const char *const *columns, const char *separator, GError **error)
{
    g_autoptr(GString) format = g_string_new(NULL);

    for (; *columns; columns++)
        g_string_append_printf(format, "%s%s:0%s", format->len ? "," : "", *columns, separator);
    batch_add_all(command, WORDS("--all", "--noheader", "--Format", format->str));
    return slurm_query(manager, command, error);
}

GString *slurm_show(const struct manager *manager, const char *const *what, GError **error)
{
    g_autoptr(GPtrArray) command = batch_command("scontrol");

    batch_add_all(command, WORDS("--all", "--oneliner", "show"));
    batch_add_all(command, what);
    return slurm_query(manager, command, error);
}

int64_t slurm_now(const struct manager *manager)
{
    const struct cluster *cluster = manager->state;

    return cluster->clock_origin + g_get_monotonic_time() / 1000;
}

int64_t slurm_clock_ahead(const struct manager *manager)
{
    int64_t ahead = slurm_now(manager) - time_now();

    return ABS(ahead) > CLOCK_TOLERANCE_MS ? ahead : 0;
}

void slurm_set_clock(const struct manager *manager, int64_t time, int64_t asked_at)
{
    struct cluster *cluster = manager->state;
    int64_t now = time_now();
    bool agrees = time > asked_at - CLOCK_TOLERANCE_MS && time < now + CLOCK_TOLERANCE_MS;

    /* It names the second that has begun. */
    cluster->clock_origin = (!time || agrees ? now : time + 500) - g_get_monotonic_time() / 1000;
}
