/* The folders that a site declares: shared storage and datasets. A job only ever gives their
 * names, which are looked up here and never made into a path. */
#pragma once

#include "common/dataset.h"
#include "common/spec.h"

struct places {
    GStrv storage;    /* NAME=FOLDER; may be NULL */
    GArray *datasets; /* of struct dataset; may be NULL. Not changed once the settings are read */
};

void places_clear(struct places *places);

/* `text` is "FOLDER" or "FOLDER; SIZE". */
bool places_add_dataset(struct places *places, const char *name, const char *text, GError **error);

/* The sections of gateway.conf, commented. */
void places_template(const struct places *places, GString *text);

/* Gives the job the site's own path of its folder, and the variables of its datasets. What the site
 * does not declare is left as it is. Safe to repeat. */
void places_localise(const struct places *places, struct spec *spec);
