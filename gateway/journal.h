/* What the gateway must not forget: an entry for each attempt, and its place in the orders.
 *
 * Changes take effect in memory at once and reach the disk together, at journal_commit(). An entry
 * is a JSON object whose fields the caller chooses. One thread only. */
#pragma once

#include "common/autoptr.h"
#include "common/json.h"

enum journal_mode {
    JOURNAL_READ,
    JOURNAL_WRITE,
    JOURNAL_SEIZE, /* writes to a new file, where a late write of the last gateway's cannot land */
};

/* Whether the next commit must wait for the disk. */
enum urgency { JOURNAL_LAZY, JOURNAL_DURABLE };

struct journal_position {
    int64_t epoch;
    int64_t after; /* the number of the last order */
};

struct journal;

/* Reads the journal in `dir`, or begins one. Writing needs the gateway's lease. */
struct journal *journal_open(const char *dir, enum journal_mode mode, GError **error);
void journal_free(struct journal *journal);
DEFINE_OWNED(journal, journal_free)

const char *journal_id(const struct journal *journal);

/* As of the last commit. */
struct journal_position journal_position(const struct journal *journal);
void journal_move(struct journal *journal, struct journal_position position);

/* Token to entry, oldest first. Borrowed. */
json_t *journal_entries(const struct journal *journal);

/* Sets fields of the token's entry, which it makes if need be. Takes the reference. */
void journal_update(struct journal *journal, const char *token, json_t *fields,
                    enum urgency urgency);

/* Replaces the entry by `summary`, which goes into the history. Takes the reference. */
void journal_retire(struct journal *journal, const char *token, json_t *summary);

/* Removes the files of history in `dir` that were last added to before that time. Any thread. */
void journal_prune_history(const char *dir, time_t before);

/* Whether the token is among those that were retired last. */
bool journal_was_retired(const struct journal *journal, const char *token);

/* Where the summaries are, each a line with `token` and `retired`: the latest in this borrowed
 * text, and the others since that time in these files. */
const char *journal_recent_history(const struct journal *journal);
GStrv journal_history_files(const struct journal *journal, int64_t since);

/* Whether it has never had an entry. */
bool journal_is_blank(const struct journal *journal);

/* After a failure nothing is lost, and it can be called again. */
bool journal_commit(struct journal *journal, GError **error);
