/* How options override what a script asked for. */
#include "cli/submit/options.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#undef fail /* cmocka has its own */
#include <cmocka.h>

struct shape {
    int nodes, tasks, tasks_per_node, cpus_per_task;
};

static bool apply_line(const char *line, struct spec *spec, GError **error)
{
    g_autoptr(json_t) object = json_parse(line, strlen(line), NULL);
    struct reader reader = reader_begin(object, error);
    auto_options options = {0};

    options_read(&options, &(struct options){0}, &reader);
    return reader_end(&reader, UNKNOWN_REFUSED) && options_apply(&options, spec, error);
}

static void cpus_and_nodes_reshape_a_script(G_GNUC_UNUSED void **state)
{
    static const struct {
        struct shape before;
        const char *options;
        struct shape after;
    } cases[] = {
        {{0, 1, 0, 1}, "{\"cpus\": 4}", {0, 1, 0, 4}},
        {{0, 1, 0, 1}, "{\"nodes\": 3}", {3, 3, 1, 1}},
        {{0, 1, 0, 1}, "{\"nodes\": 3, \"cpus\": 4}", {3, 3, 1, 4}},
        {{0, 12, 0, 1}, "{\"cpus\": 4}", {1, 4, 4, 1}},
        {{0, 12, 0, 1}, "{\"nodes\": 2}", {2, 12, 0, 1}},
        {{0, 12, 0, 1}, "{\"nodes\": 2, \"cpus\": 4}", {2, 8, 4, 1}},
        {{4, 32, 8, 4}, "{\"nodes\": 2}", {2, 16, 8, 4}},
        {{4, 32, 8, 4}, "{\"cpus\": 8}", {4, 8, 2, 4}},
        {{4, 32, 8, 4}, "{\"cpus\": 6}", {4, 4, 1, 6}},
        {{2, 48, 0, 1}, "{\"nodes\": 1}", {1, 24, 24, 1}},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        owned(spec) spec = spec_new();
        struct request *request = &spec->request;

        request->nodes = cases[i].before.nodes;
        request->tasks = cases[i].before.tasks;
        request->tasks_per_node = cases[i].before.tasks_per_node;
        request->cpus_per_task = cases[i].before.cpus_per_task;
        assert_true(apply_line(cases[i].options, spec, NULL));

        const struct shape after = {request->nodes, request->tasks, request->tasks_per_node,
                                    request->cpus_per_task};
        assert_memory_equal(&after, &cases[i].after, sizeof after);
        assert_true(request_check(request, NULL));
    }
}

static void memory_and_gpus_become_amounts_for_each_node(G_GNUC_UNUSED void **state)
{
    owned(spec) spec = spec_new();

    spec->request.memory_per = MEMORY_PER_CPU;
    spec->request.gpus_per = GPUS_PER_JOB;
    assert_true(
        apply_line("{\"nodes\": 2, \"cpus\": 4, \"mem\": \"1.5g\", \"gpus\": 3}", spec, NULL));
    assert_int_equal(request_memory_mib(&spec->request), 3072);
    assert_int_equal(request_gpus(&spec->request), 6);
}

static void a_product_past_the_limit_does_not_wrap(G_GNUC_UNUSED void **state)
{
    g_autoptr(GError) error = NULL;
    owned(spec) spec = spec_new();

    spec->request.tasks = 2;
    assert_false(apply_line("{\"nodes\": 65536, \"cpus\": 65536}", spec, &error));
    assert_int_equal(error_code(error), ERR_INVALID_INPUT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpus_and_nodes_reshape_a_script),
        cmocka_unit_test(memory_and_gpus_become_amounts_for_each_node),
        cmocka_unit_test(a_product_past_the_limit_does_not_wrap),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
