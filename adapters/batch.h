/* What the adapters of batch managers share: commands, the batch file, and reading tables. */
#pragma once

#include "adapters/adapter.h"

enum { BATCH_DEADLINE_S = 45 };

/* The name that a job bears at the manager, and the token in such a name or NULL. */
char *batch_job_name(const char *token);
const char *batch_name_token(const char *name);

/* Shell words that say, inside a job, what the manager gave it. */
struct batch_words {
    const char *id;
    const char *run;
    const char *nodes;
    const char *hosts; /* one word for each node */
};

/* The fixed file that starts the runner in the site's login environment. */
char *batch_file(const struct submission *submission, const struct batch_words *words);

/* A command line under construction. It frees its words. */
GPtrArray *batch_command(const char *program);
void batch_add(GPtrArray *command, const char *format, ...) G_GNUC_PRINTF(2, 3);
void batch_add_all(GPtrArray *command, const char *const *words);

/* Returns stdout. `variables` and `input` may be NULL. */
GString *batch_run(const struct manager *manager, GPtrArray *command, const char *const *variables,
                   const char *input, GError **error);

/* A text to end each field with. Managers escape nothing, so only a separator that is drawn after
 * the jobs were named keeps a name from posing as further fields or rows. */
char *batch_separator(void);

/* Returns false for a row that it cannot understand. */
typedef bool (*row_reader)(char *const *fields, void *context);

/* Reads rows of `count` fields, each ended by `separator`. A row that is cut short or is not
 * understood fails the whole table, and the error quotes it. Changes `text`. */
bool batch_read_rows(char *text, const char *separator, size_t count, row_reader reader,
                     void *context, GError **error);

bool batch_number(const char *text, int64_t *value);

/* Whether one of the NULL-terminated `phrases` occurs in `text`. */
bool batch_mentions(const char *text, const char *const *phrases);
