/* Running a job in a folder that sites share. */
#pragma once

#include "common/request.h"

/* NAME=FOLDER for each storage of the client's settings, and for the machine's own folders. */
GStrv storage_client_mounts(GError **error);

/* Makes the job run in `folder` itself, which may be relative: sets `in_place`, and `storage` from
 * the client's settings. The centre refuses the job if no site shares any such storage. */
bool storage_run_in(struct request *request, const char *folder, GError **error);
