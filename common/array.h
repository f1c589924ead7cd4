/* The indices of an array: an ascending set, kept as ranges. It does not change once it is made. */
#pragma once

#include "common/autoptr.h"
#include "common/error.h"

#include <stdint.h>

enum {
    INDICES_MAX = 4000000, /* the highest index; the lowest is 0 */
    INDICES_MAX_RANGES = 100000,
    INDICES_MAX_TEXT = 1 << 20,
};

struct indices;

/* A comma list of A, A-B and A-B:STEP, in any order. An index that is repeated counts once. */
struct indices *indices_parse(const char *text, GError **error);

/* The same, followed by an optional %LIMIT. The limit is 0 for none. */
struct indices *indices_parse_limited(const char *text, int *limit, GError **error);

void indices_free(struct indices *indices);
DEFINE_OWNED(indices, indices_free)

/* Ascending, as indices_parse() reads it: "1-99:2,200". */
char *indices_format(const struct indices *indices);

/* An index's rank is its place in the set, from 0. */
int32_t indices_count(const struct indices *indices); /* at least 1 */
int32_t indices_at(const struct indices *indices, int32_t rank);
int32_t indices_rank(const struct indices *indices, int32_t index); /* -1 if it is not there */

/* The distance between neighbours if it is the same throughout, or else 1. */
int32_t indices_step(const struct indices *indices);

/* An index of `some` that `all` lacks, or -1. */
int32_t indices_find_missing(const struct indices *all, const struct indices *some);
