/* A template and one job's parameters give that job's command, files and request. No I/O. */
#pragma once

#include "common/array.h"
#include "common/json.h"

/* Returns the fields of a spec that the template decides: "application" (a Recipe of
 * docs/openapi.yaml), "request", "command" and "stage_out". All but `template` may be NULL. */
json_t *template_expand(const json_t *template, const json_t *parameters, const json_t *request,
                        const struct indices *array, GError **error);

/* A recipe's inputs under their real names, for every element of `array`, which may be NULL. */
json_t *recipe_list_inputs(const json_t *recipe, const struct indices *array, GError **error);
