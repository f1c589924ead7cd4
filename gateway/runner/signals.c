/* Signals cross the spool by name, because gateway and node may number them differently. */
#include "gateway/runner/runner.h"

#include <string.h>

#define NAMED(name) [SIG##name] = #name

static const char *const names[NSIG] = {
    NAMED(HUP),    NAMED(INT),  NAMED(QUIT),  NAMED(ILL),  NAMED(TRAP), NAMED(ABRT),
    NAMED(BUS),    NAMED(FPE),  NAMED(KILL),  NAMED(USR1), NAMED(SEGV), NAMED(USR2),
    NAMED(PIPE),   NAMED(ALRM), NAMED(TERM),  NAMED(CHLD), NAMED(CONT), NAMED(STOP),
    NAMED(TSTP),   NAMED(TTIN), NAMED(TTOU),  NAMED(URG),  NAMED(XCPU), NAMED(XFSZ),
    NAMED(VTALRM), NAMED(PROF), NAMED(WINCH), NAMED(IO),   NAMED(PWR),  NAMED(SYS),
};

int signal_from_name(const char *name)
{
    for (int signal = 1; name && signal < NSIG; signal++)
        if (names[signal] && strcmp(names[signal], name) == 0)
            return signal;
    return 0;
}

const char *signal_to_name(int signal)
{
    return signal > 0 && signal < NSIG ? names[signal] : NULL;
}
