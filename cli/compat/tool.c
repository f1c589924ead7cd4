/* Speaking in a front end's name. */
#include "cli/compat/tool.h"

#include "common/json.h"

#include <stdio.h>

static void say(const char *level, const char *format, va_list arguments) G_GNUC_PRINTF(2, 0);

static void say(const char *level, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);

    print_note("%s: %s%s", g_get_prgname(), level, text);
}

void tool_say(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    say("", format, arguments);
    va_end(arguments);
}

void tool_complain(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    say("error: ", format, arguments);
    va_end(arguments);
}

void tool_report(const GError *error)
{
    static const char *const parts[] = {"message", "detail", "hint"};
    g_autoptr(json_t) json = error_to_json(error);

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        const char *text = json_get_text(json_object_get(json, "error"), parts[i]);

        if (text)
            tool_complain("%s", text);
    }
}

void tool_print_date(void)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *text = g_date_time_format(now, "%a %b %d %T %Y");

    puts(text);
}

GStrv tool_split(const char *list)
{
    if (!list)
        return NULL;

    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();

    for (char **item = items; *item; item++)
        if (*g_strstrip(*item))
            g_strv_builder_add(kept, *item);
    return g_strv_builder_end(kept);
}
