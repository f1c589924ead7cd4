/* Follows one job to its end. An interrupt leaves the job alone. */
#include "cli/submit/attend.h"

#include "cli/files/delivery.h"
#include "cli/query.h"
#include "cli/tally.h"
#include "cli/transcript.h"
#include "common/command.h"

static int exit_status_of(const json_t *job)
{
    int code = (int)json_get_int(job, "exit_code");
    int signal = (int)json_get_int(job, "signal");

    switch (job_state_of(job)) {
    case JOB_COMPLETED:
        return EXIT_DONE;
    case JOB_TIMEOUT:
        return EXIT_JOB_TIMEOUT;
    case JOB_CANCELLED:
        return EXIT_JOB_CANCELLED;
    default:
        if (signal > 0 && signal < EXIT_SIGNALLED)
            return EXIT_SIGNALLED + signal;
        return code > 0 && code <= UINT8_MAX ? code : EXIT_OWN_FAILURE;
    }
}

static void note_ending(const json_t *job)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *message = job_last_message(job);

    g_string_printf(text, _("job %s: %s"), json_get_text(job, "id"), json_get_text(job, "state"));
    if (job_is_array(job)) {
        const struct tally tally = tally_of(job);
        g_autofree char *counts = tally_describe(&tally);

        g_string_append_printf(text, " (%s)", counts);
    }
    if (json_get_text(job, "site"))
        g_string_append_printf(text, _(" at %s"), json_get_text(job, "site"));
    if (json_get_text(job, "reason"))
        g_string_append_printf(text, ": %s", json_get_text(job, "reason"));
    print_note("%s", text->str);
    if (message && !strstr(text->str, message))
        print_note(_("its site says: %s"), message);
}

static json_t *follow(struct client *client, const char *id, FILE *out, GError **error)
{
    g_autoptr(json_t) job = query_job(client, id, error);

    while (job) {
        if (job_is_array(job)
                ? !transcript_copy(client, job, NULL, OUTPUT_TO_THE_END, out, stderr, error)
                : !output_copy(client, id, OUTPUT_TO_THE_END, out, stderr, error))
            return NULL;
        json_decref(job);
        job = query_job(client, id, error);
        /* Else someone has just requeued it. */
        if (job && job_state_is_final(job_state_of(job)))
            break;
    }
    return g_steal_pointer(&job);
}

static bool bring_files(struct client *client, const json_t *job, GError **error)
{
    const struct delivery_rules rules = {.own_job = true, .may_be_empty = true};
    g_autofree char *here = g_get_current_dir();
    g_autoptr(json_t) report = deliver(client, job, here, &rules, error);

    return report && (json_is_null(report) || delivery_conclude(report, error));
}

static void take_status(const json_t *element, void *status)
{
    *(int *)status = exit_status_of(element);
}

/* An array exits as the first of its elements that failed. */
static int conclude(struct client *client, const json_t *job, GError **error)
{
    auto_job_filter filter = {.states = g_strsplit(FAILED_STATES, ",", -1),
                              .array = g_strdup(json_get_text(job, "id")),
                              .limit = 1};
    int status = exit_status_of(job);

    if (job_is_array(job) && status != EXIT_DONE &&
        query_jobs(client, &filter, take_status, &status, error) < 0)
        return EXIT_OWN_FAILURE;
    return status;
}

int attend(struct client *client, const char *id, bool json, GError **error)
{
    client_catch_interrupts(client);
    print_note(_("job %s is submitted; waiting for it (Ctrl-C leaves it running)"), id);

    g_autoptr(json_t) job = follow(client, id, json ? stderr : stdout, error);
    if (job) {
        note_ending(job);
        if (json)
            print_json(job);
        if (bring_files(client, job, error))
            return conclude(client, job, error);
    }
    if (!client_interrupted(client))
        return EXIT_OWN_FAILURE;
    g_clear_error(error);
    print_note(_("detached from job %1$s; see `grid logs -f %1$s`, `grid fetch %1$s` and "
                 "`grid cancel %1$s`"),
               id);
    return EXIT_SIGNALLED + client_interrupted(client);
}
