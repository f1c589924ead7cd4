/* Set-up lines run in a shell that then becomes the script, so what they export reaches it. They
 * are that shell's arguments, and never part of its text. */
#include "gateway/runner/runner.h"

#include <stdlib.h>
#include <string.h>

/* A line that calls `exit`, even with 0, has kept the script from running, and so has failed. */
static const char driver[] =
    "grid_note=$1 grid_lines=(\"${@:3:$2}\") grid_command=(\"${@:$2+3}\")\n"
    "set --\n"
    "grid_fail() {\n"
    "    trap - EXIT\n"
    "    printf 'the set-up line \"%.300s\" ended with status %d' \"$grid_line\" $1 "
    ">|\"$grid_note\"\n"
    "    printf 'gridspan: %s\\n' \"$(<\"$grid_note\")\" >&2\n"
    "    exit $(($1 ? $1 : 1))\n"
    "}\n"
    "trap 'grid_fail $?' EXIT\n"
    "for grid_line in \"${grid_lines[@]}\"; do eval \"$grid_line\" || grid_fail $?; done\n"
    "trap - EXIT\n"
    "exec -- \"${grid_command[@]}\"\n";

char **setup_wrap(const struct run *run, char *const *words)
{
    size_t lines;
    char **setup = list_values(&run->job, "setup", &lines);
    size_t count = 0;

    while (words[count])
        count++;

    const char *const head[] = {"bash",
                                "-c",
                                driver,
                                "set-up",
                                format("%s/" SPOOL_SETUP_FAILURE, run->path),
                                format("%zu", lines)};
    const size_t used = sizeof head / sizeof *head;
    char **all = allocate(used + lines + count, sizeof *all);

    memcpy(all, head, sizeof head);
    memcpy(all + used, setup, lines * sizeof *setup);
    memcpy(all + used + lines, words, count * sizeof *words);
    free(setup);
    return all;
}

void setup_explain(struct run *run)
{
    size_t size;
    char *text = record_get(&run->job, "setup") && run->ending == ENDING_EXITED
                     ? file_read(run->folder, SPOOL_SETUP_FAILURE, MESSAGE_SIZE, &size)
                     : NULL;

    if (text)
        snprintf(run->message, sizeof run->message, "%s", text);
    free(text);
}
