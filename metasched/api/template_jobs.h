/* Jobs that name an application in place of a command. */
#pragma once

#include "metasched/api/call.h"

/* The names of those of `sites`, an array of struct site, that have the template's version. */
json_t *template_sites(const json_t *template, const GPtrArray *sites);

/* A new list of the jobs, in which each of those has become a whole spec. `dry_run` means that
 * their files have not been sent. */
json_t *template_jobs_expand(struct call *call, const json_t *jobs, bool dry_run, GError **error);

/* What one such job would become: its recipe and request, and the files that it needs. */
json_t *template_job_preview(struct call *call, const json_t *job, GError **error);
