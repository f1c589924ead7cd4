/* The runner's program, as it was built with this gateway. */
#pragma once

#include <glib.h>

GBytes *embedded_runner(void);
