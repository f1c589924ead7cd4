/* Batch files: one JSON object a line, whose fields are the options of `submit`. */
#pragma once

#include "cli/submit/submission.h"

/* `path` may be "-" for stdin. `defaults` apply where a line is silent. An error names the line. */
bool batch_load(struct submission *submission, const char *path, const struct options *defaults,
                GError **error);

/* Makes an error of submission_send() name the line at fault, if there is one. */
void batch_blame(const struct submission *submission, const char *path, GError **error);
