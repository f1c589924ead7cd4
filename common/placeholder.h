/* ${NAME} in the texts of application templates. The centre puts in the parameters, and the gateway
 * what only an attempt knows. $$ is a dollar sign, and so is a $ that no brace follows. */
#pragma once

#include "common/json.h"

#define PLACEHOLDER_INDEX "job.index"
#define JOB_PLACEHOLDERS                                                                           \
    "job.cpus", "job.nodes", "job.tasks", "job.cpus_per_task", PLACEHOLDER_INDEX

/* Appends the value of `name`. What it appends is not read again. */
typedef bool placeholder_resolver(const char *name, GString *out, void *context, GError **error);

/* A first pass: its result still has $$ for a dollar sign. NULL if the resolver fails. */
char *placeholders_resolve(const char *text, placeholder_resolver *resolve, void *context,
                           GError **error);

/* The last pass. `values` maps names to strings, and may be NULL; another name gives nothing.
 * ${NAME:DIGITS} puts zeros before a number, up to that width. */
char *placeholders_fill(const char *text, const json_t *values);
