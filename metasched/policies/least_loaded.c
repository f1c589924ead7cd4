/* Ranks sites by the part of their CPUs that is free. */
#include "metasched/policies/policies.h"

static double rank(G_GNUC_UNUSED void *state, G_GNUC_UNUSED const struct waiting_job *job,
                   const struct site *site)
{
    return (double)site_room(site).cpus / (double)site_total(site).cpus;
}

const struct policy least_loaded_policy = {.name = "least_loaded", .rank = rank};
