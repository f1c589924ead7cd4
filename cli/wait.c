/* `grid wait`. It reads an array's counts, never its elements. */
#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/query.h"
#include "cli/tally.h"
#include "cli/view.h"
#include "common/units.h"

#include <unistd.h>

/* Off a terminal the gap between lines doubles, up to this. */
enum { LONGEST_GAP_S = 300 };

struct watch {
    struct progress line;
    bool live;
    char *said; /* the last line */
    int gap_s;
    int64_t next_us;
};

static char *describe_progress(const struct tally *tally, size_t unread)
{
    const int64_t total = tally_total(tally) + (int64_t)unread;
    g_autofree char *counts = tally_describe(tally);

    return g_strdup_printf(_("%lld of %lld finished (%d%%): %s"), (long long)tally_finished(tally),
                           (long long)total, (int)(tally_finished(tally) * 100 / MAX(total, 1)),
                           counts);
}

static int show_progress(const json_t *jobs, size_t unread, void *context)
{
    struct watch *watch = context;
    const int64_t now = g_get_monotonic_time();
    struct tally tally = {0};

    for (size_t i = 0; i < json_array_size(jobs); i++)
        tally_add(&tally, json_array_get(jobs, i));
    if (tally_total(&tally) == 1 && !job_is_array(json_array_get(jobs, 0)))
        return HTTP_MAX_WAIT_S;

    g_autofree char *text = describe_progress(&tally, unread);
    if (watch->live) {
        progress_show(&watch->line, text);
        return 1;
    }
    if (now >= watch->next_us && g_strcmp0(text, watch->said) != 0) {
        print_note("%s", text);
        g_free(watch->said);
        watch->said = g_steal_pointer(&text);
        watch->gap_s = CLAMP(watch->gap_s * 2, 2, LONGEST_GAP_S);
        watch->next_us = now + (int64_t)watch->gap_s * G_USEC_PER_SEC;
    }
    return watch->gap_s;
}

static json_t *await(struct client *client, const json_t *ids, int64_t deadline_us, GError **error)
{
    struct watch watch = {.live = isatty(STDERR_FILENO)};
    json_t *jobs = query_watch(client, ids, deadline_us, show_progress, &watch, error);

    progress_end(&watch.line);
    g_free(watch.said);
    return jobs;
}

static void hint_at_failure(const json_t *job, GError **error)
{
    const struct tally tally = tally_of(job);
    const char *id = json_get_text(job, "id");

    if (!job_is_array(job))
        error_hint(error, _("See `grid show %1$s` and `grid logs %1$s`."), id);
    else if (tally_failed(&tally) == 0)
        error_hint(error, _("See `grid show %s`."), id);
    else
        error_hint(error,
                   _("See `grid logs --failed %1$s`. `grid requeue --failed --with-dependants "
                     "%1$s` runs those again."),
                   id);
}

static int conclude(const json_t *jobs, const char *timeout, GError **error)
{
    const json_t *first_failure = NULL;
    struct tally tally = {0};
    const json_t *job;
    size_t index;

    json_array_foreach (jobs, index, job) {
        tally_add(&tally, job);
        if (!first_failure && job_state_of(job) != JOB_COMPLETED)
            first_failure = job;
    }

    const long unfinished = tally_total(&tally) - tally_finished(&tally);
    const long failed = tally_finished(&tally) - tally.counts[JOB_COMPLETED];
    if (!first_failure)
        return EXIT_DONE;
    if (unfinished) {
        error_set(error, ERR_TIMED_OUT,
                  ngettext("%ld job has not finished after %s",
                           "%ld jobs have not finished after %s", unfinished),
                  unfinished, timeout);
    } else {
        error_set(error, ERR_JOB_FAILED,
                  ngettext("%ld job did not complete", "%ld jobs did not complete", failed),
                  failed);
        hint_at_failure(first_failure, error);
    }
    return COMMAND_FAILED;
}

int wait_run(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *timeout = NULL;
    int64_t seconds = 0;
    bool json;
    const GOptionEntry options[] = {
        {"timeout", 0, 0, G_OPTION_ARG_FILENAME, &timeout,
         N_("Give up after this long, such as 10m"), "DURATION"},
        {NULL},
    };
    const struct command_syntax syntax = {options, 1, -1, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    g_autoptr(json_t) ids = arguments ? query_ids(arguments, error) : NULL;

    if (!ids || (timeout && !parse_duration(timeout, &seconds, error)))
        return COMMAND_FAILED;

    int64_t deadline = timeout ? g_get_monotonic_time() + seconds * G_USEC_PER_SEC : G_MAXINT64;
    owned(client) client = client_open(error);
    g_autoptr(json_t) jobs = client ? await(client, ids, deadline, error) : NULL;
    if (!jobs)
        return COMMAND_FAILED;
    if (json)
        print_json(jobs);
    else
        view_print_jobs(jobs);
    return conclude(jobs, timeout, error);
}
