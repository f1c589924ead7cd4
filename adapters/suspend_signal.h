/* How an adapter without a manager has a runner suspend its job. Needs only libc. */
#pragma once

#include <signal.h>

/* The runner stops the job's processes and then itself. SIGCONT to the runner undoes both, and
 * also discards this signal if it is still pending. */
#define SIGNAL_SUSPEND SIGTTOU
