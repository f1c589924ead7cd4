/* Slurm's tables: reading its three kinds of format, and printing rows, which are JSON objects. */
#pragma once

#include "common/autoptr.h"
#include "common/json.h"

/* Returns a new string, or NULL if the row has no such value. */
typedef char *column_reader(const json_t *row);

/* A list of these ends with one that has no heading. */
struct column_kind {
    const char *heading;
    const char *key;     /* the row's text or integer, */
    column_reader *read; /* or else what this gives */
    const char *none;    /* in place of an absent value; NULL for nothing */
    char letter;         /* in a format with %; or 0 */
    bool whole;          /* is never cut to a width */
    bool of_attempt;     /* needs job_take_last_attempt() */
    int width;           /* in a report; negative if it is aligned left */
    const char *name;    /* in a list of names; NULL: the heading */
};

struct columns;

/* The -o of squeue and sinfo: "%.8i %j". A width of # is that of the longest value. */
struct columns *columns_from_letters(const struct column_kind *kinds, const char *format,
                                     GError **error);

/* Their -O: "jobid:.8,name". */
struct columns *columns_from_names(const struct column_kind *kinds, const char *format,
                                   GError **error);

/* The reports of sacct and sacctmgr: "jobid%-20,state". A name may be cut short. With a
 * `delimiter`, values are neither padded nor cut, and `trailing` puts one after the last too. */
struct columns *columns_for_report(const struct column_kind *kinds, const char *format,
                                   const char *delimiter, bool trailing, GError **error);

void columns_free(struct columns *columns);
DEFINE_OWNED(columns, columns_free)

/* The letters of the columns' kinds, as far as they have one. */
const char *columns_letters(const struct columns *columns);

bool columns_need_attempts(const struct columns *columns);

char *column_value(const struct column_kind *kind, const json_t *row);

/* Sorts a JSON list by keys such as "P,-t", which are letters of `kinds`. Digits count as numbers,
 * and rows that are alike keep their order. */
bool columns_sort(const struct column_kind *kinds, const char *keys, json_t *rows, GError **error);

char *columns_render(struct columns *columns, const json_t *rows, bool headed);
void columns_print(struct columns *columns, const json_t *rows, bool headed);
