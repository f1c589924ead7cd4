/* Reading #SBATCH lines. */
#include "common/script/script.h"
#include "common/script/slurm_options.h"

#define SCRIPT_START "#!/bin/sh\n#SBATCH "
#include "tests/unit/script_support.h"

static void times_are_read_in_every_form_and_rounded_up(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *directive;
        int64_t seconds;
    } cases[] = {
        {"-t 30", 1800},         {"-t1:30", 120},
        {"-t 0:01", 60},         {"--time=1:02:03", 3780},
        {"--time 2-12", 216000}, {"-t 0-01:30", 5400},
        {"-t 1-0:0:1", 86460},   {"-t 100:00:00", 360000},
        {"-t 5 -t 08", 480},     {"-t 0", 0},
        {"-t UNLIMITED", 0},     {"-t 0 -t 1", 60},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        owned(script) script = parse_valid(cases[i].directive);

        assert_int_equal(script->spec->request.time_s, cases[i].seconds);
        assert_int_equal(script->unlimited_time, cases[i].seconds == 0);
    }
}

static void totals_follow_the_shape(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *directive;
        int nodes, tasks;
        int64_t cpus, memory_mib, gpus;
    } cases[] = {
        {"-N3", 3, 3, 3, 0, 0},
        {"-n 6 -c 2 --mem=1g", 0, 6, 12, 1024, 0},
        {"--tasks-per-node=4 -N2 --mem 1TB", 2, 8, 8, 2 << 20, 0},
        {"--ntasks-per-node=4", 0, 4, 4, 0, 0},
        {"-n4 --mem-per-cpu=1500K", 0, 4, 4, 6, 0},
        {"-N2 -n1", 1, 1, 1, 0, 0},
        {"-N2-4", 2, 2, 2, 0, 0},
        {"-N1-4 -n12 --ntasks-per-node=4", 3, 12, 12, 0, 0},
        {"-N2 --gres=gpu:2 --mem-per-gpu=1G", 2, 2, 2, 4096, 4},
        {"--gres=gpu:a100", 0, 1, 1, 0, 1},
        {"--gres=gpu:a100:2,gpu:2080ti:1", 0, 1, 1, 0, 3},
        {"--gres=gpu:2 --gres=none", 0, 1, 1, 0, 0},
        {"-n3 --gpus-per-task=2", 0, 3, 3, 0, 6},
        {"-N2 -G v100:6", 2, 2, 2, 0, 6},
        {"--gpus=8 --gpus-per-node=4", 2, 2, 2, 0, 8},
        {"--gpus=2 --cpus-per-gpu=3", 0, 1, 6, 0, 2},
        {"-Hn4 --exclusive", 0, 4, 4, 0, 0},
        {"--gres=gpu:2080ti", 0, 1, 1, 0, 1},
        {"--gpus=4 --ntasks-per-gpu=2", 0, 8, 8, 0, 4},
        {"-N2 --gres=gpu:3 --ntasks-per-gpu=1 -c2", 2, 6, 12, 0, 6},
        {"-n6 --ntasks-per-gpu=3", 0, 6, 6, 0, 2},
        {"--begin=now --input=/dev/null --tmp=10G", 0, 1, 1, 0, 0},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        owned(script) script = parse_valid(cases[i].directive);
        const struct request *request = &script->spec->request;

        assert_int_equal(request->nodes, cases[i].nodes);
        assert_int_equal(request->tasks, cases[i].tasks);
        assert_int_equal(request_cpus(request), cases[i].cpus);
        assert_int_equal(script->totals.memory_mib, cases[i].memory_mib);
        assert_int_equal(request_gpus(request), cases[i].gpus);
        assert_int_equal(script->refusals->len, 0);
    }
}

static void quotes_protect_and_nothing_is_expanded(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"-J \"a b\" # c", "a b"}, {"--job='it\"s #1'", "it\"s #1"},    {"-Ja#b", "a"},
        {"-J a\\ b\\#", "a b#"},   {"-J $(date)$HOME", "$(date)$HOME"}, {"\t-J\t作业", "作业"},
        {"-J -n4", "-n4"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        owned(script) script = parse_valid(cases[i][0]);

        assert_string_equal(script->spec->name, cases[i][1]);
    }
}

static void a_fault_is_quoted_in_its_message(G_GNUC_UNUSED void **state)
{
    static const char *const cases[] = {
        "--time=2h",
        "-t 1:2:3:4",
        "-t 99999999999999999999",
        "-t 9999-0",
        "--mem=1.5G",
        "--mem=4GiB",
        "--mem=99999999999T",
        "--mem=-1",
        "-n 0",
        "-n 4294967297",
        "-N 3-2",
        "-N two",
        "--ntasks-per=2",
        "--memory=4G",
        "-Z",
        "--time",
        "--job-name=",
        "--hold=yes",
        "-J \"open",
        "stray",
        "-J two words",
        "--mail-type=FINISH",
        "--gres=gpu:2x",
        "--",
        "--gres=gpu:a100:x",
        "--array=5-1",
        "--array=1-9:0",
        "--array=1,,2",
        "--array=%2",
        "--array=0-4000001",
        "--dependency=afterok",
        "--dependency=afterok:$FIRST",
        "--dependency=before:1",
        "--signal=LOUD@3",
        "--exclusive=me",
        "–-mem=4G",
        "hetjob",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *start = g_strdup_printf("job.sh: line 2: %s: ", cases[i]);

        assert_null(parse(cases[i], &error));
        assert_memory_equal(error->message, start, MIN(strlen(start), strlen(error->message) + 1));
    }
}

static void contradictions_and_overflowing_products_are_refused(G_GNUC_UNUSED void **state)
{
    static const char *const cases[] = {
        "--mem=1 --mem-per-gpu=1 -G1",
        "--mem-per-gpu=1G",
        "--ntasks-per-gpu=1",
        "--ntasks-per-gpu=1 --gpus-per-task=1",
        "-c2 -G1 --cpus-per-gpu=2",
        "-N2 -n9 --ntasks-per-node=4",
        "-N100000 --ntasks-per-node=10000000",
        "-n10000000 -c10000000",
        "-n10000000 --gpus-per-task=100000 --cpus-per-gpu=10000000",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;

        assert_null(parse(cases[i], &error));
        assert_int_equal(error_code(error), ERR_INVALID_INPUT);
        assert_true(g_str_has_prefix(error->message, "job.sh: line 2: -"));
    }
}

static void a_contradiction_quotes_each_of_its_lines(G_GNUC_UNUSED void **state)
{
    g_autoptr(GError) error = NULL;

    assert_null(parse("--mem=1G\n#SBATCH --mem=4G\n#SBATCH --mem-per-cpu 2G", &error));
    assert_string_equal(
        error->message,
        "job.sh: line 3: --mem=4G; line 4: --mem-per-cpu 2G: these exclude each other");
}

static void other_directives_reach_the_spec(G_GNUC_UNUSED void **state)
{
    g_setenv("PASSED", "on", true);
    owned(script) script = parse_valid("--hold --no-requeue --nice=5 --signal=B:USR1@90 -D run "
                                       "-o ./logs/%j.out -e /home/me/e.txt --export=A=b,PASSED");
    const struct spec *spec = script->spec;
    g_autofree char *env = g_strjoinv(" ", spec->env);

    assert_true(spec->hold);
    assert_false(spec->requeue);
    assert_int_equal(spec->priority, -5);
    assert_int_equal(spec->warning_signal, SIGUSR1);
    assert_int_equal(spec->warning_s, 90);
    assert_string_equal(script->folder, "run");
    assert_string_equal(spec->stdout_name, "./logs/%j.out");
    assert_string_equal(spec->stderr_name, "/home/me/e.txt");
    assert_string_equal(env, "A=b PASSED=on");
    assert_int_equal(script->notes->len, 1);
}

static void a_signal_for_the_tasks_is_not_sent_to_the_script(G_GNUC_UNUSED void **state)
{
    owned(script) script = parse_valid("--signal=USR1@90");

    assert_int_equal(script->spec->warning_signal, 0);
    assert_non_null(strstr(script->notes->pdata[0], "passed over"));
}

static void array_indices_are_sorted_without_repeats(G_GNUC_UNUSED void **state)
{
    owned(script) script = parse_valid("-a 1%9 -a [9,0-7:3,3-4]%2");
    static const int expected[] = {0, 3, 4, 6, 9};

    assert_int_equal(indices_count(script->spec->array), G_N_ELEMENTS(expected));
    for (int32_t rank = 0; rank < indices_count(script->spec->array); rank++)
        assert_int_equal(indices_at(script->spec->array, rank), expected[rank]);
    assert_int_equal(script->spec->array_limit, 2);
}

static void no_option_is_dropped_in_silence(G_GNUC_UNUSED void **state)
{
    for (const struct slurm_option *option = slurm_options; option->name; option++) {
        if (option->treatment == HONOURED) {
            assert_non_null(option->read);
            continue;
        }

        g_autofree char *directive =
            g_strconcat("--", option->name, option->value == VALUE_REQUIRED ? "=END" : "", NULL);
        owned(script) script = parse_valid(directive);
        const GPtrArray *said = option->treatment == REFUSED ? script->refusals : script->notes;

        assert_int_equal(script->refusals->len + script->notes->len, 1);
        assert_int_equal(said->len, 1);
        assert_non_null(strstr(said->pdata[0], directive));
    }
}

static void random_directives_give_a_valid_request_or_an_error(G_GNUC_UNUSED void **state)
{
    static const char *const pieces[] = {
        " -n",
        " -N",
        " -c",
        " -t",
        " -G",
        " --mem=",
        " --mem-per-cpu=",
        " --gres=gpu:",
        " -a",
        " -d",
        " --signal=",
        " --ntasks-per-node=",
        " --gpus-per-task=",
        " --cpus-per-gpu=",
        "0",
        "1",
        "7",
        "99999",
        "2147483648",
        "-",
        ":",
        ",",
        "%",
        "@",
        "T",
        "\"",
        "\\",
        "\xff",
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int accepted = 0;

    for (int round = 0; round < 5000; round++) {
        g_autoptr(GString) directive = g_string_new(NULL);
        g_autoptr(GError) error = NULL;

        for (int left = g_rand_int_range(random, 1, 4); left > 0; left--) {
            g_string_append(directive, pieces[g_rand_int_range(random, 0, 14)]);
            g_string_append(directive, pieces[g_rand_int_range(random, 14, 19)]);
            if (g_rand_boolean(random))
                g_string_append(directive,
                                pieces[g_rand_int_range(random, 14, G_N_ELEMENTS(pieces))]);
        }

        owned(script) script = parse(directive->str, &error);
        assert_true(!script != !error);
        if (script) {
            assert_true(request_check(&script->spec->request, NULL));
            assert_true(script->totals.memory_mib >= 0);
            accepted++;
        }
    }
    assert_in_range(accepted, 200, 4800);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_read_in_every_form_and_rounded_up),
        cmocka_unit_test(totals_follow_the_shape),
        cmocka_unit_test(quotes_protect_and_nothing_is_expanded),
        cmocka_unit_test(a_fault_is_quoted_in_its_message),
        cmocka_unit_test(contradictions_and_overflowing_products_are_refused),
        cmocka_unit_test(a_contradiction_quotes_each_of_its_lines),
        cmocka_unit_test(other_directives_reach_the_spec),
        cmocka_unit_test(a_signal_for_the_tasks_is_not_sent_to_the_script),
        cmocka_unit_test(array_indices_are_sorted_without_repeats),
        cmocka_unit_test(no_option_is_dropped_in_silence),
        cmocka_unit_test(random_directives_give_a_valid_request_or_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
