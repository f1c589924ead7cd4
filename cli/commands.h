/* The functions that the tables of commands name. */
#pragma once

#include "common/command.h"

command_runner login_run, whoami_run, portal_run, limits_run;
command_runner submit_run, inspect_run, modify_run;
command_runner jobs_run, show_run, wait_run, logs_run, fetch_run, why_run, discard_run;
command_runner sites_run, datasets_run, storage_run, queues_run, licences_run, shares_run;
command_runner reserve_run, unreserve_run, reservations_run;
command_runner cancel_run, hold_run, release_run, requeue_run, signal_run, migrate_run;
command_runner setting_get_run, setting_set_run, status_run, recovery_run;
command_runner audit_run, identity_import_run;

extern const struct command authority_commands[];
extern const struct command admin_commands[], user_commands[], queue_commands[], licence_commands[];
extern const struct command token_commands[], identity_commands[], provider_commands[];
extern const struct command notify_commands[];
