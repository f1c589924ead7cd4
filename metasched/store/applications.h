/* The versions of application templates. One that is stored never changes. */
#pragma once

#include "common/json.h"
#include "metasched/store/store.h"

/* `template` is what `xml` says. Adding the same again changes nothing, and another under that
 * version is refused. An application's first version is its default. */
bool application_add(struct store *store, const json_t *template, const char *xml,
                     bool make_default, GError **error);

bool application_set_default(struct store *store, const char *name, const char *version,
                             GError **error);

/* NULL stands for all versions. The newest that is left takes over as the default. */
bool application_remove(struct store *store, const char *name, const char *version, GError **error);

/* For each version, by name and age: name, version, title, default, created_at. */
json_t *applications_list(struct store *store, GError **error);

/* The template, with default, created_at and xml. NULL stands for the default version. */
json_t *application_load(struct store *store, const char *name, const char *version,
                         GError **error);
