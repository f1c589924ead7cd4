/* Which of the declared datasets are really there. Only those are offered. */
#pragma once

#include "common/dataset.h"

struct gateway;
struct inventory;

struct inventory *inventory_new(struct gateway *gateway);
void inventory_free(struct inventory *inventory);
void inventory_tick(struct inventory *inventory);

/* A new array of struct dataset. */
GArray *inventory_datasets(const struct inventory *inventory);

/* May block for as long as the storage hangs. */
bool inventory_check(const struct dataset *dataset, GError **error);
