/* The variables that a job sees, as lines of its description. No I/O. */
#pragma once

#include "gateway/config.h"
#include "gateway/runner/record.h"

/* `folder` is where the job runs. */
void variables_describe(struct record_writer *writer, const struct order *order,
                        const struct config *config, const char *site, const char *folder);
