/* The site's cache of downloads, and who is fetching each just now. A file is kept for the user
 * who fetched it and no other: neither its URL nor its hash grants anything. A failure only ever
 * means a miss. Safe from any thread. */
#pragma once

#include "common/remote.h"

enum { SHELF_LABEL_BYTES = 4096 };

struct shelf;

/* A limit of 0 keeps nothing. */
struct shelf *shelf_new(const char *dir, int64_t limit_bytes);
void shelf_free(struct shelf *shelf);
DEFINE_OWNED(shelf, shelf_free)

char *shelf_key(const char *user, const struct remote *remote);
bool shelf_could_hold(const struct shelf *shelf, int64_t size);

/* Returns the file's label, or NULL. Its contents follow the label's room in `*fd`. */
json_t *shelf_open(struct shelf *shelf, const char *key, int *fd);

/* Returns a descriptor to write the contents to, or -1. Until it has a label the file is a miss. */
int shelf_create(struct shelf *shelf, const char *key, int64_t size);
void shelf_label(int fd, const json_t *label);
void shelf_remove(struct shelf *shelf, const char *key);

/* Makes the attempt `token` the one that fetches the file, in place of any other that it fetched.
 * Waits for another attempt only while that has just begun. */
bool shelf_claim(struct shelf *shelf, const char *key, const char *token);
void shelf_release(struct shelf *shelf, const char *token);
