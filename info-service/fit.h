/* Fitting a request onto a site, node by node. The site's manager picks the real nodes, so the
 * result is a forecast. */
#pragma once

#include "common/request.h"
#include "info-service/site.h"

enum fit_against {
    FIT_NOW,  /* the free room of the nodes that are up */
    FIT_EVER, /* every node, empty */
};

/* An array of struct share within one partition, or NULL if the request does not fit. */
GArray *fit_request(const struct site *site, const struct request *request,
                    enum fit_against against);

/* Whether FIT_EVER would find a fit. */
bool fit_ever(const struct site *site, const struct request *request);

/* What `tasks` tasks take of a node, with `job_gpus` of the GPUs that are asked for the job. */
struct resources fit_need(const struct site *site, const struct request *request, int64_t tasks,
                          int64_t job_gpus);

/* What the fullest node must hold, however the job is spread. */
struct resources fit_least_need(const struct site *site, const struct request *request);
