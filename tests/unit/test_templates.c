/* Reading templates, checking parameters, and what a job then is. */
#include "tests/unit/check.h"

#include "common/placeholder.h"
#include "metasched/templates/expand.h"
#include "metasched/templates/template.h"

#define STEP "<step program='p'/>"
#define SHELL(arguments)                                                                           \
    "<parameter name='x' type='text' optional='yes'/><step program='bash'>" arguments              \
    "\n<arg>echo ${x}</arg></step>"

/* `body` begins on line 2. */
static json_t *read_body(const char *body, GError **error)
{
    g_autofree char *xml =
        g_strconcat("<application name='a' version='1'>\n", body, "</application>", NULL);

    return template_read(xml, error);
}

/* With ' for ". */
static json_t *parse(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');

    return json_loads(quoted, 0, NULL);
}

static json_t *expand(const char *body, const char *values, const char *request, GError **error)
{
    g_autoptr(json_t) template = read_body(body, error);
    g_autoptr(json_t) parameters = parse(values);
    g_autoptr(json_t) given = request ? parse(request) : NULL;

    return template ? template_expand(template, parameters, given, NULL, error) : NULL;
}

/* Such as "p|-x|1; q". A refusal gives its message. */
static char *commands(const char *body, const char *values)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) job = expand(body, values, NULL, &error);
    const json_t *steps = json_object_get(json_object_get(job, "application"), "steps");
    GString *text = g_string_new(error ? error->message : "");

    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *words = json_object_get(json_array_get(steps, i), "command");

        for (size_t j = 0; j < json_array_size(words); j++) {
            g_autofree char *word =
                placeholders_fill(json_string_value(json_array_get(words, j)), NULL);

            g_string_append_printf(text, "%s%s", j ? "|" : i ? "; " : "", word);
        }
    }
    return g_string_free(text, FALSE);
}

TEST(a_fault_is_named_with_its_line)
{
    static const char *const cases[][2] = {
        {"<step program='p'>\n<arg></step>", "line 3: the XML is malformed: Opening and ending"},
        {"<title>&secret;</title>", "line 2: the XML is malformed: Entity 'secret' not defined"},
        {"\n<stpe/>", "line 3: <application> has no element <stpe>"},
        {"<x:include xmlns:x='urn:x' href='f'/>",
         "line 2: <application> has no element <x:include>"},
        {"<step program='p' shell='yes'/>", "line 2: <step> has no attribute \"shell\""},
        {"<step/>", "line 2: <step> needs the attribute \"program\""},
        {"<step program='p'>-x</step>", "line 2: <step> cannot hold the text \"-x\""},
        {"<step program='p -x'/>", "line 2: \"p -x\" is not one program"},
        {"<title/>\n<title/>", "line 3: <title> is already given on line 2"},
        {"", "line 1: an application needs at least one <step>"},
        {"<parameter name='x' type='float'/>", "line 2: there is no type \"float\""},
        {"<parameter name='x.y' type='text'/>", "line 2: \"x.y\" is not a parameter's name"},
        {"<parameter name='x' type='text' min='1'/>", "line 2: \"min\" does not apply"},
        {"<parameter name='x' type='number' min='2' max='1'/>", "line 2: the minimum is above"},
        {"<parameter name='x' type='integer' max='1' default='2'/>", "line 2: the default: 2 is"},
        {"<parameter name='x' type='choice'/>", "line 2: a choice needs at least one"},
        {"<parameter name='x' type='text' pattern='('/>", "line 2: \"(\" is not a regular"},
        {"<parameter name='x' type='text' optional='maybe'/>", "line 2: \"maybe\" is neither"},
        {"<parameter name='x' type='flag'/>\n<parameter name='x' type='flag'/>",
         "line 3: the parameter \"x\" is given twice"},
        {"<step program='p'>\n\n<arg>${x}</arg></step>", "line 4: there is no placeholder ${x}"},
        {"<step program='p'>\n<arg>${x</arg></step>", "line 3: \"${x\" has no closing brace"},
        {"<step program='p' if='x'/>", "line 2: there is no parameter \"x\""},
        {"<step program='p'>\n<fail-on/></step>", "line 3: <fail-on> needs either"},
        {"<parameter name='x' type='text'/>\n<step program='${x}'/>", "line 3: only a choice or"},
        {"<parameter name='x' type='text' repeat='yes'/>\n<env name='X'>${x}</env>",
         "line 3: ${x} repeats"},
        {"<parameter name='x' type='text'/><step program='env'><arg>/bin/bash</arg><arg>-ec</arg>"
         "\n<arg>echo ${x}</arg></step>",
         "line 3: a shell would run the parameter \"x\" as code"},
        {SHELL("<arg>-eEc</arg>"), "line 3: a shell would run"},
        {SHELL("<arg>-c</arg><arg>-o</arg><arg>pipefail</arg>"), "line 3: a shell would run"},
        {SHELL("<arg>-c</arg><arg unless='x'>echo none</arg>"), "line 3: a shell would run"},
        {STEP "<site name='s'/>\n<site name='s'/>", "line 3: the site \"s\" is given twice"},
        {STEP "<site name='s'><program name='p'>a</program>\n<program name='p'>b</program></site>",
         "line 3: the program \"p\" is given twice"},
        {STEP "<site name='s'>\n<program name='q'>/opt/p</program></site>",
         "line 3: no step has the program \"q\""},
        {"<licence name='x' count='1000000001'/>", "line 2: "},
        {"<output path='../x'/>", "line 2: \"../x\" is not a path within"},
        {"<output path='*.out' required='yes'/>", "line 2: only an output that is not required"},
        {"<resources time='60'/>", "line 2: time: "},
        {"<resources cpus='${job.cpus}'/>", "line 2: ${job.cpus} is not known early enough"},
        {"<licence name='x' count='0'/>", "line 2: "},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        GError *error = NULL;

        assert_null(read_body(cases[i][0], &error));
        assert_true(g_str_has_prefix(error->message, "line ") &&
                    !strstr(error->message, ": line "));
        assert_refused(&error, cases[i][1]);
    }
}

TEST(no_doctype_gets_through)
{
    static const char *const doctypes[] = {
        "<!DOCTYPE application>",
        "<!DOCTYPE application SYSTEM 'absent.dtd'>",
        "<!DOCTYPE application [<!ENTITY a 'aa'><!ENTITY b '&a;&a;'>]>",
        "<!DOCTYPE application [<!ENTITY % p SYSTEM 'absent.dtd'> %p;]>",
    };
    GError *error = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(doctypes); i++) {
        g_autofree char *xml =
            g_strconcat("<?xml version='1.0'?>\n", doctypes[i],
                        "<application name='a' version='1'>" STEP "</application>", NULL);

        assert_null(template_read(xml, &error));
        assert_refused(&error, "line 2: a template cannot have a DTD");
    }
    g_autofree char *spaces = g_strnfill(70000, ' ');

    assert_null(read_body(spaces, &error));
    assert_refused(&error, "at most 64 KiB");
    assert_null(template_read("", &error));
    assert_refused(&error, "line 1: ");
}

TEST(values_are_held_to_their_types)
{
    static const char *const cases[][3] = {
        {"type='integer' min='-1' max='10'", "'+010'", "p|10"},
        {"type='integer' min='-1' max='10'", "-2", "-2 is below the minimum of -1"},
        {"type='integer'", "1.5", "\"1.5\" is not a whole number"},
        {"type='integer'", "'99999999999999999999'", "is too large"},
        {"type='number' max='0.1'", "'1E-6'", "p|1E-6"},
        {"type='number' max='0.1'", "0.1", "p|0.1"},
        {"type='number' max='0.1'", "'.11'", ".11 is above the maximum of 0.1"},
        {"type='number'", "'0,5'", "is not a number"},
        {"type='number'", "'nan'", "is not a number"},
        {"type='number'", "'1e999'", "is too large"},
        {"type='number' default='2.5e5'", "null", "p|250000"},
        {"type='flag'", "'Yes'", "p|true"},
        {"type='flag'", "null", "p|false"},
        {"type='text' pattern='a|ab'", "'ab'", "p|ab"},
        {"type='text' pattern='a|ab'", "'abc'", "does not match the pattern"},
        {"type='text'", "'$$ ${x} $'", "p|$$ ${x} $"},
        {"type='text'", "'--help'", "would be taken for an option"},
        {"type='text' allow-options='yes' repeat='yes'", "['-a', 'b c']", "p|-a|b c"},
        {"type='text' optional='yes'", "null", "p"},
        {"type='text'", "{}", "it takes a single value"},
        {"type='file'", "'./a//b'", "p|a/b"},
        {"type='file'", "'-a'", "p|./-a"},
        {"type='file'", "'@a'", "p|./@a"},
        {"type='file'", "'a/../../b'", "not a path within"},
        {"type='file'", "'/etc'", "not a path within"},
        {"type='file' extension='.inp'", "'a.txt'", "does not end in .inp"},
        {"type='folder'", "'./'", "p|."},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *body = g_strdup_printf(
            "<parameter name='x' %s/><step program='p'><arg>${x}</arg></step>", cases[i][0]);
        g_autofree char *values = g_strdup_printf("{'x': %s}", cases[i][1]);
        g_autofree char *result = commands(body, values);

        if (cases[i][2][0] == 'p' || !strstr(result, cases[i][2]))
            assert_string_equal(result, cases[i][2]);
    }
}

TEST(conditions_choose_steps_and_arguments)
{
    static const char body[] =
        "<parameter name='mode' type='choice' default='a'><choice>a</choice><choice>b</choice>"
        "</parameter><parameter name='fast' type='flag'/>"
        "<parameter name='f' type='file' optional='yes'/>"
        "<parameter name='t' type='text' optional='yes'/>"
        "<step program='mesh' unless='mode=b'/>"
        "<step program='${mode}Foam'><arg if='fast'>-O</arg><arg "
        "if='f'>-i</arg><arg>${f.stem}</arg>"
        "<arg>${f.folder}:${f.name}</arg><arg>--title=${t}</arg></step>"
        "<step program='sh' if='t'><arg>-c</arg><arg><![CDATA[echo $1 > $${A}]]></arg><arg>sh</arg>"
        "<arg>t=${t}</arg></step>";

    assert_text(commands(body, "{}"), "mesh; aFoam");
    assert_text(commands(body, "{'mode': 'b', 'fast': true, 'f': 'd.1/e.2.inp', 't': '-'}"),
                "bFoam|-O|-i|d.1/e.2|d.1:e.2.inp|--title=-; sh|-c|echo $1 > ${A}|sh|t=-");
    assert_text(commands(body, "{'mode': 'c'}"), "parameter \"mode\": \"c\" is not one of: a, b");
    assert_text(commands(body, "{'mood': 'a'}"), "a has no parameter \"mood\"");
}

TEST(a_job_outranks_its_templates_resources)
{
    static const char *const cases[][3] = {
        {"", "{}", "0 nodes, 1 x 0, 0M, 0 GPUs, 0s"},
        {"nodes='2' cpus='4' memory='1G' gpus='1' time='2m'", "{}",
         "2 nodes, 2 x 4, 1024M, 1 GPUs, 120s"},
        {"nodes='2' cpus='4' memory='1G' gpus='1' time='2m'",
         "{'nodes': 3, 'cpus_per_task': 1, 'memory_mib': 5, 'gpus': 0, 'time_s': 9}",
         "3 nodes, 3 x 1, 5M, 0 GPUs, 9s"},
        {"cpus='${n}' cpus-per-task='2' time='${n}m'", "{'nodes': 2}",
         "2 nodes, 6 x 2, 0M, 0 GPUs, 360s"},
        {"cpus-per-task='2'", "{'tasks': 5}", "0 nodes, 5 x 1, 0M, 0 GPUs, 0s"},
        {"cpus-per-task='2'", "{'cpus_per_task': 3}",
         "the CPUs of a node must be a multiple of the 2 of a task, not 3"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *body = g_strdup_printf(
            "<parameter name='n' type='integer'/><resources %s/>" STEP, cases[i][0]);
        g_autoptr(GError) error = NULL;
        g_autoptr(json_t) job = expand(body, "{'n': 6}", cases[i][1], &error);
        const json_t *r = json_object_get(job, "request");

        assert_text(
            error ? g_strdup(error->message)
                  : g_strdup_printf("%d nodes, %d x %d, %dM, %d GPUs, %ds",
                                    (int)json_get_int(r, "nodes"), (int)json_get_int(r, "tasks"),
                                    (int)json_get_int(r, "cpus_per_task"),
                                    (int)json_get_int(r, "memory_mib"),
                                    (int)json_get_int(r, "gpus"), (int)json_get_int(r, "time_s")),
            cases[i][2]);
    }
}

TEST(any_text_arrives_as_one_argument)
{
    static const char letters[] = "${}\\*; `x.";
    g_autoptr(GRand) random = g_rand_new_with_seed(6);

    for (int round = 0; round < 300; round++) {
        g_autoptr(json_t) template = read_body(
            "<parameter name='x' type='text'/><step program='p'><arg>$$${x}{x}</arg></step>", NULL);
        char text[9] = "";

        for (int i = g_rand_int_range(random, 0, sizeof text) - 1; i >= 0; i--)
            text[i] = letters[g_rand_int_range(random, 0, sizeof letters - 1)];
        g_autoptr(json_t) values = json_pack("{s:s}", "x", text);
        g_autoptr(json_t) job = template_expand(template, values, NULL, NULL, NULL);
        g_autofree char *expected = g_strconcat("$", text, "{x}", NULL);
        const char *program, *argument;

        assert_int_equal(json_unpack(job, "{s:{s:[{s:[ss!]}]}}", "application", "steps", "command",
                                     &program, &argument),
                         0);
        assert_text(placeholders_fill(argument, NULL), expected);
    }
}

TEST(a_damaged_template_is_read_or_refused_by_line)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    g_autofree char *whole = NULL;
    gsize size;

    assert_true(g_file_get_contents("cli/apps/shipped/openfoam.xml", &whole, &size, NULL));
    for (int round = 0; round < 500; round++) {
        g_autoptr(GString) xml = g_string_new(whole);
        g_autoptr(GError) error = NULL;
        const gssize at = g_rand_int_range(random, 0, (gint32)size - 20);

        g_string_erase(xml, at, g_rand_int_range(random, 1, 20));
        g_autoptr(json_t) template = template_read(xml->str, &error);
        g_autoptr(json_t) values = parse("{'case': 'c', 'parallel': true, 'end-time': 1}");

        assert_true(template ? !error : g_str_has_prefix(error->message, "line "));
        g_autoptr(json_t) job =
            template ? template_expand(template, values, NULL, NULL, &error) : NULL;

        assert_true(!job != !error);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fault_is_named_with_its_line),
        cmocka_unit_test(no_doctype_gets_through),
        cmocka_unit_test(values_are_held_to_their_types),
        cmocka_unit_test(conditions_choose_steps_and_arguments),
        cmocka_unit_test(a_job_outranks_its_templates_resources),
        cmocka_unit_test(any_text_arrives_as_one_argument),
        cmocka_unit_test(a_damaged_template_is_read_or_refused_by_line),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
