/* Telling a site that fails jobs from jobs that fail. docs/site-health.md has the rules. */
#pragma once

#include "gateway/attempt.h"

struct gateway;
struct quarantine;

struct quarantine *quarantine_new(struct gateway *gateway);
void quarantine_free(struct quarantine *quarantine);
void quarantine_tick(struct quarantine *quarantine);

/* The site could not start the attempt, through no fault of the job's. */
void quarantine_failed_start(struct quarantine *quarantine, struct attempt *attempt,
                             const char *cause);

/* The attempt has just reached its phase. */
void quarantine_observe(struct quarantine *quarantine, struct attempt *attempt);

/* How often an operator has resumed the site, by the centre's latest word. */
void quarantine_hear_resumes(struct quarantine *quarantine, int64_t resumes);

/* How the last probe failed; NULL unless the site is quarantined. */
const char *quarantine_reason(const struct quarantine *quarantine);
