/* Reading #PBS, #BSUB and #$ lines, and what all four dialects put in a spec. */
#include "common/script/lsf.h"
#include "common/script/pbs.h"
#include "common/script/sge.h"
#include "common/stream_name.h"

#define SCRIPT_START "#!/bin/bash\n"
#include "tests/unit/script_support.h"

static void totals_are_as_stated_and_the_request_covers_them(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *directives;
        struct totals stated;
        struct totals asked;
        int tasks;
    } cases[] = {
        {"#PBS -l select=2:ncpus=8:mpiprocs=4:mem=1gb", {2, 16, 2048}, {2, 16, 2048}, 8},
        {"#PBS -lselect=ncpus=3:ngpus=1", {1, 3, 0, 1}, {1, 3, 0, 1}, 1},
        {"#PBS -l select=1:ncpus=128:mpiprocs=120", {1, 128}, {1, 128}, 128},
        {"#PBS -l select=1:ncpus=2+2:ncpus=4:mem=1GB", {3, 10, 2048}, {3, 12, 3072}, 3},
        {"#PBS -l select=3:ncpus=2:mem=1gb,place=pack", {3, 6, 3072}, {1, 6, 3072}, 3},
        {"#PBS -l nodes=2:ppn=4:gpus=1,pmem=500mb", {2, 8, 4000, 2}, {2, 8, 4000, 2}, 8},
        {"#PBS -l nodes=3 -l mem=1000mb", {3, 3, 1000}, {3, 3, 1002}, 3},
        {"#PBS -l nodes=n1:ppn=2+n2:ppn=2", {2, 4}, {2, 4}, 4},
        {"#PBS -l ncpus=4,mem=1048577", {0, 4, 2}, {0, 4, 2}, 1},
        {"#PBS -l procs=6,mem=6gb", {0, 6, 6144}, {0, 6, 6144}, 6},
        {"#PBS -l nodes=1:ppn=2,vmem=1gw", {1, 2}, {1, 2, 8192}, 2},
        {"  #PBS -l nodes=2\n#PBS_X=1", {2, 2}, {2, 2}, 2},
        {"#BSUB -n 10 -R span[ptile=4]", {3, 10}, {3, 10}, 10},
        {"#BSUB -n3 -R rusage[mem=1000]", {0, 3, 1000}, {0, 3, 1002}, 3},
        {"#BSUB -n 4 -R 'span[ptile=2] rusage[mem=1.5G/host]'", {2, 4, 3072}, {2, 4, 3072}, 4},
        {"#BSUB -n 2,8 -gpu num=2/task:mode=shared", {0, 2, 0, 4}, {0, 2, 0, 4}, 2},
        {"#BSUB -gpu - -M 2GB", {0, 1, 0, 1}, {0, 1, 2048, 1}, 1},
        {"#BSUB -R 'select[mem>9] rusage[mem=9:duration=5,ngpus_physical=2]'",
         {0, 1, 9, 2},
         {0, 1, 9, 2},
         1},
        {"#$ -pe smp 4 -l h_vmem=1g", {0, 4, 3815}, {1, 4, 3816}, 4},
        {"#$ -pe orte 4-16 -l gpu=2", {0, 4, 0, 2}, {0, 4, 0, 2}, 4},
        {"#$-pe mpi* -8", {0, 1}, {0, 1}, 1},
        {"#$ -l mem_free=2G -soft -l h_vmem=9G", {0, 1}, {0, 1, 2048}, 1},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        owned(script) script = parse_valid(cases[i].directives);
        const struct request *request = &script->spec->request;
        const struct totals asked = {request->nodes, request_cpus(request),
                                     request_memory_mib(request), request_gpus(request)};

        if (memcmp(&script->totals, &cases[i].stated, sizeof asked) != 0 ||
            memcmp(&asked, &cases[i].asked, sizeof asked) != 0 || request->tasks != cases[i].tasks)
            fail_msg("%s", cases[i].directives);
        assert_int_equal(script->refusals->len, 0);
    }
}

static bool includes(const json_t *whole, json_t *part)
{
    const char *key;
    json_t *value;

    if (!json_is_object(part))
        return json_is_null(part) ? !whole : json_equal(whole, part);
    json_object_foreach (part, key, value) {
        if (!includes(json_object_get(whole, key), value))
            return false;
    }
    return true;
}

static void directives_reach_the_spec(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"#PBS -l walltime=1:00:00:01", "{'request': {'time_s': 86401}}"},
        {"#PBS -h -r n -p -5 -N a#b", "{'hold': true, 'requeue': false, 'priority': -5, "
                                      "'name': 'a#b'}"},
        {"#PBS -v \"A='x,y', PASSED\" -v B=", "{'env': {'A': 'x,y', 'PASSED': 'on', 'B': ''}}"},
        {"#PBS -J 2-8:2 -W max_run_subjobs=2", "{'array': '2-8:2', 'array_limit': 2}"},
        {"#PBS -W depend=afterok:5.head:6[]@head,afteranyarray:7[2].a.b",
         "{'dependencies': [{'type': 'afterok', 'job': '5'}, {'type': 'afterok', 'job': '6'}, "
         "{'type': 'afterany', 'job': '7_2'}]}"},
        {"#PBS -l nodes=1:ppn=2:ib#excl,software=abaqus+5",
         "{'request': {'features': ['ib'], 'exclusive': true, 'licences': {'abaqus': 5}}}"},
        {"#PBS -l select=1:ncpus=6:mpiprocs=4:model=rome:scratch=2gb",
         "{'ranks_per_node': 4, 'env': {'OMP_NUM_THREADS': '1'}, "
         "'request': {'features': ['model=rome'], 'counters': {'scratch': 2048}}}"},
        {"#PBS -S /bin/tcsh", "{'shell': null}"},
        {"#BSUB -W 90 -x -H -rn -wa USR1 -wt 2",
         "{'request': {'time_s': 5400, 'exclusive': true}, 'hold': true, 'requeue': false, "
         "'warning_signal': 'USR1', 'warning_s': 120}"},
        {"#BSUB -w \"(done('a b') && 7) && exit(8[3]) && started(x) && done(y[*])\"",
         "{'dependencies': [{'type': 'afterok', 'name': 'a b'}, {'type': 'afterok', 'job': '7'}, "
         "{'type': 'afternotok', 'job': '8_3'}, {'type': 'after', 'name': 'x'}, "
         "{'type': 'aftercorr', 'name': 'y'}]}"},
        {"#BSUB -R avx2 -R 'select[(model==gold) && type==any] rusage[ansys=2]'",
         "{'request': {'features': ['avx2', 'model=gold'], 'licences': {'ansys': 2}}}"},
        {"#BSUB -env 'all, A=1' -o a", "{'env': {'A': '1'}, 'append_output': true}"},
        {"#BSUB -oo a", "{'append_output': null}"},
        {"#$ -l h_rt=::90,highp,cpu=a,cpu=b,matlab=1,excl",
         "{'request': {'time_s': 90, 'features': ['highp', 'cpu=b'], 'licences': {'matlab': 1}, "
         "'exclusive': true}}"},
        {"#$ -tc 3 -t 4 -hold_jid_ad 2.prep -S /usr/bin/python3",
         "{'array': '4', 'array_limit': 3, 'shell': '/usr/bin/python3', "
         "'dependencies': [{'type': 'aftercorr', 'name': '2.prep'}]}"},
        {"#$ -l gpu=1,gpu_type=V100", "{'request': {'gpus': 1, 'features': []}}"},
        {"#BSUB -R select[gpu_model0==V100]", "{'request': {'features': []}}"},
        {"#$ -S /bin/sh -binding set linear:2 -r no", "{'shell': null, 'requeue': false}"},
        {"#SBATCH -C old -C 'ib&avx2' -L a:2,b -a 1-9:2%2 -d 4,aftercorr:5_*",
         "{'request': {'features': ['ib', 'avx2'], 'licences': {'a': 2, 'b': 1}}, "
         "'array': '1-9:2', 'array_limit': 2, "
         "'dependencies': [{'type': 'afterany', 'job': '4'}, {'type': 'aftercorr', 'job': '5'}]}"},
    };

    g_setenv("PASSED", "on", true);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        owned(script) script = parse_valid(cases[i][0]);
        g_autofree char *text = g_strdelimit(g_strdup(cases[i][1]), "'", '"');
        g_autoptr(json_t) expected = json_loads(text, 0, NULL);
        g_autoptr(json_t) spec = spec_to_json(script->spec);

        if (!includes(spec, expected) || script->refusals->len)
            fail_msg("%s gives %s", cases[i][0], json_dumps(spec, 0));
    }
}

static void assert_named(const struct spec *spec, const char *pattern, const char *id,
                         const char *expected)
{
    const struct stream_facts facts = {spec->dialect, id, "fit", "ann", "n1"};
    g_autofree char *name = pattern ? stream_name_expand(pattern, &facts) : g_strdup("");

    assert_string_equal(name, expected);
}

static void output_gets_the_names_that_its_manager_gives(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][4] = {
        {"#PBS -N fit", "42", "", ""},
        {"#PBS -j oe", "42", "fit.o42", ""},
        {"#PBS -j eo -e head:all", "42", "all", ""},
        {"#PBS -o 100%j", "42", "100%j", "fit.e42"},
        {"#PBS -o /tmp -e logs/", "42_7", "/tmp/fit.o42.7", "logs/fit.e42.7"},
        {"#PBS -J 1-9 -o a.^array_index^ -e $PBS_JOBNAME", "42_7", "a.7", "fit"},
        {"#PBS -t 1-9 -o a", "42_7", "a-7", "fit.e42-7"},
        {"#PBS -o Åsa -e 全", "42", "Åsa", "全"},
        {"#BSUB -o Åsa -e 全", "42", "Åsa", "全"},
        {"#$ -o Åsa -e 全", "42", "Åsa", "全"},
        {"#BSUB -o a.%J.%I", "42", "a.42.0", ""},
        {"#BSUB -oo a.%J.%I -eo logs/", "42_7", "a.42.7", "logs/42.7.err"},
        {"#$ -o $JOB_NAME.$JOB_ID.$TASK_ID -j y -e x", "42", "fit.42.undefined", ""},
        {"#$ -o :$HOSTNAME.$USER.$TASK_ID", "42_7", "n1.ann.7", "fit.e42.7"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        owned(script) script = parse_valid(cases[i][0]);

        assert_named(script->spec, script->spec->stdout_name, cases[i][1], cases[i][2]);
        assert_named(script->spec, script->spec->stderr_name, cases[i][1], cases[i][3]);
    }
}

static void a_fault_is_quoted_with_its_line(G_GNUC_UNUSED void **state)
{
    static const char *const cases[] = {
        "#PBS -l walltime=2h",
        "#PBS -l walltime=1-00:00:00",
        "#PBS -l mem=1.5gb",
        "#PBS -l mem",
        "#PBS -l nodes=0",
        "#PBS -l nodes=2+",
        "#PBS -l select=2:8",
        "#PBS -l nodes=1:ppn",
        "#PBS -l ppn=4",
        "#PBS -l place=far",
        "#PBS -J 1,2",
        "#PBS -t 5-1",
        "#PBS -j x",
        "#PBS -W depend=afterok",
        "#PBS -W depend=afterok:$A",
        "#PBS -W colour=red",
        "#PBS -Y",
        "#PBS -N",
        "#PBS –N",
        "#PBS stray",
        "#PBS -l walltime=60, mem=4gb",
        "#PBS -m yes",
        "#BSUB -queue long",
        "#$ -m ALL",
        "#BSUB -W 1:00:00",
        "#BSUB -W 2h",
        "#BSUB -n 8,2",
        "#BSUB -J a[0-3]",
        "#BSUB -J a[1-3",
        "#BSUB -R span[hosts=1",
        "#BSUB -R spam[hosts=1]",
        "#BSUB -R span[ptile=0]",
        "#BSUB -R rusage[mem=lots]",
        "#BSUB -gpu num=x",
        "#BSUB -w finished(3)",
        "#BSUB -w done(",
        "#$ -t 0-3",
        "#$ -t 1,3",
        "#$ -pe smp",
        "#$ -pe smp many",
        "#$ -pe smp 8-2",
        "#$ -l h_rt=1:30",
        "#$ -l h_vmem=4GB",
        "#$ -j maybe",
        "#$ -zap",
        "#$ –cwd",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *start = g_strdup_printf("job.sh: line 2: %s: ", strchr(cases[i], ' ') + 1);

        if (parse(cases[i], &error) || !g_str_has_prefix(error->message, start))
            fail_msg("%s gives %s", cases[i], error ? error->message : "no error");
    }
}

static void what_would_change_the_result_is_refused(G_GNUC_UNUSED void **state)
{
    static const char *const cases[] = {
        "#PBS -W depend=beforeok:4",
        "#PBS -W stagein=a@b:c",
        "#PBS -l prologue=a",
        "#BSUB -w 'done(1) || done(2)'",
        "#BSUB -w 'exit(1, >3)'",
        "#BSUB -w 'done(a*)'",
        "#BSUB -R 'select[a || b]'",
        "#BSUB -R 'select[!a]'",
        "#BSUB -R '2*{a} + 4*{b}'",
        "#$ -l 'cpu=a|b'",
        "#$ -hold_jid 'a*'",
        "#$ -b y",
        "#$ -N a\n#$ -clear",
        "#SBATCH -C 'a|b'",
        "#SBATCH -d afterok:1?afterok:2",
        "#SBATCH -d after:1+10",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        owned(script) script = parse_valid(cases[i]);

        if (script->refusals->len != 1)
            fail_msg("%s", cases[i]);
    }
}

static void a_note_says_what_a_misspelt_resource_may_mean(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"#PBS -l walltme=1:00:00", "that feature, unless you meant walltime."},
        {"#PBS -l select=1:ncpu=4", "the federation, unless you meant ncpus."},
        {"#$ -l h_vmen=4G", "that counter, unless you meant h_vmem."},
        {"#BSUB -R avx2", "that feature."},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        owned(script) script = parse_valid(cases[i][0]);

        assert_true(g_str_has_suffix(script->notes->pdata[0], cases[i][1]));
    }
}

static const struct {
    const char *prefix;
    const struct flag_syntax *syntax;
} dialects[] = {{"#PBS", &pbs_syntax}, {"#BSUB", &lsf_syntax}, {"#$", &sge_syntax}};

static void no_option_is_dropped_in_silence(G_GNUC_UNUSED void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++) {
        for (const struct flag *flag = dialects[i].syntax->flags; flag->name; flag++) {
            if (flag->treatment == HONOURED) {
                assert_non_null(flag->read);
                continue;
            }

            g_autofree char *line = g_strconcat(dialects[i].prefix, " -", flag->name,
                                                flag->has_value ? " a" : "", NULL);
            owned(script) script = parse_valid(line);
            const GPtrArray *said = flag->treatment == REFUSED ? script->refusals : script->notes;

            assert_int_equal(script->refusals->len + script->notes->len, 1);
            assert_int_equal(said->len, 1);
            assert_non_null(strstr(said->pdata[0], strchr(line, '-')));
        }
    }
}

static void random_directives_give_a_valid_request_or_an_error(G_GNUC_UNUSED void **state)
{
    static const char *const starts[][8] = {
        {" -l select=", " -l nodes=", " -l pmem=", " -l mem=", " -l procs=", " -t ",
         " -W depend=", " -l select=9999:ncpus="},
        {" -n ", " -R span[ptile=", " -R rusage[mem=", " -W ", " -w ", " -J a[",
         " -gpu num=", " -R "},
        {" -pe mpi ", " -l h_vmem=", " -l h_rt=", " -t ", " -hold_jid ", " -l a=", " -o ", " -S "},
    };
    static const char *const pieces[] = {"1", "7",  "99999", "9999999", "]",     "tb",
                                         "T", ":",  "+",     "-",       ",",     "#",
                                         "=", "''", "\xff",  "/task]",  ":ppn=", ":mem="};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int accepted = 0;

    for (int round = 0; round < 3000; round++) {
        g_autoptr(GString) line = g_string_new(dialects[round % 3].prefix);
        g_autoptr(GError) error = NULL;

        for (int left = g_rand_int_range(random, 1, 3); left > 0; left--) {
            g_string_append(line, starts[round % 3][g_rand_int_range(random, 0, 8)]);
            for (int i = 0, count = g_rand_int_range(random, 1, 4); i < count; i++)
                g_string_append(
                    line, pieces[g_rand_int_range(
                              random, 0, i % 2 || round % 5 == 0 ? G_N_ELEMENTS(pieces) : 4)]);
        }

        owned(script) script = parse(line->str, &error);
        assert_true(!script != !error);
        if (script) {
            assert_true(request_cpus(&script->spec->request) >= script->totals.cpus);
            assert_true(request_memory_mib(&script->spec->request) >= script->totals.memory_mib);
            accepted++;
        }
    }
    assert_in_range(accepted, 200, 2800);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_are_as_stated_and_the_request_covers_them),
        cmocka_unit_test(directives_reach_the_spec),
        cmocka_unit_test(output_gets_the_names_that_its_manager_gives),
        cmocka_unit_test(a_fault_is_quoted_with_its_line),
        cmocka_unit_test(what_would_change_the_result_is_refused),
        cmocka_unit_test(a_note_says_what_a_misspelt_resource_may_mean),
        cmocka_unit_test(no_option_is_dropped_in_silence),
        cmocka_unit_test(random_directives_give_a_valid_request_or_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
