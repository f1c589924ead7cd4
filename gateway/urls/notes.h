/* What the gateway remembers of an attempt's transfers: its credentials, and how far each file has
 * got. They stand in a private folder of their own, since the job can write to the spool and the
 * journal never forgets. `dir` is the gateway's folder. */
#pragma once

#include "common/json.h"

#define NOTE_CREDENTIALS "credentials"

/* A note that is missing or damaged is NULL. */
json_t *notes_read(const char *dir, const char *token, const char *name);

/* A crash of the machine may undo any but the credentials. */
bool notes_write(const char *dir, const char *token, const char *name, const json_t *note,
                 GError **error);

void notes_forget(const char *dir, const char *token, const char *name);
void notes_forget_all(const char *dir, const char *token);

/* Forgets the attempts that are not keys of the object. */
void notes_keep_only(const char *dir, const json_t *tokens);
