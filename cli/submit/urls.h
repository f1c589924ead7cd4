/* The values of --stage-in and --stage-out that name a URL: [NAME=]URL[#sha256=HEX] and GLOB=URL.
 */
#pragma once

#include "common/spec.h"

bool urls_named(const char *value);

bool urls_add(struct spec *spec, enum direction direction, const char *value, GError **error);
