/* Prices, and the budgets of accounts. Amounts are decimal text, and only PostgreSQL adds them. */
#pragma once

#include "common/member.h"
#include "metasched/store/store.h"

struct price {
    const char *account; /* NULL, like the next: any */
    const char *site;
    const char *cpu_hour; /* if both are NULL the price ends, and if one is, it stays as it is */
    const char *gpu_hour;
};

bool price_set(struct store *store, const struct price *price, GError **error);

/* In the form of the API: all for an operator, and for a user those that can apply to them. */
json_t *prices_list(struct store *store, const struct member *viewer, GError **error);
json_t *budgets_list(struct store *store, const struct member *viewer, GError **error);

/* Marks the accounts whose budgets are used up, and tells the scheduler of any change. */
bool budgets_review(struct store *store, GError **error);

/* By the name of each account whose jobs may not start, the account whose budget is used up. */
json_t *exhausted_accounts_load(struct store *store, GError **error);
