/* The stored files of a finished job, or of an array's finished elements, in few requests. */
#pragma once

#include "cli/client.h"
#include "common/job.h"
#include "common/transfer.h"

/* What one job or element left. */
struct crop {
    struct job_id id;
    json_t *facts; /* {"id", "state", "site", "nodes", "message", "outputs"} */
    struct manifest *files;
};

struct harvest_range {
    const char *id;
    const char *states; /* with commas; NULL for all */
    int64_t from;       /* the lowest index. Each page moves it on */
    int64_t to;         /* the highest */
};

#define HARVEST_ALL(job, only) ((struct harvest_range){job, only, NO_ELEMENT, INT32_MAX})

/* The next crops by index, as an array of struct crop *. It is empty when there are no more. */
GPtrArray *harvest_page(struct client *client, struct harvest_range *range, GError **error);

/* All of them. */
GPtrArray *harvest_all(struct client *client, struct harvest_range range, GError **error);

/* Its stdout or stderr; NULL if it has none. */
const struct manifest_file *crop_stream(const struct crop *crop, enum file_kind kind);

/* Files to download, in order. It borrows them and their crops. */
struct basket;

struct basket *basket_new(void);
void basket_free(struct basket *basket);
DEFINE_OWNED(basket, basket_free)

void basket_add(struct basket *basket, const struct crop *crop, const struct manifest_file *file);

/* `id` is the job or the array that the crops are of. */
bool basket_download(const struct basket *basket, struct client *client, const char *id,
                     chunk_sink sink, void *context, GError **error);
