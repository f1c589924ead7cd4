/* Reading a script that has these directives, the first of them after SCRIPT_START. */
#pragma once

#include "common/script/script.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#undef fail /* cmocka has its own */
#include <cmocka.h>

static struct script *parse(const char *directives, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text, SCRIPT_START "%s\ntrue\n", directives);
    return script_parse("job.sh", text, error);
}

static struct script *parse_valid(const char *directives)
{
    g_autoptr(GError) error = NULL;
    struct script *script = parse(directives, &error);

    assert_string_equal(error ? error->message : "", "");
    return script;
}
