/* How many bytes of the spool each attempt takes. Safe from any thread. */
#pragma once

#include "common/autoptr.h"

#include <stdbool.h>
#include <stdint.h>

struct quota;

struct quota *quota_new(void);
void quota_free(struct quota *quota);
DEFINE_OWNED(quota, quota_free)

/* Sets the attempt's share, unless the sum would then pass `limit`. 0 is no limit. */
bool quota_reserve(struct quota *quota, const char *token, int64_t bytes, int64_t limit);
void quota_forget(struct quota *quota, const char *token);

int64_t quota_share(struct quota *quota, const char *token);
int64_t quota_sum(struct quota *quota);
