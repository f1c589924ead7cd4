/* The simulator's options. A policy is a set of the live settings, and nothing else. */
#include "metasched/sim/sim.h"

#include "common/language.h"
#include "common/units.h"
#include "metasched/sim/report.h"

#include <stdio.h>
#include <unistd.h>

enum { DAYS_MAX = 100000 };
enum preset { PRESET_DEFAULT, PRESET_EASY, PRESET_COUNT };

static const char *const preset_names[] = {"default", "easy", NULL};

struct options {
    GStrv sites;
    GStrv settings;
    char *days;
    char *policy;
    char *schedule;
    char *svg;
    char *plugins;
    char *criteria;
    char *scores;
    bool json;
};

static void options_clear(struct options *options)
{
    g_strfreev(options->sites);
    g_strfreev(options->settings);
    g_free(options->days);
    g_free(options->policy);
    g_free(options->schedule);
    g_free(options->svg);
    g_free(options->plugins);
    g_free(options->criteria);
    g_free(options->scores);
}

static void show_progress(size_t done, size_t total)
{
    fputs("\r\033[K", stderr);
    if (done < total)
        fprintf(stderr, translated(_("Simulating: %zu of %zu jobs")), done, total);
}

static struct replay_options preset_options(enum preset preset, const struct options *options)
{
    struct replay_options chosen = {tunables_initial(), options->plugins,
                                    isatty(STDERR_FILENO) ? show_progress : NULL};

    if (preset == PRESET_EASY)
        chosen.tunables.order = ORDER_FCFS;
    return chosen;
}

static bool apply_settings(struct tunables *tunables, char *const *settings, GError **error)
{
    for (; settings && *settings; settings++) {
        g_auto(GStrv) parts = g_strsplit(*settings, "=", 2);

        if (g_strv_length(parts) != 2)
            return fail(error, ERR_USAGE, _("--set needs KEY=VALUE, not \"%s\""), *settings);
        const struct tunable *tunable = tunable_find(parts[0], error);

        if (!tunable || !tunables_set(tunables, tunable, parts[1], error))
            return false;
    }
    return true;
}

/* Draws `chosen` beside each preset that it is not. */
static bool draw_comparison(const struct workload *workload, const struct options *options,
                            json_t *chosen, GError **error)
{
    g_autoptr(json_t) results = json_pack("[O]", chosen);

    for (enum preset preset = 0; preset < PRESET_COUNT; preset++) {
        if (g_str_equal(preset_names[preset], json_get_text(chosen, "policy")))
            continue;
        const struct replay_options other = preset_options(preset, options);
        g_autofree struct fate *fates = replay(workload, &other, error);

        if (!fates)
            return false;
        json_array_append_new(results, metrics_measure(preset_names[preset], workload, fates));
    }
    g_autofree char *svg = chart_draw(results);

    return report_write(options->svg, svg, error);
}

static bool simulate(const struct options *options, GError **error)
{
    const int preset =
        options->policy ? enum_from_name(preset_names, options->policy) : PRESET_DEFAULT;
    int64_t days = 0;

    if (!options->sites)
        return fail(error, ERR_USAGE, _("\"%s\" needs --site TRACE:CPUS"), g_get_prgname());
    if (preset < 0)
        return fail(error, ERR_USAGE, _("the policy is default or easy, not \"%s\""),
                    options->policy);
    struct replay_options chosen = preset_options(preset, options);

    if ((options->days && !parse_integer(options->days, 1, DAYS_MAX, &days, error)) ||
        !apply_settings(&chosen.tunables, options->settings, error))
        return false;
    owned(workload) workload = workload_load(options->sites, days, error);
    __attribute__((cleanup(value_rules_clear))) struct value_rules value = {0};

    if (!workload || !value_rules_load(&value, options->criteria, options->scores, workload, error))
        return false;
    chosen.value = value;
    g_autofree struct fate *fates = replay(workload, &chosen, error);
    g_autoptr(json_t) metrics =
        fates
            ? metrics_measure(options->settings ? "custom" : preset_names[preset], workload, fates)
            : NULL;

    if (!metrics ||
        (options->schedule && !report_write_schedule(options->schedule, workload, fates, error)) ||
        (options->svg && !draw_comparison(workload, options, metrics, error)))
        return false;
    if (value.criteria)
        json_object_update_new(metrics, metrics_by_value(workload, fates));
    if (options->json)
        print_json(metrics);
    else
        report_print(metrics);
    return true;
}

int sim_run(const struct command *command, int argc, char **argv, GError **error)
{
    __attribute__((cleanup(options_clear))) struct options options = {0};
    const GOptionEntry entries[] = {
        {"site", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.sites,
         N_("A site and its jobs, in SWF; may be repeated"), "TRACE:CPUS[:SKIP_DAYS]"},
        {"days", 0, 0, G_OPTION_ARG_FILENAME, &options.days, N_("Drop the jobs from this day on"),
         "N"},
        {"policy", 0, 0, G_OPTION_ARG_FILENAME, &options.policy,
         N_("default, or easy: arrival order with backfill"), "NAME"},
        {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.settings,
         N_("Try a live setting; may be repeated"), "KEY=VALUE"},
        {"plugins", 0, 0, G_OPTION_ARG_FILENAME, &options.plugins,
         N_("The folder for scheduler.plugins"), "DIR"},
        {"criteria", 0, 0, G_OPTION_ARG_FILENAME, &options.criteria,
         N_("The criteria of user value, in CSV; value.weight turns it on"), "FILE"},
        {"scores", 0, 0, G_OPTION_ARG_FILENAME, &options.scores,
         N_("Scores for them; user 17 of the first site is s0u17"), "FILE"},
        {"schedule", 0, 0, G_OPTION_ARG_FILENAME, &options.schedule,
         N_("Write each job's start and site as CSV"), "FILE"},
        {"svg", 0, 0, G_OPTION_ARG_FILENAME, &options.svg,
         N_("Draw a comparison with the other policies"), "FILE"},
        {NULL},
    };
    g_auto(GStrv) arguments = command_parse(
        command, argc, argv, &(struct command_syntax){entries, .json = &options.json}, error);

    return arguments && simulate(&options, error) ? EXIT_DONE : COMMAND_FAILED;
}
