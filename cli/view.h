/* The centre's JSON as cells of tables. An absent value shows as "-". */
#pragma once

#include "common/json.h"
#include "common/table.h"

/* Two columns, a label and a value. */
struct table *view_fields_new(void);

/* Translates the label. Leaves the row out if the value is NULL. */
void view_field(struct table *fields, const char *label, const char *value);

/* The same, and frees the value. */
void view_field_take(struct table *fields, const char *label, char *value);

/* The same for a value that is a message, and so is translated. */
void view_field_message(struct table *fields, const char *label, const char *message);

/* Text or a number. */
void view_cell(struct table *table, const json_t *object, const char *field);

/* A message, or a word such as an event or a role, in the reader's language. */
void view_message(struct table *table, const json_t *object, const char *field);

/* The state of a job, an attempt, a site or a user, or a verdict, in its colour. */
void view_state(struct table *table, const char *state);

void view_take(struct table *table, char *text);

/* 0 if it is absent. */
int64_t view_read_time(const json_t *object, const char *field);

/* These return a new string, or NULL if there is nothing to show. */
char *view_time(const json_t *object, const char *field);
char *view_time_ahead(const json_t *object, const char *field); /* with the wait; or "now" */
char *view_run_time(const json_t *job);
char *view_ending(const json_t *job); /* a message: "exit code 3", "signal KILL" */
char *view_list(const json_t *array);
char *view_words(const json_t *array); /* quoted as for a shell */

struct table *view_jobs_new(void);

/* Adds a row to `table`, which view_jobs_new() made. */
void view_job(const json_t *job, void *table);

/* Prints such a table for an array of jobs. */
void view_print_jobs(const json_t *jobs);
