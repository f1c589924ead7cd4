/* Refused sign-ins on their way to the audit log. Noting one never waits for the database, and a
 * flood takes bounded memory. Safe from any thread. */
#pragma once

#include <stdint.h>

struct refusals;

/* Any bytes. All but `cause` may be NULL. */
struct refusal {
    const char *actor;
    const char *credential;
    const char *address;
    const char *action;
    const char *cause;
};

struct refusals *refusals_new(void);
void refusals_free(struct refusals *refusals);

/* They are written between these two. The second writes what is left, if the database is there. */
void refusals_start(struct refusals *refusals, const char *database);
void refusals_stop(struct refusals *refusals);

void refusals_note(struct refusals *refusals, const struct refusal *refusal);

/* Since the start. */
int64_t refusals_total(struct refusals *refusals);
