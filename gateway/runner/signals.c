/* Signals cross the spool by name, because gateway and node may number them differently. */
#include "gateway/runner/runner.h"

#include <string.h>

int signal_from_name(const char *name)
{
    for (int signal = 1; name && signal < NSIG; signal++)
        if (signal_name(signal) && strcmp(signal_name(signal), name) == 0)
            return signal;
    return 0;
}
