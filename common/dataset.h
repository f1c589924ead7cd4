/* Datasets: folders that lie at a site under a name which is the same at every site. */
#pragma once

#include "common/json.h"

enum { SITE_MAX_DATASETS = 1000 };

struct dataset {
    char *name; /* in lower case */
    char *folder;
    int64_t size_mib; /* 0: not stated */
};

/* An array of struct dataset that frees the strings. Below, one may be NULL. */
GArray *dataset_array_new(void);
void datasets_add(GArray *datasets, const char *name, const char *folder, int64_t size_mib);

/* Whatever the case of `name`; NULL if there is none. */
const struct dataset *datasets_find(const GArray *datasets, const char *name);

/* In which a job finds the folder: GRID_DATASET_HG38_P14 for hg38.p14. */
char *dataset_variable(const char *name);

json_t *datasets_to_json(const GArray *datasets);
bool datasets_from_json(const json_t *json, GArray *datasets, GError **error);
