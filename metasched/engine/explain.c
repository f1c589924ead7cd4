/* Putting into words what a cycle finds when it comes to a group. */
#include "info-service/caps.h"
#include "info-service/prospects.h"
#include "info-service/timeline.h"
#include "metasched/engine/internal.h"

/* The reservation or hold whose beginning ends the longest time for which the request would fit. */
static const struct use *find_obstacle(const struct site *site, const struct request *request,
                                       int64_t now)
{
    const struct use *found = NULL;
    struct request shorter = *request;
    int64_t tried = 0;

    for (size_t i = 0; i < site->uses->len; i++) {
        const struct use *use = &g_array_index(site->uses, struct use, i);

        if (use->kind == USE_LOCAL || use->until <= now || use->from == tried ||
            (found && found->from <= use->from))
            continue;
        tried = use->from;
        shorter.time_s = MAX(use->from - now, 0) / 1000 + 1;
        g_autoptr(GArray) shares = timeline_fit(site, &shorter, now, now);

        if (!shares)
            found = use;
    }
    return found;
}

static void explain_obstacle(const struct seat *seat, const struct use *use, int64_t now,
                             struct gs_reason *why)
{
    const int64_t gap_s = (use->from - now) / 1000;
    g_autofree char *gap = format_duration(gap_s < 120 ? MAX(gap_s, 0) : gap_s / 60 * 60);
    g_autofree char *reservation =
        use->kind == USE_HELD ? NULL : use_describe_reservation(seat->site, use);
    g_autofree char *left = format_duration((use->until - now + 999) / 1000);

    if (use->kind == USE_HELD)
        g_snprintf(why->text, sizeof why->text,
                   _("it fits now, but job %s is ahead of it and needs that room in %s"),
                   job_id_format(use->job).text, gap);
    else if (use->from > now)
        g_snprintf(why->text, sizeof why->text,
                   _("it fits now, but that room is kept for %s, starting in %s"), reservation,
                   gap);
    else
        g_snprintf(why->text, sizeof why->text, _("the free room is kept for %s, for another %s"),
                   reservation, left);
    if (gap_s > 0)
        g_snprintf(why->advice, sizeof why->advice,
                   _("with a --time under %s it would fit before that"), gap);
}

static enum verdict judge_seat(const struct engine *engine, const struct group *group,
                               const struct seat *seat, struct gs_reason *why, int64_t *earliest)
{
    const int64_t now = engine->cycle.now;
    g_autofree char *reason = NULL;
    const enum verdict verdict = site_verdict(seat->site, &group->request, &reason);

    if (verdict <= VERDICT_LATER && !cycle_filter(engine, group, seat, why)) {
        *earliest = seat->reservation.start > now ? seat->reservation.start : 0;
        return VERDICT_LATER;
    }
    if (verdict <= VERDICT_LATER && !lending_admits(engine, group, why)) {
        *earliest = timeline_earliest(seat->site, &group->request, now);
        return VERDICT_LATER;
    }
    g_strlcpy(why->text, reason ? reason : "", sizeof why->text);
    if (verdict > VERDICT_LATER)
        return verdict;
    g_autoptr(GArray) shares = timeline_fit(seat->site, &group->request, now, now);
    g_autofree char *cap = NULL;
    const bool capped = !caps_admit(seat->site, &group->request, now, now, &cap);
    const long rivals = seat->view.reservation ? 0 : seat->site->status.queue.waiting_jobs;
    const struct use *obstacle =
        reason || shares || capped ? NULL : find_obstacle(seat->site, &group->request, now);

    if (shares && !cycle_filter_fit(engine, group, seat, shares, why))
        return VERDICT_LATER;
    *earliest = shares ? now : timeline_earliest(seat->site, &group->request, now);
    if (capped)
        g_strlcpy(why->text, cap, sizeof why->text);
    else if (obstacle)
        explain_obstacle(seat, obstacle, now, why);
    else if (reason && seat->view.reservation)
        g_snprintf(why->text, sizeof why->text, _("in reservation %ld, %s"),
                   (long)seat->reservation.id, reason);
    else if (!shares && rivals > 0)
        g_snprintf(why->advice, sizeof why->advice,
                   ngettext("%ld job of its own users waits too, so expect a later start there",
                            "%ld jobs of its own users wait too, so expect a later start there",
                            rivals),
                   rivals);
    else if (!shares && seat->view.free.cpus > 0)
        g_strlcpy(why->advice, _("a request that fits the free room could start sooner"),
                  sizeof why->advice);
    return shares ? VERDICT_NOW : VERDICT_LATER;
}

/* A plugin may fill its buffers to the brim. */
static json_t *reason_to_json(struct gs_reason *why)
{
    why->text[sizeof why->text - 1] = why->advice[sizeof why->advice - 1] = '\0';
    return json_pack("{s:o, s:o}", "reason", json_from_text(why->text[0] ? why->text : NULL),
                     "advice", json_from_text(why->advice[0] ? why->advice : NULL));
}

json_t *explain_sites(const struct engine *engine, const struct group *group)
{
    json_t *list = json_array();

    for (size_t i = 0; i < engine->seats->len; i++) {
        const struct seat *seat = engine->seats->pdata[i];
        struct gs_reason why = {0};
        int64_t earliest = 0;

        /* Room that it might borrow is not worth a row. */
        if (!seat_serves(seat, group) || (seat->view.reservation && !group->request.reservation))
            continue;
        const enum verdict verdict = judge_seat(engine, group, seat, &why, &earliest);
        json_t *entry = json_pack("{s:s, s:s, s:o}", "name", seat->view.name, "verdict",
                                  verdict_names[verdict], "room_at", json_from_time(earliest));

        json_object_update_new(entry, reason_to_json(&why));
        json_array_append_new(list, entry);
    }
    return list;
}

json_t *explain_policies(const struct engine *engine, const struct group *group)
{
    json_t *list = json_array();

    for (const struct gs_policy *const *policy = engine->policies; *policy; policy++) {
        struct gs_reason why = {0};

        if ((*policy)->explain)
            (*policy)->explain(&engine->cycle, &group->first, &why);
        if (!why.text[0])
            continue;
        json_t *entry = json_pack("{s:o}", "policy", json_from_text((*policy)->name));

        json_object_update_new(entry, reason_to_json(&why));
        json_array_append_new(list, entry);
    }
    return list;
}
