/* A job that runs an application, from its words on a command line or in a batch. */
#pragma once

#include "cli/client.h"
#include "cli/submit/options.h"

struct app_job {
    struct spec *spec; /* with the template's resources, and no key */
    GStrv paths;       /* to send; NULL if nothing is */
    bool states_cpus;
    json_t *recipe; /* what the centre will make of it */
};

/* `words` are NAME[/VERSION] and then PARAMETER=VALUE.... */
struct app_job *app_job_new(struct client *client, char *const *words,
                            const struct options *options, GError **error);
void app_job_free(struct app_job *job);
DEFINE_OWNED(app_job, app_job_free)
