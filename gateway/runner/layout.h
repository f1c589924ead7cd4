/* The files of an attempt's folder: the contract between gateway and runner.
 *
 * job      Record by the gateway. `arg`...: the command. `script`: present if arg 0 is a script.
 *          `folder`: where to run. `env`...: the user's variables, which leave alone those that
 *          are set and begin with a `keep`.... `set`...: variables that override both.
 *          `host_count`..., `host_list`..., `first_host`...: variables to set from the job's hosts.
 *          `time_s`, `grace_s`, `warning_signal`, `warning_s`.
 * claim    Record, by hard link. `holder`: CLAIM_GATEWAY, or a runner's random value, with its
 *          `local_id`, `run` (how often the manager restarted that job), `nodes`, `started_at`.
 * control  Lines by the gateway, only ever added to: a signal's name, CONTROL_PREEMPT with the
 *          seconds of grace, or CONTROL_CANCEL.
 * result   Record by the runner, by hard link. `ending`, `exit_code` or `signal`, `message`,
 *          `finished_at`, `peak_memory_kib`, `cpu_ms`, `spool_full`. The gateway's is empty. */
#pragma once

#include <signal.h>

#define SPOOL_JOB "job"
#define SPOOL_SCRIPT "script"
#define SPOOL_CLAIM "claim"
#define SPOOL_CONTROL "control"
#define SPOOL_RESULT "result"
#define SPOOL_STDOUT "stdout"
#define SPOOL_STDERR "stderr"
#define SPOOL_NODES "nodes"
#define SPOOL_WORK "work"
#define SPOOL_MANAGER_LOG "manager.log"

/* At the top of the spool: the runners, and a folder that is being removed. */
#define SPOOL_RUNNER_PREFIX "runner-"
#define SPOOL_GONE_SUFFIX ".gone"

#define CLAIM_GATEWAY "gateway"
#define CONTROL_CANCEL "cancel"
#define CONTROL_PREEMPT "preempt "

/* Makes the runner read `control` now. A process that is not yet the runner ignores it. */
#define SIGNAL_DOORBELL SIGURG

enum { SPOOL_MAX_RECORD = 64 * 1024, SPOOL_MAX_JOB = 16 << 20 };

enum ending {
    ENDING_EXITED,     /* by itself */
    ENDING_TIMEOUT,    /* by the runner, at the time limit */
    ENDING_TERMINATED, /* by the runner, because manager or gateway asked */
    ENDING_BROKEN,     /* the site failed to start it */
};
#define ENDING_NAMES "exited", "timeout", "terminated", "broken"
