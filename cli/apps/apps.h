/* `grid app` and `grid admin app`. */
#pragma once

#include "cli/commands.h"

command_runner app_list_run, app_show_run, app_run_run;

extern const struct command app_commands[], admin_app_commands[];
