/* The build defines RUNNER_FILE. */
#include "gateway/embedded.h"

__asm__(".pushsection .rodata\n"
        ".balign 8\n"
        "runner_size: .8byte 1f - runner_bytes\n"
        "runner_bytes: .incbin \"" RUNNER_FILE "\"\n"
        "1:\n"
        ".popsection\n");

extern const guint64 runner_size __attribute__((visibility("hidden")));
extern const char runner_bytes[] __attribute__((visibility("hidden")));

GBytes *embedded_runner(void)
{
    return g_bytes_new_static(runner_bytes, runner_size);
}
