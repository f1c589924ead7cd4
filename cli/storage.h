/* Running a job in a folder that sites share. */
#pragma once

#include "common/request.h"

/* Makes the job run in `folder` itself, which may be relative: sets `in_place`, and `storage` from
 * the client's settings. The centre refuses the job if no site shares any such storage. */
bool storage_run_in(struct request *request, const char *folder, GError **error);
