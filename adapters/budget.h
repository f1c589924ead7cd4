/* A budget of calls a minute to the manager. No sixty seconds hold more calls than that: a sixth of
 * it may go at once, and the rest is spread evenly. Callers wait in lines, which take turns, so
 * that a flood of one kind of call starves no other. Safe from any thread. */
#pragma once

#include <stdint.h>

enum { BUDGET_MIN_CALLS = 6, BUDGET_LINES = 16 };

struct budget;

/* At first it has no limit. */
struct budget *budget_new(void);
void budget_free(struct budget *budget);

/* 0: no limit. */
void budget_set(struct budget *budget, int64_t calls_per_minute);

/* The line in which this thread waits from now on. */
void budget_choose_line(unsigned line);

/* Returns when a call may be made. */
void budget_spend(struct budget *budget);
