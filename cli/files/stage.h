/* The input files of one submission. All its jobs' files are checked before any is uploaded, and
 * jobs that name the same paths share one file set. */
#pragma once

#include "cli/client.h"
#include "cli/notes.h"

struct stage;

/* Owned by the stage. */
struct inputs;

struct stage *stage_new(const struct client *client, struct notes *notes);
void stage_free(struct stage *stage);

/* These choose files below the current folder, and hash them. */
const struct inputs *stage_whole_folder(struct stage *stage, GError **error);

/* `named` must exist. Of `arguments`, those count that name a file. Either may be NULL. */
const struct inputs *stage_paths(struct stage *stage, char *const *named, char *const *arguments,
                                 GError **error);

/* Whether the files are those of the last upload, whose set they then take. If the centre no longer
 * has it, upload them after all. */
bool stage_recall(struct stage *stage);

bool stage_upload(struct stage *stage, struct client *client, GError **error);

/* The file set, once recalled or uploaded; NULL if there are no files. */
const char *inputs_id(const struct inputs *inputs);

/* Such as "3 files (12K)"; NULL if there are none. */
char *stage_describe(const struct stage *stage);
