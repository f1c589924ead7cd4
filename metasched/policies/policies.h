/* The built-in policies. */
#pragma once

#include "metasched/engine/policy.h"

extern const struct policy arrival_policy;
extern const struct policy least_loaded_policy;
