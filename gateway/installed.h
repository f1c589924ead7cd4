/* The applications that a site has, and how they are run there: [applications] of gateway.conf.
 * No I/O. */
#pragma once

#include "common/autoptr.h"
#include "common/error.h"

struct installed;

struct installed *installed_new(void);
void installed_free(struct installed *installed);

/* Takes one line of the section. */
bool installed_add(struct installed *installed, const char *key, const char *text, GError **error);

/* Refuses a key that is about an application which no line declares, as a mistyped one would be. */
bool installed_check_key(const struct installed *installed, const char *key, GError **error);

/* NAME or NAME/VERSION, for each that is declared with "yes". */
GStrv installed_labels(const struct installed *installed);

/* For the version `label`. A line that names the version outranks one that does not. */
char *const *installed_program(const struct installed *installed, const char *label,
                               const char *program); /* NULL: as the template has it */
const char *installed_setup(const struct installed *installed, const char *label); /* or NULL */

/* Takes `env`, and returns it with the site's variables set. */
GStrv installed_set_variables(const struct installed *installed, const char *label, GStrv env);
