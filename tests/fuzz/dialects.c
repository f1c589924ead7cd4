/* Job scripts in the four dialects: what is read can be described, and what the client would send
 * is read the same by the centre. */
#include "common/script/script.h"
#include "common/stream_name.h"
#include "tests/fuzz/fuzz.h"

static void check_stream(const struct spec *spec, const char *pattern)
{
    const struct stream_facts facts = {spec->dialect, "42_7", "../name", "user", "../node"};
    g_autofree char *name = pattern ? stream_name_expand(pattern, &facts) : NULL;

    /* What is filled in adds no folder. */
    for (; name && (pattern = strchr(pattern, '/')); pattern++)
        if (strchr(name, '/'))
            *strchr(name, '/') = '_';
    g_assert_true(!name || !strchr(name, '/'));
}

static void check_sending(struct spec *spec)
{
    GError *error = NULL;

    g_strfreev(spec->command);
    spec->command = g_strsplit("job.sh", " ", -1);
    if (!fuzz_outcome(spec_check(spec, &error), &error))
        return;
    json_t *sent = spec_to_json(spec);
    owned(spec) received = spec_from_json(sent, UNKNOWN_REFUSED, &error);

    g_assert_no_error(error);
    g_assert_true(request_equal(&spec->request, &received->request));
    fuzz_same_json(sent, spec_to_json(received));
}

void fuzz_target(GString *input)
{
    GError *error = NULL;

    text_normalise(input);
    owned(script) script = script_parse("job.sh", input, &error);

    if (!fuzz_outcome(script, &error))
        return;
    const struct request *request = &script->spec->request;
    const struct totals *totals = &script->totals;

    g_assert_true(request_check(request, NULL));
    g_assert_true(totals->nodes >= 0 && totals->cpus > 0 && totals->memory_mib >= 0 &&
                  totals->gpus >= 0);
    g_assert_true(request_cpus(request) > 0 && request_gpus(request) >= 0 &&
                  request_memory_mib(request) >= 0);
    g_free(request_describe(request));
    check_stream(script->spec, script->spec->stdout_name);
    check_stream(script->spec, script->spec->stderr_name);
    if (script->refusals->len == 0)
        check_sending(script->spec);
}
