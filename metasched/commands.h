/* The functions that grid-metasched's table of commands names, by the file that has them. */
#pragma once

#include "common/command.h"

command_runner run_api, run_scheduler; /* serve.c */
command_runner run_init, run_invite, run_url, run_authority_list, run_authority_replace,
    run_authority_retire;                            /* identity.c */
command_runner run_backup, run_restore, run_recover; /* safekeeping.c */
