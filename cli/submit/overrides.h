/* What each option does to a spec that a script, or an earlier submission, has filled in. */
#pragma once

#include "common/spec.h"

/* `values` has all values of a list, the last of a single option, and none for a flag. */
typedef bool override(struct spec *spec, char *const *values, GError **error);

override override_name, override_cpus, override_nodes, override_memory, override_gpus,
    override_time, override_queue, override_account, override_sites, override_excluded_sites,
    override_features, override_counters, override_licences, override_datasets,
    override_reservation, override_priority, override_export, override_env, override_setup,
    check_stage_in, override_stage_out, override_in_place, override_hold, override_no_requeue;
override override_array, override_array_limit, override_dependencies, override_retries;
override override_notify, override_notify_to;
override override_abandon_after, override_checkpoint, override_checkpoint_signal,
    override_checkpoint_grace;

/* Whether a value of --stage-in is a file or folder on this machine. */
bool stage_in_is_local(const char *value);
