/* One event is told in full, and several as a line each. */
#include "metasched/notifications/wording.h"

#include "common/text.h"

enum { NAME_SHOWN_BYTES = 100, REASON_SHOWN_BYTES = 1000, LABEL_WIDTH = 10 };

/* By a job's final state, or else by an event's type. Each headline takes an id with its name. */
static const struct phrase {
    const char *label;
    const char *headline;
    const char *count; /* NULL: it is counted among the changes to reservations */
} phrases[] = {
    {"failed", N_("Job %s has failed"), N_("%ld failed")},
    {"timeout", N_("Job %s has run out of time"), N_("%ld out of time")},
    {"cancelled", N_("Job %s was cancelled"), N_("%ld cancelled")},
    {"completed", N_("Job %s has completed"), N_("%ld completed")},
    {"job.requeued", N_("Job %s waits again"), N_("%ld requeued")},
    {"job.started", N_("Job %s has started"), N_("%ld started")},
    {"reservation.confirmed", N_("Reservation %s is confirmed")},
    {"reservation.refused", N_("Reservation %s was refused")},
    {"reservation.change_refused", N_("A change to reservation %s was refused")},
    {"reservation.rebooked", N_("Reservation %s was booked anew")},
    {"reservation.degraded", N_("Reservation %s has lost room")},
    {"reservation.restored", N_("Reservation %s has all its room again")},
    {"reservation.ended", N_("Reservation %s has ended")},
    {"reservation.deleted", N_("Reservation %s was deleted")},
    {NULL, N_("Reservation %s has changed")},
};

static const json_t *subject_of(const json_t *event)
{
    return json_object_get(event, json_object_get(event, "job") ? "job" : "reservation");
}

static char *shown(const char *text, size_t most)
{
    g_autofree char *printable = text_printable(text);

    return text_abridge(printable, most);
}

static char *headline(const json_t *event)
{
    const json_t *subject = subject_of(event);
    const char *type = json_get_text(event, "type"), *name = json_get_text(subject, "name");
    const char *label = g_str_equal(type, "job.ended") ? json_get_text(subject, "state") : type;
    const struct phrase *phrase = phrases;

    if (!subject)
        return g_strdup(_("This is a test"));
    while (phrase->label && !g_str_equal(phrase->label, label))
        phrase++;
    g_autofree char *short_name = name ? shown(name, NAME_SHOWN_BYTES) : NULL;
    g_autofree char *which =
        g_strconcat(json_get_text(subject, "id"), name ? " (" : NULL, short_name, ")", NULL);

    return g_strdup_printf(_(phrase->headline), which);
}

static long count_all(const json_t *counts)
{
    const char *label;
    const json_t *count;
    long sum = 0;

    json_object_foreach ((json_t *)counts, label, count)
        sum += json_integer_value(count);
    return sum;
}

/* Such as "2 failed, 98 completed". Takes those that it names from `left`. */
static GString *list_jobs(const json_t *counts, long *left)
{
    GString *list = g_string_new(NULL);

    for (const struct phrase *phrase = phrases; phrase->count; phrase++) {
        const long count = json_get_int(counts, phrase->label);

        if (count == 0)
            continue;
        g_string_append(list, list->len ? ", " : "");
        g_string_append_printf(list, _(phrase->count), count);
        *left -= count;
    }
    return list;
}

char *wording_summary(const json_t *notification)
{
    const json_t *counts = json_object_get(notification, "counts");
    long left = count_all(counts);

    if (left == 1)
        return headline(json_array_get(json_object_get(notification, "events"), 0));
    g_autoptr(GString) jobs = list_jobs(counts, &left);
    g_autofree char *changes = g_strdup_printf(
        ngettext("%ld change to a reservation", "%ld changes to reservations", left), left);

    if (jobs->len == 0)
        return g_steal_pointer(&changes);
    if (left > 0)
        g_string_append_printf(jobs, "; %s", changes);
    return g_strdup_printf(_("Jobs: %s"), jobs->str);
}

/* A NULL value adds nothing. */
static void add_field(GString *body, const char *label, const char *value)
{
    g_autofree char *text = value ? shown(value, REASON_SHOWN_BYTES) : NULL;

    if (text)
        g_string_append_printf(body, "  %-*s %s\n", LABEL_WIDTH, label, text);
}

static void add_time(GString *body, const char *label, const char *rfc3339)
{
    g_autofree char *text =
        rfc3339 ? g_strdup_printf("%.10s %.8s UTC", rfc3339, strchr(rfc3339, 'T') + 1) : NULL;

    add_field(body, label, text);
}

static void add_job(GString *body, const json_t *job)
{
    const json_t *elements = json_object_get(job, "elements");
    long unfinished = count_all(elements);
    g_autoptr(GString) counts = list_jobs(elements, &unfinished);

    add_field(body, _("Elements"), counts->len && !unfinished ? counts->str : NULL);
    add_field(body, _("Site"), json_get_text(job, "site"));
    add_time(body, _("Submitted"), json_get_text(job, "submitted_at"));
    add_time(body, _("Started"), json_get_text(job, "started_at"));
    add_time(body, _("Finished"), json_get_text(job, "finished_at"));
}

static void add_reservation(GString *body, const json_t *reservation)
{
    const json_t *parts = json_object_get(reservation, "parts");

    add_time(body, _("Start"), json_get_text(reservation, "start"));
    add_time(body, _("End"), json_get_text(reservation, "end"));
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        const long cpus = json_get_int(part, "cpus");
        g_autofree char *text = g_strdup_printf(ngettext("%ld CPU at %s", "%ld CPUs at %s", cpus),
                                                cpus, json_get_text(part, "site"));

        add_field(body, _("Part"), text);
    }
}

static void add_brief(GString *body, const json_t *event)
{
    const json_t *job = json_object_get(event, "job");
    g_autofree char *line = headline(event);

    g_string_append_printf(body, "%s.\n", line);
    add_field(body, _("Reason"),
              job ? json_get_text(job, "reason") : json_get_text(event, "detail"));
}

static void add_whole(GString *body, const json_t *event, const char *portal)
{
    const json_t *subject = subject_of(event);
    const bool is_job = json_object_get(event, "job") != NULL;
    const char *id = json_get_text(subject, "id");

    add_brief(body, event);
    if (!subject)
        return;
    (is_job ? add_job : add_reservation)(body, subject);
    g_string_append_c(body, '\n');
    if (!is_job)
        g_string_append_printf(body, _("\"grid reservations %s\" shows it.\n"), id);
    else if (json_get_text(subject, "finished_at") && json_get_text(subject, "started_at"))
        g_string_append_printf(
            body, _("\"grid show %s\" shows it, and \"grid fetch %s\" brings its results.\n"), id,
            id);
    else
        g_string_append_printf(body, _("\"grid show %s\" shows it.\n"), id);
    if (is_job)
        g_string_append_printf(body, "%s/#/jobs/%s\n", portal, id);
}

GString *wording_body(const json_t *notification, const char *portal)
{
    const json_t *events = json_object_get(notification, "events");
    const long total = count_all(json_object_get(notification, "counts"));
    const long others = total - (long)json_array_size(events);
    GString *body = g_string_new(NULL);

    if (total == 1)
        add_whole(body, json_array_get(events, 0), portal);
    for (size_t i = 0; total > 1 && i < json_array_size(events); i++)
        add_brief(body, json_array_get(events, i));
    if (others > 0)
        g_string_append_printf(
            body,
            ngettext("\nThere is %ld more. \"grid jobs --all\" lists the jobs.\n",
                     "\nThere are %ld more. \"grid jobs --all\" lists the jobs.\n", others),
            others);
    g_string_append(body, "\n-- \n");
    g_string_append_printf(body, _("The user %s asked for this mail at %s\n"),
                           json_get_text(notification, "user"), portal);
    return body;
}
