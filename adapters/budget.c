/* Each call moves a virtual clock forward by one interval, and must wait while that clock is
 * further ahead than a burst. */
#include "adapters/budget.h"

#include "common/autoptr.h"

#include <stdbool.h>

/* With a second to spare, since a command reaches the manager a little after its turn. */
#define MINUTE (61 * G_TIME_SPAN_SECOND)

struct line {
    uint64_t tickets;
    uint64_t served;
};

struct budget {
    GMutex lock; /* guards the rest */
    GCond changed;
    int64_t interval; /* 0: no limit */
    int64_t lead;     /* how far the clock may be ahead */
    int64_t clock;
    struct line lines[BUDGET_LINES];
    unsigned last_served;
};

static _Thread_local unsigned own_line;

struct budget *budget_new(void)
{
    struct budget *budget = g_new0(struct budget, 1);

    g_mutex_init(&budget->lock);
    g_cond_init(&budget->changed);
    return budget;
}

void budget_free(struct budget *budget)
{
    g_cond_clear(&budget->changed);
    g_mutex_clear(&budget->lock);
    g_free(budget);
}

void budget_set(struct budget *budget, int64_t calls_per_minute)
{
    HOLD_LOCK(&budget->lock);
    const int64_t burst = calls_per_minute / BUDGET_MIN_CALLS;
    const int64_t interval = burst ? MINUTE / (calls_per_minute - burst) + 1 : 0;
    const int64_t now = g_get_monotonic_time();

    if (interval == budget->interval)
        return;

    /* As much of the burst stays spent. */
    const int64_t spent = budget->interval ? MAX(budget->clock - now, 0) / budget->interval : 0;
    budget->clock = now + MIN(spent, burst) * interval;
    budget->interval = interval;
    budget->lead = (burst - 1) * interval;
    g_cond_broadcast(&budget->changed);
}

void budget_choose_line(unsigned line)
{
    g_assert(line < BUDGET_LINES);
    own_line = line;
}

static bool is_next(const struct budget *budget, uint64_t ticket)
{
    unsigned line = budget->last_served;

    do
        line = (line + 1) % BUDGET_LINES;
    while (budget->lines[line].served == budget->lines[line].tickets);
    return line == own_line && budget->lines[line].served == ticket;
}

void budget_spend(struct budget *budget)
{
    HOLD_LOCK(&budget->lock);
    const uint64_t ticket = budget->lines[own_line].tickets++;

    for (;;) {
        if (!is_next(budget, ticket))
            g_cond_wait(&budget->changed, &budget->lock);
        else if (g_get_monotonic_time() < budget->clock - budget->lead)
            g_cond_wait_until(&budget->changed, &budget->lock, budget->clock - budget->lead);
        else
            break;
    }
    const int64_t now = g_get_monotonic_time();
    budget->clock = MAX(budget->clock, now) + budget->interval;
    budget->lines[own_line].served++;
    budget->last_served = own_line;
    g_cond_broadcast(&budget->changed);
}
