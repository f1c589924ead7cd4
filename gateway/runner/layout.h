/* The files of an attempt's folder: the contract between gateway and runner.
 *
 * job      Record by the gateway. `arg`...: the command. `script`: present if arg 0 is a script.
 *          `folder`: where to run. `env`...: the user's variables, which leave alone those that
 *          are set and begin with a `keep`.... `set`...: variables that override both.
 *          `correct`...: values for the manager's own variables, which come before all those.
 *          The keys of the table in hosts.c: variables to set from the job's hosts, with `manager`,
 *          `tasks`, `cpus_per_task` and `ranks_per_node`. `hide`...: prefixes of the variables that
 *          a job on one node does not see, but for the names in `spare`.... `needs_tmpdir`.
 *          `copy`...: NAME=SOURCE, a variable that gets another's value.
 *          `setup`...: shell lines to run first. `login_shell`: the script starts one.
 *          `stdout`, `stderr`: files for the streams, in which NODE_MARK is the first host;
 *          `append`. `time_s`, `grace_s`, `warning_signal`, `warning_s`.
 *          `checkpoint`...: the patterns of its checkpoint files. `checkpoint_signal`.
 *          `max_output`: the bytes that each stream may take in the spool.
 *          Of the manager: `no_doorbell`, it cannot signal the runner alone; `ends_by_interrupt`
 *          and `overtime_signal`, as in adapters/adapter.h. Signals are written by name.
 * claim    Record, by hard link. `holder`: CLAIM_GATEWAY, or a runner's random value, with its
 *          `local_id`, `run` (how often the manager restarted that job), `nodes`, `started_at`.
 * control  Lines by the gateway, only ever added to: a signal's name, CONTROL_PREEMPT with the
 *          seconds of grace, or CONTROL_CANCEL.
 * checkpoints/N
 *          Folders by grid-checkpoint, each a whole copy of those files. They get their rising
 *          numbers by a rename, and lose them likewise. The gateway names the one that it is
 *          reading in checkpoints/wanted.
 * result   Record by the runner, by hard link. `ending`, `exit_code` or `signal`, `message`,
 *          `finished_at`, `peak_memory_kib`, `cpu_ms`, `spool_full`, `output_cut_at`: the
 *          limit, if a stream passed it. The gateway's is empty. */
#pragma once

#include <signal.h>
#include <stdlib.h>

#define SPOOL_JOB "job"
#define SPOOL_SCRIPT "script"
#define SPOOL_CLAIM "claim"
#define SPOOL_CONTROL "control"
#define SPOOL_RESULT "result"
#define SPOOL_STDOUT "stdout"
#define SPOOL_STDERR "stderr"
#define SPOOL_NODES "nodes"
#define SPOOL_SHARES "shares" /* a line for each host: its name and its tasks */
#define SPOOL_SETUP_FAILURE "setup-failure"
#define SPOOL_BIN "bin"               /* first on the job's PATH, with links to the runner */
#define SPOOL_SRUN_LOCKS "srun-locks" /* what that srun counts and locks */
#define SPOOL_WORK "work"
#define SPOOL_CHECKPOINTS "checkpoints"
#define SPOOL_CHECKPOINT_WANTED SPOOL_CHECKPOINTS "/wanted"
#define SPOOL_MANAGER_LOG "manager.log"

/* At the top of the spool: the runners, and a folder that is being removed. */
#define SPOOL_RUNNER_PREFIX "runner-"
#define SPOOL_GONE_SUFFIX ".gone"

#define CHECKPOINT_COMMAND "grid-checkpoint"
#define NODE_MARK "\001"
#define CLAIM_GATEWAY "gateway"
#define CONTROL_CANCEL "cancel"
#define CONTROL_PREEMPT "preempt "

/* Makes the runner read `control` now. A process that is not yet the runner ignores it. */
#define SIGNAL_DOORBELL SIGURG

enum { SPOOL_MAX_RECORD = 64 * 1024, SPOOL_MAX_JOB = 16 << 20 };

enum { CHECKPOINT_NUMBERS = 1000000000 };

/* What the centre can store. A path must still fit behind that of the checkpoint in the spool. */
enum { CHECKPOINT_MAX_ENTRIES = 100000, CHECKPOINT_MAX_GIB = 64, CHECKPOINT_MAX_PATH = 3900 };

/* Of a name in SPOOL_CHECKPOINTS; 0 if it is not a checkpoint's. */
static inline int checkpoint_number(const char *name)
{
    char *end;
    const long number = strtol(name, &end, 10);

    return *name >= '1' && *name <= '9' && !*end && number < CHECKPOINT_NUMBERS ? (int)number : 0;
}

enum ending {
    ENDING_EXITED,     /* by itself */
    ENDING_TIMEOUT,    /* by the runner, at the time limit */
    ENDING_TERMINATED, /* by the runner, because manager or gateway asked */
    ENDING_BROKEN,     /* the site failed to start it */
};
#define ENDING_NAMES "exited", "timeout", "terminated", "broken"
