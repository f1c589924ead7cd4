/* User value in a replay: imported scores, and what the replay's own accounting measures. */
#pragma once

#include "common/charter.h"
#include "common/json.h"
#include "metasched/sim/workload.h"

struct value_rules {
    json_t *criteria; /* NULL for none */
    json_t *scores;   /* by user's name, or NULL */
};

/* Either path may be NULL. */
bool value_rules_load(struct value_rules *rules, const char *criteria_path, const char *scores_path,
                      const struct workload *workload, GError **error);
void value_rules_clear(struct value_rules *rules);

struct valuation;

/* It keeps the values of the charter's users, who are the workload's. */
struct valuation *valuation_new(const struct value_rules *rules, struct charter *charter);
void valuation_free(struct valuation *valuation);
DEFINE_OWNED(valuation, valuation_free)

void valuation_note_end(struct valuation *valuation, const struct trace_job *job, int64_t now_s);

/* Once in each day, appraises the users anew and returns true. */
bool valuation_advance(struct valuation *valuation, int64_t now_s);
