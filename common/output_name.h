/* The files that a script's -o and -e stand for, in `fetch` and in a job that is given them. */
#pragma once

#include "common/json.h"

/* Relative to the submit folder: of a name that lies outside, only the last part is kept. One that
 * all elements of an array would share is in the element's folder. The caller checks the paths. */
struct output_names {
    char *out;   /* NULL if there is no such file */
    char *err;   /* likewise */
    bool merged; /* as in Slurm, stderr goes with stdout unless it has a name of its own */
};

void output_names_clear(struct output_names *names);
#define auto_output_names __attribute__((cleanup(output_names_clear))) struct output_names

/* `job` is as the centre shows it. `result` has the "id" and "nodes" of that job, or of one of its
 * elements. A job in place has written its files itself, and gets no names. */
struct output_names output_names_of(const json_t *job, const json_t *result);
