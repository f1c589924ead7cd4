/* A part is tentative while it is asked, or has an earlier version. One kind of question is open at
 * a time: the booking, the owner's change, or the mending of parts that have lost something. */
#include "metasched/engine/desk.h"

#include "common/calendar.h"
#include "info-service/allot.h"
#include "metasched/engine/internal.h"
#include "metasched/engine/planner.h"

enum {
    MOST_TRIES = 3,  /* a site's counters may have been stale */
    RETRY_MS = 1000, /* for its next report to come */
    MEND_AGAIN_MS = 10000,
    MOST_DOUBLINGS = 6, /* of that, one for each refusal */
    MS_PER_PART = 500,  /* added to the time that sites have to answer */
    CHARGES_PER_WINDOW = 100,
    CHARGE_LEAST_MS = 1000,
    CHARGE_MOST_MS = 60000,
};

struct desk {
    struct engine *engine;
    struct reservation *reservation;
    int64_t now;
    struct desk_outcome outcome;
};

#define FOR_EACH_PART(desk)                                                                        \
    for (struct part *const *each = (void *)(desk)->reservation->parts->pdata,                     \
                            *const *end = each + (desk)->reservation->parts->len, *part;           \
         each < end && (part = *each); each++)

static void visit_by(struct desk *desk, int64_t time)
{
    if (time > desk->now && (!desk->outcome.next_visit || time < desk->outcome.next_visit))
        desk->outcome.next_visit = time;
}

static void set_state(struct desk *desk, enum reservation_state state, const char *event,
                      const char *reason)
{
    struct reservation *reservation = desk->reservation;
    char *kept = g_strdup(reason);

    g_free(reservation->reason);
    reservation->reason = kept;
    reservation->state = state;
    reservation_note(reservation, event, kept);
}

/* Time that the site has lost is not charged, and neither is a change until it stands. */
static void charge(struct desk *desk, struct part *part)
{
    struct part standing = *part;
    struct resources usable;

    if (part->earlier.nodes)
        standing.ordered = part->earlier;
    const int64_t until = MIN(desk->now, standing.ordered.until);

    if (part->stage != STAGE_STANDING || until <= part->charged_until)
        return;
    g_free(allot_trouble(engine_site(desk->engine, part->site), &standing, &usable));
    desk->outcome.usage = shares_charge_reserved(desk->engine->shares, desk->reservation->user,
                                                 desk->reservation->account, usable,
                                                 part->charged_until, until, desk->now);
    desk->outcome.charged = true;
    part->charged_until = until;
}

static void reorder(struct part *part)
{
    part->revision++;
    part->answer = PART_ASKED;
    part->changed = true;
}

static void close_part(struct part *part, enum part_stage stage)
{
    allotment_clear(&part->earlier);
    part->stage = part->stage == STAGE_ASKED ? STAGE_DROPPED : stage;
    reorder(part);
}

static void close_all(struct desk *desk, enum part_stage stage)
{
    FOR_EACH_PART (desk)
        if (part_is_open(part))
            close_part(part, stage);
}

static void confirm_part(const struct desk *desk, struct part *part)
{
    part->stage = STAGE_STANDING;
    part->charged_until = MAX(part->start, desk->now);
    part->changed = true;
}

/* Takes the allotment. */
static void propose(struct part *part, struct allotment allotment)
{
    part->earlier = part->ordered;
    part->ordered = allotment;
    reorder(part);
}

static void conclude(struct part *part, bool agreed)
{
    allotment_clear(agreed ? &part->earlier : &part->ordered);
    part->changed = true;
    if (agreed)
        return;
    part->ordered = part->earlier;
    part->earlier.nodes = NULL;
    reorder(part);
}

static bool is_tentative(const struct part *part)
{
    return part->stage == STAGE_ASKED || part->earlier.nodes;
}

static bool is_changed(const struct part *part)
{
    return part->changed;
}

static size_t count_parts(const struct desk *desk, bool (*is)(const struct part *part))
{
    size_t count = 0;

    FOR_EACH_PART (desk)
        count += is(part);
    return count;
}

static void await_answers(struct desk *desk)
{
    desk->reservation->deadline = desk->now +
                                  desk->engine->charter->tunables.booking_timeout_s * 1000 +
                                  MS_PER_PART * ((int64_t)count_parts(desk, is_tentative) - 1);
}

/* Why a tentative part will not be held. NULL if it is, or may yet be. */
static char *explain_failure(const struct desk *desk, const struct part *part)
{
    const struct site *site = engine_site(desk->engine, part->site);
    g_autofree char *start = format_moment(part->start, desk->reservation->zone);

    if (!site)
        return g_strdup(_("Its site has left the federation."));
    if (part->answer > PART_HELD)
        return g_strdup_printf(_("Site \"%s\" refused the window that starts at %s: %s."),
                               site->name, start,
                               part->message ? part->message : _("it gave no cause"));
    if (part->answer == PART_ASKED && desk->now >= desk->reservation->deadline)
        return g_strdup_printf(_("Site \"%s\" did not answer in time."), site->name);
    return NULL;
}

enum answers { ANSWERS_AWAITED, ANSWERS_YES, ANSWERS_NO };

/* Of all tentative parts. `failed` gets the first that is not held. */
static enum answers collect_answers(const struct desk *desk, const struct part **failed,
                                    char **cause)
{
    enum answers answers = ANSWERS_YES;

    FOR_EACH_PART (desk) {
        if (!is_tentative(part))
            continue;
        *failed = part;
        *cause = explain_failure(desk, part);
        if (*cause)
            return ANSWERS_NO;
        if (part->answer != PART_HELD)
            answers = ANSWERS_AWAITED;
    }
    return answers;
}

static void refuse_booking(struct desk *desk)
{
    g_autofree char *summary = error_summary(desk->reservation->refusal);

    set_state(desk, RESERVATION_REFUSED, "refused", summary);
}

static void ask_sites(struct desk *desk)
{
    struct reservation *reservation = desk->reservation;
    const int64_t timeout_ms = desk->engine->charter->tunables.booking_timeout_s * 1000;

    /* Whoever asked has long gone. */
    if (desk->now > MAX(reservation->created_at, reservation->retry_at) + timeout_ms) {
        error_set(&reservation->refusal, ERR_TIMED_OUT,
                  _("could not reserve: no scheduler saw to it in time"));
        refuse_booking(desk);
        return;
    }
    GPtrArray *parts = plan_booking(desk->engine, reservation, &reservation->refusal);

    if (!parts) {
        refuse_booking(desk);
        return;
    }
    g_ptr_array_extend_and_steal(reservation->parts, parts);
    reservation->tries++;
    await_answers(desk);
}

static void advance_booking(struct desk *desk)
{
    struct reservation *reservation = desk->reservation;
    g_autofree char *cause = NULL;
    const struct part *failed = NULL;

    if (count_parts(desk, part_is_open) == 0) {
        /* What an earlier try still holds would be in the way. */
        if (desk->now >= reservation->retry_at &&
            (reservation->parts->len == 0 || desk->now >= reservation->deadline))
            ask_sites(desk);
        return;
    }
    const enum answers answers = collect_answers(desk, &failed, &cause);

    if (answers == ANSWERS_YES) {
        FOR_EACH_PART (desk)
            if (part->stage == STAGE_ASKED)
                confirm_part(desk, part);
        set_state(desk, RESERVATION_CONFIRMED, "confirmed", NULL);
        desk->outcome.next_visit = desk->now;
    }
    if (answers != ANSWERS_NO)
        return;
    const bool refused = failed->answer > PART_HELD;

    json_array_append_new(reservation->avoided, json_integer(failed->site));
    close_all(desk, STAGE_DROPPED);
    if (refused && reservation->tries < MOST_TRIES) {
        reservation->retry_at = desk->now + RETRY_MS;
        reservation->deadline = desk->now + MEND_AGAIN_MS;
        reservation_note(reservation, "undone", cause);
        return;
    }
    error_set(&reservation->refusal, refused ? ERR_UNPLACEABLE : ERR_TIMED_OUT,
              _("could not reserve that; no part of it stands"));
    error_detail(&reservation->refusal, "%s", cause);
    error_hint(&reservation->refusal,
               _("Try another time or site. \"grid reservations --timeline\" shows what is free."));
    refuse_booking(desk);
}

static bool is_kept(const struct booking *change, const struct part *part)
{
    return change->starts->len == 0 ||
           g_array_binary_search(change->starts, &part->start, compare_times, NULL);
}

static bool only_drops_windows(const struct reservation *reservation)
{
    const struct booking *old = &reservation->booking, *new = &reservation->change;

    return new->starts->len < old->starts->len;
}

static void end_change(struct desk *desk)
{
    struct reservation *reservation = desk->reservation;
    const bool agreed = !reservation->refusal;
    g_autofree char *summary = agreed ? NULL : error_summary(reservation->refusal);

    FOR_EACH_PART (desk) {
        if (part->earlier.nodes)
            conclude(part, agreed);
        if (agreed && part_is_open(part) && !is_kept(&reservation->change, part))
            close_part(part, STAGE_DELETED);
    }
    booking_clear(agreed ? &reservation->booking : &reservation->change);
    if (agreed)
        reservation->booking = reservation->change;
    reservation->change = (struct booking){0};
    reservation->changing = false;
    reservation_note(reservation, agreed ? "changed" : "change_refused", summary);
}

static void begin_change(struct desk *desk)
{
    struct reservation *reservation = desk->reservation;
    g_autoptr(GPtrArray) standing = g_ptr_array_new();

    FOR_EACH_PART (desk)
        if (part_is_open(part) && !only_drops_windows(reservation))
            g_ptr_array_add(standing, part);
    g_autoptr(GArray) allotments =
        plan_change(desk->engine, reservation, standing, &reservation->refusal);

    if (!allotments || allotments->len == 0) {
        end_change(desk);
        return;
    }
    for (size_t i = 0; i < standing->len; i++) {
        const struct allotment allotment = g_array_index(allotments, struct allotment, i);

        g_array_ref(allotment.nodes);
        propose(standing->pdata[i], allotment);
    }
    reservation->changing = true;
    await_answers(desk);
}

static void advance_change(struct desk *desk)
{
    g_autofree char *cause = NULL;
    const struct part *failed = NULL;
    const enum answers answers = collect_answers(desk, &failed, &cause);

    if (answers == ANSWERS_NO) {
        error_set(&desk->reservation->refusal, ERR_UNPLACEABLE,
                  _("could not change the reservation; it stays as it was"));
        error_detail(&desk->reservation->refusal, "%s", cause);
    }
    if (answers != ANSWERS_AWAITED)
        end_change(desk);
}

/* The other open part for the same want and window: the one that it replaces, or the reverse. */
static struct part *find_twin(const struct desk *desk, const struct part *of)
{
    FOR_EACH_PART (desk)
        if (part != of && part_is_open(part) && part->want == of->want && part->start == of->start)
            return part;
    return NULL;
}

static void settle_mend(struct desk *desk, struct part *part)
{
    const struct site *site = engine_site(desk->engine, part->site);
    g_autofree char *cause = explain_failure(desk, part);
    g_autofree char *start = format_moment(part->start, desk->reservation->zone);
    struct part *replaced = find_twin(desk, part);

    if (cause && part->stage == STAGE_ASKED) {
        json_array_append_new(desk->reservation->avoided, json_integer(part->site));
        close_part(part, STAGE_DROPPED);
    } else if (cause) {
        conclude(part, false);
    } else if (part->answer == PART_HELD) {
        g_autofree char *detail =
            g_strdup_printf(part->stage == STAGE_ASKED
                                ? _("the window that starts at %s has moved to site \"%s\"")
                                : _("the window that starts at %s has other nodes at site \"%s\""),
                            start, site->name);

        if (part->stage == STAGE_ASKED)
            confirm_part(desk, part);
        else
            conclude(part, true);
        if (replaced)
            close_part(replaced, STAGE_DROPPED);
        reservation_note(desk->reservation, "rebooked", detail);
    }
}

static void diagnose(struct desk *desk, struct part *part)
{
    struct resources usable;
    g_autofree char *trouble = allot_trouble(engine_site(desk->engine, part->site), part, &usable);

    if (g_strcmp0(trouble, part->trouble) == 0)
        return;
    g_free(part->trouble);
    part->trouble = g_steal_pointer(&trouble);
    part->changed = true;
    desk->reservation->retry_at = MIN(desk->reservation->retry_at, desk->now + RETRY_MS);
}

static void begin_mending(struct desk *desk)
{
    struct reservation *reservation = desk->reservation;
    GPtrArray *moved = part_array_new();

    FOR_EACH_PART (desk) {
        if (part->stage != STAGE_STANDING || !part->trouble)
            continue;
        const struct allotment repair = plan_repair(desk->engine, reservation, part);
        struct part *elsewhere = repair.nodes ? NULL : plan_move(desk->engine, reservation, part);

        if (repair.nodes)
            propose(part, repair);
        else if (elsewhere)
            g_ptr_array_add(moved, elsewhere);
    }
    g_ptr_array_extend_and_steal(reservation->parts, moved);
    reservation->retry_at =
        desk->now + (MEND_AGAIN_MS << MIN(json_array_size(reservation->avoided), MOST_DOUBLINGS));
    await_answers(desk);
}

static void judge(struct desk *desk)
{
    struct reservation *reservation = desk->reservation;
    const struct part *first = NULL;
    size_t others = 0;

    FOR_EACH_PART (desk) {
        if (part->stage == STAGE_STANDING && !is_tentative(part))
            diagnose(desk, part);
        if (part->stage == STAGE_STANDING && part->trouble) {
            others += first != NULL;
            first = first ? first : part;
        }
    }
    g_autofree char *start = first ? format_moment(first->start, reservation->zone) : NULL;
    g_autofree char *reason = !first ? NULL
                              : others
                                  ? g_strdup_printf(_("at %s, %s; %zu more parts lack something"),
                                                    start, first->trouble, others)
                                  : g_strdup_printf(_("at %s, %s"), start, first->trouble);

    if (g_strcmp0(reason, reservation->reason) != 0)
        set_state(desk, first ? RESERVATION_DEGRADED : RESERVATION_CONFIRMED,
                  first ? "degraded" : "restored", reason);
}

static void keep_standing(struct desk *desk)
{
    struct reservation *reservation = desk->reservation;

    FOR_EACH_PART (desk)
        if (part_is_open(part) &&
            desk->now >= MAX(part->ordered.until, part->earlier.nodes ? part->earlier.until : 0))
            close_part(part, STAGE_ENDED);
    if (reservation->changing)
        advance_change(desk);
    else
        FOR_EACH_PART (desk)
            if (is_tentative(part))
                settle_mend(desk, part);
    /* The engine has yet to learn what this step has done. */
    if (count_parts(desk, is_tentative) == 0 && count_parts(desk, is_changed) > 0)
        desk->outcome.next_visit = desk->now;
    else if (count_parts(desk, is_tentative) == 0 && count_parts(desk, part_is_open) > 0 &&
             reservation->change.wants)
        begin_change(desk);
    else if (count_parts(desk, is_tentative) == 0 && reservation->state == RESERVATION_DEGRADED &&
             desk->now >= reservation->retry_at)
        begin_mending(desk);
    if (count_parts(desk, part_is_open) > 0)
        judge(desk);
    else
        set_state(desk, RESERVATION_ENDED, "ended", NULL);
}

static void plan_visit(struct desk *desk)
{
    const struct reservation *reservation = desk->reservation;

    if (reservation->state == RESERVATION_PENDING || count_parts(desk, is_tentative) > 0)
        visit_by(desk, reservation->deadline);
    if (reservation->state == RESERVATION_PENDING || reservation->state == RESERVATION_DEGRADED)
        visit_by(desk, reservation->retry_at);
    if (reservation->state == RESERVATION_DEGRADED && count_parts(desk, is_tentative) == 0)
        visit_by(desk, MAX(reservation->retry_at, desk->now + 1));
    FOR_EACH_PART (desk) {
        const int64_t pause = (part->ordered.until - part->start) / CHARGES_PER_WINDOW;

        if (part->stage != STAGE_STANDING)
            continue;
        visit_by(desk, part->start);
        visit_by(desk, part->ordered.until);
        visit_by(desk, MAX(part->start, desk->now) + CLAMP(pause, CHARGE_LEAST_MS, CHARGE_MOST_MS));
    }
}

struct desk_outcome desk_step(struct engine *engine, struct reservation *reservation)
{
    struct desk desk = {engine, reservation, engine->cycle.now};

    FOR_EACH_PART (&desk)
        charge(&desk, part);
    if (reservation->deleting && !reservation_is_over(reservation)) {
        close_all(&desk, STAGE_DELETED);
        set_state(&desk, RESERVATION_DELETED, "deleted", NULL);
    } else if (reservation->state == RESERVATION_PENDING) {
        advance_booking(&desk);
    } else if (!reservation_is_over(reservation)) {
        keep_standing(&desk);
    }
    if (reservation_is_over(reservation) && reservation->change.wants) {
        booking_clear(&reservation->change);
        error_set(&reservation->refusal, ERR_WRONG_STATE,
                  _("cannot change the reservation: it is over"));
    }
    plan_visit(&desk);
    return desk.outcome;
}

void desk_survey(struct engine *engine, void (*found)(int64_t reservation, void *context),
                 void *context)
{
    for (size_t s = 0; s < engine->seats->len; s++) {
        struct seat *seat = engine->seats->pdata[s];

        for (size_t i = 0; seat->site && !seat->surveyed && i < seat->site->parts->len; i++) {
            const struct part *part = seat->site->parts->pdata[i];
            struct resources usable;
            g_autofree char *trouble = part->stage == STAGE_STANDING && !is_tentative(part)
                                           ? allot_trouble(seat->site, part, &usable)
                                           : g_strdup(part->trouble);

            if (g_strcmp0(trouble, part->trouble) != 0)
                found(part->reservation, context);
        }
        seat->surveyed = true;
    }
}
