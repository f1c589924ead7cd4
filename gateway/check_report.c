/* A line for each finding, and one for its hint. */
#include "gateway/check_report.h"

#include "common/language.h"
#include "common/table.h"
#include "common/text.h"

#include <stdio.h>

enum { STATE_WIDTH = 8, NAME_WIDTH = 12 };

static const char *const state_names[] = {"ok", "warning", "failed", "skipped"};

static void print_line(const char *state, const char *name, const char *text)
{
    g_autofree char *translation = translate(text);
    g_autofree char *safe = text_printable(translation);

    printf("%s%*s %s%*s %s\n", state, display_padding(state, STATE_WIDTH), "", name,
           display_padding(name, NAME_WIDTH), "", safe);
    fflush(stdout);
}

void check_note(struct check_report *report, const char *name, enum check_state state,
                const char *hint, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    report->failed |= state == CHECK_FAILED;
    if (report->findings) {
        json_array_append_new(report->findings,
                              json_pack("{s:s, s:s, s:o, s:o}", "name", name, "state",
                                        state_names[state], "message", json_from_text(message),
                                        "hint", json_from_text(hint)));
        return;
    }
    print_line(translated(state_names[state]), translated(name), message);
    if (hint)
        print_line("", "", hint);
}

bool check_fail(struct check_report *report, const char *name, const GError *error,
                const char *hint)
{
    g_autoptr(json_t) json = error_to_json(error);
    const char *own = json_get_text(json_object_get(json, "error"), "hint");
    g_autofree char *summary = error_summary(error);

    check_note(report, name, CHECK_FAILED, own ? own : hint, "%s", summary);
    return false;
}
