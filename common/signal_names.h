/* The signals that have names, for the runner too: sigabbrev_np() would need glibc 2.32, which many
 * clusters lack. Needs only libc. */
#pragma once

#include <signal.h>
#include <stddef.h>

/* "USR1"; NULL if it has no name. */
static inline const char *signal_name(int signal)
{
#define NAME(name) [SIG##name] = #name
    static const char *const names[NSIG] = {
        NAME(ABRT),  NAME(ALRM), NAME(BUS),    NAME(CHLD), NAME(CONT), NAME(FPE),  NAME(HUP),
        NAME(ILL),   NAME(INT),  NAME(IO),     NAME(KILL), NAME(PIPE), NAME(PROF), NAME(PWR),
        NAME(QUIT),  NAME(SEGV), NAME(STKFLT), NAME(STOP), NAME(SYS),  NAME(TERM), NAME(TRAP),
        NAME(TSTP),  NAME(TTIN), NAME(TTOU),   NAME(URG),  NAME(USR1), NAME(USR2), NAME(VTALRM),
        NAME(WINCH), NAME(XCPU), NAME(XFSZ),
    };
#undef NAME

    return signal > 0 && signal < NSIG ? names[signal] : NULL;
}
