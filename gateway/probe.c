/* What the probe runs, and what its end says. */
#include "gateway/probe.h"

#include "common/text.h"

/* What nearly every job relies on: a shell, the PATH, its folder and room for temporary files. */
static const char script[] = "#!/bin/bash\n"
                             "set -e\n"
                             "echo probe >written\n"
                             "file=$(mktemp)\n"
                             "cat written >\"$file\" || { rm -f \"$file\"; exit 1; }\n"
                             "rm \"$file\"\n"
                             "\"$@\" >&2\n";

json_t *probe_order(char *const *command, int64_t memory_mib)
{
    g_autofree char *token = text_random_hex(TOKEN_LENGTH / 2);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    owned(spec) spec = spec_new();

    g_strv_builder_add(words, "probe");
    for (; command && *command; command++)
        g_strv_builder_add(words, *command);
    g_strfreev(spec->command);
    spec->command = g_strv_builder_end(words);
    spec->name = g_strdup("probe");
    spec->script = g_bytes_new_static(script, strlen(script));
    spec->request.time_s = PROBE_TIME_S;
    spec->request.memory_mib = memory_mib;
    return json_pack("{s:s, s:s, s:i, s:s, s:s, s:s, s:o}", "token", token, "job", "1", "attempt",
                     1, "user", PROBE_USER, "queue", "normal", "want", order_want_names[WANT_RUN],
                     "spec", spec_to_json(spec));
}

bool order_is_probe(const struct order *order)
{
    return g_strcmp0(order->user, PROBE_USER) == 0;
}

char *probe_failure(const struct attempt_status *status)
{
    if (status->outcome == OUTCOME_COMPLETED)
        return NULL;
    GString *text = g_string_new(NULL);

    if (!status->started_at)
        g_string_assign(text, _("a probe job did not start"));
    else if (status->nodes)
        g_string_printf(text, _("a probe job failed on %s"), status->nodes);
    else
        g_string_assign(text, _("a probe job failed"));
    if (status->outcome == OUTCOME_TIMEOUT)
        g_string_append_printf(text, _(" after %d s"), PROBE_TIME_S);
    else if (status->exit_code > 0)
        g_string_append_printf(text, _(" with status %d"), status->exit_code);
    else if (status->signal)
        g_string_append_printf(text, _(" by signal %d"), status->signal);
    if (status->message && *status->message)
        g_string_append_printf(text, ": %s", status->message);
    return g_string_free(text, FALSE);
}
