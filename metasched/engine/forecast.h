/* When and where a job should start, found by running the engine itself forward on a copy: every
 * job takes its whole time limit, and nothing new arrives. */
#pragma once

#include "metasched/engine/engine.h"

struct forecast {
    int64_t start; /* 0: it cannot be told */
    int64_t site;
    int64_t ahead;    /* jobs that start before it */
    int64_t victims;  /* that give way to it */
    json_t *sites;    /* what the next cycle finds, in the form of the API */
    json_t *policies; /* likewise */
};

void forecast_clear(struct forecast *forecast);
#define auto_forecast __attribute__((cleanup(forecast_clear))) struct forecast

/* For a job that waits; false for any other. */
bool forecast_waiting(const struct engine *engine, struct job_id id, struct forecast *forecast);

/* For a job that might be submitted now. */
void forecast_new(const struct engine *engine, const struct job_facts *job,
                  const struct request *request, struct forecast *forecast);
