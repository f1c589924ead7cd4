/* Telling Gridspan's Slurm front ends from the programs of a real Slurm. A gateway that took one
 * for the other would hand its jobs back to the federation. */
#pragma once

#include <stdbool.h>

/* A front end has this in its file, with the NUL. */
#define FRONT_END_MARK "Gridspan's own, and not Slurm's"

/* Whether the file has the name of a front end and is one, be it a link or a copy. */
bool front_end_is(const char *file);

/* The first program of that name in the folders of `path` that is no front end; or NULL. */
char *front_ends_bypass(const char *program, const char *path);

/* `path` with the folders that hold a front end moved to its end. They may hold other programs. */
char *front_ends_demote(const char *path);

bool front_ends_include(const char *program);
