/* What `scontrol show` prints: records of KEY=VALUE. */
#pragma once

#include "cli/client.h"

enum record_form { RECORD_LINES, RECORD_ONE_LINE };

/* `id` is as typed; NULL is every job. An unknown one is reported, and fails without an error. */
bool records_show_jobs(struct client *client, const char *id, enum record_form form,
                       GError **error);
bool records_show_partitions(struct client *client, const char *name, enum record_form form,
                             GError **error);
