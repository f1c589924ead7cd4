/* Reading what a batch manager's commands print. No I/O. */
#pragma once

#include "adapters/adapter.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define ONE_OF(word, ...) g_strv_contains(WORDS(__VA_ARGS__), word)

/* The name that a job bears at the manager, and the token in such a name or NULL. */
char *batch_job_name(const char *token);
const char *batch_name_token(const char *name);

/* The token that a job bears as its folder in `spool` or in its name, or NULL. A job can be
 * renamed, but its folder stays. */
const char *batch_job_token(const char *name, const char *folder, const char *spool);

/* Fails with a quotation of `text`, which could not be understood. */
bool batch_misread(const char *text, GError **error);

/* A text to end each field with. Managers escape nothing, so only a separator that is drawn after
 * the jobs were named keeps a name from posing as further fields or rows. */
char *batch_separator(void);

/* Returns false for a row that it cannot understand. */
typedef bool (*row_reader)(char *const *fields, void *context);

/* Reads rows of `count` fields, each ended by `separator`. A row that is cut short or is not
 * understood fails the whole table, and the error quotes it. Changes `text`. */
bool batch_read_rows(char *text, const char *separator, size_t count, row_reader reader,
                     void *context, GError **error);

/* Digits alone. NULL is no number. */
bool batch_number(const char *text, int64_t *value);

/* [[DAYS-]HOURS:]MINUTES:SECONDS or SECONDS. 0 for anything else, such as "infinite". */
int64_t batch_seconds(const char *text);

/* Such as "Dec  5 17:25[:35][ 2026]" in UTC, and whatever follows. Without a year, the first such
 * time that is less than a month before `now`. 0 for anything else. */
int64_t batch_month_time(const char *text, int64_t now);

/* The first group of `pattern`, whose ^ and $ match at each line; or NULL, or 0. */
char *batch_find(const char *pattern, const char *text);
int64_t batch_find_number(const char *pattern, const char *text);

/* Whether one of `phrases`, which may be NULL, occurs in `text`. */
bool batch_mentions(const char *text, const char *const *phrases);

/* Whether `word` is in a list that commas separate. */
bool batch_listed(const char *list, const char *word);

/* What a manager's submit command says. */
struct submit_replies {
    const char *id;               /* a pattern whose first group is the job's id */
    const char *const *refusals;  /* complaints about the job's request */
    const char *const *deferrals; /* and about a quota, which count first; may be NULL */
    const char *const *variables; /* with which it says so and does not wait; may be NULL */
};

/* Any other complaint is taken to be about the site or the moment. */
enum submit_result batch_judge(const struct submit_replies *replies, const char *complaint);
