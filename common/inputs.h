/* How a site tells the centre which large inputs it has cached. Each goes by a short key, so that
 * no URL is told. Should two share a key, a job is merely sent to a site that lacks its input. */
#pragma once

#include "common/json.h"

enum {
    INPUT_MIN_MIB = 4,     /* smaller ones are not told */
    INPUTS_PER_SITE = 400, /* the most that a site tells */
    INPUTS_PER_JOB = 8,    /* the most that are looked up */
};

/* Never 0. A site keeps a download for its user alone. */
uint32_t input_key_of_file_set(const char *id);
uint32_t input_key_of_url(const char *user, const char *url);

/* A table of sizes by key. Below, one may be NULL. */
GHashTable *inputs_new(void);
void inputs_add(GHashTable *inputs, uint32_t key, int64_t size_mib);
int64_t inputs_size_mib(GHashTable *inputs, uint32_t key); /* 0 if it is not there */

/* As a list of [key, size]. */
json_t *inputs_to_json(GHashTable *inputs);
GHashTable *inputs_from_json(struct reader *in, const char *field); /* NULL for none */
