/* The table of legal transitions. */
#include "metasched/store/transitions.h"

enum { UNCHANGED = -1 };

const char *const wish_names[] = {"none",   "hold",      "requeue", "cancel", "preempt",
                                  "expire", "unreserve", "migrate", NULL};

const char *const gate_names[] = {"open", "turn", "parents", NULL};

static const struct transition {
    const char *name;
    unsigned from;
    int to;
    bool explains; /* its detail is the job's reason from then on */
    const char *refusal;
} transitions[EVENT_COUNT] = {
    [EVENT_DISPATCHED] = {"dispatched", IN_STATE(PENDING), JOB_DISPATCHED, false},
    [EVENT_STARTED] = {"started", IN_STATE(DISPATCHED), JOB_RUNNING, false},
    [EVENT_RETURNED] = {"returned", IN_STATE(DISPATCHED), JOB_PENDING, false},
    [EVENT_REQUEUED] = {"requeued", STATES_AT_SITE | STATES_FINAL, JOB_PENDING, false,
                        N_("cannot requeue job %s: it is %s")},
    [EVENT_RETRIED] = {"retried", STATES_STARTED, JOB_PENDING, false},
    [EVENT_PREEMPTED] = {"preempted", STATES_STARTED, JOB_PENDING, false},
    [EVENT_MIGRATED] = {"migrated", STATES_STARTED, JOB_PENDING, false},
    [EVENT_SUSPENDED] = {"suspended", IN_STATE(RUNNING), JOB_SUSPENDED, true},
    [EVENT_RESUMED] = {"resumed", IN_STATE(SUSPENDED), JOB_RUNNING, false},
    [EVENT_HELD] = {"held", IN_STATE(PENDING), JOB_HELD, false, N_("cannot hold job %s: it is %s")},
    [EVENT_RELEASED] = {"released", IN_STATE(HELD), JOB_PENDING, false,
                        N_("cannot release job %s: it is %s")},
    [EVENT_COMPLETED] = {"completed", STATES_STARTED, JOB_COMPLETED, true},
    [EVENT_FAILED] = {"failed", STATES_AT_SITE, JOB_FAILED, true},
    [EVENT_STARVED] = {"failed", STATES_WAITING, JOB_FAILED, true},
    [EVENT_TIMED_OUT] = {"timeout", STATES_STARTED, JOB_TIMEOUT, true},
    [EVENT_CANCELLED] = {"cancelled", STATES_WAITING | STATES_AT_SITE, JOB_CANCELLED, true,
                         N_("cannot cancel job %s: it has ended as %s")},
    [EVENT_FOUND] = {"dispatched", STATES_WAITING, JOB_DISPATCHED, false},
    [EVENT_RAN_UNSEEN] = {"held", STATES_WAITING, JOB_HELD, true},
    [EVENT_MODIFIED] = {"modified", STATES_WAITING, UNCHANGED, false,
                        N_("cannot modify job %s: it is %s")},
    [EVENT_SIGNALLED] = {"signalled", STATES_STARTED, UNCHANGED, false,
                         N_("cannot signal job %s: it is %s")},
    [EVENT_HOLD_ASKED] = {"hold_asked", IN_STATE(DISPATCHED), UNCHANGED, true},
    [EVENT_HOLD_DROPPED] = {"hold_dropped", STATES_AT_SITE, UNCHANGED, true},
    [EVENT_REQUEUE_ASKED] = {"requeue_asked", STATES_STARTED, UNCHANGED, true,
                             N_("cannot requeue job %s: it is %s, and has not started")},
    [EVENT_PREEMPT_ASKED] = {"preempt_asked", STATES_STARTED, UNCHANGED, true},
    [EVENT_MIGRATE_ASKED] = {"migrate_asked", IN_STATE(RUNNING), UNCHANGED, true},
    [EVENT_SUSPEND_ASKED] = {"suspend_asked", STATES_STARTED, UNCHANGED, true},
    [EVENT_RESUME_ASKED] = {"resume_asked", STATES_STARTED, UNCHANGED, false},
    [EVENT_PARKED] = {"parked", IN_STATE(DISPATCHED), UNCHANGED, true},
    [EVENT_RECALLED] = {"recalled", IN_STATE(DISPATCHED), UNCHANGED, true},
    [EVENT_VACATE_ASKED] = {"vacate_asked", STATES_AT_SITE, UNCHANGED, true},
    [EVENT_CANCEL_ASKED] = {"cancel_asked", STATES_AT_SITE, UNCHANGED, true},
    [EVENT_CLEARED] = {"dependencies_met", STATES_WAITING, UNCHANGED, false},
    [EVENT_BLOCKED] = {"blocked", STATES_WAITING, UNCHANGED, false},
};

static void happening_clear(void *happening)
{
    g_free(((struct happening *)happening)->detail);
}

struct record *record_new(struct job_id id, enum job_state state)
{
    struct record *record = g_new(struct record, 1);

    *record = (struct record){.id = id,
                              .request = REQUEST_INIT,
                              .weight = 1,
                              .stored_state = state,
                              .state = state,
                              .refused_by = json_array(),
                              .course = json_object(),
                              .happenings = g_array_new(FALSE, FALSE, sizeof(struct happening))};
    g_array_set_clear_func(record->happenings, happening_clear);
    return record;
}

void record_free(struct record *record)
{
    if (!record)
        return;
    request_clear(&record->request);
    g_free(record->reason);
    g_free(record->inputs);
    json_decref(record->refused_by);
    json_decref(record->course);
    g_array_unref(record->happenings);
    g_free(record);
}

const char *event_name(enum job_event event)
{
    return transitions[event].name;
}

bool event_is_legal(enum job_event event, enum job_state from)
{
    return transitions[event].from & 1U << from;
}

enum gate record_ready_gate(const struct record *record)
{
    return record->id.element == NO_ELEMENT ? GATE_OPEN : GATE_TURN;
}

/* A job that waits anew is held against its parents and its array's limit anew. */
static void move(struct record *record, enum job_state to)
{
    const bool waited = 1U << record->state & STATES_WAITING;

    if (1U << to & STATES_WAITING)
        record->gate = (waited ? record->gate == GATE_PARENTS : record->has_parents)
                           ? GATE_PARENTS
                           : record_ready_gate(record);
    record->cause = 0;
    record->state = to;
}

bool record_apply(struct record *record, enum job_event event, const char *detail, GError **error)
{
    const struct transition *transition = &transitions[event];

    if (!event_is_legal(event, record->state))
        return fail(error, ERR_WRONG_STATE,
                    transition->refusal ? _(transition->refusal) : _("job %s is %s"),
                    job_id_format(record->id).text, job_state_names[record->state]);
    if (transition->to != UNCHANGED)
        move(record, (enum job_state)transition->to);
    if (!(1U << record->state & STATES_AT_SITE))
        record->wish = WISH_NONE;
    if (1U << record->state & STATES_WAITING)
        record->token[0] = '\0';
    if (transition->explains || record->wish == WISH_NONE) {
        g_free(record->reason);
        record->reason = transition->explains ? g_strdup(detail) : NULL;
    }
    g_array_append_vals(record->happenings,
                        (&(struct happening){event, record->state, g_strdup(detail)}), 1);
    return true;
}

void request_exclude(struct request *request, const json_t *refused_by)
{
    const size_t kept = request->exclude_sites ? g_strv_length(request->exclude_sites) : 0;
    const size_t added = json_array_size(refused_by);

    request->exclude_sites = g_renew(char *, request->exclude_sites, kept + added + 1);
    for (size_t i = 0; i < added; i++)
        request->exclude_sites[kept + i] =
            g_strdup(json_string_value(json_array_get(refused_by, i)));
    request->exclude_sites[kept + added] = NULL;
}
